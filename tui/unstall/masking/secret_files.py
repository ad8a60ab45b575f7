"""Follows a workspace's secret files as they come, change and go."""

import logging
import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from unstall.file_search import FileSearch, settled_stamp
from unstall.masking.recognising import Secret, is_secret_file, secrets_in_file, secrets_in_urls
from unstall.workspace.files import decode

log = logging.getLogger(__name__)

LARGEST_FILE = 1_000_000  # bytes


class SecretFiles:
    def __init__(self, folders: Iterable[Path]) -> None:
        self._search = FileSearch(folders, lambda folder, name: name == ".git" or is_secret_file(folder, name))
        self._stamps: dict[Path, tuple[int, ...] | None] = {}

    @property
    def paths(self) -> list[Path]:
        return list(self._stamps)

    def changed_secrets(self) -> Iterator[Secret]:
        """The secrets of each file that may have changed since the last call."""
        # A repository's settings can hold a token, in the address of a remote.
        paths = [path / "config" if path.name == ".git" else path for path in self._search.find()]
        before, self._stamps = self._stamps, {path: settled_stamp(path) for path in paths}
        for path, stamp in self._stamps.items():
            if not stamp or stamp != before.get(path):
                find = secrets_in_urls if path.parent.name == ".git" else secrets_in_file
                yield from find(path.name, decode(read_small_file(path)))


def read_small_file(path: Path) -> bytes:
    """Empty for what is missing, too large or no plain file. A named pipe would wait for ever."""
    try:
        return path.read_bytes() if os.path.isfile(path) and path.stat().st_size <= LARGEST_FILE else b""
    except OSError as error:
        log.debug("Cannot read %s: %s", path, error)
        return b""
