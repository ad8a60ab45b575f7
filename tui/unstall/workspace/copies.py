"""A copy of the workspace in an earlier state, for a check to run in while the person's files stay as they are."""

import os
import shutil
import stat
from collections.abc import Iterator, Mapping
from pathlib import Path

from unstall.records import Version
from unstall.workspace.snapshots import Snapshots

MOST_FILES = 20_000
MOST_BYTES = 300_000_000


def make_copy(snapshots: Snapshots, place: Path, versions: Mapping[str, Version | None]) -> Path | None:
    """The copy of the folder in which checks run, with these versions in place of today's. None if it cannot be made.

    Dependencies, .git and large ignored folders are links to the real ones.
    """
    layout = snapshots.layout
    top = Path(os.path.commonpath(layout.folders))
    files: list[Path] = []
    links: list[Path] = []
    size = 0
    for path, gets_a_link in (entry for folder in layout.folders for entry in _entries(snapshots, folder)):
        if gets_a_link:
            links.append(path)
            continue
        files.append(path)
        size += path.lstat().st_size
        if len(files) > MOST_FILES or size > MOST_BYTES:
            return None

    def copy_of(path: Path) -> Path:
        copy = place / top.name / Path(os.path.normpath(path)).relative_to(top)
        copy.parent.mkdir(parents=True, exist_ok=True)
        return copy

    replaced = {os.path.normpath(layout.root / name) for name in versions}
    for name, version in versions.items():
        if version:
            data = snapshots.store.data(version)
            if data is None or not stat.S_ISREG(version.mode):
                return None
            copy_of(layout.root / name).write_bytes(data)
            copy_of(layout.root / name).chmod(stat.S_IMODE(version.mode))
    for path in dict.fromkeys(files):
        if str(path) not in replaced:
            shutil.copy2(path, copy_of(path), follow_symlinks=False)
    for path in links:
        if not os.path.lexists(copy_of(path)):
            copy_of(path).symlink_to(path)
    return copy_of(layout.code_folder)


def _entries(snapshots: Snapshots, folder: Path) -> Iterator[tuple[Path, bool]]:
    """Each file to copy and each folder to link to, with which of the two it is."""
    scanner = snapshots.scanner
    for path in folder.iterdir():
        name = snapshots.layout.name(path)
        if path.is_symlink() or path.is_file():
            yield path, False
        elif path.is_dir() and (name in scanner.crowded or scanner.ignores.is_cache(name)):
            if not _holds_results(path):
                yield path, True
        elif path.is_dir():
            yield from _entries(snapshots, path)


def _holds_results(folder: Path) -> bool:
    """What a build or a test run has left in such a folder would be that of the other state."""
    is_cache = folder.name == "__pycache__" or (folder / "CACHEDIR.TAG").exists()
    return is_cache and not (folder / "pyvenv.cfg").exists()
