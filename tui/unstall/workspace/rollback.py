"""Puts the files that a task changed back as it found them."""

import os
import shutil
import stat
from pathlib import Path

from unstall.records import Version
from unstall.workspace.contents import Contents, Origin, signature
from unstall.workspace.files import write_atomically
from unstall.workspace.layout import Layout


def half_done(contents: Contents, task: str) -> list[Origin]:
    return [origin for origin in contents.origins(task) if origin.changed]


def roll_back(layout: Layout, contents: Contents, task: str, copies: Path) -> list[str]:
    """Returns the files that it left alone: those edited since, and those whose earlier content was not stored.

    What it takes away is first copied to `copies`, since a person's edit during a command passes for the agent's.
    """
    # Added files go first, since one may stand where a folder has to come back.
    origins = sorted(half_done(contents, task), key=lambda origin: origin.found is not None)
    # If a file that is gone cannot come back, an added one may be that very file, moved.
    spare_added = any(o.found and not o.latest and contents.data(o.found.digest) is None for o in origins)
    left = [o.name for o in origins if (spare_added and not o.found) or not _put_back(layout, contents, o, copies)]
    contents.forget_origins(task)
    return left


def _put_back(layout: Layout, contents: Contents, origin: Origin, copies: Path) -> bool:
    path = layout.root / origin.name
    data = contents.data(origin.found.digest) if origin.found else b""
    if data is None or not layout.contains(path.parent) or _now(contents, layout, origin.name) != origin.latest:
        return False
    if path.is_file() and not path.is_symlink():
        copy = copies.joinpath(*("_" if part == ".." else part for part in Path(origin.name).parts))
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(path, copy)
    is_link = bool(origin.found and stat.S_ISLNK(origin.found.mode))
    if not origin.found or is_link or path.is_symlink():
        path.unlink(missing_ok=True)
    if origin.found:
        path.parent.mkdir(parents=True, exist_ok=True)
        if is_link:
            path.symlink_to(os.fsdecode(data))
        else:
            write_atomically(path, data)
            path.chmod(stat.S_IMODE(origin.found.mode))
    return True


def _now(contents: Contents, layout: Layout, name: str) -> Version | None:
    if not os.path.lexists(layout.root / name):
        return None
    found = signature(os.lstat(layout.root / name))
    contents.store([(name, found)])
    return contents.known(name, found) or Version("unread")
