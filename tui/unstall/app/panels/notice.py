"""The lines under the header, which say what holds the work up and which key deals with it."""

from collections.abc import Iterator

from textual.content import Content

from unstall.app import words
from unstall.app.keys import Keymap
from unstall.app.panels.header import state
from unstall.app.refusals import refusal
from unstall.app.styled_text import ACCENT, BAD, BOLD, WARN, join, styled, wrap
from unstall.app.view import View
from unstall.host_question import asked_hosts
from unstall.journal.status import State
from unstall.journal.store import Totals
from unstall.text import count

_NEXT_STEPS: dict[State, tuple[str, ...]] = {
    "paused": ("pause",),
    "needs_human": ("answer", "edit"),
    "finished": ("review", "edit"),
    "failed": ("resume",),
    "stopped": ("resume",),
}
_LABELS = {"pause": "resume", "resume": "start the worker"}


def notice(view: View, keymap: Keymap, away: str, width: int, height: int) -> Iterator[Content]:
    most = max(height // 5, 2)
    for colour, text, actions in _notices(view, away):
        hints = join(keymap.hint(name, _LABELS.get(name, "")) for name in actions if not refusal(name, view))
        *lines, last = wrap(text, width - 2, most)
        together = join([last, hints], "   ")
        lines += [together] if together.cell_length <= width - 2 else [last, hints]
        yield from (styled("▌ ", colour) + line for line in lines)


def _notices(view: View, away: str) -> Iterator[tuple[str, Content, tuple[str, ...]]]:
    status = view.status
    if view.banner:
        yield ACCENT, styled(view.banner, ACCENT), ()
    if status.permission:
        yield WARN, styled("The agent asks: ", f"{WARN} {BOLD}") + styled(status.permission), ("allow", "deny")
    elif view.alive and (asking := view.asking_for_hosts):
        hosts = styled(f"May commands reach {', '.join(asked_hosts(asking.note))}? ", f"{WARN} {BOLD}")
        yield WARN, hosts + styled(f"For: {asking.text}"), ("allow", "deny")
    elif status.half_done and status.state == "needs_human":
        files = styled(f"Half done: {', '.join(status.half_done)}.")
        yield WARN, styled(status.note) if status.note else files, ("answer", "keep", "rollback")
    elif view.task_problem:
        yield BAD, styled(view.task_problem), ("edit",)
    elif status.state == "needs_human" and view.waiting:  # The note would only repeat NEXT_HUMAN.
        yield WARN, styled("Nothing else can run until you answer."), ("review", "answer", "edit")
    elif status.note or status.state in _NEXT_STEPS:
        name, colour = state(view)
        yield colour, styled(status.note or f"{name.capitalize()}."), _NEXT_STEPS.get(status.state, ())
    if status.can_undo:
        yield WARN, styled("Lines of the task file were put back, as the agent seemed to have changed them."), ("undo",)
    if away:
        yield ACCENT, styled("While you were away: ", BOLD) + styled(away), ()


def away_summary(turns: int, totals: Totals) -> str:
    parts = [
        count(turns, "turn"),
        f"{count(totals.done, 'task')} done" + (f" ({totals.verified} verified)" if totals.done else ""),
        f"{totals.parked} parked" if totals.parked else "",
        count(totals.stalled, "stall"),
        "cost unknown" if totals.usage.cost is None else words.money(totals.usage.cost),
    ]
    return ", ".join(part for part in parts if part) + "."
