"""Remembers a workspace's repositories before each command, and puts back the harm that the command did to them."""

import hashlib
import logging
import os
import re
import shutil
import time
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import msgspec

from unstall.file_copies import remove
from unstall.journal.folder import replace_file
from unstall.sandbox.git import history
from unstall.sandbox.git.folders import GitFolderSearch, files_named_by_settings, git_folder_of, shared_folder_of
from unstall.sandbox.git.mirror import LARGEST_COPY, Differences, Mirror, is_plain_file
from unstall.sandbox.git.planted import is_runnable, take_out_planted
from unstall.sandbox.git.program import Git
from unstall.sandbox.policy import Policy, is_under
from unstall.workspace.layout import Layout

log = logging.getLogger(__name__)

# main: the git folder of the workspace or a project folder, or of one of their submodules.
# nested: that of another repository of the person's, inside those folders.
# made: that of a repository that a command made. Its history is the command's to delete.
# fixed: a file or folder in which every change is put back.
# pointer: the `.git` file of a submodule or worktree inside. It is fixed for as long as there are files beside it.
Kind = Literal["main", "nested", "made", "fixed", "pointer"]
_KEPT_WHOLE = ("fixed", "pointer")

_PASSING = re.compile(r"(worktrees/[^/]+/)?modules/|.*\.lock|objects/.*/\.?tmp[^/]*|lfs/tmp/|fsmonitor--daemon.*")
_HISTORY = re.compile(r"(objects/(?!info/).+|lfs|refs|logs)/")
_READ_ONLY = ("config", "config.worktree", "hooks", "info/attributes")
_MOST_SET_ASIDE = 100
_NAMES_TOLD = 5


@dataclass(slots=True)
class _Record:
    kinds: dict[bytes, Kind] = field(default_factory=dict)
    commands_end_by: float = 0  # while commands run: the latest time at which they can change a file


