"""Every key, from the registry, and what the marks on the screen mean."""

from collections.abc import Iterator
from itertools import zip_longest

from textual.content import Content

from unstall.app import words
from unstall.app.keys import GROUPS, Keymap
from unstall.app.refusals import refusal
from unstall.app.screens.page import TextPage
from unstall.app.styled_text import ACCENT, BLANK, BOLD, MUTED, column, heading, labelled, styled
from unstall.app.view import View
from unstall.records import Verdict
from unstall.report import MEANINGS

_VERDICTS: dict[Verdict, str] = {
    "done": "The task is finished",
    "progress": "Work files reached a new state",
    "exploring": "It learned something new",
    "waiting": "It polls something slow",
    "blocked": "It asked, or cannot go on",
    "error": "The provider or the agent failed",
    "false_done": "A stall: a claim that does not hold",
    "churn": "A stall: cosmetic or circular edits",
    "bookkeeping": "A stall: only control files or plans",
    "repeat": "A stall: the same actions again",
    "talk": "A stall: words and no action",
}
_TWO_COLUMNS = 112


class HelpPage(TextPage):
    def __init__(self, keymap: Keymap, view: View, *, from_review: bool) -> None:
        super().__init__(keymap, view, "Help", self._text)
        general = ("Steer", "Answer", "Look", "Leave")
        self._groups = ("Review", *general) if from_review else (*general, "Review")

    async def act(self, name: str) -> bool:
        return await super().act("back" if name == "help" else name)

    def _text(self, width: int) -> Iterator[Content]:
        column_width = (width - 4) // 2 if width >= _TWO_COLUMNS else width
        left = [line for group in self._groups for line in self._group(group, column_width)]
        right = [*self._group("Move", column_width), *_legend(column_width)]
        if column_width == width:
            yield from (*left, *right)
        else:
            for one, other in zip_longest(left[:-1], right, fillvalue=BLANK):
                yield one.truncate(column_width + 4, pad=True) + other

    def _group(self, group: str, width: int) -> Iterator[Content]:
        keys = {action: " ".join(self.keymap.keys(action.name)) for action in GROUPS[group]}
        room = max(9, *(len(text) + 1 for text in keys.values()))
        yield heading(group, width)
        for action, text in keys.items():
            style = MUTED if refusal(action.name, self.view) else ""
            yield from labelled(
                styled(text.ljust(room), style or f"{ACCENT} {BOLD}"), styled(action.help, style), width
            )
        yield BLANK


def _legend(width: int) -> Iterator[Content]:
    yield heading("Verdicts", width)
    for verdict, meaning in _VERDICTS.items():
        yield from labelled(words.mark(verdict) + styled(f" {verdict:<13}"), styled(meaning, MUTED), width)
    yield from (BLANK, heading("Outcomes", width))
    for label, meaning in MEANINGS.items():
        yield from labelled(column(words.outcome(label), 15), styled(meaning, MUTED), width)
