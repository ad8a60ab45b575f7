"""What tells, without reading a file or a folder, that it may have changed."""

import os
import time

Stamp = tuple[int, int, int, int]

# File times are coarse, so a change just after a look can leave them as they were.
SETTLED_NANOSECONDS = 2 * 10**9


class OpenFolder:
    """Gives a descriptor, with which each call looks up one name instead of a whole path.

    It is a class because `contextlib` would slow the start of a scan's second process.
    """

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self._descriptor = os.open(path, os.O_RDONLY | os.O_DIRECTORY)

    def __enter__(self) -> int:
        return self._descriptor

    def __exit__(self, *_: object) -> None:
        os.close(self._descriptor)


def stamp_of(facts: os.stat_result) -> Stamp:
    """Differs after any edit: a program can set mtime back, but not ctime."""
    return facts.st_ctime_ns, facts.st_mtime_ns, facts.st_size, facts.st_ino


def is_settled(facts: os.stat_result) -> bool:
    return time.time_ns() - facts.st_ctime_ns >= SETTLED_NANOSECONDS


def settled_stamp(path: str | os.PathLike[str] | int) -> Stamp | None:
    """None if the file or folder is missing, or changed too lately to tell."""
    try:
        facts = os.stat(path)
    except OSError:
        return None
    return stamp_of(facts) if is_settled(facts) else None
