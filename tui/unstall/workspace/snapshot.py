"""The signature of every file at one moment."""

import marshal
from collections.abc import Iterator
from functools import lru_cache

from unstall.workspace.ignores import join

Snapshot = dict[str, bytes]  # by folder: its files and their signatures, packed into a third of a dict's memory


def pack(files: dict[str, int]) -> bytes:
    return marshal.dumps(files, 2)  # In later formats, equal values can give different bytes.


@lru_cache(maxsize=8)
def _unpack(packed: bytes) -> dict[str, int]:
    files: dict[str, int] = marshal.loads(packed)
    return files


def files_in(snapshot: Snapshot, folder: str) -> dict[str, int]:
    return _unpack(snapshot[folder]) if folder in snapshot else {}


def differences(old: Snapshot, new: Snapshot) -> Iterator[tuple[str, int | None, int | None]]:
    """Each file whose signature differs, with the old one and the new one."""
    for folder in {**new, **old}:
        if old.get(folder) != new.get(folder):
            before, after = files_in(old, folder), files_in(new, folder)
            for entry in {**after, **before}:
                if before.get(entry) != after.get(entry):
                    yield join(folder, entry), before.get(entry), after.get(entry)
