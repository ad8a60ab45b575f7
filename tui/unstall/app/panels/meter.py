"""The stall meter: its level, the ladder, the reason, and a strip of recent verdicts."""

from textual.content import Content

from unstall.app import words
from unstall.app.ink import BAD, BLANK, BOLD, GOOD, MUTED, WARN, ink, join, spread, wrap
from unstall.app.view import View
from unstall.records import LADDER

_TOP = len(LADDER) - 1
_COLOURS = (GOOD, WARN, WARN, BAD, BAD)


def meter(view: View, width: int, height: int) -> list[Content]:
    level = min(view.status.meter, _TOP)
    ladder = _ladder(view, _COLOURS[level])
    reason = ink(view.status.reason) or ink("No stall so far.", MUTED)
    if height >= 4:
        lines = wrap(reason, width, height - 3)
        padding = [BLANK] * (height - 3 - len(lines))
        return [_bar(level, width), ladder, *lines, *padding, _strip(view, width)]
    top = spread(ladder, _bar(level, min(width - ladder.cell_length - 1, 24)), width)
    lines = wrap(reason, width, height - 1)
    return [top, *lines, _strip(view, width)]


def _bar(level: int, width: int) -> Content:
    figure = ink(f"{level}/{_TOP}", f"{_COLOURS[level]} {BOLD}")
    step = (width - figure.cell_length) // _TOP - 1
    if step < 1:
        return figure
    steps = [ink("█" * step, _COLOURS[level]) if index < level else ink("░" * step, "$border") for index in range(_TOP)]
    return spread(join(steps, " "), figure, width)


def _ladder(view: View, colour: str) -> Content:
    here = view.status.rung
    rungs = [ink(f"[{rung.upper()}]", f"{colour} {BOLD}") if rung == here else ink(rung, MUTED) for rung in LADDER]
    return ink(" › ", MUTED).join(rungs)


def _strip(view: View, width: int) -> Content:
    verdicts = [turn.verdict for turn in view.recent if turn.verdict][-max(width - 14, 1) :]
    if not verdicts:
        return BLANK
    return ink("recent turns  ", MUTED) + Content().join(map(words.mark, verdicts))
