"""The stall meter: its level, the ladder, the reason, and a strip of recent verdicts."""

from textual.content import Content

from unstall.app import words
from unstall.app.styled_text import BAD, BLANK, BOLD, GOOD, MUTED, WARN, join, spread, styled, wrap
from unstall.app.view import View
from unstall.records import FULL, LADDER, UNMOVED_WORTH_SAYING

_COLOURS = (GOOD, WARN, WARN, BAD, BAD)


def meter(view: View, width: int, height: int) -> list[Content]:
    level = min(view.status.meter, FULL)
    ladder = _ladder(view, _COLOURS[level])
    reason = styled(view.status.reason) or styled("Not stalled.", MUTED)
    if view.status.unmoved >= UNMOVED_WORTH_SAYING:
        busywork = styled(f"{view.status.unmoved} turns of edits have got the task no further.", WARN)
        reason = join([busywork, styled(view.status.reason)], " ")
    if height >= 4:
        lines = [level_bar(level, width), ladder]
    else:
        lines = [spread(ladder, level_bar(level, min(width - ladder.cell_length - 1, 24)), width)]
    lines += wrap(reason, width, height - len(lines))
    if len(lines) < height:
        return [*lines, *[BLANK] * (height - len(lines) - 1), _strip(view, "recent turns  ", width)]
    last = lines.pop().rstrip()
    return [*lines, spread(last, _strip(view, "", min(width - last.cell_length - 2, 24)), width)]


def level_bar(level: int, width: int) -> Content:
    level = min(level, FULL)
    figure = styled(f"{level}/{FULL}", f"{_COLOURS[level]} {BOLD}")
    step = max((width - figure.cell_length) // FULL - 1, 1)
    steps = [
        styled("█" * step, _COLOURS[level]) if index < level else styled("░" * step, "$border") for index in range(FULL)
    ]
    return spread(join(steps, " " if step > 1 else ""), figure, width)


def _ladder(view: View, colour: str) -> Content:
    here = view.status.rung
    rungs = [
        styled(f"[{rung.upper()}]", f"{colour} {BOLD}") if rung == here else styled(rung, MUTED) for rung in LADDER
    ]
    return styled(" › ", MUTED).join(rungs)


def _strip(view: View, label: str, width: int) -> Content:
    verdicts = [turn.verdict for turn in view.recent if turn.verdict]
    if not verdicts or (room := width - len(label)) < 1:
        return BLANK
    return styled(label, MUTED) + join(map(words.mark, verdicts[-room:]), "")
