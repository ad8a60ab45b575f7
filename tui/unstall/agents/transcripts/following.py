"""Follows a transcript that is still being written, and may be cut back, rewritten or taken away."""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Generic, Protocol, TypeVar

from unstall.agents.transcripts.base import Item, Reader, Record, parse, seconds

R = TypeVar("R", bound=Reader)

_TAIL_KEPT = 4096


class Log(Protocol):
    """Where one conversation's records are stored."""

    def rewound(self) -> bool:
        """Whether what was read last is gone. If so, `records` starts again from the first."""

    def records(self) -> Iterator[Record | None]:
        """Those that have not been read yet. None stands for a damaged one."""


class LineFile:
    """A JSONL file, as a `Log`. A line is not read until it is whole."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._offset = 0
        self._tail = b""

    def rewound(self) -> bool:
        # Size alone would miss a file that was cut back and has grown again.
        with suppress(FileNotFoundError), self._path.open("rb") as file:
            if os.pread(file.fileno(), len(self._tail), self._offset - len(self._tail)) == self._tail:
                return False
        had_read, self._offset, self._tail = self._offset > 0, 0, b""
        return had_read

    def records(self) -> Iterator[Record | None]:
        with suppress(FileNotFoundError), self._path.open("rb") as file:
            file.seek(self._offset)
            while (line := file.readline()).endswith(b"\n"):
                self._offset, self._tail = self._offset + len(line), line[-_TAIL_KEPT:]
                if not line.isspace():
                    yield parse(line)


class Followed(Generic[R]):
    """Tells what a conversation has recorded after `since`, each thing once. What came before only sets the scene."""

    def __init__(self, log: Log, kind: Callable[[], R], since: float) -> None:
        self.reader = kind()
        self.heard_at = 0.0  # the time of its latest record
        self._log = log
        self._kind = kind
        self._since: float | None = since  # None once the records have got past it

    def news(self) -> Iterator[Item]:
        lost: R | None = None
        if self._log.rewound():
            lost, self.reader = self.reader, self._kind()
            self._since = max(self.heard_at, self._since or 0)
        for record in self._log.records():
            at = seconds(str(record.get("timestamp"))) if record else 0
            self.heard_at = max(self.heard_at, min(at, time.time()))
            if self._since is not None and at <= self._since:
                self.reader.feed(record)
                continue
            yield from self._end_of(lost)
            lost = self._since = None
            yield from self.reader.feed(record)
        yield from self._end_of(lost)

    def _end_of(self, lost: R | None) -> list[Item]:
        """Ends the turn that was open when the log was rewound, unless it is still there."""
        if not (lost and lost.in_turn) or (self.reader.in_turn and self.reader.began == lost.began):
            return []
        self.reader.finish()
        # With even its header gone, the transcript was moved, which says nothing of how the turn went.
        return lost.erased() if self.reader.workspace else lost.finish()
