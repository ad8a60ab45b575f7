"""Adds an import to a file, unless the file has it."""

import re

from unstall.agents.builtin.edits.lines import split
from unstall.agents.builtin.edits.outline import Part


def with_import(lines: list[str], parts: tuple[Part, ...], statement: str) -> list[str]:
    imports = [part for part in parts if part.kind == "import"]
    words, new = _words(statement), split(statement)
    for part in imports:
        known = _words("\n".join(lines[part.start : part.end]))
        if _covers(known, words):
            return lines
        if _covers(words, known):
            return [*lines[: part.start], *new, *lines[part.end :]]
    if new[0].startswith("import ("):  # Go refuses a package that is imported twice
        packages = {word for part in imports for line in lines[part.start : part.end] for word in _words(line)}
        new = [new[0], *(line for line in new[1:-1] if not packages.issuperset(_words(line))), new[-1]]
    at = _place(lines, parts, is_first="__future__" in words)
    needs_gap = not imports and lines[at : at + 1] != [""]
    gap = [""] if needs_gap else []
    return [*lines[:at], *new, *gap, *lines[at:]]


def _words(statement: str) -> list[str]:
    return re.findall(r"[\w./@*-]+", statement)


def _covers(larger: list[str], smaller: list[str]) -> bool:
    """Whether one import brings in all that another does."""
    if "as" in larger or "as" in smaller:
        return larger == smaller
    source = 2 if larger[0] == "from" else 1
    return larger[:source] == smaller[:source] and set(larger) >= set(smaller)


def _place(lines: list[str], parts: tuple[Part, ...], *, is_first: bool) -> int:
    """After the imports that open the file, or else after its docstring, its package or its opening comments."""
    opening = ("preamble",) if is_first else ("preamble", "import")
    at = 0
    for part in parts:
        if part.kind not in opening:
            return at or max(part.lead, int(lines[0].startswith("#!")))
        at = part.end
    return at or len(lines)
