"""Judges the turns that the agent takes by itself, and keeps the meter and the history."""

import os
import time
from contextlib import suppress
from dataclasses import dataclass, field, replace

from unstall.agents.transcripts.base import Began, Ended
from unstall.errors import UnstallError
from unstall.journal.store import Journal
from unstall.judge import Evidence, Judgement, TaskHistory, judge
from unstall.records import Rung, Turn
from unstall.tasks import Task, TaskFile, TaskList
from unstall.text import one_line
from unstall.watching.watched_turn import WatchedTurn
from unstall.worker import ladder
from unstall.worker.budget import Budget
from unstall.worker.recorder import Recorder
from unstall.worker.state import TaskState
from unstall.workspace.context import control_text
from unstall.workspace.scan import Tree

KEY = "watch"


@dataclass(slots=True)
class WatchState:
    task: str = ""  # in the words that the agent's last turn left
    own: TaskState = field(default_factory=TaskState)
    paused: bool = False


class Referee:
    def __init__(self, journal: Journal, recorder: Recorder, tree: Tree, budget: Budget) -> None:
        self.state = journal.load(KEY, WatchState) or WatchState()
        self.tasks: TaskList | None = None  # as the running turn found them; None if there is no task file
        self.problem = ""  # why the task file cannot be read
        self._journal = journal
        self._recorder = recorder
        self._tree = tree
        self._budget = budget
        self._file = TaskFile(tree.layout.task_file)
        self.adopt(self.read_tasks())
        self._mark()

    @property
    def task(self) -> Task | None:
        return self.tasks.next_auto if self.tasks else None

    def read_tasks(self) -> TaskList | None:
        """What the file says now, or else what it said last: an editor can leave it empty or gone for a moment."""
        self.problem = ""
        try:
            tasks = self._file.read()
        except UnstallError as error:
            self.problem = str(error) if self.tasks or self._file.path.exists() else ""
            return self.tasks
        return tasks if tasks.source.strip() else self.tasks

    def adopt(self, tasks: TaskList | None) -> None:
        """Takes the task file as it is between turns, when any change of task is the person's."""
        self.tasks = tasks
        if tasks:
            self._turn_to(self.task.text if self.task else "")

    def _turn_to(self, task: str) -> None:
        if task != self.state.task:
            self.state.task, self.state.own = task, TaskState()

    def _mark(self) -> None:
        self._tree.mark(self.state.task)
        self._marked_at = time.time()

    def begin(self, began: Began, rung: Rung | None) -> WatchedTurn:
        task = self.task
        if not self.tasks and began.source == "unknown" and began.prompt.strip():
            # A script's loop with no task file. Its prompt may hold a counter, so the meter runs on.
            task = Task(one_line(began.prompt[:1000]))
        watched = WatchedTurn(began, task, rung, self._tree, self._recorder)
        if task and (rung or began.source != "chat"):
            watched.row = self._add_row(watched)
        return watched

    def _add_row(self, watched: WatchedTurn) -> Turn:
        own, began = self.state.own, watched.began
        task = watched.task.text if watched.task else one_line(began.prompt[:1000])
        row = self._recorder.begin(task, watched.rung or "heartbeat", own.memory.meter, began.prompt)
        own.first_turn = own.first_turn or row.number
        return replace(row, started=began.time)

    def end(self, watched: WatchedTurn, ended: Ended) -> Judgement | None:
        """None for a chat, or a beat with no ready task, that did no work: there was none to do."""
        own, tasks = self.state.own, self.read_tasks()
        evidence = self._gather(watched, ended, tasks)
        judgement = judge(evidence, own.memory if watched.task else TaskHistory())
        counts = bool(watched.row) or judgement.verdict in ("progress", "done")
        row = (watched.row or self._add_row(watched)) if counts else None
        if row and watched.task:
            ladder.advance(own, row.rung, evidence, judgement, time.time())
        self._follow_agent(tasks, moved_on=not watched.row or judgement.verdict in ("progress", "done", "blocked"))
        if row:
            self._record(replace(row, usage=watched.usage), evidence, judgement, watched.began.prompt)
        with suppress(UnstallError):  # The next turn's verdict says what is wrong.
            self._mark()
        return judgement if watched.row else None

    def _gather(self, watched: WatchedTurn, ended: Ended, tasks: TaskList | None) -> Evidence:
        layout, task = self._tree.layout, watched.task
        evidence = Evidence(
            watched.row.number if watched.row else self._journal.last_number() + 1,
            watched.words,
            watched.reply,
            tuple(watched.actions),
            is_control=watched.is_control,
            error=str(ended.error or ""),
        )
        try:
            changes = watched.changes(self._marked_at)
            source = tasks.source if tasks else ""
            control = control_text(layout.root, source) if watched.actions else source
        except (UnstallError, OSError) as error:
            return replace(evidence, error=evidence.error or str(error))
        now = tasks.find(task.text) if tasks and task else None
        return replace(
            evidence,
            changes=changes,
            control_text=control,
            ticked=bool(now and now.state == "done") and any(change.path == layout.task_name for change in changes),
        )

    def _follow_agent(self, tasks: TaskList | None, *, moved_on: bool) -> None:
        """Nothing puts back a task that the agent rewords, so only a turn that got somewhere starts a new meter."""
        if tasks and tasks.next_auto and not moved_on:
            self.state.task = tasks.next_auto.text
        self.adopt(tasks)

    def _record(self, row: Turn, evidence: Evidence, judgement: Judgement, prompt: str) -> None:
        layout = self._tree.layout
        outside = [layout.root / change.path for change in evidence.changes if not layout.contains(change.path)]
        warnings = [
            f"It wrote to {os.path.realpath(path.parent)}, which is not watched. If the code is there, add --project."
            for path in outside[:1]
        ]
        turn, detail = self._recorder.judged(replace(row, warnings=tuple(warnings)), evidence, judgement, prompt)
        self._recorder.finish(turn, detail, (KEY, self.state))
        self._budget.turns += not turn.is_unpaid_error
        self._budget.usage += turn.usage

    def mark_wrong(self, number: int) -> None:
        if turn := self._recorder.mark_wrong(number):
            ladder.correct(self.state.own, turn)

    def save(self) -> None:
        self._journal.save(KEY, self.state)
