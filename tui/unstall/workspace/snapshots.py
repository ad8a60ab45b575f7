"""Takes snapshots of the workspace, and writes earlier versions of files back."""

import errno
import logging
import os
import stat
import time
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import replace

from unstall.errors import UnstallError
from unstall.records import Version
from unstall.second_process import SecondProcess
from unstall.workspace.files import DRAFT_SUFFIX
from unstall.workspace.ignores import Ignores, join, parent
from unstall.workspace.layout import Layout
from unstall.workspace.read_ahead import read_ahead
from unstall.workspace.reading import Reader
from unstall.workspace.scan import Scanner
from unstall.workspace.signatures import Signatures, differences, files_in, signature
from unstall.workspace.store import IN_GIT, Credit, Revision, Store
from unstall.workspace.writing import remove_file, unwritable, write_file

log = logging.getLogger(__name__)

# Gives the credit for a change to a file, from its name and the time of the change, where that is known.
Attribute = Callable[[str, float | None], Credit]

_QUICK_SCAN = 0.05  # seconds of CPU
_MANY_FILES = 2_000


def _to_person(_name: str, _at: float | None) -> Credit:
    return Credit()


class Snapshots:
    def __init__(self, layout: Layout, store: Store, limit_mb: int) -> None:
        self.layout = layout
        self.store = store
        self.scanner = Scanner(layout)
        self.not_kept: list[str] = []  # the files whose content was too large to keep, for the caller to report
        self._limit = limit_mb * 1_000_000
        self._pruned_size = 0
        self._signatures = store.signatures()
        self._scanned_at = self._next_due = 0.0

    @property
    def is_first(self) -> bool:
        return not self._signatures

    @property
    def is_due(self) -> bool:
        """False while a large workspace has only just been scanned, so that optional scans stay a small cost."""
        return time.monotonic() >= self._next_due

    def take(self, attribute: Attribute = _to_person) -> int:
        """Stores every file that has changed, and returns the snapshot."""
        if self.is_first:
            self.take_first(self.scan(), {})
        else:
            since = self._scanned_at
            self._record(self.scan(), attribute, since)
        return self.store.latest

    def scan(self) -> Signatures:
        began, self._scanned_at = time.thread_time(), time.time()
        found = self.scanner.scan(self._signatures)
        cost = time.thread_time() - began
        self._next_due = time.monotonic() + (4 * cost if cost > _QUICK_SCAN else 0)
        return found

    def take_first(self, found: Signatures, in_git: Mapping[str, Version]) -> None:
        """The snapshot that has no revisions. Files that git can bring back are not read yet."""
        everything = [join(folder, entry) for folder in found for entry in files_in(found, folder)]
        names = [name for name in everything if name not in in_git and not self.layout.is_ignored(name)]
        names.sort(key=self._size)  # so that one large file cannot crowd out many small ones
        reading_ahead = SecondProcess(read_ahead, str(self.layout.root), names) if len(names) > _MANY_FILES else None
        with self.store.transaction():
            reader = self._reader(self._limit // 2)
            manifest = {name: version for name in names if (version := reader.read(name))}
            manifest |= {name: in_git[name] for name in everything if name in in_git}
            self.store.replace_manifest(manifest)  # An upgrade leaves in it the files that open tasks had changed.
            self._save(found)
        self._signatures = found
        if reading_ahead:
            reading_ahead.result()

    def take_files(self, names: Collection[str], attribute: Attribute = _to_person) -> None:
        """As `take`, for these files alone. From now on they are followed, even in a place that is left out."""
        self.scanner.follow(names)
        self._record(self._signatures | self.scanner.look_at(names, self._signatures), attribute, 0)

    def renew_ignores(self, changed: Iterable[str]) -> None:
        """Call this between turns only, so that a turn is measured by the same rules at both ends."""
        if self.scanner.ignores.is_stale(changed):
            self.scanner.ignores = Ignores(self.layout)

    def _record(self, found: Signatures, attribute: Attribute, last_scan: float) -> None:
        if found == self._signatures:
            return
        with self.store.transaction():
            reader = self._reader(self._limit)
            for name in differences(self._signatures, found):
                if self.layout.is_ignored(name):
                    continue
                before, after = self.store.current(name), reader.read(name)
                if before and after and before.digest.startswith(IN_GIT) and _same_to_git(before.mode, after.mode):
                    before = replace(before, mode=after.mode)
                if before != after:
                    credit = attribute(name, self._changed_at(name, last_scan) if after else None)
                    self.store.add(Revision(0, name, before, after, credit, time.time()))
                    self.store.set_current(name, after)
            self._save(found)
        self._signatures = found

    def _save(self, found: Signatures) -> None:
        for folder in {**found, **self._signatures}:
            if found.get(folder) != self._signatures.get(folder):
                self.store.set_signatures(folder, found.get(folder))

    def _changed_at(self, name: str, last_scan: float) -> float | None:
        """A file that came with a moved folder has its old time, so the times of new folders count too."""
        try:
            at, folder = os.lstat(self.layout.root / name).st_ctime, parent(name)
            while at < last_scan and folder not in self._signatures and folder != ".":
                at, folder = max(at, os.lstat(self.layout.root / folder).st_ctime), parent(folder)
        except OSError:
            return None
        return at

    def _size(self, name: str) -> int:
        try:
            return os.lstat(f"{self.layout.root}/{name}").st_size
        except OSError:  # It is gone, as reading it will show.
            return 0

    def _reader(self, limit: int) -> Reader:
        return Reader(self.layout.root, self.store, limit, self.scanner.ignores.leaves_out, self.not_kept)

    def pin_some(self, after: str) -> str:
        """Keeps a few more of the files that only git has. Returns the name to go on from, or "" at the end."""
        names = self.store.only_in_git(after, 100) if self.store.size < self._limit // 2 else []
        with self.store.transaction():
            reader = self._reader(self._limit)
            for name in names:
                version = reader.read(name)
                if version and self.store.has(version.digest) and self._is_unchanged(name):
                    self.store.set_current(name, version)
        return names[-1] if names else ""

    def _is_unchanged(self, name: str) -> bool:
        known = files_in(self._signatures, parent(name)).get(name.rpartition("/")[2])
        return os.path.lexists(path := f"{self.layout.root}/{name}") and signature(os.lstat(path)) == known

    def prune(self, last_to_go: Callable[[], Collection[int]]) -> None:
        size = self.store.size
        # What the files hold now cannot be pruned, so the store must have grown for another try to be of use.
        if size > max(self._limit * 0.8, self._pruned_size + self._limit * 0.05):
            self.store.prune(int(self._limit * 0.6), last_to_go())
            self._pruned_size = self.store.size

    def restore(self, versions: Mapping[str, Version | None], credit: Credit) -> list[str]:
        """Makes the files hold these kept versions, and keeps what they held. Returns those that it cannot write."""
        left = unwritable(self.layout, versions)
        versions = {name: version for name, version in versions.items() if name not in left}
        self.take_files(versions)
        try:
            # Removals go first, since a file may stand where a folder has to come back.
            for name, version in sorted(versions.items(), key=lambda item: item[1] is not None):
                try:
                    self._write(name, version)
                except (UnstallError, OSError) as error:
                    if _is_disk_full(error):  # That passes, and the whole step is then taken again.
                        raise
                    log.warning("%s could not be put back: %s", name, error)
                    left.append(name)
        finally:
            self.take_files(versions, lambda *_: credit)
        return left

    def _write(self, name: str, version: Version | None) -> None:
        if version:
            data = self.store.data(version)
            assert data is not None
            write_file(self.layout.root / name, data, version.mode)
        else:
            remove_file(self.layout, name)

    def remove_drafts(self) -> None:
        """A worker that is killed as it replaces a file leaves its draft, which the agent might then commit."""
        for folder, packed in self._signatures.items():
            if DRAFT_SUFFIX.encode() not in packed:
                continue
            for entry in files_in(self._signatures, folder):
                if entry.endswith(DRAFT_SUFFIX):
                    (self.layout.root / folder / entry).unlink(missing_ok=True)


def _is_disk_full(error: BaseException) -> bool:
    return getattr(error.__cause__ or error, "errno", None) in (errno.ENOSPC, errno.EDQUOT)


def _same_to_git(mode: int, other: int) -> bool:
    return stat.S_IFMT(mode) == stat.S_IFMT(other) and (stat.S_ISLNK(mode) or not (mode ^ other) & stat.S_IXUSR)
