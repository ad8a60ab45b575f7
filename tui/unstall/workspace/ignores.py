"""Which files and folders are left out: caches, the user's patterns, and what git ignores."""

import logging
import os
import shutil
import subprocess
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

from pathspec import GitIgnoreSpec

from unstall.workspace.files import entries_of
from unstall.workspace.layout import PATTERN_BACKEND, Layout

log = logging.getLogger(__name__)

_CACHE_MARKS = ("CACHEDIR.TAG", "pyvenv.cfg")
_LARGEST_GITIGNORE = 1_000_000


class _Rules(NamedTuple):
    start: int  # where, in a file's name, the part that the patterns see begins
    prefix: str  # what they see before that, if they stand above the workspace
    spec: GitIgnoreSpec


def join(folder: str, entry: str) -> str:
    return entry if folder == "." else f"{folder}/{entry}"


def parent(name: str) -> str:
    return name.rpartition("/")[0] or "."


class Ignores:
    """The rules as they were when first read, so that a turn is measured by the same rules at both ends."""

    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._tops = {layout.name(folder) for folder in layout.folders}
        self._rules: dict[str, tuple[_Rules, ...]] = {}
        self._sources: dict[str, str] = {}
        self._skipped: dict[str, bool] = {}

    def is_stale(self, changed: Iterable[str]) -> bool:
        return any(
            name.endswith(".gitignore") and self._source(parent(name)) != self._sources.get(parent(name), "")
            for name in changed
        )

    def skips_file(self, name: str) -> bool:
        """For a file in a folder that is not skipped. Control files count even where git ignores them."""
        if self._layout.is_ignored(name):
            return True
        return self._git_ignores(name, "") and self._layout.role(name) == "work"

    def leaves_out(self, name: str) -> bool:
        """As `skips_file`, for a file anywhere."""
        folder = parent(name)
        while folder != "." and folder not in self._tops and not self._is_repository(folder):
            if folder not in self.subfolders(folder):
                return True
            folder = parent(folder)
        return self.skips_file(name)

    def subfolders(self, name: str) -> Iterator[str]:
        """What to look at in place of this folder: itself, nothing, or the repositories that it holds."""
        if name not in self._skipped:
            self._skipped[name] = self.is_cache(name) or (
                self._git_ignores(name, "/") and self._layout.role(f"{name}/x.md") == "work"
            )
        if not self._skipped[name]:
            yield name
        elif not self.is_cache(name):
            # A workspace usually keeps its nested repositories out of its own with .gitignore.
            yield from self._repositories(name)

    def _path(self, name: str) -> str:
        return os.path.join(self._layout.root, name)

    def is_cache(self, name: str) -> bool:
        return self._layout.is_ignored(name, is_folder=True) or any(
            os.path.exists(self._path(f"{name}/{mark}")) for mark in _CACHE_MARKS
        )

    def _is_repository(self, name: str) -> bool:
        return os.path.exists(self._path(f"{name}/.git"))

    def _repositories(self, name: str) -> list[str]:
        if self._is_repository(name):
            return [name]
        subfolders = (entry for entry in entries_of(self._path(name)) if entry.is_dir(follow_symlinks=False))
        return list(filter(self._is_repository, (f"{name}/{entry.name}" for entry in subfolders)))

    def _git_ignores(self, name: str, slash: str) -> bool:
        for start, prefix, spec in self._rules_in(parent(name)):
            ignored = spec.check_file(prefix + name[start:] + slash).include
            if ignored is not None:
                return ignored
        return False

    def _rules_in(self, folder: str) -> tuple[_Rules, ...]:
        """Each list of patterns that applies, nearest first."""
        if folder not in self._rules:
            start = len(join(folder, ""))
            is_top = folder in self._tops or folder == "." or self._is_repository(folder)
            if is_top:
                outer = _outer_rules(Path(self._path(folder)).resolve(), start)
            else:
                outer = self._rules_in(parent(folder))
            self._sources[folder] = self._source(folder)
            self._rules[folder] = (*_parsed(self._sources[folder], start, ""), *outer)
        return self._rules[folder]

    def _source(self, folder: str) -> str:
        return _read(self._path(f"{folder}/.gitignore"))


def _outer_rules(top: Path, start: int) -> tuple[_Rules, ...]:
    """What git ignores in a folder by the lists above it, by .git/info/exclude, and by the user's own list."""
    repository = next((folder for folder in (top, *top.parents) if (folder / ".git").exists()), None)
    if not repository:
        return ()
    lists = [(folder, folder / ".gitignore") for folder in top.parents if folder.is_relative_to(repository)]
    lists += [(repository, repository / ".git/info/exclude"), (repository, _users_list(Path.home()))]
    rules: list[_Rules] = []
    for folder, path in lists:
        rules += _parsed(_read(path), start, "" if folder == top else f"{top.relative_to(folder)}/")
    # A repository of dotfiles may ignore the whole workspace, which is then no part of it.
    return () if any(prefix and spec.match_file(prefix) for _, prefix, spec in rules) else tuple(rules)


@cache
def _users_list(home: Path) -> Path:
    """git is asked outside any workspace, so it runs nothing that a workspace controls."""
    command = ["git", "config", "--global", "--includes", "--path", "core.excludesFile"]
    named = ""
    if shutil.which("git"):
        named = subprocess.run(command, cwd="/", capture_output=True, text=True, check=False).stdout.strip()
    return Path(named) if named else Path(os.environ.get("XDG_CONFIG_HOME") or home / ".config", "git/ignore")


def _parsed(source: str, start: int, prefix: str) -> tuple[_Rules, ...]:
    if not source:
        return ()
    try:
        return (_Rules(start, prefix, GitIgnoreSpec.from_lines(source.splitlines(), backend=PATTERN_BACKEND)),)
    except ValueError as error:
        log.warning("A broken list of ignored files is not used, so more is watched: %s", error)
        return ()


def _read(path: str | Path) -> str:
    if not (os.path.isfile(path) and os.access(path, os.R_OK)):
        return ""
    with open(path, encoding="utf-8-sig", errors="replace") as file:
        return file.read(_LARGEST_GITIGNORE)
