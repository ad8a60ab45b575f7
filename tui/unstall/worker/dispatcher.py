"""Gives the loop its next task, or waits and shows why."""

import logging
import math
import sqlite3
import time
from collections.abc import Callable
from dataclasses import dataclass

from unstall.agents.base import Agent, AgentError
from unstall.errors import UnstallError
from unstall.journal.store import Journal
from unstall.records import TaskRecord, Turn
from unstall.tasks import Task
from unstall.text import one_line
from unstall.worker import idle
from unstall.worker.alerts import Alerts
from unstall.worker.backlog import Backlog, is_runnable
from unstall.worker.budget import Budget
from unstall.worker.corrections import GUESS
from unstall.worker.idle import Idle
from unstall.worker.interrupts import Fatal, Interrupts
from unstall.worker.live_settings import LiveSettings
from unstall.worker.progress import OpenTask, Progress
from unstall.worker.schedule import Schedule
from unstall.worker.status_publisher import StatusPublisher
from unstall.worker.task_work import work_since
from unstall.worker.turn import PlayedTurn
from unstall.workspace.snapshots import Snapshots

log = logging.getLogger(__name__)

_TROUBLE_RETRY = 2  # seconds
_TROUBLE_WORTH_TELLING = 5  # retries
_HALF_DONE_SHOWN = 50


@dataclass(slots=True)
class Dispatcher:
    backlog: Backlog
    schedule: Schedule
    budget: Budget
    journal: Journal
    snapshots: Snapshots
    agent: Agent
    settings: LiveSettings
    status: StatusPublisher
    alerts: Alerts
    interrupts: Interrupts
    renew_watches: Callable[[], None] = lambda: None
    _last_task: int = 0
    _troubles: int = 0  # in a row

    def next_task(self) -> Task | Idle:
        layout = self.snapshots.layout
        self.settings.refresh()
        layout.require_folders()
        tasks = self.backlog.read()
        holding = [
            r for r in self.journal.task_records("parked") if r.holding and not is_runnable(self.backlog.task(r.id))
        ]
        timing = self.schedule.reason_to_wait()
        ready = self.backlog.next_task(tasks)
        self._show(ready, holding)
        if self._troubles:
            self._troubles = 0
            self.renew_watches()
        waiting = (
            self.schedule.pause_in_force() or idle.held(holding) or idle.no_task(tasks, layout.task_name) or timing
        )
        if waiting:
            self.schedule.take_force()
            return waiting
        assert ready
        return ready

    def begin(self, ready: Task) -> OpenTask:
        task = self.backlog.begin(ready)
        if task.id != self._last_task and self._last_task:
            self.agent.forget_all()
        self._last_task = task.id
        return task

    def problems(self) -> list[str]:
        """What is wrong with the worker itself, for a turn's warnings."""
        return list(filter(None, (self.alerts.problem, self.settings.problem)))

    def after(self, task: OpenTask, turn: Turn, played: PlayedTurn) -> None:
        failure = played.failure
        self.schedule.after(turn, failure, task.progress.standing.waits, is_urgent=bool(self.status.status.messages))
        self.status.records_changed()
        if isinstance(failure, Fatal) or (isinstance(failure, AgentError) and failure.fatal):
            raise Fatal(str(failure))
        if turn.verdict == "blocked" and (folder := played.evidence.unwatched):
            note = (
                f"The agent wrote to {folder}, which is not watched. If the code is there, start again with --project."
            )
            self.schedule.pause_itself(note)
            self.alerts.once(f"unwatched:{turn.number}", "question", note)

    async def wait(self, waiting: Idle) -> int | None:
        """Returns the exit code if the run ends here."""
        self.status.enter(waiting.state, waiting.note, waiting.until)
        if waiting.call_for_help:
            self.alerts.sum_up(waiting.call_for_help, waiting.note)
        if waiting.exit_code is not None and (self.settings.now.until_done or self.schedule.is_out_of_turns):
            return waiting.exit_code
        await self.interrupts.sleep(min(max((waiting.until or math.inf) - time.time(), 0), waiting.looks_again))
        return None

    def trouble(self, error: Exception) -> Idle:
        """For what a person can mend while the worker runs: a broken task file, a missing folder, a full disk."""
        note = (
            str(error)
            if isinstance(error, UnstallError)
            else f"Cannot go on ({error}). Work resumes once that is mended."
        )
        self._troubles += 1
        if self._troubles == 1:
            log.warning("A step failed: %s", note, exc_info=not isinstance(error, UnstallError))
        try:
            if isinstance(error, Fatal) or self._troubles == _TROUBLE_WORTH_TELLING:
                self.alerts.once(f"failed:{note}", "error", note)
        except sqlite3.Error as failure:
            log.warning("A call for help could not be recorded: %s", failure)
        if isinstance(error, Fatal) or self.settings.now.until_done:
            raise UnstallError(note) from error
        return Idle("waiting", note, looks_again=_TROUBLE_RETRY)

    def _show(self, task: Task | None, holding: list[TaskRecord]) -> None:
        number, store = self.backlog.id_of(task), self.snapshots.store
        progress = self.backlog.get(number).progress if number else Progress()
        standing = progress.standing
        half_done = [c.path for r in holding for c in work_since(store, r.id, self.backlog.get(r.id).progress.start)]
        self.status.update(
            task=task.text if task else "",
            task_turns=standing.turns,
            attempt=standing.attempt.number,
            unmoved=standing.history.unmoved,
            last_work=standing.last_work,
            check=progress.check_label,
            meter=standing.history.meter,
            rung=standing.rung,
            reason=standing.reason,
            agent=self.agent.capabilities.label,
            day_usd=self.budget.dollars,
            today=self.budget.usage,
            today_turns=self.budget.turns,
            half_done=tuple(map(one_line, half_done[:_HALF_DONE_SHOWN])),
            can_undo=bool(self.journal.load(GUESS, int)),
        )
