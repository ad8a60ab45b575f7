"""The review screen: what needs the person first, then what was only claimed, then the rest."""

import sqlite3
from collections.abc import Awaitable, Callable, Mapping, Sequence
from functools import partial
from pathlib import Path

from textual.app import ComposeResult
from textual.containers import Container
from textual.content import Content
from textual.events import Resize
from textual.geometry import Size

from unstall.app import words
from unstall.app.background import in_thread, read_in_thread
from unstall.app.diff.layout import Diff
from unstall.app.keys import REVIEWING, Keymap, hint
from unstall.app.panels.header import state
from unstall.app.panels.review_list import ReviewList
from unstall.app.panels.task_record import Extras, TaskPager
from unstall.app.refusals import review_refusal
from unstall.app.screens.page import Hints, WorkspacePage
from unstall.app.styled_text import ACCENT, MUTED, fitting, spread, styled
from unstall.app.view import View
from unstall.app.widgets import Lines, tell
from unstall.errors import UnstallError
from unstall.journal import client
from unstall.journal.folder import StateFolder
from unstall.journal.store import Journal, Totals
from unstall.records import TaskRecord
from unstall.report import attempts_in, awaits_review, tally
from unstall.text import dollars

_SIDE_BY_SIDE = 140  # columns


class ReviewPage(WorkspacePage):
    """The list, with the selected task under or beside it. Opening that task gives it the whole screen."""

    HAS_REVIEW_KEYS = True

    def __init__(
        self,
        keymap: Keymap,
        view: View,
        root: Path,
        size: Size,
        decide: Callable[[str, TaskRecord, Callable[[], None]], Awaitable[None]],
        selected: str = "",
    ) -> None:
        """`decide` gets an action's name, its task, and a way to go on. `selected` is the text of the first task."""
        super().__init__(keymap, view)
        self._folder = StateFolder.of(root)
        self._decide = decide
        self._list = ReviewList(view.records)
        self._list.select(next((record.id for record in reversed(view.records) if record.text == selected), 0))
        self._pager = TaskPager(partial(_load_extras, root))
        self._listed = view.records
        self._counted = -1
        self._tally = _tally(view.records, {})
        self._fit(size)

    @property
    def selected_record(self) -> TaskRecord | None:
        return self._list.selected

    @property
    def selected_task(self) -> str:
        return self._list.selected.text if self._list.selected else ""

    @property
    def _is_task_open(self) -> bool:
        return self.has_class("-task")

    def compose(self) -> ComposeResult:
        yield Lines(self._draw_header, id="summary")
        if self.view.banner:
            yield Lines(lambda *_: [styled(f"▌ {self.view.banner}", ACCENT)], id="banner")
        with Container(id="page"):
            yield self._list
            yield self._pager
        yield self.key_bar()

    def on_mount(self) -> None:
        self.redraw()

    def on_resize(self, event: Resize) -> None:
        self._fit(event.size)

    def _fit(self, size: Size) -> None:
        is_wide = size.width >= _SIDE_BY_SIDE
        self.set_class(is_wide, "-wide")
        borders = 2
        self._list.styles.height = "1fr" if is_wide else min(max(self._list.count, 2) + borders, size.height * 11 // 20)

    def redraw(self) -> None:
        if self._listed != self.view.records:
            self._listed = self.view.records
            self._list.show(self._listed)
            self._tally = _tally(self._listed, self._list.totals)
            self._fit(self.app.size)
        if self._counted != self.view.last_ended:
            self._counted = self.view.last_ended
            self.run_worker(self._count())
        self._pager.show(self._list.selected)
        self._pager.label(f"Task {self._list.place_among_tasks}" if self._is_task_open else "Task")
        super().redraw()

    async def _count(self) -> None:
        self._list.show_totals(await read_in_thread(self._folder, Journal.totals_by_task_id))
        self._tally = _tally(self._listed, self._list.totals)
        self.redraw()

    def _draw_header(self, width: int, height: int) -> list[Content]:
        line = fitting([styled(" REVIEW ", f"{ACCENT} bold reverse"), *self._tally], width)
        worker = styled(*state(self.view)) + " "
        is_urgent = bool(self.view.status.permission)  # The agent stands still until that is answered.
        return [spread(line, worker, width) if is_urgent or line.cell_length + worker.cell_length < width else line]

    async def act(self, name: str) -> bool:
        if name in REVIEWING and (record := self._list.selected):
            await self._decide(name, record, self._go_on)
        elif name in ("open", "section"):
            self._open_task(at_next_file=name == "section")
        elif name in ("previous_turn", "next_turn"):
            self._list.move("up" if name == "previous_turn" else "down")
        elif name in ("back", "quit") and self._is_task_open:
            self.remove_class("-task")
            self._pager.go_to(0)
        elif self._is_task_open and self._pager.move(name):
            return True
        elif not self._list.move(name):
            return await super().act("back" if name == "review" else name)
        self.redraw()
        return True

    def _go_on(self) -> None:
        if not self._list.go_to_next_to_review():
            self.remove_class("-task")
            tell(self.app, "That was the last one.")
        self.redraw()

    def _open_task(self, *, at_next_file: bool) -> None:
        if at_next_file and self._is_task_open:
            self._pager.go_to_next_file()
        self.set_class(self._list.selected is not None, "-task")

    def hints(self) -> Hints:
        keymap, record = self.keymap, self._list.selected
        hints = [keymap.hint(name) for name in REVIEWING if not review_refusal(name, record, self.view)]
        if record and record.outcome == "parked":
            hints[:0] = self.usable_hints("answer")
        if self._is_task_open:
            others = f"{keymap.key('previous_turn')}/{keymap.key('next_turn')}"
            hints += [keymap.hint("section", "next file"), hint(others, "task")]
        elif record:
            hints.append(keymap.hint("open", "open"))
        return hints, [keymap.hint("back", "list" if self._is_task_open else "monitor"), keymap.hint("help")]


def _tally(records: Sequence[TaskRecord], totals: Mapping[int, Totals]) -> list[Content]:
    """What is left to review, and what it cost. With many tasks, this is too slow to work out for each key."""
    unseen = [record for record in records if awaits_review(record)]
    if not unseen:
        return [styled("Nothing is left to review.", MUTED)]
    cost = sum(totals[record.id].usage.cost or 0 for record in unseen if record.id in totals)
    counts = [words.outcome(label, number) for label, number in tally(unseen).items()]
    return [*counts, styled(dollars(cost) if cost else "", MUTED)]


async def _load_extras(root: Path, record: TaskRecord) -> Extras:
    turns = await read_in_thread(StateFolder.of(root), lambda journal: list(journal.turns_on(record.id)))
    attempts = list(attempts_in(turns))
    try:
        diff = await in_thread(lambda: Diff(client.task_diff(root, record)))
    except (UnstallError, OSError, sqlite3.Error) as error:
        return Extras(attempts, remark=f"It cannot be read: {error}")
    return Extras(attempts, diff) if diff.lines else Extras(attempts, remark=client.why_no_diff(record))
