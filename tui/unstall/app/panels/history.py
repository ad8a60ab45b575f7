"""The turn history: the whole journal, read a screenful at a time."""

from bisect import bisect_left
from collections.abc import Iterable, Sequence

from textual.content import Content

from unstall.app import words
from unstall.app.styled_text import BAD, BLANK, MUTED, WARN, join, spread, styled, wrap
from unstall.app.view import View
from unstall.app.widgets import Rows, tell
from unstall.journal.store import Journal
from unstall.records import Turn

_CACHED_ROWS = 500


class History(Rows):
    def __init__(self, journal: Journal, view: View) -> None:
        super().__init__(self._turn_row, self._no_rows, id="history", title="Turn history")
        self._journal = journal
        self._view = view
        self._numbers: Sequence[int] = ()
        self._rows: dict[tuple[int, int], Content] = {}
        self.filter = ""
        self._load()

    @property
    def following(self) -> bool:
        return self.cursor >= self.count - 1

    @property
    def selected(self) -> Turn | None:
        return self._journal.turn(self._numbers[self.cursor]) if self.count else None

    def show(self, view: View) -> None:
        before, self._view = self._view, view
        if (before.recent, before.status.revision, before.alive) != (view.recent, view.status.revision, view.alive):
            self._load()

    def set_filter(self, text: str) -> None:
        selected = self.selected
        self.filter = text.strip()
        self._load()
        self.place(self.count if self.filter or not selected else bisect_left(self._numbers, selected.number))

    def select(self, number: int) -> None:
        self.place(bisect_left(self._numbers, number))

    def go_to_stall(self, *, forward: bool) -> None:
        """Goes to the nearest stall that the filter lets through, or says that there is none."""
        find = self._journal.stall_after if forward else self._journal.stall_before
        number = self._numbers[self.cursor] if self.count else None
        while number is not None and (number := find(number)) is not None:
            index = bisect_left(self._numbers, number)
            if index < self.count and self._numbers[index] == number:
                self.place(index)
                return
        tell(self.app, f"No stall {'after' if forward else 'before'} this turn.")

    def _load(self) -> None:
        following = self.following
        kept = range(self._journal.first_number(), self._journal.last_number() + 1)
        total = len(kept)
        self._numbers = self._journal.matching(self.filter) if self.filter else kept
        self.count = len(self._numbers)
        self._rows.clear()
        self.label("Turn history", f"/{self.filter}: {self.count:,} of {total:,}" if self.filter else "")
        self.place(self.count if following else self.cursor)

    def _no_rows(self, width: int, height: int) -> Iterable[Content]:
        return wrap(styled("No turn matches the filter." if self.filter else "No turns yet.", MUTED), width)

    def _turn_row(self, index: int, width: int) -> Content:
        key = (self._numbers[index], width)
        if key not in self._rows:
            if len(self._rows) > _CACHED_ROWS:
                self._rows.clear()
            turn = self._journal.turn(key[0])
            self._rows[key] = self._describe(turn, width) if turn else BLANK
        return self._rows[key]

    def _describe(self, turn: Turn, width: int) -> Content:
        view = self._view
        digits = max(len(str(self._numbers[-1])), 2)
        verdict = words.verdict(turn, running=view.running is not None and view.running.number == turn.number)
        start = styled(f"{turn.number:>{digits}} {words.time_of_day(turn.started, view.now)} ", MUTED) + verdict
        start = start.pad_right(11 - verdict.cell_length)
        room = width - start.cell_length - 1
        tags = _tags(turn)
        if room - tags[0].cell_length < 10:  # A few letters of the subject would say nothing.
            return spread(start, next((tag for tag in tags if tag.cell_length <= room), tags[-1]), width)
        return spread(start + " " + _subject(turn), tags[0], width)


def _subject(turn: Turn) -> Content:
    if turn.verdict in ("done", None) or turn.outcome:
        return styled(turn.task)
    if turn.changed:
        return join([styled(", ".join(turn.changed[:10])), words.lines_changed(turn)], " ")
    return styled(turn.reason, MUTED)


def _tags(turn: Turn) -> list[Content]:
    """What ends the turn's row, and then shorter ways to say it."""
    if turn.wrong:
        return [styled("wrong", MUTED)]
    arrow = styled("↑", WARN) if turn.rung != "heartbeat" else BLANK
    attempt = styled(f"attempt {turn.attempt}", MUTED) if turn.attempt > 1 else BLANK
    if turn.outcome:
        outcome = words.outcome(turn.outcome)
        return [join([attempt, arrow, outcome], " "), outcome, outcome[:1]]
    if turn.refused:
        return [styled("✗ refused", BAD), styled("✗", BAD)]
    rung = styled(f"↑ {turn.rung}", WARN) if arrow else BLANK
    if attempt:
        number = styled(f"#{turn.attempt}", MUTED)
        return [join([attempt, rung], " "), join([number, rung], " "), join([number, arrow], " ")]
    return [rung, arrow]
