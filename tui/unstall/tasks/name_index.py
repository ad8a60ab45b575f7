"""Finds the task that a few words refer to, in time that does not grow with the list."""

import re
from bisect import bisect_left, insort
from collections.abc import Callable
from typing import Generic, TypeVar

from unstall.tasks.model import gist

T = TypeVar("T")

_BREAK = re.compile(r" [-—–(]|[:;,.] |[（：，]")


class NameIndex(Generic[T]):
    def __init__(self, is_open: Callable[[T], bool]) -> None:
        self._is_open = is_open
        self._exact: dict[str, list[T]] = {}
        self._sorted: list[str] = []

    def add(self, name: str, task: T) -> None:
        name = gist(name)
        if self._sorted and name not in self._exact:
            insort(self._sorted, name)
        self._exact.setdefault(name, []).append(task)

    def exactly(self, text: str) -> T | None:
        """The first open task of that name, or else the first."""
        found = self._exact.get(gist(text), [])
        while len(found) > 1 and not self._is_open(found[0]):
            del found[0]
        return found[0] if found else None

    def loosely(self, text: str) -> T | None:
        """As `exactly`, or the only task that starts with the text, or a task that the text adds a remark to."""
        if found := self.exactly(text):
            return found
        self._sorted = self._sorted or sorted(self._exact)
        wanted = gist(text)
        start = f"{wanted} " if wanted[-1:].isascii() else wanted  # whole words, in a script that has spaces
        at = bisect_left(self._sorted, start)
        longer = [self.exactly(name) for name in self._sorted[at : at + 3] if name.startswith(start)]
        if longer and all(task is longer[0] for task in longer):
            return longer[0]
        heads = [wanted[: match.start()] for match in _BREAK.finditer(wanted[:400])]
        return next((found for head in reversed(heads) if (found := self.exactly(head))), None)
