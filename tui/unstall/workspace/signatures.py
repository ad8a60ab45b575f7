"""The stamps of all a workspace's files, in little memory."""

import marshal
import os
from collections.abc import Iterator
from functools import lru_cache

from unstall.workspace.ignores import join
from unstall.workspace.stamps import stamp_of

Signatures = dict[str, bytes]  # by folder: its files and their signatures, packed into a third of a dict's memory


def signature(facts: os.stat_result) -> int:
    return hash(stamp_of(facts))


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
