"""Every workspace on this machine, for the overview and `unstall list`. It does not import Textual."""

import os
from dataclasses import replace
from datetime import date
from pathlib import Path

from unstall.app.task_reader import TaskReader, file_stamp
from unstall.app.view import View
from unstall.journal.folder import StateFolder
from unstall.journal.status import Status, read_status
from unstall.records import Usage


class Workspaces:
    """Reads a file again only when it has changed, so that looking often costs nearly nothing."""

    def __init__(self) -> None:
        self._readers: dict[StateFolder, _Reader] = {}

    def read(self) -> dict[StateFolder, View]:
        """In the order of their paths."""
        self._readers = {folder: self._readers.get(folder) or _Reader(folder) for folder in StateFolder.all()}
        found = [(folder, view) for folder, reader in self._readers.items() if (view := reader.read())]
        return dict(sorted(found, key=lambda pair: pair[1].status.workspace))


class _Reader:
    def __init__(self, folder: StateFolder) -> None:
        self._folder = folder
        self._status_file = folder.status
        self._status: Status | None = None
        self._read_at: object = None
        self._tasks = TaskReader(None)

    def read(self) -> View | None:
        """None if no worker has run there, or if both the worker and the folder are gone."""
        stamp = (file_stamp(self._status_file), date.today())
        worker_may_have_died = self._status and self._status.pid and self._status.state != "stopped"
        if stamp != self._read_at or worker_may_have_died:
            self._read_at = stamp
            self._read_status()
        if (status := self._status) is None:
            return None
        if self._tasks.is_stale(optional=status.watching):
            self._tasks.read(optional=status.watching)
        view = View(status, self._tasks.tasks, self._tasks.problem, self._tasks.path)
        return view if view.alive or os.path.isdir(status.workspace) else None

    def _read_status(self) -> None:
        status = self._status = read_status(self._folder)
        if status is None:
            return
        self._tasks.path = Path(status.workspace, status.task_file) if status.task_file else None
        if date.fromtimestamp(self._status_file.stat().st_mtime) != date.today():
            self._status = replace(status, today=Usage(), today_turns=0)  # Its "today" is over.
