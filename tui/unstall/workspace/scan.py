"""What changed on disk between two moments. It compares content, so git neither hides work nor fakes it."""

import os
import stat
import time
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace

from unstall.errors import UnstallError
from unstall.records import Change, Version
from unstall.workspace.contents import Contents, signature
from unstall.workspace.ignores import Ignores, join, parent
from unstall.workspace.layout import Layout, mentions
from unstall.workspace.snapshot import Snapshot, differences, files_in, pack

MOST_FILES = 1_000_000
_TEXT_PER_TURN = 8_000_000


class Tree:
    """Call `mark` before a turn and `changes` after it."""

    def __init__(self, layout: Layout, contents: Contents) -> None:
        self.layout = layout
        self.contents = contents
        self.repositories: list[str] = []
        self._ignores = Ignores(layout)
        self._marked: Snapshot = {}
        self._marked_at = 0
        self._task = ""
        # Ignored files count when the task, its check or a call names them. Each maps to its signature at the mark.
        self._named: dict[str, int | None] = {}
        self._named_folders: list[str] = []
        self._text_left = 0

    def mark(self, task: str = "", check: str = "") -> None:
        """Takes the files as they are now as the starting point."""
        self._task, self._marked_at = f"{task}\n{check}", time.time_ns()
        self._named = {name: self._signature(name) for name in self._candidates(mentions(self._task))}
        self._named_folders = list(self._named)
        old, self._marked = self._marked, self._scan()
        if old and self._ignores.is_stale(name for name, _, _ in differences(old, self._marked)):
            self._ignores = Ignores(self.layout)
            self._marked = self._scan()
        if not old:
            self._remove_drafts()
        self.contents.store((name, found) for name, found in self._named.items() if found)
        changed = ((name, now) for name, _, now in differences(old, self._marked) if now)
        self.contents.fill(changed, self._ignores.skips_file)
        self.contents.tidy(lambda name, found: self._at_mark(name) == found)

    def _remove_drafts(self) -> None:
        """A worker that is killed as it replaces a file leaves its draft, which the agent might then commit."""
        for folder in self._marked:
            for entry in files_in(self._marked, folder):
                if entry.endswith(".unstall-tmp"):
                    with suppress(OSError):
                        (self.layout.root / folder / entry).unlink()

    def expect(self, words: Iterable[str]) -> None:
        """Stores the files that a call is about to touch, and follows them even if git ignores them."""
        for name in self._candidates(words):
            if name in self._named:
                continue
            before = self._at_mark(name)
            if parent(name) not in self._marked:
                with suppress(OSError):
                    info = os.lstat(self.layout.root / name)
                    if stat.S_ISDIR(info.st_mode):
                        continue
                    # If the call has already happened, what the file held is unknown, which 0 stands for.
                    before = signature(info) if info.st_ctime_ns < self._marked_at else 0
            self._named[name] = before
            if before:
                self.contents.store([(name, before)])

    def changes(self, only: Collection[str] | None = None) -> list[Change]:
        """The files whose content or mode differs from the mark: all, or those among `only`."""
        self.layout.require_folders()
        pairs: dict[str, tuple[int | None, int | None]] = {}
        if only is None:
            found = differences(self._marked, self._scan())
            pairs = {name: (old, new) for name, old, new in found if not self._skips(name)}
        for name in self._named if only is None else self._candidates(only):
            old, new = self._at_mark(name), self._signature(name)
            if old != new:
                pairs.setdefault(name, (old, new))
        self.contents.store((name, new) for name, (_, new) in pairs.items() if new)
        self._text_left = _TEXT_PER_TURN
        changes = []
        for name, (old, new) in sorted(pairs.items()):
            before, after = self._version(name, old), self._version(name, new)
            if before != after:
                role = self.layout.role(name, self._task)
                changes.append(Change(name, role, self._with_text(before), self._with_text(after)))
        return changes

    def _skips(self, name: str) -> bool:
        if any(name.startswith(f"{folder}/") for folder in self._named_folders):
            return self.layout.is_ignored(name)
        return self._ignores.skips_file(name)

    def _version(self, name: str, found: int | None) -> Version | None:
        return None if found is None else self.contents.known(name, found) or Version(f"unread-{found}")

    def _with_text(self, version: Version | None) -> Version | None:
        data = self.contents.data(version.digest) if version and self._text_left > 0 else None
        if version is None or data is None or b"\0" in data:
            return version
        self._text_left -= len(data)
        return replace(version, text=data.decode(errors="backslashreplace"))

    def _at_mark(self, name: str) -> int | None:
        marked = files_in(self._marked, parent(name)).get(name.rpartition("/")[2])
        return self._named.get(name) if marked is None else marked

    def _signature(self, name: str) -> int | None:
        with suppress(OSError, ValueError):
            info = os.lstat(os.path.join(self.layout.root, name))
            return None if stat.S_ISDIR(info.st_mode) else signature(info)
        return None

    def _candidates(self, words: Iterable[str]) -> Iterator[str]:
        """The names that the words could stand for, inside the watched folders."""
        for word in words:
            for folder in self.layout.folders:
                path = os.path.join(folder, os.path.expanduser(word))
                if "\0" not in word and (os.path.lexists(path) or "/" in word or "." in word):
                    name = self.layout.name(real := os.path.realpath(path))
                    if name != "." and self.layout.contains(real) and not self.layout.is_ignored(name):
                        yield name

    def _scan(self) -> Snapshot:
        self.layout.require_folders()
        snapshot: Snapshot = {}
        self.repositories = []
        folders = [name for name in self._named_folders if os.path.isdir(self.layout.root / name)]
        folders += [self.layout.name(folder) for folder in self.layout.folders]
        total = 0
        while folders:
            folder = folders.pop()
            if folder in snapshot:
                continue
            try:
                files = self._list(folder, folders)
            except (FileNotFoundError, NotADirectoryError):
                continue
            except OSError as error:
                if not isinstance(error, PermissionError) or self.layout.root / folder in self.layout.folders:
                    raise UnstallError(f"Cannot scan {error.filename}: {error.strerror}.") from error
                files = files_in(self._marked, folder)
            # Sharing what did not change keeps two snapshots as small as one.
            packed = pack(files)
            snapshot[folder] = self._marked[folder] if self._marked.get(folder) == packed else packed
            if (total := total + len(files)) > MOST_FILES:
                raise UnstallError(
                    f"The workspace has over {MOST_FILES:,} files. Add its large folders to the `ignore` setting."
                )
        return snapshot

    def _list(self, folder: str, folders: list[str]) -> dict[str, int]:
        """The signatures of a folder's files. Its wanted subfolders are added to `folders`."""
        files = {}
        # With a descriptor, each stat looks up one name instead of a whole path.
        descriptor = os.open(os.path.join(self.layout.root, folder), os.O_RDONLY | os.O_DIRECTORY)
        try:
            with os.scandir(descriptor) as entries:
                for entry in entries:
                    if entry.name == ".git":
                        self.repositories.append(folder)
                    elif entry.is_dir(follow_symlinks=False):
                        folders += self._ignores.subfolders(join(folder, entry.name))
                    else:
                        try:  # noqa: SIM105  `suppress` would double the time of a scan.
                            files[entry.name] = signature(entry.stat(follow_symlinks=False))
                        except FileNotFoundError:
                            pass
        finally:
            os.close(descriptor)
        return files
