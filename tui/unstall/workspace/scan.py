"""Walks the workspace, and gives the signature of every file that a snapshot holds."""

import logging
import os
import stat
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from unstall.errors import UnstallError
from unstall.second_process import SecondProcess
from unstall.workspace.ignores import Ignores, join, parent
from unstall.workspace.layout import Layout
from unstall.workspace.recheck import unchanged_folders
from unstall.workspace.signatures import Signatures, files_in, pack, signature
from unstall.workspace.stamps import OpenFolder, Stamp, settled_stamp

log = logging.getLogger(__name__)

MOST_FILES = 1_000_000
MOST_IN_IGNORED_FOLDER = 1_000  # A fuller one is a build's output, or holds dependencies.
_MOST_FOLLOWED = 2_000
# A smaller workspace is listed whole each time: that is quick, and needs no trust in the times of folders.
FILES_WORTH_A_RECHECK = 1_000
FILES_WORTH_TWO_PROCESSES = 20_000


class _Listing(NamedTuple):
    packed: bytes  # the signatures of the folder's files
    file_count: int
    subfolders: tuple[str, ...] = ()
    is_repository: bool = False
    stamp: Stamp | None = None  # the folder's own, if it had settled


class Scanner:
    def __init__(self, layout: Layout) -> None:
        self.ignores = Ignores(layout)
        self.repositories: list[str] = []  # the folders in which the last scan met a .git
        self.crowded: set[str] = set()  # ignored folders that are left out for their size
        self._layout = layout
        self._roomy: set[str] = set()
        self._followed: dict[str, None] = {}
        self._listings: dict[str, _Listing] = {}

    def follow(self, names: Iterable[str]) -> bool:
        """Scans these files and folders from now on, even in a place that is left out. Says if that adds any."""
        new = [name for name in names if name not in self._followed and self.ignores.leaves_out(f"{name}/_")]
        self._followed = dict.fromkeys([*self._followed, *new][-_MOST_FOLLOWED:])
        return bool(new)

    def scan(self, last: Signatures) -> Signatures:
        self._layout.require_folders()
        unchanged = self._unchanged_folders()
        listings: dict[str, _Listing] = {}
        folders = [name for name in self._followed if os.path.isdir(self._layout.root / name)]
        folders += [self._layout.name(folder) for folder in self._layout.folders]
        total = 0
        while folders:
            if (folder := folders.pop()) in listings:
                continue
            if not (listing := self._listings[folder] if folder in unchanged else self._list_if_there(folder, last)):
                continue
            listings[folder] = listing
            for subfolder in listing.subfolders:
                folders += self._subfolders(subfolder)
            if (total := total + listing.file_count) > MOST_FILES:
                raise UnstallError(
                    f"The workspace has over {MOST_FILES:,} files. Add its large folders to the `ignore` setting."
                )
        self._listings = listings
        self.repositories = [folder for folder, listing in listings.items() if listing.is_repository]
        found = {folder: listing.packed for folder, listing in listings.items()}
        return found | self.look_at((name for name in self._followed if parent(name) not in found), {})

    @property
    def file_count(self) -> int:
        """At the last scan."""
        return sum(listing.file_count for listing in self._listings.values())

    def _unchanged_folders(self) -> set[str]:
        if (file_count := self.file_count) < FILES_WORTH_A_RECHECK:
            return set()
        known = [(folder, listing.stamp, listing.packed) for folder, listing in self._listings.items() if listing.stamp]
        root = str(self._layout.root)
        if file_count < FILES_WORTH_TWO_PROCESSES or os.cpu_count() == 1:
            return set(unchanged_folders(root, known))
        other_half = SecondProcess(unchanged_folders, root, known[1::2])
        return {*unchanged_folders(root, known[::2]), *other_half.result()}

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

    def _list_if_there(self, folder: str, last: Signatures) -> _Listing | None:
        try:
            listing = self._list(folder)
        except (FileNotFoundError, NotADirectoryError):
            return None
        except OSError as error:
            if not isinstance(error, PermissionError) or self._layout.root / folder in self._layout.folders:
                raise UnstallError(f"Cannot scan {error.filename}: {error.strerror}.") from error
            files = files_in(last, folder)
            listing = _Listing(pack(files), len(files))
        # Sharing the bytes halves the memory.
        return listing._replace(packed=last[folder]) if last.get(folder) == listing.packed else listing

    def _list(self, folder: str) -> _Listing:
        files, subfolders, is_repository = {}, [], False
        with OpenFolder(os.path.join(self._layout.root, folder)) as descriptor:
            stamp = settled_stamp(descriptor)
            with os.scandir(descriptor) as entries:
                for entry in entries:
                    if entry.name == ".git":
                        is_repository = True
                    elif entry.is_dir(follow_symlinks=False):
                        subfolders.append(join(folder, entry.name))
                    else:
                        try:  # noqa: SIM105  `suppress` would double the time of a scan.
                            files[entry.name] = signature(entry.stat(follow_symlinks=False))
                        except FileNotFoundError:
                            pass
        return _Listing(pack(files), len(files), tuple(subfolders), is_repository, stamp)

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
