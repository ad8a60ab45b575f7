"""Keeps a workspace to one worker that can be steered, even if its state folder is deleted."""

import asyncio
import fcntl
import logging
import os
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from pathlib import Path

from unstall.database import inode
from unstall.errors import UnstallError
from unstall.journal.folder import StateFolder
from unstall.journal.rebuilding import needs_rebuilding
from unstall.notify import Notifier

log = logging.getLogger(__name__)

_LOOK_SECONDS = 2
_PATIENCE_SECONDS = 20


@asynccontextmanager
async def sole_worker(root: Path) -> AsyncIterator[None]:
    """Locks the workspace's own folder, as the lock in the state folder is lost along with that."""
    descriptor = os.open(root, os.O_RDONLY)
    try:
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while not _lock(descriptor):  # A worker that has lost its state folder is about to stop.
            if time.monotonic() > deadline:
                raise UnstallError(
                    f"Another program holds a lock on {root}: most likely a worker with another state folder "
                    "(XDG_STATE_HOME), or another user's. End it first."
                )
            await asyncio.sleep(0.1)
        yield
    finally:
        os.close(descriptor)


def _lock(descriptor: int) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    except OSError as error:
        log.info("This file system cannot lock a folder, so only the state folder's lock holds: %s", error)
    return True


@asynccontextmanager
async def watching_state(folder: StateFolder, stop: Callable[[], None], notifier: Notifier) -> AsyncIterator[None]:
    """Stops the worker, with an error, if the files that it holds open are damaged, deleted or replaced."""
    held = _identities(folder)

    async def watch() -> None:
        while _identities(folder) == held and not needs_rebuilding(folder):
            await asyncio.sleep(_LOOK_SECONDS)
        stop()

    watcher = asyncio.create_task(watch())
    try:
        yield
    finally:
        has_stopped_it = not watcher.cancel()
        if _identities(folder) != held:  # Any other error only follows from this.
            loss = (
                f"The worker stopped, as its state in {folder.path} was deleted or replaced. "
                "Start it again: it goes on from the task file."
            )
            notifier.send("error", loss)
            raise UnstallError(loss)
    if has_stopped_it:
        raise UnstallError(f"A store in {folder.path} is damaged. `unstall run` rebuilds it.")


def _identities(folder: StateFolder) -> list[int | None]:
    return [inode(path) for path in (folder.lock, folder.journal, folder.snapshots)]
