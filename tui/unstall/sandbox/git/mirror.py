"""A copy of a file or a folder, kept where commands cannot reach it, from which their changes can be put back."""

import logging
import os
import re
import shutil
import stat
import time
from collections.abc import Callable, Iterable
from itertools import groupby
from pathlib import Path
from typing import Literal, NamedTuple

from unstall.file_search import SETTLED_NANOSECONDS, settled_stamp

log = logging.getLogger(__name__)

# The files that differ, by their names from the top. A top that is no folder has the name ".".
Differences = dict[str, Literal["added", "changed", "removed"]]

LARGEST_COPY = 20_000_000  # bytes: a larger file gets a hard link, which takes no space

# These folders hold nearly all of a repository's files, so each is listed again only when it has changed.
_LOOSE_OBJECTS = re.compile(r"objects/[0-9a-f]{2}/")

# git packs loose objects at about 27 in each folder, unless it is told not to. Past this many, copying and checking
# each would take seconds for every command, so they get hard links, and only their removal is seen.
_CROWDED = 64

_Stamp = tuple[int, int, int]


class _Listing(NamedTuple):
    stamp: tuple[int, ...]
    names: list[str]


class Mirror:
    def __init__(self, source: Path, copy: Path, is_left_out: Callable[[str], bool]) -> None:
        """`is_left_out` is given the name of each file, and of each folder with a slash after it."""
        self.source = source
        self.copy = copy
        self._is_left_out = is_left_out
        self._listings: dict[str, _Listing] = {}
        self._crowded: set[str] = set()  # folders, by their whole paths
        # How each file looked when it last agreed with its copy. None: only comparing the two can tell.
        self._stamps: dict[str, _Stamp | None] = dict.fromkeys(self._files(copy))

    @property
    def names(self) -> list[str]:
        return list(self._stamps)

    def differences(self) -> Differences:
        present = self._files(self.source)
        found: Differences = dict.fromkeys(self._stamps.keys() - present.keys(), "removed")
        for name, facts in present.items():
            if name not in self._stamps:
                found[name] = "added"
            elif facts and self._stamps[name] != (stamp := (facts.st_ino, facts.st_size, facts.st_ctime_ns)):
                if not _are_alike(self.source / name, self.copy / name):
                    found[name] = "changed"
                elif time.time_ns() - facts.st_ctime_ns > SETTLED_NANOSECONDS:
                    self._stamps[name] = stamp
        return found

    def last_change(self) -> float:
        return max((facts.st_ctime for facts in self._files(self.source).values() if facts), default=0)

    def accept(self, differences: Differences) -> None:
        """Brings the copy into line with the source."""
        linked = self._link_crowded(name for name, change in differences.items() if change == "added")
        for name in sorted(differences.keys() - linked, key=lambda name: differences[name] != "removed"):
            remove(self.copy / name)
            self._stamps.pop(name, None)
            if differences[name] == "removed":
                continue
            try:
                _duplicate(self.source / name, self.copy / name)
                self._stamps[name] = None
            except (FileNotFoundError, PermissionError, shutil.SpecialFileError) as error:
                log.debug("Cannot keep a copy of %s: %s", self.source / name, error)

    def _link_crowded(self, added: Iterable[str]) -> set[str]:
        """Returns the names that it linked."""
        source, copy, linked = f"{self.source}/", f"{self.copy}/", set()
        for folder, names in groupby(added, _folder_of):
            if source + folder not in self._crowded:
                continue
            try:
                os.makedirs(copy + folder, exist_ok=True)
                for name in names:
                    os.link(source + name, copy + name, follow_symlinks=False)
                    self._stamps[name] = None
                    linked.add(name)
            except OSError as error:
                log.debug("Cannot link the files of %s, so they are copied: %s", folder, error)
        return linked

    def put_back(self, name: str) -> None:
        """Brings one file of the source into line with the copy. No link on the way to it is followed."""
        for above in reversed(Path(name).parents):
            folder = self.source / above
            if folder.is_symlink() or not folder.is_dir():
                if name not in self._stamps:
                    return
                remove(folder)
                folder.mkdir(parents=True)
            _open_to_owner(str(folder))
        remove(self.source / name)
        if name in self._stamps:
            _duplicate(self.copy / name, self.source / name)

    def _files(self, top: Path) -> dict[str, os.stat_result | None]:
        """Each file is looked at each time, unless its folder is crowded: overwriting one leaves no other mark."""
        if os.path.islink(top) or not os.path.isdir(top):
            return {".": os.lstat(top)} if os.path.lexists(top) else {}
        start = f"{top}/"
        found: dict[str, os.stat_result | None] = dict.fromkeys(self._names_in(start, ""))
        crowded = {path.removeprefix(start) for path in self._crowded}
        for name in [name for name in found if _folder_of(name) not in crowded]:
            try:
                found[name] = os.lstat(start + name)
            except FileNotFoundError:
                log.debug("%s%s has just gone", start, name)
                del found[name]
        return found

    def _names_in(self, start: str, folder: str) -> list[str]:
        """The files at any depth under `folder`, which is empty or ends in a slash, as `start` does."""
        path = start + folder
        stamp = settled_stamp(path) if _LOOSE_OBJECTS.fullmatch(folder) else None
        if stamp and (known := self._listings.get(path)) and known.stamp == stamp:
            return known.names
        try:
            _open_to_owner(path)
            entries = list(os.scandir(path))
        except OSError as error:
            log.debug("Cannot list %s: %s", path, error)
            return []
        names = []
        for entry in entries:
            name = folder + entry.name
            if entry.is_dir(follow_symlinks=False):
                stamp = None  # A folder's stamp says nothing of the folders inside it.
                if not self._is_left_out(f"{name}/"):
                    names += self._names_in(start, f"{name}/")
            elif not self._is_left_out(name):
                names.append(name)
        # A link among them would be the person's git reading from somewhere else, which must be seen.
        is_crowded = len(entries) > _CROWDED and all(entry.is_file(follow_symlinks=False) for entry in entries)
        if is_crowded and _LOOSE_OBJECTS.fullmatch(folder):
            self._crowded.add(path)
        else:
            self._crowded.discard(path)
        if stamp:
            self._listings[path] = _Listing(stamp, names)
        return names


def _folder_of(name: str) -> str:
    return name[: name.rfind("/") + 1]


def remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    elif os.path.lexists(path):
        path.unlink()


def is_plain_file(path: Path) -> bool:
    return path.is_file() and not path.is_symlink()


def _open_to_owner(folder: str) -> None:
    """A command could hide a hook, or keep it from being removed, by the mode of its folder."""
    if not os.access(folder, os.R_OK | os.W_OK | os.X_OK) and (facts := os.stat(folder)).st_uid == os.geteuid():
        os.chmod(folder, facts.st_mode | stat.S_IRWXU)


def _duplicate(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    if source.lstat().st_size > LARGEST_COPY:
        try:
            os.link(source, target)
            return
        except OSError as error:
            log.debug("Cannot link %s, so it is copied: %s", source, error)
    shutil.copy(source, target, follow_symlinks=False)


def _are_alike(one: Path, other: Path) -> bool:
    try:
        first, second = one.lstat(), other.lstat()
        if (first.st_mode, first.st_size) != (second.st_mode, second.st_size):
            return False
        if stat.S_ISLNK(first.st_mode):
            return one.readlink() == other.readlink()
        return first.st_size > LARGEST_COPY or one.read_bytes() == other.read_bytes()
    except OSError as error:
        log.debug("Cannot compare %s with its copy: %s", one, error)
        return False
