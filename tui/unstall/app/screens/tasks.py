"""Every task, with the turns and the money that it took."""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from textual.app import ComposeResult
from textual.content import Content

from unstall.app import words
from unstall.app.ink import BAD, BLANK, MUTED, WARN, ink, labelled, spread
from unstall.app.panels.task import backlog_count, task_line
from unstall.app.refusals import refusal
from unstall.app.screens.page import Page
from unstall.app.widgets import Lines, Rows
from unstall.journal.store import Journal, Totals
from unstall.tasks import Task
from unstall.text import count

if TYPE_CHECKING:
    from unstall.app.monitor import Monitor


class TasksPage(Page):
    def __init__(self, monitor: "Monitor") -> None:
        super().__init__(monitor)
        self._rows = Rows(self._row, lambda *_: [ink("No tasks yet.", MUTED)], id="page", title="Tasks")
        self._totals: dict[str, Totals] = {}
        self._counted = -1
        self._tasks: list[tuple[str, Task | None]] = []
        self._load()
        self._rows.place(next((row for row, (text, _) in enumerate(self._tasks) if text == monitor.view.task), 0))

    @property
    def selected(self) -> Task | None:
        return self._tasks[self._rows.cursor][1] if self._tasks else None

    def compose(self) -> ComposeResult:
        yield self._rows
        yield Lines(self._about, id="about", title="Task")
        yield self.key_bar()

    def show(self) -> None:
        if self._counted != self.monitor.view.last_ended:
            self._counted = self.monitor.view.last_ended
            self.run_worker(self._count())
        self._load()
        super().show()

    async def _count(self) -> None:
        self._totals = await self.monitor.look_up(Journal.totals_by_task)
        self.show()

    def _load(self) -> None:
        view = self.monitor.view
        listed = view.tasks.tasks if view.tasks else ()
        texts = {task.text for task in listed}
        self._tasks = [(task.text, task) for task in listed]
        self._tasks += [(text, None) for text in self._totals if text not in texts]
        self._rows.count = len(self._tasks)
        self._rows.label("Tasks", backlog_count(view))
        self._rows.place(self._rows.cursor)

    def _row(self, index: int, width: int) -> Content:
        text, task = self._tasks[index]
        line = task_line(task, self.monitor.view) if task else ink(f"  {text or 'No task'}", MUTED)
        if not (totals := self._totals.get(text)):
            return line
        stalls = ink(f"{count(totals.stalled, 'stall') if totals.stalled else '':>11}", BAD) if width >= 70 else BLANK
        turns = ink(f"{count(totals.turns, 'turn'):>10}", MUTED)
        return spread(line, stalls + turns + ink(f"{words.money(totals.usage.cost):>9}"), width)

    def _about(self, width: int, height: int) -> Iterator[Content]:
        if not self._tasks:
            return
        text, task = self._tasks[self._rows.cursor]
        totals = self._totals.get(text)
        state = f"{task.state}, line {task.line}" if task else "not in the task file"
        facts = {
            "task": ink(text) if len(text) > width - 32 else BLANK,
            "state": ink(state + (", verified" if totals and totals.verified else "")),
            "waits": ink(task.note if task else "", WARN),
            "check": ink(task.check if task else ""),
            "tokens": ink(words.tokens(totals.usage) if totals else ""),
        }
        for label, value in facts.items():
            if value:
                yield from labelled(ink(f"{label:<8}", MUTED), value, width, 2)

    async def act(self, name: str) -> bool:
        if self._rows.move(name):
            super().show()
        elif name == "open" and self._tasks:
            text = self._tasks[self._rows.cursor][0]
            await self.monitor.pop_screen()
            self.monitor.dashboard.set_filter(text)
        else:
            return await super().act("back" if name == "tasks" else name)
        return True

    def hints(self) -> tuple[Iterable[Content], Iterable[Content]]:
        keymap, view = self.monitor.keymap, self.monitor.view
        steering = [keymap.hint(name) for name in ("answer", "edit") if not refusal(name, view)]
        return [keymap.hint("open", "its turns"), *steering], [keymap.hint("back")]
