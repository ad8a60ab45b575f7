"""Takes out of a git folder whatever a command left there that git would later run."""

import os
import re
from collections.abc import Callable
from pathlib import Path

from unstall.sandbox.git.mirror import Differences, Mirror, is_plain_file
from unstall.sandbox.git.program import Git

# What names a program, or tells git to take its settings or objects from somewhere else.
_RUNNABLE = re.compile(
    r"(worktrees/[^/]+/)?(config(\.worktree)?|commondir|gitdir|hooks(/.*)?|info/(attributes|grafts)"
    r"|objects/info/(http-)?alternates|rebase-merge/git-rebase-todo)",
    re.IGNORECASE,  # as file names are on macOS
)
_WORKTREE_FILE = re.compile(r"(worktrees/[^/]+)/.+")
_REBASE_COMMAND = re.compile(rb"^\s*(exec|x)\s", re.MULTILINE)
# The settings that everyday commands write, none of which names a program. Any other might, in some version of git.
_HARMLESS = re.compile(
    r"core\.(repositoryformatversion|filemode|bare|logallrefupdates|ignorecase|precomposeunicode|symlinks|autocrlf|eol"
    r"|sparsecheckout(cone)?)|extensions\.\w+|index\.sparse|user\.(name|email)|init\.defaultbranch|pull\.(rebase|ff)"
    r"|branch\..+\.(remote|merge|rebase|description|vscode-merge-base)|submodule\.(.+\.)?active"
    r"|remote\..+\.(fetch|mirror|tagopt|promisor|partialclonefilter)|lfs\.repositoryformatversion"
)
_HARMLESS_IF_NEW = re.compile(r"(remote|submodule)\..+\.url")


def is_runnable(name: str) -> bool:
    return bool(_RUNNABLE.fullmatch(name))


def take_out_planted(
    git: Git,
    mirror: Mirror,
    differences: Differences,
    can_write: Callable[[Path], bool],
    set_aside: Callable[[Path], None],
) -> list[str]:
    """Returns the names of the files that were put back. `set_aside` is given each file first."""
    undone = []
    for name, change in sorted(differences.items()):
        path = mirror.source / name
        if change != "removed" and (name == "." or not is_plain_file(path)):
            pass  # The person's git would read and write through a link.
        elif change == "removed" and (worktree := _WORKTREE_FILE.fullmatch(name)):
            if not _has_lost_its_record(mirror, worktree[1], differences) and not _is_still_needed(mirror, name):
                continue
        elif not is_runnable(name) or _is_routine(mirror, name, change):
            continue
        elif path.name.startswith("config") and change != "removed":
            risky = _risky_settings(git, mirror.copy / name, path, can_write)
            if risky == []:
                continue
            if risky and change == "added":  # a new repository, which needs the rest of its settings
                set_aside(path)
                if all(git.run("config", "--file", path, "--unset-all", key) is not None for key in risky):
                    undone.append(name)
                    continue
        set_aside(path)
        mirror.put_back(name)
        undone.append(name)
    return undone


def _is_routine(mirror: Mirror, name: str, change: str) -> bool:
    path = mirror.source / name
    if name.endswith(".sample"):
        return True
    if path.name == "git-rebase-todo":
        return change == "removed" or not _REBASE_COMMAND.search(path.read_bytes())
    if name.startswith("worktrees/") and change != "removed":
        return path.name == "gitdir" or (path.name == "commondir" and path.read_bytes().strip() == b"../..")
    return False


def _has_lost_its_record(mirror: Mirror, record: str, differences: Differences) -> bool:
    """Whether the folder that describes a worktree is gone, though the worktree is not."""
    pointer = f"{record}/gitdir"
    if differences.get(pointer) != "removed":
        return False
    return os.path.exists(mirror.source / record / os.fsdecode((mirror.copy / pointer).read_bytes().strip()))


def _is_still_needed(mirror: Mirror, name: str) -> bool:
    path = mirror.source / name
    return path.name in ("commondir", "config.worktree", "HEAD") and (path.parent / "gitdir").exists()


def _risky_settings(git: Git, before: Path, after: Path, can_write: Callable[[Path], bool]) -> list[str] | None:
    """The keys that changed and are not known to be harmless. None if the file cannot be read."""
    old, new = _settings(git, before) or {}, _settings(git, after)
    if new is None:
        return None

    def is_harmless(key: str) -> bool:
        if key == "core.worktree":  # a new submodule has one
            return not old and all(can_write(Path(os.path.realpath(after.parent / value))) for value in new[key])
        return bool(_HARMLESS.fullmatch(key) or (key not in old and _HARMLESS_IF_NEW.fullmatch(key)))

    return [key for key in old | new if old.get(key) != new.get(key) and not is_harmless(key)]


def _settings(git: Git, path: Path) -> dict[str, list[str]] | None:
    if (listed := git.run("config", "--file", path, "--list", "-z")) is None:
        return None
    settings: dict[str, list[str]] = {}
    for entry in filter(None, listed.split("\0")):
        key, _, value = entry.partition("\n")
        settings.setdefault(key, []).append(value)
    return settings
