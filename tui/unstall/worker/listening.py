"""Wakes the worker when a command arrives or the task file changes."""

import asyncio
import logging
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from unstall.errors import UnstallError
from unstall.journal.folder import StateFolder
from unstall.journal.store import Journal
from unstall.tasks.identity import are_twins
from unstall.worker import recovery
from unstall.worker.backlog import Backlog, is_runnable
from unstall.worker.interrupts import Interrupts
from unstall.worker.task_file_guard import TaskFileGuard
from unstall.worker.turn import RunningTurn, TurnPlayer
from unstall.workspace.watch import Watcher

log = logging.getLogger(__name__)

_POLL_SECONDS = 0.5  # only where files cannot be watched
_SAVE_SECONDS = 0.1  # An editor's save can take several writes.


@dataclass(frozen=True, slots=True)
class TaskFileListener:
    guard: TaskFileGuard
    backlog: Backlog
    player: TurnPlayer
    journal: Journal
    interrupts: Interrupts

    def changed(self) -> None:
        self.guard.look()
        self.interrupts.wake()
        if not (turn := self.player.running):
            return
        if began := turn.command_began:
            try:
                recovery.note_unsettled(self.journal, self.guard, turn.task.task.text, began)
            except (sqlite3.Error, UnstallError) as error:  # The turn meets a full disk itself, and reports it.
                log.warning("An edit of the task file could not be noted: %s", error)
        if self.player.runner.agent.capabilities.calls == "lockstep":
            asyncio.get_running_loop().call_later(_SAVE_SECONDS, self._yield_to_person, turn)

    def _yield_to_person(self, turn: RunningTurn) -> None:
        """Ends the turn if a person's edit has put another task first. A twin of the same text can wait its turn."""
        if turn is not self.player.running or turn.log.running or self.guard.is_stashed:
            return
        try:
            first = self.backlog.next_task(self.backlog.read())
        except (UnstallError, sqlite3.Error) as error:
            log.info("The task file could not be read in the middle of a turn: %s", error)
            return
        own = self.backlog.task(turn.task.id)
        if not (first and own and is_runnable(own) and (first == own or are_twins(first, own))):
            self.interrupts.interrupt("You changed the task.")


@contextmanager
def listening(
    folder: StateFolder, task_file: Path, on_mail: Callable[[], None], on_edit: Callable[[], None]
) -> Iterator[Callable[[], None]]:
    """Gives a function that renews the watches."""
    loop = asyncio.get_running_loop()
    task_files = {task_file, task_file.resolve()}
    task_folders = {path.parent for path in task_files}
    is_open = True

    def tell(callback: Callable[[], None]) -> None:
        if is_open:
            callback()

    def on_event(path: Path) -> None:
        if folder.inbox in (path, path.parent):
            loop.call_soon_threadsafe(tell, on_mail)
        elif path in task_files or path in task_folders:
            loop.call_soon_threadsafe(tell, on_edit)

    def watch() -> None:
        for path in (folder.inbox, *task_folders):
            watcher.watch_folder(path)

    def poll() -> None:
        on_mail()
        on_edit()
        loop.call_later(_POLL_SECONDS, tell, poll)

    with Watcher(on_event) as watcher:
        watch()
        if watcher.problem:
            poll()
        try:
            yield watch
        finally:
            is_open = False
