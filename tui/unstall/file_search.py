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
# A folder's time is coarse, so a change just after it was listed can leave that time as it was.
_SETTLED_NANOSECONDS = 2 * 10**9


@dataclass(frozen=True, slots=True)
class _Listing:
    stamp: tuple[int, ...] | None
    found: tuple[str, ...] = ()
    subfolders: tuple[str, ...] = ()


class FileSearch:
    """It looks in ignored folders too, but not in caches. A folder is listed again only when it has changed."""

    def __init__(self, tops: Iterable[Path], is_wanted: Callable[[str, str], bool]) -> None:
        """`is_wanted` is given a folder's name, and the name of an entry in it."""
        self._tops = tuple(map(str, tops))
        self._is_wanted = is_wanted
        self._listings: dict[str, _Listing] = {}

    def find(self) -> list[Path]:
        """The wanted entries of the MOST_FOLDERS folders that are nearest the top."""
        listings: dict[str, _Listing] = {}
        pending = deque(self._tops)
        while pending and len(listings) < MOST_FOLDERS:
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
    if time.time_ns() - facts.st_ctime_ns < _SETTLED_NANOSECONDS:
        return None
    return facts.st_ino, facts.st_size, facts.st_ctime_ns
