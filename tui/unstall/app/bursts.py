"""Thins out a burst of file events on Linux, as they come from the kernel.

watchdog takes longer over an event than a build takes to cause one, so a saved file would wait behind thousands.
The Files panel shows a burst as one line for its folder, and needs only the first few of them.
"""

import time
from collections import defaultdict
from functools import cache
from typing import Any

from watchdog.observers.api import BaseObserver
from watchdog.observers.inotify import InotifyEmitter
from watchdog.observers.inotify_c import InotifyEvent, InotifyFD

from unstall.app.recent_files import BURST

_MOMENT_SECONDS = 0.25
_MOST_FILES = 2 * BURST + 1  # The panel still sees a burst if it happens to read these in two parts.


class _ThinningReader(InotifyFD):
    """In each moment, it passes on the events of only so many files in a folder."""

    def __init__(self) -> None:
        super().__init__()
        self._moment_began = 0.0
        self._passed: defaultdict[int, set[bytes]] = defaultdict(set)  # the files' names, by their folder's watch

    def handle_event(self, event: InotifyEvent) -> None:
        # watchdog needs every event on a folder to keep its watches, and both halves of a move.
        may_be_dropped = not event.is_directory and (event.is_create or event.is_modify or event.is_delete)
        if not may_be_dropped or self._has_room_for(event):
            super().handle_event(event)

    def _has_room_for(self, event: InotifyEvent) -> bool:
        if (now := time.monotonic()) - self._moment_began > _MOMENT_SECONDS:
            self._moment_began = now
            self._passed.clear()
        names = self._passed[event.wd]
        if len(names) < _MOST_FILES:
            names.add(event.name)
        return event.name in names


@cache
def _reader() -> _ThinningReader:
    reader = _ThinningReader()
    reader.start()
    return reader


class _ThinningEmitter(InotifyEmitter):
    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options, inotify_fd=_reader())


class ThinningObserver(BaseObserver):
    def __init__(self, *, timeout: float) -> None:
        super().__init__(_ThinningEmitter, timeout=timeout)
