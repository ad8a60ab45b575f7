"""Tells which folders are just as a scan last found them. A second process runs this too, so it imports little."""

import marshal
import os

from unstall.workspace.stamps import OpenFolder, Stamp, stamp_of

# A folder's name, its own stamp, and the packed signatures of its files.
Known = tuple[str, Stamp, bytes]


def unchanged_folders(root: str, folders: list[Known]) -> list[str]:
    return [name for name, stamp, packed in folders if _is_unchanged(os.path.join(root, name), stamp, packed)]


def _is_unchanged(path: str, stamp: Stamp, packed: bytes) -> bool:
    """While its own stamp holds, a folder has the same entries, and need not be listed."""
    signatures: dict[str, int] = marshal.loads(packed)
    try:
        with OpenFolder(path) as folder:
            now = [hash(stamp_of(os.lstat(entry, dir_fd=folder))) for entry in signatures]
            return now == list(signatures.values()) and stamp_of(os.fstat(folder)) == stamp
    except OSError:  # The scan then lists the folder, and finds out why.
        return False
