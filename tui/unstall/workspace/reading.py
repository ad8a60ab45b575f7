"""Reads files into the store of snapshots."""

import hashlib
import os
import stat
from collections.abc import Callable
from pathlib import Path

from unstall.records import Version
from unstall.workspace.ignores import parent
from unstall.workspace.store import DIGEST_LENGTH, Store

LARGEST_KEPT = 100_000_000  # bytes
LARGEST_IGNORED_KEPT = 32_000_000
_ROW_BYTES = 8_192  # more than the store takes for a file, besides its content


class Reader:
    """Serves one batch of files, for which it asks only once about each folder, and seldom about the store's size."""

    def __init__(
        self, root: Path, store: Store, limit: int, is_ignored: Callable[[str], bool], not_kept: list[str]
    ) -> None:
        """Content is kept while the store stays under `limit` bytes. Any other file's name is added to `not_kept`."""
        self._root = os.path.realpath(root)
        self._store = store
        self._limit = limit
        self._is_ignored = is_ignored
        self._not_kept = not_kept
        self._room = 0  # at least this many bytes are left
        self._behind_a_link: dict[str, bool] = {}

    def read(self, name: str) -> Version | None:
        """The file as it is now."""
        if self._is_behind_a_link(parent(name)):
            return None
        path = f"{self._root}/{name}"
        try:
            facts = os.lstat(path)
            if stat.S_ISLNK(facts.st_mode):
                return Version(self._store.put(os.fsencode(os.readlink(path))), None, facts.st_mode)
            if stat.S_ISDIR(facts.st_mode):
                return None
            if stat.S_ISREG(facts.st_mode) and facts.st_size <= LARGEST_KEPT and os.access(path, os.R_OK):
                return Version(self._read_content(name, path, facts.st_size), None, facts.st_mode)
        except (FileNotFoundError, NotADirectoryError):
            return None
        except PermissionError:
            return self._store.current(name)
        if stat.S_ISREG(facts.st_mode):
            self._not_kept.append(name)
        return Version(f"unread-{facts.st_size}-{facts.st_mtime_ns}", None, facts.st_mode)

    def _is_behind_a_link(self, folder: str) -> bool:
        """Where a link has taken the place of a folder, that folder's files are gone, though their paths still open."""
        if folder not in self._behind_a_link:
            path = os.path.normpath(f"{self._root}/{folder}")
            self._behind_a_link[folder] = os.path.realpath(path) != path
        return self._behind_a_link[folder]

    def _read_content(self, name: str, path: str, size: int) -> str:
        """Returns its digest."""
        # The flags guard against a link or a pipe that was put there a moment ago.
        with open(os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb", buffering=0) as file:
            is_bulk = size > LARGEST_IGNORED_KEPT and self._is_ignored(name)
            if not is_bulk and self._take_room(size):
                return self._store.put(file.read())
            digest = hashlib.file_digest(file, "sha256").hexdigest()[:DIGEST_LENGTH]
        if not self._store.has(digest):
            self._not_kept.append(name)
        return digest

    def _take_room(self, size: int) -> bool:
        if size > self._room:
            self._room = self._limit - self._store.size
        if size > self._room:
            return False
        self._room -= size + _ROW_BYTES
        return True
