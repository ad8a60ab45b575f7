"""Finds code that a task's rewrite has dropped. Lines that only moved to another file are not lost."""

import re
from collections.abc import Sequence

from unstall.judge.texts import stripped_lines, text_in
from unstall.records import Change, Version

_ELIDED_LINES = 5
_MOST_OF = 10  # lines: a shorter file is rewritten whole as a matter of course
_STANDS_FOR_CODE = re.compile(
    r"(#|//|/\*|<!--|--|;)\s*[(\[]?(\.\.\.|…|(the )?(rest of|remaining|(all )?other|existing) \w"
    r"|.{0,60}\b(unchanged|omitted|as before)\W*$)",
    re.I,
)


def elided_files(changes: Sequence[Change]) -> list[str]:
    """The files in which a new comment, such as "... the rest as before", stands where code was."""
    return [
        change.path
        for change, lost in _losses(changes)
        if len(lost) >= _ELIDED_LINES
        and len(_lines(change.after)) < len(_lines(change.before))
        and any(_STANDS_FOR_CODE.match(line) for line in _lines(change.after) - _lines(change.before))
    ]


def gutted_files(changes: Sequence[Change]) -> list[str]:
    """The files that have lost most of their lines, with little in their place."""
    sizes = ((change, lost, len(_lines(change.before))) for change, lost in _losses(changes))
    return [c.path for c, lost, size in sizes if size >= _MOST_OF and len(lost) > size / 2 > len(_lines(c.after))]


def _losses(changes: Sequence[Change]) -> list[tuple[Change, set[str]]]:
    rewritten = [change for change in changes if change.before and change.after and change.after.text is not None]
    left = set().union(*(_lines(change.after) for change in changes)) if rewritten else set()
    return [(change, _lines(change.before) - left) for change in rewritten]


def _lines(version: Version | None) -> set[str]:
    return set(stripped_lines(text_in(version)))
