"""A copy of a file or a folder, kept where commands cannot reach it, from which their changes can be put back."""

import logging
import os
import re
import stat
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Literal, NamedTuple

from unstall.file_copies import copy_all, copy_file, path_in, remove
from unstall.second_process import SecondProcess
from unstall.workspace.files import is_real_folder
from unstall.workspace.stamps import Stamp, is_settled, settled_stamp, stamp_of

log = logging.getLogger(__name__)

# The files that differ, by their names from the top. A top that is no folder has the name ".".
Differences = dict[str, Literal["added", "changed", "removed"]]

LARGEST_COPY = 20_000_000  # bytes: a larger file gets a hard link, which takes no space

# These folders hold nearly all of a repository's files, so each is listed again only when it has changed.
_LOOSE_OBJECTS = re.compile(r"objects/[0-9a-f]{2}/")

# git packs loose objects at about 27 in each folder, unless it is told not to. Past this many, copying and checking
# each would take seconds for every command, so they get hard links, and only their removal is seen.
_CROWDED = 64
OBJECTS_WORTH_A_PROCESS = 500


class _Listing(NamedTuple):
    files: list[str]
    subfolders: list[str]
    is_crowded: bool = False
    stamp: Stamp | None = None  # the folder's, if the listing holds for as long as that does


class _Copying(NamedTuple):
    names: dict[str, list[str]]  # by folder
    stamps: dict[str, Stamp]  # of those that had settled, from before they were read
    wait_for_failures: Callable[[], set[str]]


