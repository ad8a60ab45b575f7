"""File events, for the screen and for waking. They can be lost, so a verdict never rests on them."""

import logging
import os
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import Self

from watchdog import events
from watchdog.observers import Observer
from watchdog.observers.api import BaseObserver

from unstall.workspace.files import entries_of
from unstall.workspace.ignores import Ignores, join
from unstall.workspace.layout import Layout

log = logging.getLogger(__name__)

# Leaves out the events of reading, with which our own scans would flood the queue.
_EVENTS: list[type[events.FileSystemEvent]] = [
    events.FileCreatedEvent,
    events.FileModifiedEvent,
    events.FileMovedEvent,
    events.FileDeletedEvent,
    events.DirCreatedEvent,
    events.DirMovedEvent,
    events.DirDeletedEvent,
    events.EventsLostEvent,
]
_SPLIT_DEPTH = 3
_MOST_PARTS = 200  # Each costs a thread.
_REMEMBERED = 64  # A save is several events on one file, and a build is thousands in a few folders.


class _Handler(events.FileSystemEventHandler):
    def __init__(self, handle: Callable[[events.FileSystemEvent, str], None]) -> None:
        self._handle = handle

    def dispatch(self, event: events.FileSystemEvent) -> None:
        # An atomic save is a move, so the file that matters is the destination.
        self._handle(event, os.fsdecode(event.dest_path or event.src_path))


class Watcher:
    """Calls `on_event`, from another thread, with the path of each file that changes."""

    def __init__(self, on_event: Callable[[Path], None], observer: Callable[..., BaseObserver] = Observer) -> None:
        self.problem = ""
        self._on_event = on_event
        self._plain = _Handler(lambda _, changed: on_event(Path(changed)))
        self._observer = observer(timeout=3600)

    def __enter__(self) -> Self:
        self._observer.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._observer.stop()
        self._observer.join()

    def watch_folder(self, path: Path, *, recursive: bool = False) -> None:
        """The folder's own files. When events were lost, or the folder is gone, its own path is reported."""
        self._schedule(self._plain, str(path), recursive=recursive)

    def watch_workspace(self, layout: Layout, on_created: Callable[[Path], None] | None = None) -> None:
        """Every folder that is not ignored, now and as new ones appear. `on_created` gets a new file's first event."""
        ignores = Ignores(layout)
        flat: set[str] = set()
        folder_name = lru_cache(maxsize=_REMEMBERED)(layout.name)

        def watch(name: str) -> None:
            for part, recursive in _plan(layout, ignores, name, _SPLIT_DEPTH):
                path = os.path.normpath(layout.root / part)
                if not recursive:
                    flat.add(path)
                self._schedule(handler, path, recursive=recursive)

        @lru_cache(maxsize=_REMEMBERED)
        def wanted(path: str) -> Path | None:
            folder, entry = os.path.split(path)
            return None if ignores.skips_file(join(folder_name(folder), entry)) else Path(path)

        def handle(event: events.FileSystemEvent, path: str) -> None:
            if not event.is_directory:
                if event.dest_path and (moved_away := wanted(os.fsdecode(event.src_path))):
                    self._on_event(moved_away)
                if file := wanted(path):
                    is_new = isinstance(event, events.FileCreatedEvent)
                    (on_created if is_new and on_created else self._on_event)(file)
            elif os.path.dirname(path) in flat and os.path.isdir(path):
                for folder in ignores.subfolders(layout.name(path)):
                    watch(folder)
                    # What was written there before the watch began.
                    for found in (layout.root / folder).glob("*"):
                        if found.is_file():
                            handle(events.FileCreatedEvent(str(found)), os.path.normpath(found))

        handler = _Handler(handle)
        for top in layout.folders:
            watch(layout.name(top))

    def _schedule(self, handler: _Handler, path: str, *, recursive: bool) -> None:
        try:
            # A watch on a folder that was deleted and made again is silent.
            for emitter in list(self._observer.emitters):
                if emitter.watch.path == path and not emitter.is_alive():
                    self._observer.unschedule(emitter.watch)
            self._observer.schedule(handler, path, recursive=recursive, event_filter=_EVENTS)
        except (FileNotFoundError, NotADirectoryError, PermissionError) as error:
            log.debug("Cannot watch %s: %s", path, error)
        except OSError as error:
            self.problem = (
                f"Some file changes show late ({error.strerror}). Verdicts are not affected. "
                "Raise the fs.inotify limits, or add large folders to the `ignore` setting."
            )


def _plan(layout: Layout, ignores: Ignores, name: str, depth: int) -> list[tuple[str, bool]]:
    """The watches that cover a folder, each with whether it is recursive, split so as to leave out ignored ones."""
    subfolders = (entry.name for entry in entries_of(layout.root / name) if entry.is_dir(follow_symlinks=False))
    inner = [join(name, subfolder) for subfolder in subfolders if subfolder != "__pycache__"]
    wanted = [folder for each in inner for folder in ignores.subfolders(each)]
    if depth > 1 and len(wanted) <= _MOST_PARTS:
        parts = [part for folder in wanted for part in _plan(layout, ignores, folder, depth - 1)]
    else:
        parts = [(folder, True) for folder in wanted]
    if len(parts) > _MOST_PARTS:
        parts = [(folder, True) for folder in wanted]
    leaves_out = wanted != inner or not all(recursive for _, recursive in parts)
    return [(name, False), *parts] if leaves_out and len(parts) <= _MOST_PARTS else [(name, True)]
