"""One task in full: its proof and the evidence, its summary, files and attempts, and then its whole diff."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

from textual import work
from textual.content import Content

from unstall.app import words
from unstall.app.diff.layout import Diff, DiffRows
from unstall.app.pager import Pager
from unstall.app.styled_text import BAD, BLANK, BOLD, MUTED, WARN, column, join, labelled, prose, styled, wrap
from unstall.records import TaskRecord
from unstall.report import MEANINGS, Attempt
from unstall.text import count, duration

_LABEL_WIDTH = 9
_MOST_MARKS = 12
_MOST_REASON_LINES = 3
_SETTLE_SECONDS = 0.03  # A key that is held down must not start a load for every task that it passes.
_FRAME_SECONDS = 0.01  # Colouring ahead waits this long, so that it does not slow the frame that a key asked for.


@dataclass(frozen=True, slots=True)
class Extras:
    """What takes time to read about a task."""

    attempts: Sequence[Attempt] = ()
    diff: Diff | None = None
    remark: str = ""  # why there is no diff


class TaskRows:
    """The facts, and under them the diff."""

    def __init__(self, record: TaskRecord, extras: Extras, width: int) -> None:
        self._facts = list(describe(record, extras, width))
        self._diff = DiffRows(extras.diff, width) if extras.diff else None
        self.file_rows = [len(self._facts) + row for row in self._diff.file_rows] if self._diff else []

    def __len__(self) -> int:
        return len(self._facts) + (len(self._diff) if self._diff else 0)

    def __getitem__(self, row: int) -> Content:
        if self._diff and row >= len(self._facts):
            return self._diff.row(row - len(self._facts))
        return self._facts[row]

    async def colour_ahead(self, rows: Iterable[int]) -> None:
        if self._diff:
            await self._diff.colour_ahead(row - len(self._facts) for row in rows)


class TaskPager(Pager):
    def __init__(self, load: Callable[[TaskRecord], Awaitable[Extras]]) -> None:
        super().__init__(self._lay_out, id="record", title="Task")
        self._load = load
        self._record: TaskRecord | None = None
        self._extras = Extras()
        self._task_rows: TaskRows | None = None

    def show(self, record: TaskRecord | None) -> None:
        if record == self._record:
            return
        is_same_task = bool(record and self._record and record.id == self._record.id)
        self._record = record
        if not is_same_task:
            self._extras = Extras()
        self.reload(keep_place=is_same_task)
        if record:
            self._fetch(record)

    @work(exclusive=True)
    async def _fetch(self, record: TaskRecord) -> None:
        await asyncio.sleep(_SETTLE_SECONDS)
        self._extras = await self._load(record)
        self.reload(keep_place=True)

    def go_to_next_file(self) -> None:
        self.go_to(self._next_file_row())

    def _next_file_row(self) -> int:
        file_rows = self._task_rows.file_rows if self._task_rows and self.more else []
        return next((row for row in file_rows if row > self.top), 0)

    def go_to(self, row: int) -> None:
        super().go_to(row)
        self._colour_ahead()

    def on_resize(self) -> None:
        self._colour_ahead()

    @work(exclusive=True, group="colours")
    async def _colour_ahead(self) -> None:
        """Colouring a page takes longer than drawing it, so each page that one key can reach is coloured early."""
        await asyncio.sleep(_FRAME_SECONDS)
        if rows := self._task_rows:
            height = self.size.height
            last = len(rows) - height
            tops = (self.top, self.top + height, self.top - height, min(self._next_file_row(), last), 0, last)
            await rows.colour_ahead(top + row for top in tops for row in range(height))

    def _lay_out(self, width: int) -> TaskRows | list[Content]:
        self._task_rows = TaskRows(self._record, self._extras, width) if self._record else None
        self._colour_ahead()
        return self._task_rows or []


def describe(record: TaskRecord, extras: Extras, width: int) -> Iterator[Content]:
    yield from wrap(styled(record.text, BOLD), width)
    accepted = styled("accepted", BOLD) if record.accepted else BLANK
    yield from wrap(join([words.outcome(record.label), accepted, styled(MEANINGS[record.label], MUTED)]), width)
    yield BLANK
    room = width - _LABEL_WIDTH
    facts = {
        "why": prose(record.why, room, WARN),
        "look": prose("\n".join(record.flags), room, WARN),
        "evidence": prose("\n".join(record.evidence), room),
        "reviewer": prose(record.review_note, room),
        "summary": prose(record.summary, room),
        "files": list(_files(record, room)),
        "attempts": [line for attempt in extras.attempts for line in _attempt(attempt, room)],
    }
    for label, lines in facts.items():
        for number, line in enumerate(lines):
            yield column(styled("" if number else label, MUTED), _LABEL_WIDTH) + line
    if extras.remark:
        yield from labelled(column(styled("diff", MUTED), _LABEL_WIDTH), styled(extras.remark, MUTED), width)


def _files(record: TaskRecord, width: int) -> Iterator[Content]:
    sizes = [words.lines_changed(file) for file in record.files]
    paths = [styled(file.path) for file in record.files]
    room = width - max((size.cell_length for size in sizes), default=0) - 2
    path_width = max(min(max((path.cell_length for path in paths), default=0), room), 1)
    for path, size in zip(paths, sizes, strict=True):
        yield join([column(words.path_end(path, path_width), path_width), size])
    if unlisted := record.file_count - len(record.files):
        yield styled(f"and {unlisted:,} more", MUTED)


def _attempt(attempt: Attempt, width: int) -> Iterator[Content]:
    first, last = attempt.turns[0], attempt.turns[-1]
    if first is last:
        turns = f"turn {first.number}"
    elif last.number - first.number < len(attempt.turns):
        turns = f"turns {first.number}-{last.number}"
    else:
        turns = count(len(attempt.turns), "turn")
    marks = [words.mark(turn.verdict) for turn in attempt.turns[-_MOST_MARKS:] if turn.verdict]
    number = styled(f"{attempt.number}  ", BOLD)
    effort = styled(f"{turns}, {duration(attempt.seconds)}, {words.spend(attempt.usage)}")
    yield number + join([effort, join(marks, ""), words.outcome(last.outcome)])
    for turn in attempt.turns:
        if turn.verdict and not turn.outcome and (turn.refused or turn is last):
            what = styled("✗ refused  ", BAD) if turn.refused else BLANK
            reason = what + styled(turn.reason, MUTED)
            yield from labelled(BLANK.pad_left(number.cell_length), reason, width, _MOST_REASON_LINES)
