"""The files that changed lately, gathered from the watcher's thread."""

import os
import threading
import time
from collections import deque
from pathlib import Path
from typing import NamedTuple

from unstall.app.view import FileEvent
from unstall.workspace.layout import Layout

_KEPT = 40
BURST = 10  # More files than this in one folder at once make one line, so that a build hides no other change.


class _Seen(NamedTuple):
    at: float
    is_new: bool  # the first event on it was its creation


class RecentFiles:
    """A file that came and went, such as an editor's temporary one, is left out."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._pending: dict[str, dict[str, _Seen]] = {}  # by folder, then by name
        self._events: dict[str, FileEvent] = {}
        self._came_and_went: deque[str] = deque(maxlen=_KEPT)  # More events on these may still be on their way.

    def note(self, path: Path, *, is_new: bool = False) -> None:
        folder, name = os.path.split(path)
        with self._lock:
            names = self._pending[folder] = self._pending.pop(folder, {})
            if len(names) <= BURST:
                names[name] = _Seen(time.time(), names[name].is_new if name in names else is_new)
            if len(self._pending) > _KEPT:
                del self._pending[next(iter(self._pending))]

    def read(self, layout: Layout, task: str) -> tuple[FileEvent, ...]:
        """Newest first."""
        with self._lock:
            pending, self._pending = self._pending, {}
        for folder, names in pending.items():
            paths = {os.path.join(folder, name): seen for name, seen in names.items()}
            if len(paths) <= BURST:
                for path, seen in paths.items():
                    self._update(path, seen, layout, task)
            elif any(not seen.is_new or os.path.lexists(path) for path, seen in paths.items()):
                path, seen = paths.popitem()
                self._add(FileEvent(seen.at, layout.name(folder) + "/", layout.role(path, task), "many files"))
        return tuple(reversed(self._events.values()))

    def _update(self, path: str, seen: _Seen, layout: Layout, task: str) -> None:
        name = layout.name(path)
        is_new = self._events.get(name, seen).is_new or name in self._came_and_went
        exists = os.path.lexists(path)
        if is_new and not exists:
            self._events.pop(name, None)
            self._came_and_went.append(name)
        else:
            self._add(FileEvent(seen.at, name, layout.role(path, task), "" if exists else "removed", is_new))

    def _add(self, event: FileEvent) -> None:
        self._events.pop(event.name, None)
        self._events[event.name] = event
        if len(self._events) > _KEPT:
            del self._events[next(iter(self._events))]
