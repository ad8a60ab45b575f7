"""Reads of the journal that take long enough for a key to lag."""

import asyncio
from collections.abc import Callable
from contextlib import closing
from typing import TypeVar

from unstall.journal.folder import StateFolder
from unstall.journal.store import Journal

T = TypeVar("T")


async def read_in_thread(folder: StateFolder, query: Callable[[Journal], T]) -> T:
    """Runs the query in a thread, on a connection of its own."""

    def run() -> T:
        with closing(Journal(folder)) as journal:
            return query(journal)

    return await asyncio.to_thread(run)
