"""Writes what an agent reports into the task file: discoveries, and new tasks within the day's limit."""

from dataclasses import dataclass, replace
from datetime import date
from functools import partial

from unstall.journal.store import Journal
from unstall.judge import TaskHistory, ladder
from unstall.judge.report import Report
from unstall.tasks import Task, add_discovery, add_task, park, put_before
from unstall.text import one_line
from unstall.worker.alerts import Alerts
from unstall.worker.backlog import Backlog, is_runnable
from unstall.worker.live_settings import LiveSettings
from unstall.worker.progress import OpenTask
from unstall.worker.prompts import TEXTS

_LINES_TAKEN = 20  # of each kind, from one reply
_LONGEST_LINE = 400


@dataclass(frozen=True, slots=True)
class _Added:
    day: str = ""
    count: int = 0


@dataclass(frozen=True, slots=True)
class NewTasks:
    backlog: Backlog
    journal: Journal
    alerts: Alerts
    settings: LiveSettings

    def take(self, task: OpenTask, report: Report, written: list[str], *, has_ended: bool, is_split: bool) -> None:
        """`written`: the tasks that the agent put into the file itself. With `is_split`, `task` waits for them all."""
        for fact in report.found[:_LINES_TAKEN]:
            self.backlog.edit(partial(add_discovery, fact=one_line(fact, _LONGEST_LINE)))
        for text in written:
            self._count(text)
        checks = dict(report.task_checks)
        goal = task.task.text if is_split else None
        new = [self._add(text, goal, checks.get(text, "")) for text in report.tasks[:_LINES_TAKEN]]
        if goal:
            moved = [self.backlog.edit(partial(put_before, text=text, other=goal)).find(text) for text in written]
            self._wait_for_parts(task, [part.text for part in (*moved, *new) if part])
        for text in report.first[:_LINES_TAKEN]:
            if (
                added := self._add(text, None if has_ended else task.task.text, checks.get(text, ""))
            ) and not has_ended:
                self._hand_down_meter(task, added)

    def _add(self, text: str, before: str | None, check: str) -> Task | None:
        """The new task, unless it was there already or may not run."""
        known = {task.text for task in self.backlog.read().tasks}
        tasks = self.backlog.edit(partial(add_task, text=one_line(text, _LONGEST_LINE), before=before, check=check))
        added = next((task for task in tasks.tasks if task.text not in known), None)
        return added if added and self._count(added.text) else None

    def _wait_for_parts(self, goal: OpenTask, texts: list[str]) -> None:
        """The goal comes back once they have landed, and their work then counts as its own at the gate."""
        tasks, progress = self.backlog.read(), goal.progress
        parts = [part for text in texts if (part := tasks.find(text))]
        progress.parts = tuple(self.backlog.enrol(part).id for part in parts)
        if parts:
            self._hand_down_meter(goal, parts[0])
            progress.standing, progress.last_check = ladder.resumed(progress.standing), None
            progress.news += (TEXTS["parts"]["split"],)

    def _hand_down_meter(self, task: OpenTask, first: Task) -> None:
        """Otherwise an agent could empty the meter by naming one prerequisite after another."""
        standing, heir = task.progress.standing, self.backlog.enrol(first)
        history = TaskHistory(meter=standing.history.meter, asked=standing.history.asked)
        heir.progress.standing = replace(heir.progress.standing, history=history, rung=standing.rung)
        self.backlog.save(heir)

    def _count(self, text: str) -> bool:
        """Counts a new task against the day's limit, and parks it if it is over. Returns whether it may run."""
        today, limit = date.today().isoformat(), self.settings.now.day_added_tasks
        so_far = self.journal.load("added", _Added) or _Added()
        added = _Added(today, so_far.count + 1 if so_far.day == today else 1)
        self.journal.save("added", added)
        if added.count <= limit:
            return True
        why = f"The agent added it after {limit} others in one day. Answer to let it run."
        if is_runnable(self.backlog.read().find(text)):
            self.backlog.edit(partial(park, task_text=text, why=why))
        self.alerts.once(
            f"added:{today}", "limit", f"The agent has added over {limit} tasks today. New ones wait for you."
        )
        return False
