"""Watches the files that the monitor shows."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from unstall.app.recent_files import RecentFiles
from unstall.workspace.layout import Layout
from unstall.workspace.watch import Watcher

if sys.platform == "linux":
    from unstall.app.bursts import ThinningObserver as Observer
else:
    from watchdog.observers import Observer


@contextmanager
def watching_folders(folders: list[Path], wake: Callable[[], None]) -> Iterator[None]:
    """It has a watcher of its own, so that the worker's news never queues behind the workspace's."""
    with Watcher(lambda _: wake()) as watcher:
        for folder in folders:
            watcher.watch_folder(folder)
        yield


@contextmanager
def watching_workspace(layout: Layout, files: RecentFiles, wake: Callable[[], None]) -> Iterator[Watcher]:
    def note(path: Path, *, is_new: bool = False) -> None:
        files.note(path, is_new=is_new)
        wake()

    with Watcher(note, Observer) as watcher:
        watcher.watch_workspace(layout, on_created=partial(note, is_new=True))
        yield watcher
