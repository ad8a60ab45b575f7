"""Shortens what the judge reads, to keep a large audit fast. It leans towards missing a stall, not inventing one."""

import zlib
from dataclasses import replace

from unstall.judge import TaskHistory
from unstall.text import clip

TEXT_KEPT = 20_000
_READ_IN_FULL = 2_000_000  # characters; the judge reads about this many in a second
_BRIEF_OUTPUT = 160
_BRIEF_COMMAND = 1000
_BRIEF_MEMORY = 500
_LETTERS = str.maketrans("0123456789", "ghijklmnop")  # the judge skips what looks like an id


class Shortener:
    """The judge sees outputs whole at first, and after that as a checksum and the last line."""

    def __init__(self) -> None:
        self._left = _READ_IN_FULL

    def command(self, text: str) -> str:
        return clip(text, TEXT_KEPT if self._has_room(text) else _BRIEF_COMMAND)

    def output(self, text: str) -> str:
        if self._has_room(text) or len(text) <= _BRIEF_OUTPUT:
            return clip(text, TEXT_KEPT)
        # The last line stays out of the checksum, as that is where a program says how long it took.
        start = max(text.rfind("\n", 0, -1) + 1, len(text) - _BRIEF_OUTPUT)
        checksum = zlib.crc32(text[:start].encode(errors="replace"))
        return f"{str(checksum).translate(_LETTERS)}\n{text[start:]}"

    def memory(self, memory: TaskHistory) -> TaskHistory:
        crowded = self._left <= 0 and len(memory.seen) > 2 * _BRIEF_MEMORY
        return replace(memory, seen=memory.seen[-_BRIEF_MEMORY:]) if crowded else memory

    def _has_room(self, text: str) -> bool:
        self._left -= min(len(text), TEXT_KEPT)
        return self._left > 0
