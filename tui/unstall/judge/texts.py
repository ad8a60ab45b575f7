"""The text of a changed file, and text made fit to compare."""

import re
import zlib

from unstall.judge import patterns
from unstall.records import Change, Version

_CLOCK_DIGITS = re.compile(r":[0-9]{2}")
_EPOCH_DIGITS = re.compile(r"1[0-9]{9}")


def text_in(version: Version | None) -> str:
    """Empty for a file that does not exist, or whose text is not known."""
    return (version.text or "") if version else ""


def both_texts(change: Change) -> tuple[str, str]:
    return text_in(change.before), text_in(change.after)


def stripped_lines(text: str) -> list[str]:
    """The lines that are not blank, with no space at either end."""
    return list(filter(None, map(str.strip, text.splitlines())))


def fingerprint(text: str) -> int:
    return zlib.crc32(text.encode(errors="replace"))


def without_timestamps(text: str) -> str:
    # Most text has none, and these two searches show that far sooner than the whole pattern does.
    if _CLOCK_DIGITS.search(text) or _EPOCH_DIGITS.search(text):
        return patterns.TIMESTAMP.sub("", text)
    return text


def steady(text: str) -> str:
    """The text without the times and ids that differ between two runs with the same result."""
    return patterns.VOLATILE.sub("", without_timestamps(text))


def percent_alike(one: str, other: str) -> float:
    from rapidfuzz import fuzz  # slow to import, and the first turn starts without it

    return fuzz.ratio(one, other)
