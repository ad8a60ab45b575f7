"""What follows a verdict: the next rung, how long to wait, or why to park."""

from dataclasses import replace

from unstall.judge import Evidence, Judgement, TaskHistory
from unstall.judge.meter import corrected, next_rung
from unstall.records import FULL, LADDER, Rung, Turn
from unstall.settings import Settings
from unstall.text import clip, one_line
from unstall.worker.state import Outcome, TaskState

PAID_ERRORS = 3
LONGEST_WAIT = 3600
_LESSONS_KEPT = 8


def advance(state: TaskState, rung: Rung, evidence: Evidence, judgement: Judgement, now: float) -> None:
    """Moves the task's state on by one judged turn."""
    verdict = judgement.verdict
    if judgement.memory.state != state.memory.state:
        state.last_work, state.paid_errors = now, 0
        state.unchecked = verdict == "error"
    state.memory = judgement.memory
    state.rung = next_rung(judgement.memory.meter, verdict, rung)
    if verdict == "error":
        return
    state.verdict, state.reason, state.blocker = verdict, judgement.reason, one_line(judgement.blocker, 400)
    state.paid_errors, state.unchecked = 0, False
    if verdict == "waiting":
        state.waits, state.waiting_since = state.waits + 1, state.waiting_since or now
    else:
        state.turns, state.waits, state.waiting_since = state.turns + 1, 0, 0
    if verdict in ("progress", "exploring"):
        state.learned = (*state.learned, _lesson(evidence, judgement))[-_LESSONS_KEPT:]


def _lesson(evidence: Evidence, judgement: Judgement) -> str:
    """What a fresh context should still know of this turn."""
    lines = [one_line(evidence.reply, 400)] if evidence.reply.strip() else []
    if judgement.verdict == "progress":
        lines.append(judgement.reason)
    for action in judgement.shown[-3:]:
        target = one_line(action.target, 200)
        lines.append(f"$ {target}\n{clip(action.output.strip(), 400)}" if action.kind != "read" else f"Read {target}")
    return "\n".join(lines)


def outcome(
    task: str, state: TaskState, evidence: Evidence, judgement: Judgement, settings: Settings, now: float
) -> Outcome | None:
    """Whether the task ends here. Call it after `advance`."""
    if judgement.verdict == "error":
        if evidence.check and evidence.check.now.denied:
            return Outcome(task, judgement.reason)
        if state.paid_errors >= PAID_ERRORS:
            return Outcome(task, f"{PAID_ERRORS} paid turns in a row failed. {judgement.reason}")
        return None
    if judgement.report.needs_human:
        return Outcome(task, judgement.report.needs_human, is_question=True)
    if judgement.verdict == "done":
        return Outcome(task)
    if judgement.confirm:
        return Outcome(
            task, "The agent says this is done, with no work to show. Tick it if so, or answer to go on.", True
        )
    if judgement.blocker and state.memory.blockers > 1:
        return Outcome(task, judgement.blocker, is_question=True)
    if state.rung == "park" or state.memory.meter >= FULL:
        return Outcome(task, f"It stalled on every rung. {judgement.reason}")
    if state.waits and now - state.waiting_since >= LONGEST_WAIT:
        return Outcome(task, f"It has waited an hour on: {judgement.report.waiting}")
    if state.turns >= settings.task_turns:
        return Outcome(task, f"It is not done after {state.turns} turns (`task_turns`). Split it, or answer to go on.")
    return None


def correct(state: TaskState, turn: Turn) -> None:
    """Moves the meter as if the turn, which a person marked as wrong, had been judged the other way."""
    if turn.verdict and 0 < state.first_turn <= turn.number:
        state.memory = replace(state.memory, meter=corrected(state.memory.meter, turn.verdict))
        state.rung = "heartbeat" if turn.stalled else LADDER[state.memory.meter]


def after_parking(state: TaskState) -> TaskState:
    """The state from which a parked task resumes: an empty meter, but its work and lessons still count."""
    old = state.memory
    memory = TaskHistory(state=old.state, states=(0, old.state), touched_check=old.touched_check)
    kept = TaskState(
        state.first_turn, memory, last_work=state.last_work, heads=state.heads, last_check=state.last_check
    )
    return replace(kept, passed_at_start=state.passed_at_start, learned=state.learned, told=state.told)
