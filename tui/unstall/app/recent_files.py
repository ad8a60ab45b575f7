"""The files that changed lately, gathered from the watcher's thread."""

import os
import threading
import time
from pathlib import Path
from typing import TYPE_CHECKING

from unstall.app.view import FileEvent

if TYPE_CHECKING:
    from unstall.workspace.layout import Layout

_KEPT = 40
_BURST = 10  # More files than this in one folder at once make one line, so that a build hides no other change.


class RecentFiles:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._pending: dict[str, dict[str, float]] = {}  # by folder, then by name
        self._events: dict[str, FileEvent] = {}

    def note(self, path: Path) -> None:
        folder, name = os.path.split(path)
        with self._lock:
            names = self._pending[folder] = self._pending.pop(folder, {})
            if len(names) <= _BURST:
                names[name] = time.time()
            if len(self._pending) > _KEPT:
                del self._pending[next(iter(self._pending))]

    def read(self, layout: "Layout", task: str) -> tuple[FileEvent, ...]:
        """Newest first."""
        with self._lock:
            pending, self._pending = self._pending, {}
        for folder, names in pending.items():
            paths = {os.path.join(folder, name): at for name, at in names.items()}
            if len(paths) > _BURST:
                path, at = paths.popitem()
                self._add(FileEvent(at, layout.name(folder) + "/", layout.role(path, task), "many files"))
                continue
            for path, at in paths.items():
                remark = "" if os.path.lexists(path) else "removed"
                self._add(FileEvent(at, layout.name(path), layout.role(path, task), remark))
        return tuple(reversed(self._events.values()))

    def _add(self, event: FileEvent) -> None:
        self._events.pop(event.name, None)
        self._events[event.name] = event
        if len(self._events) > _KEPT:
            del self._events[next(iter(self._events))]
