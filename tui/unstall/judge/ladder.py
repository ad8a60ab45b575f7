"""What follows a verdict: another turn, another attempt, or the end of the task."""

from dataclasses import dataclass, field, replace
from typing import Literal

from unstall.judge.evidence import Evidence, Judgement, TaskHistory
from unstall.judge.lessons import remember
from unstall.judge.meter import corrected, next_rung
from unstall.records import FULL, LADDER, CheckResult, Rung, Turn, Verdict
from unstall.text import one_line

PAID_ERRORS = 3
LONGEST_WAIT = 3600  # seconds
GATE_REFUSALS = 3
# Starting again solves as many tasks as repairing, for fewer tokens, but gains nothing after the third try.
QUICK_RESTARTS = 3
REPAIRS = 2  # Repairing loses its effect after about as many.
TEXT_REPAIRS = 1  # A model that edits in plain text is small, and mostly copies the mistake that it is shown.
SHORT_ATTEMPT_TURNS, SHORT_ATTEMPT_CALLS = 2, 8
_ANSWERS_KEPT = 50
_NO_SCORE = -(10**9)


@dataclass(frozen=True, slots=True)
class Attempt:
    number: int = 1
    turns: int = 0  # those that did work or looked at something new, other than rejected offers
    calls: int = 0
    rejections: int = 0  # offers of finished work since the score last rose
    improved: bool = False
    repeated: bool = False  # its last turn came back to an answer that had already failed
    state: int = 0  # the fingerprint of the work files as it found them


@dataclass(frozen=True, slots=True)
class Standing:
    """Where a task stands between turns."""

    history: TaskHistory = field(default_factory=TaskHistory)
    attempt: Attempt = field(default_factory=Attempt)
    rung: Rung = "heartbeat"  # of the next turn
    verdict: Verdict | None = None  # the last one that was not an error
    reason: str = ""
    blocker: str = ""  # raised in the last turn
    turns: int = 0  # less errors and waits
    paid_errors: int = 0  # in a row
    waits: int = 0  # in a row
    waiting_since: float = 0
    last_work: float | None = None
    unreported: bool = False  # the last turn did work, and did not say whether that was all
    best_score: int = _NO_SCORE
    failed_answers: tuple[int, ...] = ()  # fingerprints of work that the check rejected
    refusals: int = 0  # by the gate
    learned: tuple[str, ...] = ()
    learned_before_work: tuple[str, ...] = ()  # which still holds once the work is put back


@dataclass(frozen=True, slots=True)
class Limits:
    turns: int
    attempts: int


@dataclass(frozen=True, slots=True)
class Decision:
    step: Literal["continue", "try_again", "land", "hand_over", "park"] = "continue"
    why: str = ""
    is_question: bool = False

    @property
    def ends_task(self) -> bool:
        return self.step in ("land", "hand_over", "park")


def score(check: CheckResult | None) -> int:
    """How good a failing check's result is. Of a runner that names only failures, fewer of those are better."""
    if not (check and check.score):
        return _NO_SCORE
    return check.score.passed or -check.score.failed


def advance(standing: Standing, rung: Rung, evidence: Evidence, judgement: Judgement, now: float) -> Standing:
    """The standing after one more judged turn."""
    verdict, history = judgement.verdict, judgement.history
    worked = history.state != standing.history.state
    standing = replace(
        standing,
        history=history,
        rung=next_rung(history.meter, verdict, rung),
        last_work=now if worked else standing.last_work,
        paid_errors=0 if worked or verdict != "error" else standing.paid_errors,
    )
    if verdict == "error":
        return standing
    is_waiting = verdict == "waiting"
    learned = remember(standing.learned, evidence, judgement)
    has_reported = judgement.report.gives_status or evidence.ticked
    return replace(
        standing,
        attempt=_attempt_after(standing, evidence, judgement, worked=worked),
        verdict=verdict,
        reason=judgement.reason,
        blocker=one_line(judgement.blocker, 400),
        turns=standing.turns + (not is_waiting),
        waits=standing.waits + 1 if is_waiting else 0,
        waiting_since=(standing.waiting_since or now) if is_waiting else 0,
        failed_answers=_with_answer(standing) if _is_rejected_offer(evidence, judgement) else standing.failed_answers,
        unreported=verdict == "progress" and not has_reported and not _failing_check(evidence),
        best_score=max(standing.best_score, score(evidence.check.now if evidence.check else None)),
        refusals=standing.refusals + bool(evidence.refusal and (worked or _claims(evidence, judgement))),
        learned=learned,
        learned_before_work=standing.learned_before_work if history.state else learned,
    )


