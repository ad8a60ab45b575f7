"""The tasks to review, under the name of each group."""

from collections.abc import Iterable, Mapping, Sequence

from textual.content import Content

from unstall.app import words
from unstall.app.styled_text import BLANK, GOOD, MUTED, WARN, column, heading, join, spread, styled, wrap
from unstall.app.widgets import Rows
from unstall.journal.store import Totals
from unstall.records import TaskRecord
from unstall.report import Group, awaits_review, grouped

_LABEL_WIDTH, _SIZE_WIDTH, _COST_WIDTH = 14, 10, 8
_WIDTH_FOR_SIZE, _WIDTH_FOR_COST = 56, 84


class ReviewList(Rows):
    """A task keeps its row when the person decides on it, so that the list does not move under their hands."""

    def __init__(self, records: Sequence[TaskRecord]) -> None:
        super().__init__(self._draw_row, self._draw_empty, id="review", title="Tasks")
        self.totals: Mapping[int, Totals] = {}  # by task
        self._has_costs = False
        self._first_seen: dict[int, TaskRecord] = {}
        self._records: dict[int, TaskRecord] = {}
        self._rows: list[Group | int] = []
        self.show(records)

    @property
    def selected(self) -> TaskRecord | None:
        return self._record_at(self.cursor) if self._rows else None

    def show(self, records: Sequence[TaskRecord]) -> None:
        selected = self.selected
        self._records = {record.id: record for record in records}
        for record in records:
            if self._first_seen.setdefault(record.id, record).ended != record.ended:  # It has a new result.
                self._first_seen[record.id] = record
        groups = grouped(self._first_seen[record.id] for record in records)
        self._rows = []
        for group, members in groups.items():
            self._rows += [group, *(record.id for record in members)]
        self.headings = {index for index, row in enumerate(self._rows) if isinstance(row, Group)}
        self.count = len(self._rows)
        self.select(selected.id if selected else 0)

    def show_totals(self, totals: Mapping[int, Totals]) -> None:
        self.totals = totals
        self._has_costs = any(each.usage.cost for each in totals.values())

    @property
    def place_among_tasks(self) -> str:
        above = self.cursor - sum(row < self.cursor for row in self.headings)
        return f"{above + 1:,} of {len(self._records):,}"

    def select(self, task_id: int) -> None:
        self.place(self._rows.index(task_id) if task_id in self._records else self.cursor)

    def go_to_next_to_review(self) -> bool:
        """Whether there was one below the cursor."""
        for index in range(self.cursor + 1, self.count):
            if (record := self._record_at(index)) and awaits_review(record):
                self.place(index)
                return True
        return False

    def _record_at(self, index: int) -> TaskRecord | None:
        row = self._rows[index]
        return None if isinstance(row, Group) else self._records[row]

    def _draw_empty(self, width: int, height: int) -> Iterable[Content]:
        return wrap(styled("No task has run yet. Each shows here with its proof and its diff.", MUTED), width)

    def _draw_row(self, index: int, width: int) -> Content:
        row = self._rows[index]
        if isinstance(row, Group):
            return heading(row.value, width, MUTED)
        record = self._records[row]
        text = styled(record.text, "" if awaits_review(record) else MUTED)
        start = column(words.outcome(record.label), _LABEL_WIDTH) + " " + text
        if record.accepted:
            return spread(start, styled("accepted", GOOD), width)
        totals = self.totals.get(record.id)
        cost = styled(words.money(totals.usage.cost), MUTED) if totals and totals.usage.cost else BLANK
        end = [
            styled("look", WARN) if record.flags and record.outcome == "landed" else BLANK,
            column(words.lines_changed(record), _SIZE_WIDTH, right=True) if width >= _WIDTH_FOR_SIZE else BLANK,
            column(cost, _COST_WIDTH, right=True) if self._has_costs and width >= _WIDTH_FOR_COST else BLANK,
        ]
        return spread(start, join(end, ""), width)
