"""The task file as the monitor last read it."""

import os
from pathlib import Path

from unstall.errors import UnstallError
from unstall.tasks import TaskFile, TaskList


class TaskReader:
    """An `optional` file may be missing without that being a problem."""

    def __init__(self, path: Path | None) -> None:
        self.path = path
        self.tasks: TaskList | None = None
        self.problem = ""
        self._read_at: object = None

    def is_stale(self, *, optional: bool) -> bool:
        return self._read_at != (self.path, optional, file_stamp(self.path))

    def read(self, *, optional: bool) -> None:
        self._read_at, self.tasks, self.problem = (self.path, optional, file_stamp(self.path)), None, ""
        if self.path and (os.path.exists(self.path) or not optional):
            try:
                self.tasks = TaskFile(self.path).read()
            except UnstallError as error:
                self.problem = str(error)


def file_stamp(path: Path | None) -> tuple[int, int, int] | None:
    """A value that changes whenever the file does."""
    try:
        found = path.stat() if path else None
    except OSError:
        return None
    return (found.st_ino, found.st_size, found.st_ctime_ns) if found else None