def _attempt_after(standing: Standing, evidence: Evidence, judgement: Judgement, *, worked: bool) -> Attempt:
    attempt, state = standing.attempt, standing.history.state
    # A first score, as when tests load that did not before, is no better unless some of them pass.
    now = score(evidence.check.now if evidence.check else None)
    is_better = now > (0 if standing.best_score == _NO_SCORE else standing.best_score)
    is_rejected = _is_rejected_offer(evidence, judgement)
    has_returned = worked and state != attempt.state and state in standing.failed_answers
    is_unchanged = evidence.offered and not worked
    return replace(
        attempt,
        turns=attempt.turns + (judgement.verdict in ("progress", "exploring") and not is_rejected),
        calls=attempt.calls + len(evidence.actions),
        rejections=0 if is_better else attempt.rejections + is_rejected,
        improved=attempt.improved or is_better,
        repeated=_failing_check(evidence) and (has_returned or is_unchanged),
    )


def _with_answer(standing: Standing) -> tuple[int, ...]:
    return (*standing.failed_answers, standing.history.state)[-_ANSWERS_KEPT:]


def _claims(evidence: Evidence, judgement: Judgement) -> bool:
    return judgement.report.claim or evidence.ticked


def _failing_check(evidence: Evidence) -> bool:
    return bool(evidence.check and not evidence.check.now.passed and not evidence.check.now.timed_out)


def _is_rejected_offer(evidence: Evidence, judgement: Judgement) -> bool:
    claims_work = _claims(evidence, judgement) and evidence.has_work is not False
    return (claims_work or evidence.offered) and _failing_check(evidence)


def decide(standing: Standing, evidence: Evidence, judgement: Judgement, limits: Limits, now: float) -> Decision:
    """What to do next. `standing` is the one that `advance` gave for this turn."""
    if judgement.verdict == "error":
        return _after_error(standing, evidence, judgement)
    if judgement.report.needs_human:
        return Decision("park", judgement.report.needs_human, is_question=True)
    if judgement.verdict == "done":
        return Decision("land")
    if judgement.confirm:
        return Decision("hand_over", _unconfirmed(evidence), is_question=True)
    if judgement.blocker and standing.history.blockers > 1:
        return Decision("park", judgement.blocker, is_question=True)
    if standing.refusals >= GATE_REFUSALS:
        return Decision("hand_over", f"{evidence.refusal}.")
    if why := _exhausted(standing, judgement, limits, now):
        return Decision("hand_over", f"{evidence.refusal}.") if evidence.refusal else Decision("park", why)
    if not _attempt_has_failed(standing.attempt, evidence, judgement, limits):
        return Decision()
    if _has_run_dry(standing.attempt, evidence):
        return Decision("park", f"Its check still fails, and {standing.attempt.number} attempts got no closer.")
    if standing.attempt.number < limits.attempts:
        return Decision("try_again")
    return Decision("park", f"Its check still fails after the last of {limits.attempts} attempts (`attempts`).")


def _after_error(standing: Standing, evidence: Evidence, judgement: Judgement) -> Decision:
    if evidence.check and evidence.check.now.denied:
        return Decision("park", judgement.reason)
    if standing.paid_errors >= PAID_ERRORS:
        return Decision("park", f"{PAID_ERRORS} paid turns in a row failed. {judgement.reason}")
    return Decision()


def _unconfirmed(evidence: Evidence) -> str:
    if evidence.check and evidence.check.now.timed_out:
        return f"Its check `{evidence.check_command}` ran out of time (`command_seconds`), so nothing is confirmed."
    if evidence.has_work:
        return "The agent did work, and would not say whether it is finished. Tick it if so, or answer to go on."
    return "The agent says this is done, with no work to show. Tick it if so, or answer to go on."


