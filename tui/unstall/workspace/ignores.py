"""Which files and folders are left out: caches, the user's patterns, and what .gitignore files list."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress

from pathspec import GitIgnoreSpec

from unstall.workspace.layout import Layout

_CACHE_MARKS = ("CACHEDIR.TAG", "pyvenv.cfg")
_LARGEST_GITIGNORE = 1_000_000


def join(folder: str, entry: str) -> str:
    return entry if folder == "." else f"{folder}/{entry}"


def parent(name: str) -> str:
    return name.rpartition("/")[0] or "."


class Ignores:
    """The rules as they were when first read, so that a turn is measured by the same rules at both ends."""

    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._tops = {layout.name(folder) for folder in layout.folders}
        self._rules: dict[str, tuple[tuple[int, GitIgnoreSpec], ...]] = {}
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

    def subfolders(self, name: str) -> Iterator[str]:
        """What to look at in place of this folder: itself, nothing, or the repositories that it holds."""
        if name not in self._skipped:
            self._skipped[name] = self._is_cache(name) or (
                self._git_ignores(name, "/") and self._layout.role(f"{name}/x.md") == "work"
            )
        if not self._skipped[name]:
            yield name
        elif not self._is_cache(name):
            # A workspace usually keeps its nested repositories out of its own with .gitignore.
            yield from self._repositories(name)

    def _path(self, name: str) -> str:
        return os.path.join(self._layout.root, name)

    def _is_cache(self, name: str) -> bool:
        return self._layout.is_ignored(name, is_folder=True) or any(
            os.path.exists(self._path(f"{name}/{mark}")) for mark in _CACHE_MARKS
        )

    def _is_repository(self, name: str) -> bool:
        return os.path.exists(self._path(f"{name}/.git"))

    def _repositories(self, name: str) -> list[str]:
        if self._is_repository(name):
            return [name]
        with suppress(OSError), os.scandir(self._path(name)) as entries:
            inner = [f"{name}/{entry.name}" for entry in entries if entry.is_dir(follow_symlinks=False)]
            return list(filter(self._is_repository, inner))
        return []

    def _git_ignores(self, name: str, slash: str) -> bool:
        for start, spec in self._rules_in(parent(name)):
            ignored = spec.check_file(name[start:] + slash).include
            if ignored is not None:
                return ignored
        return False

    def _rules_in(self, folder: str) -> tuple[tuple[int, GitIgnoreSpec], ...]:
        """Each .gitignore that applies, nearest first, with where a name's part below it starts."""
        if folder not in self._rules:
            is_top = folder in self._tops or folder == "." or self._is_repository(folder)
            rules = () if is_top else self._rules_in(parent(folder))
            if source := self._source(folder):
                self._sources[folder] = source
                with suppress(ValueError):  # With a broken .gitignore, more is watched, never less.
                    rules = ((len(join(folder, "")), GitIgnoreSpec.from_lines(source.splitlines())), *rules)
            self._rules[folder] = rules
        return self._rules[folder]

    def _source(self, folder: str) -> str:
        path = self._path(f"{folder}/.gitignore")
        if os.path.isfile(path):
            with suppress(OSError), open(path, encoding="utf-8-sig", errors="replace") as file:
                return file.read(_LARGEST_GITIGNORE)
        return ""
