"""Every task, with the turns and the money that it took."""

from collections.abc import Callable, Iterator

from textual.app import ComposeResult
from textual.content import Content

from unstall.app import words
from unstall.app.background import read_in_thread
from unstall.app.keys import Keymap
from unstall.app.panels.task import backlog_count, task_line
from unstall.app.screens.page import Hints, WorkspacePage
from unstall.app.styled_text import BAD, BLANK, MUTED, WARN, column, join, labelled, spread, styled
from unstall.app.view import View
from unstall.app.widgets import Lines, Rows
from unstall.journal.folder import StateFolder
from unstall.journal.store import Journal, Totals
from unstall.report import MEANINGS
from unstall.tasks import Task
from unstall.text import count

_WIDTH_FOR_STALLS = 90


class TasksPage(WorkspacePage):
    def __init__(self, keymap: Keymap, view: View, folder: StateFolder, show_turns: Callable[[str], None]) -> None:
        super().__init__(keymap, view)
        self._folder = folder
        self._show_turns = show_turns
        self._rows = Rows(self._row, lambda *_: [styled("No tasks yet.", MUTED)], id="page", title="Tasks")
        self._totals: dict[str, Totals] = {}
        self._counted = -1
        self._tasks: list[tuple[str, Task | None]] = []
        self._load()
        self._rows.place(next((row for row, (text, _) in enumerate(self._tasks) if text == view.task), 0))

    @property
    def selected_task(self) -> str:
        return self._tasks[self._rows.cursor][0] if self._tasks else ""

    def compose(self) -> ComposeResult:
        yield self._rows
        yield Lines(self._about, id="about", title="Task")
        yield self.key_bar()

    def redraw(self) -> None:
        if self._counted != self.view.last_ended:
            self._counted = self.view.last_ended
            self.run_worker(self._count())
        self._load()
        super().redraw()

    async def _count(self) -> None:
        self._totals = await read_in_thread(self._folder, Journal.totals_by_task)
        self.redraw()

    def _load(self) -> None:
        view = self.view
        listed = view.tasks.tasks if view.tasks else ()
        texts = {task.text for task in listed}
        self._tasks = [(task.text, task) for task in listed]
        self._tasks += [(text, None) for text in self._totals if text not in texts]
        self._rows.count = len(self._tasks)
        self._rows.label("Tasks", backlog_count(view))
        self._rows.place(self._rows.cursor)

    def _row(self, index: int, width: int) -> Content:
        text, task = self._tasks[index]
        line = task_line(task, self.view) if task else styled(f"  {text or 'No task'}", MUTED)
        if not (totals := self._totals.get(text)):
            return line
        stalled = count(totals.stalled, "stall") if totals.stalled else ""
        stalls = styled(f"{stalled:>11}", BAD) if width >= _WIDTH_FOR_STALLS else BLANK
        turns = styled(f"{count(totals.turns, 'turn'):>10}", MUTED)
        label = column(words.outcome_name(self.view.labels.get(text, "")), 11)
        return spread(line, label + stalls + turns + styled(f"{words.money(totals.usage.cost):>9}"), width)

    def _about(self, width: int, height: int) -> Iterator[Content]:
        if not self._tasks:
            return
        text, task = self._tasks[self._rows.cursor]
        totals = self._totals.get(text)
        state = f"{task.state}, line {task.line}" if task else "not in the task file"
        label = self.view.labels.get(text, "")
        facts = {
            "task": styled(text) if len(text) > width - 32 else BLANK,
            "state": join([styled(state), words.outcome(label), styled(MEANINGS.get(label, ""), MUTED)]),
            "waits": styled(task.note if task else "", WARN),
            "check": styled(task.check if task else ""),
            "tokens": styled(words.tokens(totals.usage) if totals else ""),
        }
        for name, value in facts.items():
            if value:
                yield from labelled(styled(f"{name:<8}", MUTED), value, width, 2)

    async def act(self, name: str) -> bool:
        if self._rows.move(name):
            super().redraw()
        elif name == "open" and self._tasks:
            self._show_turns(self.selected_task)
            await self.app.pop_screen()
        else:
            return await super().act("back" if name == "tasks" else name)
        return True

    def hints(self) -> Hints:
        some = [self.keymap.hint("open", "its turns"), *self.usable_hints("review", "answer", "edit")]
        return some, [self.keymap.hint("back")]
