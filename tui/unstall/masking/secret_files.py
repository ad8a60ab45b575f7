"""Follows a workspace's secret files as they come, change and go."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from unstall.file_search import FileSearch, enclosing_work_tree, read_small_file
from unstall.masking.recognising import Secret, is_secret_file, secrets_in_file, secrets_in_urls
from unstall.workspace.files import decode
from unstall.workspace.stamps import Stamp, settled_stamp


class SecretFiles:
    def __init__(self, folders: Iterable[Path], most_folders: int) -> None:
        # Commands can read the whole of the repository that a workspace is part of.
        tops = [top for folder in folders for top in (folder, enclosing_work_tree(folder)) if top]
        self._search = FileSearch(tops, _is_wanted, most_folders)
        self._stamps: dict[Path, Stamp | None] = {}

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


def _is_wanted(folder: str, name: str) -> bool:
    return name == ".git" or is_secret_file(folder, name)
