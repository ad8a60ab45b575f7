"""Joins two edits of one text."""

from difflib import SequenceMatcher
from typing import NamedTuple

_MOST_LINES = 50_000


class _Hunk(NamedTuple):
    start: int
    end: int
    is_theirs: bool
    lines: tuple[bytes, ...]


def merge(base: bytes, ours: bytes, theirs: bytes) -> bytes | None:
    """`base` with both edits, or None if they change the same lines.

    Edits that only touch are joined, unlike in git: one task after another adds a function at the end of a file.
    """
    if any(b"\0" in text or text.count(b"\n") > _MOST_LINES for text in (base, ours, theirs)):
        return None
    lines = base.splitlines(keepends=True)
    own = _hunks(lines, ours, is_theirs=False)
    other = [hunk for hunk in _hunks(lines, theirs, is_theirs=True) if hunk._replace(is_theirs=False) not in own]
    merged: list[bytes] = []
    at = 0
    for hunk in sorted(own + other):
        if hunk.start < at:
            return None
        merged += (*lines[at : hunk.start], *hunk.lines)
        at = hunk.end
    merged += lines[at:]
    # A last line with no line end must not run into what the other edit puts after it.
    ended = [line if line.endswith((b"\n", b"\r")) else line + b"\n" for line in merged[:-1]]
    return b"".join(ended + merged[-1:])


def _hunks(base: list[bytes], edited: bytes, *, is_theirs: bool) -> list[_Hunk]:
    lines = edited.splitlines(keepends=True)
    steps = SequenceMatcher(None, base, lines, autojunk=len(lines) > 2_000).get_opcodes()
    return [_Hunk(start, end, is_theirs, tuple(lines[a:b])) for tag, start, end, a, b in steps if tag != "equal"]
