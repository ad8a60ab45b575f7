"""Turns and states as lines of plain text."""

from datetime import datetime

from unstall.journal.status import Status
from unstall.records import FULL, Turn, Usage
from unstall.text import dollars, one_line


def clock(moment: float) -> str:
    when = datetime.fromtimestamp(moment)
    return when.time().isoformat("seconds") if when.date() == datetime.now().date() else when.isoformat(" ", "minutes")


def money(usage: Usage) -> str:
    return "cost unknown" if usage.is_cost_unknown else dollars(usage.cost or 0)


def meter(level: int) -> str:
    return f"{level}/{FULL}"


def turn_lines(turn: Turn, previous_task: str) -> str:
    """The turn, under its task if that is a new one."""
    marks = [
        f"attempt {turn.attempt}" if turn.attempt > 1 else "",
        turn.outcome if turn.parked or turn.handed_over else "",
        "refused" if turn.refused and not turn.outcome else "",
        "marked wrong" if turn.wrong else "",
    ]
    verdict = turn.proof or ("verified" if turn.verified else turn.verdict) or "running"
    lines = [] if turn.task == previous_task else [one_line(turn.task, 300)]
    lines.append(
        f"{turn.number:>5} {clock(turn.started)} {turn.rung:<9} {verdict:<11} {meter(turn.meter)}  "
        f"{one_line(turn.reason, 600)}" + "".join(f" [{mark}]" for mark in marks if mark)
    )
    return "\n".join((*lines, *(f"      ! {one_line(warning, 600)}" for warning in turn.warnings)))


def state_line(status: Status) -> str:
    next_turn = f" Next turn at {clock(status.next_beat)}." if status.next_beat else ""
    rest = f"{one_line(status.note, 1000)}{next_turn}".strip()
    return status.state.replace("_", " ") + (f": {rest}" if rest else "")
