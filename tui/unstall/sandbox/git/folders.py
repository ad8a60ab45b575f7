"""Finds the git folders that a workspace uses, and the other files that decide what git runs."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from unstall.file_search import FileSearch, enclosing_work_tree, read_small_file
from unstall.sandbox.git.program import Git, at
from unstall.workspace.files import is_real_folder
from unstall.workspace.stamps import Stamp, settled_stamp

_SUBMODULE_MODE = "160000"
_DEEPEST = 10  # git's own limit for includes, and far more than submodules need


def git_folder_of(work_tree: Path) -> Path:
    """Its `.git`, or in a worktree or submodule the folder that its `.git` names."""
    entry = work_tree / ".git"
    return _named_in(entry, "gitdir:") or Path(os.path.realpath(entry))


def shared_folder_of(git_folder: Path) -> Path:
    """Where the settings and the history are. A repository's worktrees share them."""
    is_worktree = git_folder.parent.name == "worktrees" and is_git_folder(git_folder.parent.parent)
    return git_folder.parent.parent if is_worktree else git_folder


def is_git_folder(path: Path) -> bool:
    return os.path.lexists(path / "HEAD") and any(os.path.exists(path / name) for name in ("objects", "commondir"))


def repository_around(git: Git, folder: Path) -> tuple[Path, Path] | None:
    """The work tree and the shared git folder in which a commit in this folder is made.

    A command can write a `.git` file that names any repository, so that repository must name the folder in turn.
    """
    if not (work_tree := enclosing_work_tree(folder)):
        return None
    git_folder = git_folder_of(work_tree)
    shared = shared_folder_of(git_folder)
    if shared != git_folder:
        agrees = _named_in(git_folder / "gitdir") == work_tree / ".git"
    elif git_folder != work_tree / ".git":
        named = git.run("config", "--file", git_folder / "config", "core.worktree")
        agrees = named is not None and Path(os.path.realpath(git_folder / named.strip())) == work_tree
    else:
        agrees = True
    if not agrees or not is_git_folder(shared):
        return None
    if work_tree != folder and git.run("-C", work_tree, "check-ignore", "--quiet", folder) is not None:
        return None
    return work_tree, shared


def files_named_by_settings(git: Git, work_tree: Path) -> Iterator[Path]:
    """The folder of hooks, and the files that the settings include, whether or not they exist."""
    pattern = r"^(core\.hookspath|include\.path|includeif\..*\.path)$"
    listed = git.run(*at(git_folder_of(work_tree)), "config", "-z", "--path", "--show-origin", "--get-regexp", pattern)
    fields = (listed or "").split("\0")
    for origin, setting in zip(fields[::2], fields[1::2], strict=False):
        key, _, value = setting.partition("\n")
        start = work_tree if key == "core.hookspath" else Path(origin.removeprefix("file:")).parent
        yield Path(os.path.realpath(start / value))


class GitFolderSearch:
    def __init__(self, git: Git, tops: Iterable[Path]) -> None:
        self._git = git
        self._tops = tuple(tops)
        self._search = FileSearch(self._tops, lambda _, name: name.lower() in (".git", "head"))
        self._submodules: dict[Path, tuple[Stamp | None, list[str]]] = {}

    def work_trees(self) -> list[Path]:
        """Those that hold, are or lie in the workspace. A bare repository stands for itself."""
        found = [
            path.parent for path in self._search.find() if path.name.lower() == ".git" or is_git_folder(path.parent)
        ]
        return list(dict.fromkeys([*filter(None, map(enclosing_work_tree, self._tops)), *found]))

    def git_folders(self, work_tree: Path) -> Iterator[Path]:
        git_folder = git_folder_of(work_tree)
        if is_git_folder(work_tree):
            yield from _with_modules(shared_folder_of(work_tree))
        if is_git_folder(git_folder):
            yield from _with_modules(shared_folder_of(git_folder))

    def submodules(self, work_tree: Path) -> list[Path]:
        """`git status` goes into each, even one in a folder that the search passes over. Its settings must be safe."""
        git_folder = git_folder_of(work_tree)
        stamp = settled_stamp(index := git_folder / "index")
        if not stamp or self._submodules.get(work_tree, (None,))[0] != stamp:
            has_any = index.is_file() and int(_SUBMODULE_MODE, 8).to_bytes(4) in index.read_bytes()
            listed = self._git.run_in(git_folder, "ls-files", "--stage", "-z") if has_any else ""
            entries = [entry for entry in (listed or "").split("\0") if entry.startswith(_SUBMODULE_MODE)]
            self._submodules[work_tree] = stamp, [entry.partition("\t")[2] for entry in entries]
        return [Path(os.path.realpath(work_tree / name)) for name in self._submodules[work_tree][1]]


def _with_modules(folder: Path, depth: int = 0) -> Iterator[Path]:
    """A git folder and those of its submodules, whose names may have slashes in them."""
    if is_git_folder(folder):
        yield folder
        folder /= "modules"
    if depth < _DEEPEST and is_real_folder(folder):
        for inner in folder.iterdir():
            if not inner.is_symlink():
                yield from _with_modules(inner, depth + 1)


def _named_in(file: Path, prefix: str = "") -> Path | None:
    text = os.fsdecode(read_small_file(file)).strip()
    if not text or not text.startswith(prefix) or "\0" in text:
        return None
    return Path(os.path.realpath(file.parent / text.removeprefix(prefix).strip()))
