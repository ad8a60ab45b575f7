"""Keeps a large audit fast. Each saving can hide a stall, and none can invent one."""

import zlib
from dataclasses import replace
from functools import lru_cache

from unstall.judge import Memory
from unstall.prices import priced
from unstall.records import Usage
from unstall.text import clip

TEXT_KEPT = 20_000
_READ_IN_FULL = 2_000_000  # characters; the judge reads about this many in a second
_BRIEF_OUTPUT = 160
_BRIEF_COMMAND = 1000
_BRIEF_MEMORY = 500
_PRICE_STEP = 1000
_LETTERS = str.maketrans("0123456789", "ghijklmnop")  # the judge skips what looks like an id


class Thrift:
    """The judge sees outputs whole at first, and after that by their ends and a checksum."""

    def __init__(self) -> None:
        self._left = _READ_IN_FULL

    def command(self, text: str) -> str:
        return self._text(text, _BRIEF_COMMAND)

    def output(self, text: str) -> str:
        short = self._text(text, _BRIEF_OUTPUT)
        if self._left > 0 or short is text:
            return short
        checksum = zlib.crc32(text.encode(errors="replace"))
        return f"{short}\n{str(checksum).translate(_LETTERS)}"

    def memory(self, memory: Memory) -> Memory:
        crowded = self._left <= 0 and len(memory.seen) > 2 * _BRIEF_MEMORY
        return replace(memory, seen=memory.seen[-_BRIEF_MEMORY:]) if crowded else memory

    def _text(self, text: str, brief: int) -> str:
        self._left -= min(len(text), TEXT_KEPT)
        return clip(text, TEXT_KEPT if self._left > 0 else brief)


def quickly_priced(usage: Usage, model: str) -> Usage:
    """As `priced`, which is too slow to ask about every response."""
    if usage.cost is not None or not (rates := _rates(model, -(-max(usage.input, 1) // _PRICE_STEP) * _PRICE_STEP)):
        return usage
    cached = min(usage.cached, usage.input)
    cost = (usage.input - cached) * rates[0] + cached * rates[1] + usage.output * rates[2]
    return Usage(usage.input, usage.cached, usage.output, cost)


@lru_cache(maxsize=4096)
def _rates(model: str, size: int) -> tuple[float, float, float] | None:
    """USD for an input, a cached and an output token. They depend on the prompt's size, in whole thousands."""
    fresh, cached, both = (priced(Usage(size, *rest), model).cost for rest in ((0, 0), (size, 0), (0, size)))
    if fresh is None or cached is None or both is None:
        return None
    return fresh / size, cached / size, (both - fresh) / size
