"""Finds the few files that matter to safety, wherever they lie in a workspace, and cheaply enough to do it often."""

import logging
import os
from collections import deque
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

from unstall.workspace.files import entries_of
from unstall.workspace.layout import CACHES
from unstall.workspace.stamps import Stamp, settled_stamp

log = logging.getLogger(__name__)

MOST_FOLDERS = 10_000
LARGEST_FILE = 1_000_000  # bytes


@dataclass(frozen=True, slots=True)
class _Listing:
    stamp: Stamp | None
    found: tuple[str, ...] = ()
    subfolders: tuple[str, ...] = ()


class FileSearch:
    """It looks in ignored folders too, but not in caches. A folder is listed again only when it has changed."""

    def __init__(
        self, tops: Iterable[Path], is_wanted: Callable[[str, str], bool], most_folders: int = MOST_FOLDERS
    ) -> None:
        """`is_wanted` is given a folder's name, and the name of an entry in it."""
        self._tops = tuple(map(str, tops))
        self._is_wanted = is_wanted
        self._most_folders = most_folders
        self._listings: dict[str, _Listing] = {}

    def find(self) -> list[Path]:
        """The wanted entries of the folders that are nearest the top."""
        listings: dict[str, _Listing] = {}
        pending = deque(self._tops)
        while pending and len(listings) < self._most_folders:
            if (folder := pending.popleft()) in listings:
                continue
            stamp, listing = settled_stamp(folder), self._listings.get(folder)
            if not (stamp and listing and listing.stamp == stamp):
                listing = self._list(folder, stamp)
            listings[folder] = listing
            pending += listing.subfolders
        self._listings = listings
        return [Path(path) for listing in listings.values() for path in listing.found]

    def _list(self, folder: str, stamp: Stamp | None) -> _Listing:
        entries = {entry.name: entry for entry in entries_of(folder)}
        if "pyvenv.cfg" in entries and folder not in self._tops:
            return _Listing(stamp)
        folder_name = os.path.basename(folder)
        found = [entry.path for name, entry in entries.items() if self._is_wanted(folder_name, name)]
        folders = (entry for entry in entries.values() if entry.is_dir(follow_symlinks=False))
        subfolders = [entry.path for entry in folders if entry.name not in CACHES]
        # With no entries, the listing may have failed, and is tried again the next time.
        return _Listing(stamp if entries else None, tuple(sorted(found)), tuple(sorted(subfolders)))


def read_small_file(path: Path) -> bytes:
    """Empty for what is missing, too large or no plain file. A named pipe would wait for ever."""
    try:
        return path.read_bytes() if os.path.isfile(path) and path.stat().st_size <= LARGEST_FILE else b""
    except OSError as error:
        log.debug("Cannot read %s: %s", path, error)
        return b""


def enclosing_work_tree(folder: Path) -> Path | None:
    """The top of the repository that the folder is in. One that holds the home folder keeps dotfiles, not a project."""
    tops = (top for top in (folder, *folder.parents) if os.path.lexists(top / ".git"))
    top = next(tops, None)
    return None if top and top != folder and Path.home().resolve().is_relative_to(top) else top
