"""The verdicts. Each rule returns its reason if it fits, and the first that fits wins."""

from collections.abc import Callable, Iterable

from unstall.judge.evidence import Evidence, Judgement, TaskHistory
from unstall.judge.facts import Facts
from unstall.judge.history import history_after, likeness
from unstall.records import Action, Change, Verdict
from unstall.text import count, one_line

READING_TURNS = 8
REJECTED_CLAIMS = 3
BUSYWORK_TURNS = 8


def error(facts: Facts) -> str | None:
    evidence = facts.evidence
    if evidence.check and evidence.check.now.denied and not evidence.error:
        return f"The sandbox stopped the check {_code(evidence.check.now.command)}: {evidence.check.now.denied}"
    return evidence.error or None


def done(facts: Facts) -> str | None:
    if facts.failing_check or facts.evidence.refusal:
        return None
    if facts.claim and facts.ran_as_asked and not facts.worked:
        return "The task only asks to run something, and that passed"
    if not facts.has_work:
        return None
    check = facts.evidence.check
    if check and facts.check_turned:
        return f"The check {_code(check.now.command)} failed before and passes now"
    if not facts.claim:
        return None
    work = f"changing {_paths(facts.edited)}" if facts.worked else "work in earlier turns"
    if not check:
        return f"It claims done after {work}; the task has no check"
    shortfall = "ran out of time" if facts.timed_out else "could not confirm that"
    return f"It claims done after {work}; its check {shortfall}"


def false_done(facts: Facts) -> str | None:
    if facts.evidence.unwatched or facts.timed_out:
        return None
    if facts.is_rejected and not facts.worked:
        return f"{'It claims done, but' if facts.claim else 'It'} did no work{_obstacle(facts)}"
    if facts.is_rejected and facts.history.rejected + 1 >= REJECTED_CLAIMS:
        return f"{facts.history.rejected + 1} claims in a row were rejected{_obstacle(facts)}"
    if facts.claim and not (facts.worked or facts.acted or facts.has_excused_work):
        return "It claims done, but changed no work file and looked at nothing"
    return None


def progress(facts: Facts) -> str | None:
    if not facts.worked or _is_busywork(facts):
        return None
    files = _paths(facts.edited)
    if not facts.returned:
        return f"Changed {files}{_obstacle(facts)}"
    if not facts.history.reverts:
        return f"Took {files} back to an earlier state"
    if facts.shown:
        return f"Took {files} back to an earlier state, and {_calls(facts.shown)} showed something new"
    return None


def blocked(facts: Facts) -> str | None:
    if facts.evidence.unwatched:
        return f"It wrote to {facts.evidence.unwatched}, which is not watched"
    if facts.blocker and not facts.history.blockers:
        return f"It cannot go on: {_quote(facts.blocker)}"
    if facts.stopped_after_work:
        return f"It stopped after its work without reporting DONE: {_quote(facts.evidence.reply)}"
    if _needs_confirming(facts) and facts.timed_out:
        return f"It claims done, but its check {_code(facts.evidence.check_command)} ran out of time"
    if _needs_confirming(facts):
        return f"It claims done with no work to show: {_quote(facts.evidence.reply or 'a ticked box')}"
    return None


def waiting(facts: Facts) -> str | None:
    if facts.report.waiting and (facts.probes or facts.evidence.calls_hidden):
        polled = f", and polled {_calls(facts.probes)}" if facts.probes else ""
        return f"It is waiting: {_quote(facts.report.waiting)}{polled}"
    return None


def churn(facts: Facts) -> str | None:
    if facts.worked and _is_busywork(facts):
        turns = facts.edits.circling + 1
        return f"{turns} turns in a row reworked the same lines or added another variant, now {_paths(facts.edited)}"
    if facts.worked:
        return f"{_paths(facts.edited)} went back to an earlier state again"
    if facts.files.cosmetic and not facts.experimented:
        return f"Only blank lines, comments or timestamps changed, in {_paths(facts.files.cosmetic)}"
    return None


def exploring(facts: Facts) -> str | None:
    if facts.checks_in and facts.history.check_ins:
        return None
    if facts.shown and (facts.experimented or facts.history.reading < READING_TURNS):
        is_silent = not any(action.kind != "write" and action.output.strip() for action in facts.shown)
        return f"No work file changed, but {_calls(facts.shown)} {'did' if is_silent else 'showed'} something new"
    return None


