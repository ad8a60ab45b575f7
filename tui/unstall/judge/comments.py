"""Tells a file's code from its comments and its layout. Pygments took 15 times as long on each changed file."""

import re
from functools import lru_cache
from typing import NamedTuple

from unstall.judge import patterns

# For the mark of a language's comments: how its block comments open, and a pattern for a whole one.
# A search stops at the next opening, or many unclosed ones would take quadratic time.
_BLOCK_COMMENTS = {
    "//": ("/*", r"(?ms)(^[ \t]*/\*(?:(?!/\*).)*?\*/)"),
    "<!--": ("<!--", r"(?s)(<!--(?:(?!<!--).)*?-->)"),
    "#": ('"""', r'(?m)(^(?:\A|(?<=:\n))[ \t]*"""[^"\n]*"""[ \t]*$)'),  # a docstring of one line
}


class Source(NamedTuple):
    code: str  # with no blank lines and no trailing spaces
    comments: tuple[str, ...]  # their lines


@lru_cache(maxsize=8)  # A turn asks several times about each version of a file, and so does the next turn.
def split_comments(text: str, mark: str) -> Source:
    """`mark` starts a comment in the file's language. It is empty if that is not known."""
    comments: list[str] = []
    opening, block = _BLOCK_COMMENTS.get(mark, ("", ""))
    if opening and opening in text:
        parts = re.split(block, text)
        comments = [line.strip() for found in parts[1::2] for line in found.splitlines()]
        text = "".join(parts[::2])
    code = []
    for line in text.split("\n"):
        if mark and mark in line:
            start = _comment_start(line, mark)
            if start >= 0 and not patterns.DIRECTIVE.search(line[start:]):
                comments.append(line[start:].strip())
                line = line[:start].rstrip() + "\r" * line.endswith("\r")
        if line and not line.isspace():
            code.append(line.rstrip(" \t"))
    return Source("\n".join(code), tuple(comments))


def _comment_start(line: str, mark: str) -> int:
    """Where a comment begins: at a mark that follows a space and is in no string. Otherwise -1."""
    if line.lstrip().startswith(mark):
        return line.index(mark)
    for match in re.finditer(rf"(?<!\S){re.escape(mark)}", line[:1000]):
        if line[: match.start()].rstrip().endswith(("=", ":")) and line[match.end() : match.end() + 1].isalnum():
            continue  # a value, as in `colour = #fff`
        if not any(line.count(quote, 0, match.start()) % 2 for quote in "\"'`"):
            return match.start()
    return -1
