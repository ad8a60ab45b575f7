"""Makes outside text safe to show and short enough to keep."""

import re
from collections.abc import Sequence

# C0 and C1 controls drive terminals, bidi overrides reorder what is shown, and lone surrogates cannot be encoded.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """The text with each control character replaced by a visible one. Newlines and tabs stay."""
    return _UNSAFE.sub(_picture, text.replace("\r\n", "\n"))


def _picture(match: re.Match[str]) -> str:
    code = ord(match[0])
    return chr(0x2400 + code) if code < 0x20 else "\ufffd"


def one_line(text: str, limit: int = 200) -> str:
    """The text on one printable line of at most `limit` characters."""
    line = " ".join(text.split())
    if not line.isprintable():
        line = printable(line)
    return line if len(line) <= limit else line[: limit - 1] + "…"


def clip(text: str, limit: int) -> str:
    """The start and the end of a long text, with a line between them that says how much is missing."""
    if len(text) <= limit:
        return text
    half = limit // 2
    return f"{text[:half]}\n[… {len(text) - 2 * half} characters left out …]\n{text[len(text) - half :]}"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}" + ("" if number == 1 else "s")


def some(names: Sequence[str], most: int = 8) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")


def dollars(amount: float) -> str:
    """Less than a cent must not read as nothing."""
    return f"${amount:.4f}" if 0 < amount < 0.01 else f"${amount:,.2f}"


def duration(seconds: float) -> str:
    minutes, rest = divmod(max(round(seconds), 0), 60)
    if minutes < 60:
        return f"{minutes} min" if minutes else f"{rest} s"
    return f"{round(minutes / 60, 1):g} h" if minutes < 48 * 60 else f"{minutes // (24 * 60)} days"
