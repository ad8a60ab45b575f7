"""Gives a file an earlier version, whatever now stands in its place."""

import os
import stat
from collections.abc import Mapping
from pathlib import Path

from unstall.records import Version
from unstall.workspace.files import is_real_folder, write_atomically
from unstall.workspace.layout import Layout


def unwritable(layout: Layout, versions: Mapping[str, Version | None]) -> list[str]:
    """The files that cannot be given these versions, for their rights or for what now stands in the way."""
    removed = {layout.root / name for name, version in versions.items() if not version}

    def is_writable(path: Path) -> bool:
        if is_real_folder(path):
            return {inner for inner in path.rglob("*") if not is_real_folder(inner)} <= removed
        folder = next(above for above in path.parents if os.path.lexists(above) and above not in removed)
        return folder.is_dir() and layout.contains(folder) and os.access(folder, os.W_OK)

    return [name for name in versions if not is_writable(layout.root / name)]


def write_file(path: Path, data: bytes, mode: int) -> None:
    """If `mode` is that of a link, `data` is where it leads."""
    if stat.S_ISLNK(mode) or path.is_symlink() or path.is_dir():
        _clear(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    if stat.S_ISLNK(mode):
        path.symlink_to(os.fsdecode(data))
    else:
        write_atomically(path, data, mode=stat.S_IMODE(mode) or None)


def remove_file(layout: Layout, name: str) -> None:
    """The folders that this leaves empty go too."""
    _clear(layout.root / name)
    for folder in (layout.root / name).resolve().parents:
        if folder in layout.folders or not folder.is_dir() or any(folder.iterdir()):
            return
        folder.rmdir()


def _clear(path: Path) -> None:
    """Removes a file, a link, or a folder that holds only folders."""
    if is_real_folder(path):
        for folder, _, _ in os.walk(path, topdown=False):
            os.rmdir(folder)
    else:
        path.unlink(missing_ok=True)