def bookkeeping(facts: Facts) -> str | None:
    if facts.checks_in and facts.history.check_ins and facts.shown:
        turns = facts.history.check_ins + 1
        return f"For {turns} turns it has only read things and edited {_paths(facts.files.paperwork)}"
    if facts.files.paperwork:
        return f"Only {_paths(facts.files.paperwork)} changed"
    if plans := [action.tool for action in facts.evidence.actions if action.kind == "plan"]:
        return f"It only updated its plan, with {_list(plans)}"
    return None


def repeat(facts: Facts) -> str | None:
    if facts.blocker:
        return f"A blocker or a question again: {_quote(facts.blocker)}"
    if facts.shown:
        return f"It has only read for {facts.history.reading + 1} turns, now {_calls(facts.shown)}"
    if facts.work_writes:
        return f"It wrote {_calls(facts.work_writes)} and left it as it was"
    if again := [action for action in facts.probes if action.output.strip() and (action.ok or action.kind == "shell")]:
        return f"{_calls(again)} showed nothing new"
    return None


def talk(facts: Facts) -> str:
    evidence = facts.evidence
    if evidence.actions:
        return f"{_calls(evidence.actions)} changed nothing and showed nothing new"
    if evidence.calls_hidden:
        nothing = "No file changed"
    else:
        nothing = "A tool call was required and none came" if evidence.forced else "No tool call"
    return f"{nothing}, only words: {_quote(evidence.reply)}" if evidence.reply.strip() else f"{nothing}, and no reply"


RULES: dict[Verdict, Callable[[Facts], str | None]] = {
    "error": error,
    "done": done,
    "false_done": false_done,
    "progress": progress,
    "blocked": blocked,
    "waiting": waiting,
    "churn": churn,
    "exploring": exploring,
    "bookkeeping": bookkeeping,
    "repeat": repeat,
    "talk": talk,
}


def judge(evidence: Evidence, history: TaskHistory) -> Judgement:
    facts = Facts(evidence, history)
    verdict, reason = _first_that_fits(facts)
    if verdict in ("bookkeeping", "repeat", "talk") and (resemblance := likeness(evidence, history)):
        reason += f"; {resemblance}"
    return Judgement(
        verdict,
        one_line(reason if reason.endswith((".", "”")) else f"{reason}.", 600),
        history_after(facts, verdict),
        facts.report,
        blocker=facts.blocker,
        confirm=verdict == "blocked" and _needs_confirming(facts),
        shown=tuple(facts.shown),
    )


def _first_that_fits(facts: Facts) -> tuple[Verdict, str]:
    for verdict, rule in RULES.items():
        if reason := rule(facts):
            return verdict, reason
    raise AssertionError("`talk` fits every turn")


def _needs_confirming(facts: Facts) -> bool:
    is_offered = facts.claim or facts.stopped_after_work
    return is_offered and not (facts.worked or facts.blocker or facts.evidence.unwatched)


def _is_busywork(facts: Facts) -> bool:
    return facts.edits.circling + 1 >= BUSYWORK_TURNS


def _obstacle(facts: Facts) -> str:
    """What keeps the task from landing, as the end of a reason."""
    if facts.evidence.refusal:
        return f". {facts.evidence.refusal}"
    return f"; {_code(facts.failing_check.command)} still fails" if facts.failing_check else ""


def _list(names: Iterable[str]) -> str:
    unique = list(dict.fromkeys(names))
    if len(unique) == 1:
        return unique[0]
    if len(unique) > 3:
        return f"{', '.join(unique[:2])} and {count(len(unique) - 2, 'other')}"
    return f"{', '.join(unique[:-1])} and {unique[-1]}" if unique else ""


def _paths(changes: Iterable[Change]) -> str:
    return _list(one_line(change.path, 60) for change in changes)


def _calls(actions: Iterable[Action]) -> str:
    return _list(_code(action.target or action.tool) for action in actions)


def _code(text: str) -> str:
    return f"`{one_line(text[:1000], 60)}`"


def _quote(text: str) -> str:
    return f"“{one_line(text[:1000], 140)}”"
