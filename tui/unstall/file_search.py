"""Finds the few files that matter to safety, wherever they lie in a workspace, and cheaply enough to do it often."""

import logging
import os
import time
from collections import deque
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

from unstall.workspace.layout import CACHES

log = logging.getLogger(__name__)

MOST_FOLDERS = 10_000
LARGEST_FILE = 1_000_000  # bytes
# A folder's time is coarse, so a change just after it was listed can leave that time as it was.
SETTLED_NANOSECONDS = 2 * 10**9


@dataclass(frozen=True, slots=True)
class _Listing:
    stamp: tuple[int, ...] | None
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
            if (folder := pending.popleft()) not in listings:
                listings[folder] = self._listing(folder)
                pending += listings[folder].subfolders
        self._listings = listings
        return [Path(path) for listing in listings.values() for path in listing.found]

    def _listing(self, folder: str) -> _Listing:
        stamp = settled_stamp(folder)
        if stamp and (known := self._listings.get(folder)) and known.stamp == stamp:
            return known
        try:
            entries = list(os.scandir(folder))
        except OSError as error:
            log.debug("Cannot list %s: %s", folder, error)
            return _Listing(None)
        if folder not in self._tops and any(entry.name == "pyvenv.cfg" for entry in entries):
            return _Listing(stamp)
        name = os.path.basename(folder)
        found = sorted(entry.path for entry in entries if self._is_wanted(name, entry.name))
        inner = [entry.path for entry in entries if entry.name not in CACHES and entry.is_dir(follow_symlinks=False)]
        return _Listing(stamp, tuple(found), tuple(sorted(inner)))


def settled_stamp(path: str | Path) -> tuple[int, ...] | None:
    """A value that any change to the file or folder alters. None if it is missing, or changed too lately to tell."""
    try:
        facts = os.stat(path)
    except OSError:
        return None
    if time.time_ns() - facts.st_ctime_ns < SETTLED_NANOSECONDS:
        return None
    return facts.st_ino, facts.st_size, facts.st_ctime_ns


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
