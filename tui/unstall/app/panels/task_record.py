"""One task in full: its proof and the evidence, its summary, files and attempts, and then its whole diff."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator, Sequence
from dataclasses import dataclass

from textual import work
from textual.content import Content

from unstall.app import words
from unstall.app.diff.layout import Diff, DiffRows
from unstall.app.styled_text import BAD, BLANK, BOLD, MUTED, WARN, column, join, labelled, prose, styled, wrap
from unstall.app.widgets import Pager
from unstall.records import TaskRecord
from unstall.report import MEANINGS, Attempt
from unstall.text import count, duration

_LABEL_WIDTH = 9
_MOST_MARKS = 12
_MOST_REASON_LINES = 3
_SETTLE_SECONDS = 0.03  # A key that is held down must not start a load for every task that it passes.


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


class TaskPager(Pager):
    def __init__(self, load: Callable[[TaskRecord], Awaitable[Extras]]) -> None:
        super().__init__(self._lay_out, id="record", title="Task")
        self._load = load
        self._record: TaskRecord | None = None
        self._extras = Extras()
        self._file_rows: list[int] = []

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
        self.go_to(next((row for row in self._file_rows if row > self.top), 0) if self.more else 0)

    def _lay_out(self, width: int) -> TaskRows | list[Content]:
        if self._record is None:
            return []
        rows = TaskRows(self._record, self._extras, width)
        self._file_rows = rows.file_rows
        return rows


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
