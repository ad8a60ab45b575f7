"""The top line: the state, the spend, the model, the workspace and the clock."""

import math
from pathlib import Path

from textual.content import Content

from unstall.app import words
from unstall.app.styled_text import ACCENT, BAD, BLANK, GOOD, MUTED, WARN, fitting, styled
from unstall.app.view import View
from unstall.journal.status import State
from unstall.text import count, duration

_STATES: dict[State, tuple[str, str]] = {
    "starting": ("STARTING", ACCENT),
    "running": ("RUNNING", GOOD),
    "checking": ("CHECKING", GOOD),
    "resting": ("RESTING", ACCENT),
    "waiting": ("WAITING", WARN),
    "paused": ("PAUSED", WARN),
    "needs_human": ("NEEDS YOU", WARN),
    "finished": ("FINISHED", GOOD),
    "limit": ("AT A LIMIT", WARN),
    "failed": ("FAILED", BAD),
    "watching": ("WATCHING", ACCENT),
    "stopped": ("STOPPED", BAD),
}
_STEP = 5  # A clock that ticks each second sends more bytes than all the rest of a quiet screen.


def state(view: View) -> tuple[str, str]:
    """Its name and its colour."""
    return _STATES["needs_human" if view.status.permission else view.status.state]


def header(view: View, width: int) -> list[Content]:
    name, colour = state(view)
    line = fitting(
        [
            styled(f" {name} ", f"{colour} bold reverse"),
            styled("read-only", WARN) if view.read_only else BLANK,
            styled(f"{len(view.waiting)} for you", f"{WARN} bold") if view.waiting else BLANK,
            _spend(view),
            styled(view.status.agent).truncate(max(width // 3, 12), ellipsis=True),
        ],
        width,
    )
    folder = Path(view.status.workspace)
    names = (folder.name,) if view.temporary else (words.short_path(folder), folder.name)
    places = (styled(f"  {place}", MUTED) for place in names)
    return [line + next((place for place in places if line.cell_length + place.cell_length <= width), BLANK)]


def _spend(view: View) -> Content:
    status, cost = view.status, view.status.today.cost
    if cost is None and status.today_turns:
        return styled(count(status.today.uncached, "token")) + styled(", cost unknown", MUTED)
    if status.day_usd is None:
        return BLANK if cost is None else styled(words.money(cost)) + styled(" today", MUTED)
    spent = cost or 0  # No turn has run today.
    style = WARN if spent >= 0.8 * status.day_usd else ""
    return styled(words.money(spent), style) + styled(f" of {words.money(status.day_usd)}", MUTED)


def clock(view: View, now: float, width: int) -> list[Content]:
    text = ""
    if view.moving and view.running:
        age = (now - view.running.started) // _STEP * _STEP
        text = f"running {duration(age)}" if age > 0 else ""
    elif view.moving and view.status.next_beat is not None:
        left = view.status.next_beat - now
        text = f"turn in {duration(math.ceil(left / _STEP) * _STEP if left > _STEP else math.ceil(left))}"
    return [styled(text.rjust(width), MUTED)]