class GitGuard:
    def __init__(self, layout: Layout, store: Path, policy: Policy) -> None:
        self._layout, self._store, self.policy = layout, store, policy
        self._git = Git(policy.write)
        self._search = GitFolderSearch(self._git, layout.folders)
        self._kept: dict[Path, tuple[Kind, Mirror]] = {}
        self._own_commits: set[str] = set()
        self._named_files: dict[Path, list[Path]] = {}

    def recover(self) -> list[str]:
        """Loads what an earlier worker remembered. If it died during a command, puts back what that command did."""
        self._store.mkdir(exist_ok=True)
        try:
            record = msgspec.msgpack.decode((self._store / "record").read_bytes(), type=_Record)
        except (FileNotFoundError, msgspec.DecodeError) as error:
            log.debug("No repositories are remembered: %s", error)
            record = _Record()
        for name, kind in record.kinds.items():
            self._follow(Path(os.fsdecode(name)), kind)
        needed = {"record", "set-aside", *(mirror.copy.name for _, mirror in self._kept.values())}
        for leftover in [path for path in self._store.iterdir() if path.name not in needed]:
            remove(leftover)
        if not record.commands_end_by:
            return []
        # A repository that has been used since holds the person's changes, which must stand.
        used = [path for path, (_, mirror) in self._kept.items() if mirror.last_change() > record.commands_end_by]
        return [notice for path in sorted(self._kept) if path not in used for notice in self._mend(path, ())]

    def remember(self) -> None:
        """Takes the repositories as they are now to be the person's."""
        for path, (_, mirror) in list(self._kept.items()):
            self._accept(path, mirror.differences())
        for path in self._follow_new("nested"):
            self._accept(path, self._kept[path][1].differences())

    def expect_commands(self, seconds: float) -> None:
        """No command may start before this returns."""
        self.finish_copying()
        self._save(time.time() + seconds)

    def finish_copying(self) -> None:
        """A repository's first copy is made while the worker goes on starting."""
        for _, mirror in self._kept.values():
            mirror.finish_copying()

    def put_back(self, read_only: Collection[Path]) -> list[str]:
        """Says what it put back. What changed under `read_only` is the person's doing, as no command can write it."""
        notices = [notice for path in sorted(self._kept) for notice in self._mend(path, read_only)]
        for path in self._follow_new("made"):
            if self._kept[path][0] in _KEPT_WHOLE:
                self._accept(path, self._kept[path][1].differences())
            else:
                notices += self._mend(path, read_only)
        self.finish_copying()
        return notices

    def commands_ended(self) -> None:
        self._save(0)

    def protect_commits(self) -> None:
        """From now on the commits that commands have made are kept like the person's."""
        self._own_commits.clear()

    def is_fixed(self, path: Path) -> bool:
        return is_under(path, [fixed for fixed, (kind, _) in self._kept.items() if kind == "fixed"])

    def paths_to_protect(self) -> Iterator[Path]:
        """What no command needs to write. A large pack is here because its copy is only a link."""
        for path, (kind, mirror) in self._kept.items():
            if kind == "fixed":
                yield path
            elif kind == "main":
                packs = mirror.names_ending(".pack")
                large = [name for name in packs if (mirror.copy / name).stat().st_size > LARGEST_COPY]
                pointers = mirror.names_ending("/commondir", "/config.worktree")
                yield from (path / name for name in (*_READ_ONLY, *large, *pointers))

    def _mend(self, path: Path, read_only: Collection[Path]) -> list[str]:
        kind, mirror = self._kept[path]
        everything = mirror.differences()
        differences = {name: change for name, change in everything.items() if not is_under(path / name, read_only)}
        notices = []
        if differences and not self._was_moved_or_dropped(path, kind, mirror):
            if kind in _KEPT_WHOLE:
                notices = self._mend_fixed(mirror, differences)
            else:
                notices = self._mend_git_folder(kind, mirror, differences)
        self._accept(path, mirror.differences() if notices else everything)
        return notices

    def _was_moved_or_dropped(self, path: Path, kind: Kind, mirror: Mirror) -> bool:
        if Path(os.path.realpath(path.parent)) != path.parent:
            return True
        if os.path.lexists(path) or kind in ("main", "fixed"):
            return False
        if kind == "pointer":
            return not (path.parent.is_dir() and any(path.parent.iterdir()))
        # A build deletes the clones that it made, and with them goes nothing that cannot be cloned again.
        return kind == "made" or not (path.parent.exists() or history.has_unpushed_commits(self._git, mirror))

    def _mend_fixed(self, mirror: Mirror, differences: Differences) -> list[str]:
        for name in sorted(differences, key=lambda name: differences[name] != "added"):
            self._set_aside(mirror.source / name)
            mirror.put_back(name)
        return [self._planted_notice([mirror.source / name for name in differences])]

    def _mend_git_folder(self, kind: Kind, mirror: Mirror, differences: Differences) -> list[str]:
        git, shown = self._git, self._layout.name(mirror.source)
        is_known = mirror.holds("HEAD") and kind != "made"
        was_deleted = is_known and "removed" in (differences.get("HEAD"), differences.get("config"))
        planted = take_out_planted(git, mirror, differences, self.policy.can_write, self._set_aside)
        notices = [self._planted_notice([mirror.source / name for name in planted])] if planted else []
        if not is_known or not git.is_installed:
            return notices
        has_links = any(differences[name] != "removed" and not is_runnable(name) for name in planted)
        if was_deleted or has_links or not history.is_whole(git, mirror):
            history.put_back_removed(mirror, differences)
            notices = [f"A command deleted or broke {shown}. It was put back.", *([] if was_deleted else notices)]
            differences = mirror.differences()
        if history.put_back_objects(git, mirror, differences):
            notices.append(f"A command destroyed part of the history in {shown}. It was put back.")
        if done := history.keep_commits(git, mirror, differences, self._own_commits):
            notices.append(f"A command rewrote the history in {shown}: {'; '.join(done[:_NAMES_TOLD])}.")
        return notices

    def _planted_notice(self, paths: list[Path]) -> str:
        names = ", ".join(self._layout.name(path) for path in paths[:_NAMES_TOLD])
        return (
            f"A command changed {names}, which can make git run a program outside the sandbox. That was put back. "
            f"The changed files are in {self._store / 'set-aside'}."
        )

    def _set_aside(self, path: Path) -> None:
        """The change may be the person's, made while the command ran."""
        if not is_plain_file(path) or not os.access(path, os.R_OK) or path.stat().st_size > LARGEST_COPY:
            return
        folder = self._store / "set-aside"
        folder.mkdir(exist_ok=True)
        shutil.copyfile(path, folder / f"{time.time_ns()}-{path.name[:100]}")
        for old in sorted(folder.iterdir())[:-_MOST_SET_ASIDE]:
            old.unlink()

    def _accept(self, path: Path, differences: Differences) -> None:
        kind, mirror = self._kept[path]
        if kind != "fixed" and not os.path.lexists(path):
            remove(mirror.copy)
            del self._kept[path]
            return
        mirror.accept(differences)
        if "config" in differences or (differences and kind == "fixed"):
            self._named_files.clear()

    def _follow_new(self, kind_if_nested: Kind) -> Iterator[Path]:
        """Each new path. The caller deals with it before git is asked about what lies inside."""
        pending, seen = self._search.work_trees(), set()
        while pending:
            if (work_tree := pending.pop(0)) in seen:
                continue
            seen.add(work_tree)
            is_main = any(folder.is_relative_to(work_tree) for folder in self._layout.folders)
            for path in self._search.git_folders(work_tree):
                if path not in self._kept and self.policy.can_write(path):
                    is_own_module = kind_if_nested == "nested" and self._is_in_main_git_folder(path)
                    yield self._follow(path, "main" if is_main or is_own_module else kind_if_nested)
            if shared_folder_of(git_folder_of(work_tree)) in self._kept:
                pending += self._search.submodules(work_tree)
                for path in self._paths_to_keep_whole(work_tree, is_main=is_main):
                    if path not in self._kept:
                        yield self._follow(path, "fixed" if is_main else "pointer")

    def _is_in_main_git_folder(self, path: Path) -> bool:
        return any(kind == "main" and path.is_relative_to(main) for main, (kind, _) in self._kept.items())

    def _paths_to_keep_whole(self, work_tree: Path, *, is_main: bool) -> list[Path]:
        if is_main and work_tree not in self._named_files:
            hooks = Path(os.path.realpath(shared_folder_of(git_folder_of(work_tree)) / "hooks"))
            self._named_files[work_tree] = [hooks, *files_named_by_settings(self._git, work_tree)]
        pointer = [] if git_folder_of(work_tree) == work_tree / ".git" else [work_tree / ".git"]
        return [path for path in (*pointer, *self._named_files.get(work_tree, ())) if self._needs_fixing(path)]

    def _needs_fixing(self, path: Path) -> bool:
        is_covered = path.parent in self._kept and is_runnable(path.name)
        holds_work = any(folder.is_relative_to(path) for folder in self._layout.folders)
        is_open = self.policy.can_write(path) and path not in self.policy.opened and not path.is_char_device()
        return is_open and not is_covered and not holds_work

    def _follow(self, path: Path, kind: Kind) -> Path:
        def is_left_out(name: str) -> bool:
            if kind == "fixed":
                return False
            return bool(_PASSING.fullmatch(name) or (kind == "made" and _HISTORY.fullmatch(name)))

        copy = self._store / hashlib.sha256(os.fsencode(path)).hexdigest()[:16]
        self._kept[path] = kind, Mirror(path, copy, is_left_out)
        return path

    def _save(self, commands_end_by: float) -> None:
        kinds = {os.fsencode(path): kind for path, (kind, _) in self._kept.items()}
        replace_file(self._store / "record", msgspec.msgpack.encode(_Record(kinds, commands_end_by)))
