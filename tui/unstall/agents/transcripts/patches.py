"""Reads the `*** Begin Patch` format of the `apply_patch` tool that Codex and OpenClaw share."""

import re

from unstall.records import Edit

_FILE = re.compile(r"^\*\*\* (Add|Update|Delete) File: (.+)$\n?", re.MULTILINE)
_MOVE = re.compile(r"^\*\*\* Move to: (.+)$", re.MULTILINE)
_HUNK = re.compile(r"^@@.*$\n?", re.MULTILINE)


def patch_edits(patch: str) -> tuple[Edit, ...]:
    """One edit for each hunk. A deleted file is one that was written empty."""
    parts = _FILE.split(patch.replace("\r\n", "\n"))
    edits: list[Edit] = []
    for verb, name, body in zip(parts[1::3], parts[2::3], parts[3::3], strict=True):
        path = name.strip()
        if verb != "Update":
            edits.append(Edit(path, None, _side(body, "+")))
            continue
        edits += _hunk_edits(path, body)
        if moved := _MOVE.search(body):
            edits += [Edit(path, None, ""), Edit(moved[1].strip())]
    return tuple(edits)


def change_edits(path: str, kind: str, diff: str | None, moved_to: str | None = None) -> list[Edit]:
    """The edits in Codex's account of one changed file. The `diff` of a new file is its text; None if not shown."""
    if kind == "delete":
        return [Edit(path, None, "")]
    hunks = _hunk_edits(path, diff) if kind == "update" and diff else []
    edits = hunks or [Edit(path, None, diff if kind == "add" else None)]
    return [*edits, Edit(path, None, ""), Edit(moved_to)] if moved_to else edits


def _hunk_edits(path: str, diff: str) -> list[Edit]:
    """The edits in the `@@` hunks of one file."""
    sides = ((_side(hunk, " -"), _side(hunk, " +")) for hunk in _HUNK.split(diff))
    return [Edit(path, old, new) for old, new in sides if old or new]


def _side(hunk: str, marks: str) -> str:
    return "".join(line[1:] + "\n" for line in hunk.split("\n") if line and line[0] in marks)
