"""Reads a unified diff into lines that know their file, their kind and their number."""

import re
from typing import Literal

import msgspec

Kind = Literal["file", "gap", "note", "+", "-", " "]
CODE: tuple[Kind, ...] = ("+", "-", " ")

_HUNK = re.compile(r"@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@")


class DiffLine(msgspec.Struct, frozen=True, gc=False):
    """The garbage collector passes over these, as going through a long diff would hold up a key."""

    kind: Kind
    text: str  # of a "file" line: "new", "deleted" or ""
    path: str
    number: int = 0  # in the old file for a removed line, and otherwise in the new one


def parse_diff(diff: str) -> list[DiffLine]:
    """A hunk's own counts say where it ends, so a line of code that looks like a header stays code."""
    lines: list[DiffLine] = []
    path = old_path = ""
    old_number = new_number = old_left = new_left = 0
    for line in diff.removesuffix("\n").split("\n") if diff else ():
        sign, text = line[:1], line[1:].expandtabs(4)
        if sign == "+" and new_left:
            lines.append(DiffLine("+", text, path, new_number))
            new_number, new_left = new_number + 1, new_left - 1
        elif sign == "-" and old_left:
            lines.append(DiffLine("-", text, path, old_number))
            old_number, old_left = old_number + 1, old_left - 1
        elif sign == " " and old_left and new_left:
            lines.append(DiffLine(" ", text, path, new_number))
            old_number, old_left = old_number + 1, old_left - 1
            new_number, new_left = new_number + 1, new_left - 1
        elif line.startswith("--- "):
            old_path = _path(line)
        elif line.startswith("+++ "):
            path = _path(line) or old_path
            lines.append(DiffLine("file", "deleted" if not _path(line) else "" if old_path else "new", path))
        elif hunk := _HUNK.match(line):
            old_number, old_left, new_number, new_left = map(int, hunk.groups("1"))
            if lines and lines[-1].kind in CODE:
                lines.append(DiffLine("gap", "", path))
        else:
            lines.append(DiffLine("note", line.expandtabs(4).removeprefix("\\ "), path))
    return lines


def _path(header: str) -> str:
    """The path in `--- a/path` or `+++ b/path`, and "" for `/dev/null`."""
    name = header[4:].removesuffix("\t")
    return "" if name == "/dev/null" else name[2:]