class Mirror:
    """Files are named from the top. A folder's name ends in a slash, and that of the top is empty."""

    def __init__(self, source: Path, copy: Path, is_left_out: Callable[[str], bool]) -> None:
        """`is_left_out` is given the name of each file and of each folder."""
        self.source = source
        self.copy = copy
        self._is_left_out = is_left_out
        self._listings: dict[str, _Listing] = {}  # of the source's folders
        self._copying: _Copying | None = None
        # By folder, how each copied file looked when it last agreed with its copy. None: only comparing them can tell.
        self._stamps: dict[str, dict[str, Stamp | None]] = {
            folder: dict.fromkeys(listing.files) for folder, listing in self._walk(copy, {})
        }

    def holds(self, name: str) -> bool:
        return name in self._stamps.get(_folder_of(name), ())

    def names_ending(self, *endings: str) -> list[str]:
        """Loose objects are left out."""
        folders = (names for folder, names in self._stamps.items() if not _LOOSE_OBJECTS.fullmatch(folder))
        return [name for names in folders for name in names if name.endswith(endings)]

    def differences(self) -> Differences:
        self.finish_copying()
        self._listings = dict(self._walk(self.source, self._listings))
        found: Differences = {}
        for folder in {**self._listings, **self._stamps}:
            listing, copied = self._listings.get(folder, _Listing([], [])), self._stamps.get(folder, {})
            if listing.files != list(copied):
                found |= dict.fromkeys(copied.keys() - listing.files, "removed")
                found |= dict.fromkeys([name for name in listing.files if name not in copied], "added")
            if not listing.is_crowded:
                found |= self._overwritten([name for name in listing.files if name in copied], copied)
        return found

    def _overwritten(self, names: list[str], stamps: dict[str, Stamp | None]) -> Differences:
        """Each file has to be looked at, since writing into one leaves no mark on its folder."""
        found: Differences = {}
        source = str(self.source)
        for name in names:
            if not (facts := _facts_of(path_in(source, name))):
                found[name] = "removed"
                continue
            if stamps[name] == stamp_of(facts):
                continue
            if not _are_alike(self.source / name, self.copy / name):
                found[name] = "changed"
            elif is_settled(facts):
                stamps[name] = stamp_of(facts)
        return found

    def last_change(self) -> float:
        listings = (listing for _, listing in self._walk(self.source, self._listings) if not listing.is_crowded)
        found = (_facts_of(path_in(str(self.source), name)) for listing in listings for name in listing.files)
        return max((facts.st_ctime for facts in found if facts), default=0)

    def accept(self, differences: Differences) -> None:
        """Brings the copy into line with the source. Many loose objects are there only after `finish_copying`."""
        self.finish_copying()
        wanted: dict[str, list[str]] = {}
        for name, change in differences.items():
            if change != "added":
                remove(self.copy / name)
                self._stamps.get(_folder_of(name), {}).pop(name, None)
            if change != "removed":
                wanted.setdefault(_folder_of(name), []).append(name)
        objects = {folder: names for folder, names in wanted.items() if _LOOSE_OBJECTS.fullmatch(folder)}
        if sum(map(len, objects.values())) < OBJECTS_WORTH_A_PROCESS:
            self._note_copied(self._copy(wanted, in_background=False))
            return
        others = {folder: names for folder, names in wanted.items() if folder not in objects}
        self._note_copied(self._copy(others, in_background=False))
        self._copying = self._copy(objects, in_background=True)

    def finish_copying(self) -> None:
        copying, self._copying = self._copying, None
        if copying:
            self._note_copied(copying)

    def _copy(self, by_folder: dict[str, list[str]], *, in_background: bool) -> _Copying:
        stamps: dict[str, Stamp] = {}
        to_copy: list[str] = []
        to_link: list[str] = []
        for folder, names in by_folder.items():
            if folder in self._listings and self._listings[folder].is_crowded:
                to_link += names
                continue
            for name in names:
                facts = _facts_of(path_in(str(self.source), name))
                (to_link if facts and facts.st_size > LARGEST_COPY else to_copy).append(name)
                if facts and is_settled(facts):
                    stamps[name] = stamp_of(facts)
        arguments = (str(self.source), str(self.copy), to_copy, to_link)
        wait = SecondProcess(copy_all, *arguments).result if in_background else partial(copy_all, *arguments)
        return _Copying(by_folder, stamps, wait)

    def _note_copied(self, copying: _Copying) -> None:
        failed = copying.wait_for_failures()
        for folder, names in copying.names.items():
            copied = {name: copying.stamps.get(name) for name in names if name not in failed}
            self._stamps.setdefault(folder, {}).update(copied)

    def put_back(self, name: str) -> None:
        """Brings one file of the source into line with the copy. No link on the way to it is followed."""
        for above in reversed(Path(name).parents):
            folder = self.source / above
            if not is_real_folder(folder):
                if not self.holds(name):
                    return
                remove(folder)
                folder.mkdir(parents=True)
            _open_to_owner(str(folder))
        remove(self.source / name)
        if self.holds(name):
            copy, path = self.copy / name, str(self.source / name)
            # With no draft, which would litter the repository: after a crash the next worker puts it back again.
            copy_file(str(copy), path, draft=path, may_link=copy.lstat().st_size > LARGEST_COPY)

    def _walk(self, top: Path, earlier: dict[str, _Listing]) -> Iterator[tuple[str, _Listing]]:
        """Each folder at any depth, with its listing. Those in `earlier` that still hold are used again."""
        if not is_real_folder(top):
            yield "", _Listing(["."] if os.path.lexists(top) else [], [])
            return
        pending = [""]
        while pending:
            folder = pending.pop()
            path, listing = f"{top}/{folder}", earlier.get(folder)
            stamp = settled_stamp(path) if _LOOSE_OBJECTS.fullmatch(folder) else None
            if not (stamp and listing and listing.stamp == stamp):
                listing = self._list(path, folder, stamp)
            pending += listing.subfolders
            yield folder, listing

    def _list(self, path: str, folder: str, stamp: Stamp | None) -> _Listing:
        try:
            _open_to_owner(path)
            entries = list(os.scandir(path))
        except OSError as error:
            log.debug("Cannot list %s: %s", path, error)
            return _Listing([], [])
        files = [folder + entry.name for entry in entries if not entry.is_dir(follow_symlinks=False)]
        subfolders = [f"{folder}{entry.name}/" for entry in entries if entry.is_dir(follow_symlinks=False)]
        is_crowded = (
            len(entries) > _CROWDED
            and bool(_LOOSE_OBJECTS.fullmatch(folder))
            # A link among them would be the person's git reading from somewhere else, which must be seen.
            and all(entry.is_file(follow_symlinks=False) for entry in entries)
        )
        return _Listing(self._wanted(files), self._wanted(subfolders), is_crowded, stamp)

    def _wanted(self, names: list[str]) -> list[str]:
        return [name for name in names if not self._is_left_out(name)]


def _folder_of(name: str) -> str:
    return name[: name.rfind("/") + 1]


def _facts_of(path: str) -> os.stat_result | None:
    try:
        return os.lstat(path)
    except FileNotFoundError:
        log.debug("%s has just gone", path)
        return None


def is_plain_file(path: Path) -> bool:
    return path.is_file() and not path.is_symlink()


def _open_to_owner(folder: str) -> None:
    """A command could hide a hook, or keep it from being removed, by the mode of its folder."""
    if not os.access(folder, os.R_OK | os.W_OK | os.X_OK) and (facts := os.stat(folder)).st_uid == os.geteuid():
        os.chmod(folder, facts.st_mode | stat.S_IRWXU)


def _are_alike(one: Path, other: Path) -> bool:
    try:
        first, second = one.lstat(), other.lstat()
        if (first.st_mode, first.st_size) != (second.st_mode, second.st_size):
            return False
        if stat.S_ISLNK(first.st_mode):
            return one.readlink() == other.readlink()
        is_worth_reading = stat.S_ISREG(first.st_mode) and first.st_size <= LARGEST_COPY
        return not is_worth_reading or one.read_bytes() == other.read_bytes()
    except OSError as error:
        log.debug("Cannot compare %s with its copy: %s", one, error)
        return False
