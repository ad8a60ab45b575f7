"""Draws the screen in ASCII, for a terminal that has nothing more."""

import unicodedata
from functools import lru_cache

from rich.cells import cell_len
from rich.segment import Segment
from textual.color import Color
from textual.filter import LineFilter

_PLAIN = dict(zip("╭╮╰╯─│━▌█▇▆▄▂░›…↑↓✓✗●○–—‘’“”", "++++-|=>##=-_.>~^v+x*o--''\"\"", strict=True))


class Ascii(LineFilter):
    """Redraws each character with plain ones of the same width."""

    def apply(self, segments: list[Segment], background: Color) -> list[Segment]:
        return [Segment(to_ascii(text), style, control) for text, style, control in segments]


def to_ascii(text: str) -> str:
    return text if text.isascii() else "".join(map(_plain, text))


@lru_cache(maxsize=1024)
def _plain(character: str) -> str:
    bare = _PLAIN.get(character) or unicodedata.normalize("NFD", character)[0]
    return bare if bare.isascii() else "?" * cell_len(character)
