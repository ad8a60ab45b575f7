"""Work that takes long enough for a key to lag."""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import closing
from typing import TypeVar

from unstall.journal.folder import StateFolder
from unstall.journal.store import Journal

T = TypeVar("T")


async def in_thread(work: Callable[[], T]) -> T:
    """As `asyncio.to_thread`, but leaving the monitor does not wait for a long diff or for a worker that hangs."""
    future: Future[T] = Future()

    def run() -> None:
        if future.set_running_or_notify_cancel():
            try:
                future.set_result(work())
            except Exception as error:
                future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return await asyncio.wrap_future(future)


async def read_in_thread(folder: StateFolder, query: Callable[[Journal], T]) -> T:
    """Runs the query on a connection of its own."""

    def run() -> T:
        with closing(Journal(folder)) as journal:
            return query(journal)

    return await in_thread(run)