def _exhausted(standing: Standing, judgement: Judgement, limits: Limits, now: float) -> str:
    if standing.rung == "park" or standing.history.meter >= FULL:
        return f"It stalled on every rung. {judgement.reason}"
    if standing.waits and now - standing.waiting_since >= LONGEST_WAIT:
        return f"It has waited an hour on: {judgement.report.waiting}"
    if standing.turns >= limits.turns:
        return f"It is not done after {standing.turns} turns (`task_turns`). Split it, or answer to go on."
    return ""


def _attempt_has_failed(attempt: Attempt, evidence: Evidence, judgement: Judgement, limits: Limits) -> bool:
    """A short attempt is cheap to start again. One that has built up a context gets to repair its work first."""
    if judgement.blocker or not _failing_check(evidence):
        return False
    is_rejected = _is_rejected_offer(evidence, judgement)
    if is_short(attempt) and attempt.number < min(QUICK_RESTARTS, limits.attempts):
        return attempt.repeated or (is_rejected and attempt.rejections > 0)
    if is_short(attempt) and attempt.number >= QUICK_RESTARTS and _has_nothing_to_repair_from(evidence):
        return True
    # A model that gives the same answer to every fresh start may still mend it once it sees the failure.
    is_first_offer = is_rejected and is_short(attempt) and attempt.rejections == 1
    if attempt.repeated and not (is_first_offer and attempt.number >= QUICK_RESTARTS):
        return True
    return is_rejected and attempt.rejections > (TEXT_REPAIRS if evidence.offered else REPAIRS)


def _has_nothing_to_repair_from(evidence: Evidence) -> bool:
    """A model that edits in plain text would be shown only its own mistake, and a failure that it has seen."""
    return evidence.offered and bool(evidence.check and evidence.check.fails_as_at_start)


def _has_run_dry(attempt: Attempt, evidence: Evidence) -> bool:
    """Whether both starting again and repairing have failed, for a model from which nothing new is to be expected."""
    has_tried_both = attempt.number >= QUICK_RESTARTS and is_short(attempt) and not attempt.improved
    return has_tried_both and (attempt.repeated or evidence.offered)


def is_short(attempt: Attempt) -> bool:
    return attempt.turns < SHORT_ATTEMPT_TURNS and attempt.calls <= SHORT_ATTEMPT_CALLS


def next_attempt(standing: Standing, *, files_went_back: bool) -> Standing:
    """The judge's history starts afresh, but rejected claims still count, and a question still stands."""
    old = standing.history
    state = standing.attempt.state if files_went_back else old.state
    history = TaskHistory(state=state, states=(0, state), rejected=old.rejected, asked=old.asked)
    return replace(
        standing,
        history=history,
        attempt=Attempt(standing.attempt.number + 1, state=state),
        rung="heartbeat",
        verdict=None,
        failed_answers=_with_answer(standing),
        learned=standing.learned_before_work,
    )


def resumed(standing: Standing) -> Standing:
    """The standing of a task that the person has let go on: every count is empty, but its work and lessons stay."""
    state = standing.history.state
    return Standing(
        TaskHistory(state=state, states=(0, state)),
        Attempt(state=state),
        last_work=standing.last_work,
        best_score=standing.best_score,
        learned=standing.learned,
        learned_before_work=standing.learned_before_work,
    )


def heard(standing: Standing) -> Standing:
    """The person has spoken, so the agent's question no longer stands, and the task gets one more turn at least."""
    history = replace(standing.history, asked=False, blockers=0, meter=min(standing.history.meter, FULL - 1))
    rung = LADDER[FULL - 1] if standing.rung == "park" else standing.rung
    return replace(standing, history=history, rung=rung, blocker="", unreported=False)


def forced(standing: Standing) -> Standing:
    return replace(standing, history=replace(standing.history, asked=False), rung="force")


def correct(standing: Standing, turn: Turn) -> Standing:
    """The standing as if the turn, which a person marked as wrong, had been judged the other way."""
    assert turn.verdict
    history = replace(standing.history, meter=corrected(standing.history.meter, turn.verdict))
    return replace(standing, history=history, rung="heartbeat" if turn.stalled else LADDER[history.meter])
