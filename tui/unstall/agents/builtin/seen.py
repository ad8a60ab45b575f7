"""Remembers each file as the model last saw it, so that it cannot write over what someone has saved since."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from unstall.agents.builtin.disk import Disk, Refused

log = logging.getLogger(__name__)


class SeenFiles:
    def __init__(self, disk: Disk) -> None:
        self._disk = disk
        self._hashes: dict[Path, int | None] = {}  # None: there was no such file

    @property
    def paths(self) -> list[Path]:
        return list(self._hashes)

    def note(self, path: Path, data: bytes | None) -> None:
        self._hashes[path] = _hash(data)

    def is_stale(self, path: Path, data: bytes | None) -> bool:
        """A file that is gone holds nothing to lose."""
        return data is not None and self._hashes.get(path, _hash(data)) != _hash(data)

    @contextmanager
    def own_changes(self) -> Iterator[None]:
        """What changes meanwhile is the agent's own doing, as when its command formats a file."""
        current = [path for path, seen in self._hashes.items() if self._hash_now(path) == seen]
        try:
            yield
        finally:
            self._hashes |= {path: self._hash_now(path) for path in current}

    def _hash_now(self, path: Path) -> int | None:
        try:
            return _hash(self._disk.read_if_there(path))
        except (OSError, Refused) as error:
            log.debug("%s can no longer be read: %s", path, error)
            return None


def _hash(data: bytes | None) -> int | None:
    return None if data is None else hash(data)
