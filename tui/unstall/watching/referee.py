"""Judges the turns that the agent takes by itself, and keeps the meter and the history."""

import logging
import os
import time
from dataclasses import dataclass, field, replace

from unstall.agents.transcripts.base import Began, Ended
from unstall.errors import UnstallError
from unstall.journal.store import Journal
from unstall.judge import Evidence, Judgement, TaskHistory, judge, ladder
from unstall.judge.ladder import Standing
from unstall.records import Proof, Rung, Turn
from unstall.tasks import Task, TaskFile, TaskList
from unstall.text import one_line
from unstall.watching.watched_turn import WatchedTurn
from unstall.worker.budget import Budget
from unstall.worker.recorder import Recorder
from unstall.workspace.context import control_text
from unstall.workspace.layout import mentions
from unstall.workspace.snapshots import Snapshots

log = logging.getLogger(__name__)

KEY = "watch"


@dataclass(slots=True)
class WatchState:
    task: str = ""  # in the words that the agent's last turn left
    standing: Standing = field(default_factory=Standing)
    first_turn: int = 0
    paused: bool = False


class Referee:
    def __init__(self, journal: Journal, recorder: Recorder, snapshots: Snapshots, budget: Budget) -> None:
        self.state = journal.load(KEY, WatchState) or WatchState()
        self.tasks: TaskList | None = None  # as the running turn found them; None if there is no task file
        self.problem = ""  # why the task file cannot be read
        self._journal = journal
        self._recorder = recorder
        self._snapshots = snapshots
        self._budget = budget
        self._file = TaskFile(snapshots.layout.task_file)
        self._seen = snapshots.store.latest
        self.adopt(self.read_tasks())
        self._take_snapshot()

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
            self.state.task, self.state.standing, self.state.first_turn = task, Standing(), 0

    def _take_snapshot(self) -> None:
        snapshots = self._snapshots
        snapshots.scanner.follow(snapshots.layout.names_for(mentions(self.state.task)))
        snapshots.take()
        snapshots.renew_ignores(revision.name for revision in snapshots.store.since(self._seen))
        snapshots.prune(list)
        self._seen = snapshots.store.latest
        self._snapshot_at = time.time()

    def begin(self, began: Began, rung: Rung | None) -> WatchedTurn:
        task = self.task
        if not self.tasks and began.source == "unknown" and began.prompt.strip():
            # A script's loop with no task file. Its prompt may hold a counter, so the meter runs on.
            task = Task(one_line(began.prompt[:1000]))
        watched = WatchedTurn(began, task, rung, self._snapshots, self._recorder)
        if task and (rung or began.source != "chat"):
            watched.row = self._add_row(watched)
        return watched

    def _add_row(self, watched: WatchedTurn) -> Turn:
        state, began = self.state, watched.began
        task = watched.task.text if watched.task else one_line(began.prompt[:1000])
        row = self._recorder.begin(task, watched.rung or "heartbeat", state.standing.history.meter, began.prompt)
        state.first_turn = state.first_turn or row.number
        return replace(row, started=began.time)

    def end(self, watched: WatchedTurn, ended: Ended) -> Judgement | None:
        """None for a chat, or a heartbeat with no ready task, that did no work: there was none to do."""
        state, tasks = self.state, self.read_tasks()
        evidence = self._gather(watched, ended, tasks)
        judgement = judge(evidence, state.standing.history if watched.task else TaskHistory())
        counts = bool(watched.row) or judgement.verdict in ("progress", "done")
        row = (watched.row or self._add_row(watched)) if counts else None
        if row and watched.task:
            state.standing = ladder.advance(state.standing, row.rung, evidence, judgement, time.time())
        self._follow_agent(tasks, moved_on=not watched.row or judgement.verdict in ("progress", "done", "blocked"))
        if row:
            self._record(row, watched, evidence, judgement)
        try:
            self._take_snapshot()
        except UnstallError as error:  # The next turn's verdict says what is wrong.
            log.warning("No snapshot was taken after a turn: %s", error)
        return judgement if watched.row else None

    def _gather(self, watched: WatchedTurn, ended: Ended, tasks: TaskList | None) -> Evidence:
        layout, task = self._snapshots.layout, watched.task
        number = watched.row.number if watched.row else self._journal.last_number() + 1
        evidence = watched.log.evidence(number, watched.words, (), watched.edits.is_control, str(ended.error or ""))
        try:
            changes = watched.changes(self._snapshot_at)
            source = tasks.source if tasks else ""
            control = control_text(layout.root, source) if evidence.actions else source
        except (UnstallError, OSError) as error:
            return replace(evidence, error=evidence.error or str(error))
        # The task was open when the turn began. The change may not show that, if a snapshot fell inside the turn.
        listed = tasks.find(task.text) if tasks and task else None
        ticked = bool(listed and listed.state == "done") and any(each.path == layout.task_name for each in changes)
        return replace(evidence, changes=changes, control_text=control, ticked=ticked)

    def _follow_agent(self, tasks: TaskList | None, *, moved_on: bool) -> None:
        """Nothing puts back a task that the agent rewords, so only a turn that got somewhere starts a new meter."""
        if tasks and tasks.next_auto and not moved_on:
            self.state.task = tasks.next_auto.text
        self.adopt(tasks)

    def _record(self, row: Turn, watched: WatchedTurn, evidence: Evidence, judgement: Judgement) -> None:
        layout, warnings = self._snapshots.layout, list(watched.log.notices)
        if outside := next((change.path for change in evidence.changes if not layout.contains(change.path)), None):
            folder = os.path.realpath((layout.root / outside).parent)
            warnings.append(f"It wrote to {folder}, which is not watched. If the code is there, add --project.")
        proof: Proof | None = "claimed" if judgement.verdict == "done" else None
        row = replace(row, usage=watched.log.usage, warnings=tuple(warnings), proof=proof)
        turn, detail = self._recorder.judged(row, evidence, judgement, watched.began.prompt)
        self._recorder.finish(turn, detail, self.save)
        self._budget.turns += not turn.is_unpaid_error
        self._budget.spend(turn.usage)

    def mark_wrong(self, number: int) -> None:
        if (turn := self._recorder.mark_wrong(number)) and 0 < self.state.first_turn <= number:
            self.state.standing = ladder.correct(self.state.standing, turn)

    def save(self) -> None:
        self._journal.save(KEY, self.state)
