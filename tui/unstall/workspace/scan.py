"""Walks the workspace, and gives the signature of every file that a snapshot holds."""

import logging
import os
import stat
from collections.abc import Iterable, Iterator

from unstall.errors import UnstallError
from unstall.workspace.ignores import Ignores, join, parent
from unstall.workspace.layout import Layout
from unstall.workspace.signatures import Signatures, files_in, pack, signature

log = logging.getLogger(__name__)

MOST_FILES = 1_000_000
MOST_IN_IGNORED_FOLDER = 1_000  # A fuller one is a build's output, or holds dependencies.
_MOST_FOLLOWED = 2_000


class Scanner:
    def __init__(self, layout: Layout) -> None:
        self.ignores = Ignores(layout)
        self.repositories: list[str] = []  # the folders in which the last scan met a .git
        self.crowded: set[str] = set()  # ignored folders that are left out for their size
        self._layout = layout
        self._roomy: set[str] = set()
        self._followed: dict[str, None] = {}

    def follow(self, names: Iterable[str]) -> bool:
        """Scans these files and folders from now on, even in a place that is left out. Says if that adds any."""
        new = [name for name in names if name not in self._followed and self.ignores.leaves_out(f"{name}/_")]
        self._followed = dict.fromkeys([*self._followed, *new][-_MOST_FOLLOWED:])
        return bool(new)

    def scan(self, last: Signatures) -> Signatures:
        self._layout.require_folders()
        self.repositories = []
        found: Signatures = {}
        folders = [name for name in self._followed if os.path.isdir(self._layout.root / name)]
        folders += [self._layout.name(folder) for folder in self._layout.folders]
        total = 0
        while folders:
            folder = folders.pop()
            if folder in found or (files := self._files_in(folder, folders, last)) is None:
                continue
            packed = pack(files)
            found[folder] = last[folder] if last.get(folder) == packed else packed  # Sharing halves the memory.
            if (total := total + len(files)) > MOST_FILES:
                raise UnstallError(
                    f"The workspace has over {MOST_FILES:,} files. Add its large folders to the `ignore` setting."
                )
        return found | self.look_at((name for name in self._followed if parent(name) not in found), {})

    def look_at(self, names: Iterable[str], last: Signatures) -> Signatures:
        """The folders of these files as `last` has them, with only these files looked at again."""
        folders: dict[str, dict[str, int]] = {}
        for name in names:
            if parent(name) not in folders:
                folders[parent(name)] = dict(files_in(last, parent(name)))
            files, entry = folders[parent(name)], name.rpartition("/")[2]
            files.pop(entry, None)
            try:
                info = os.lstat(os.path.join(self._layout.root, name))
                if not stat.S_ISDIR(info.st_mode):
                    files[entry] = signature(info)
            except OSError as error:
                log.debug("%s counts as deleted: %s", name, error)
        return {folder: pack(files) for folder, files in folders.items()}

    def _files_in(self, folder: str, folders: list[str], last: Signatures) -> dict[str, int] | None:
        """None if the folder has just gone."""
        try:
            return self._list(folder, folders)
        except (FileNotFoundError, NotADirectoryError):
            return None
        except OSError as error:
            if not isinstance(error, PermissionError) or self._layout.root / folder in self._layout.folders:
                raise UnstallError(f"Cannot scan {error.filename}: {error.strerror}.") from error
            return files_in(last, folder)

    def _list(self, folder: str, folders: list[str]) -> dict[str, int]:
        """The signatures of a folder's files. Its wanted subfolders are added to `folders`."""
        files = {}
        # With a descriptor, each stat looks up one name instead of a whole path.
        descriptor = os.open(os.path.join(self._layout.root, folder), os.O_RDONLY | os.O_DIRECTORY)
        try:
            with os.scandir(descriptor) as entries:
                for entry in entries:
                    if entry.name == ".git":
                        self.repositories.append(folder)
                    elif entry.is_dir(follow_symlinks=False):
                        folders += self._subfolders(join(folder, entry.name))
                    else:
                        try:  # noqa: SIM105  `suppress` would double the time of a scan.
                            files[entry.name] = signature(entry.stat(follow_symlinks=False))
                        except FileNotFoundError:
                            pass
        finally:
            os.close(descriptor)
        return files

    def _subfolders(self, name: str) -> list[str]:
        """What to scan in place of this folder. A small one that git ignores may hold what nothing else could give."""
        wanted = list(self.ignores.subfolders(name))
        if name in wanted or name in self._roomy:
            return [name]
        if name in self.crowded or self.ignores.is_cache(name):
            return wanted
        is_crowded = any(number > MOST_IN_IGNORED_FOLDER for number, _ in enumerate(self._walk(name), 1))
        (self.crowded if is_crowded else self._roomy).add(name)
        return wanted if is_crowded else [name]

    def _walk(self, folder: str) -> Iterator[str]:
        for _, inner, files in os.walk(self._layout.root / folder):
            inner[:] = [name for name in inner if not self._layout.is_ignored(name, is_folder=True)]
            yield from files
