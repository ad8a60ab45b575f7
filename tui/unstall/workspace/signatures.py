"""What tells, without reading a file, that it may have changed."""

import marshal
import os
from collections.abc import Iterator
from functools import lru_cache

from unstall.workspace.ignores import join

Signatures = dict[str, bytes]  # by folder: its files and their signatures, packed into a third of a dict's memory


def signature(info: os.stat_result) -> int:
    """Differs after any edit: a program can set mtime back, but not ctime."""
    return hash((info.st_ctime_ns, info.st_mtime_ns, info.st_size, info.st_ino))


def pack(files: dict[str, int]) -> bytes:
    return marshal.dumps(files, 2)  # In later formats, equal values can give different bytes.


@lru_cache(maxsize=8)
def _unpack(packed: bytes) -> dict[str, int]:
    files: dict[str, int] = marshal.loads(packed)
    return files


def files_in(signatures: Signatures, folder: str) -> dict[str, int]:
    return _unpack(signatures[folder]) if folder in signatures else {}


def differences(old: Signatures, new: Signatures) -> Iterator[str]:
    """The names of the files whose signatures differ."""
    for folder in {**new, **old}:
        if old.get(folder) != new.get(folder):
            before, after = files_in(old, folder), files_in(new, folder)
            yield from (join(folder, entry) for entry in {**after, **before} if before.get(entry) != after.get(entry))
