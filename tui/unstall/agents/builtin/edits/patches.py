"""Reads and applies patches: the `*** Begin Patch` format of OpenAI's models, and the hunks of a plain diff."""

import re
from dataclasses import dataclass, field

from unstall.agents.builtin.edits import BadEdit
from unstall.agents.builtin.edits.lines import join, split
from unstall.agents.builtin.edits.matching import find_lines, missed, replace_lines

_FILE = re.compile(r"\*\*\* (Add|Update|Delete) File: (.+)")
_MOVE = "*** Move to: "
_END_OF_FILE = "*** End of File"
_LINE_NUMBERS = re.compile(r"-\d+(,\d+)? \+\d+.*")


@dataclass(slots=True)
class FilePatch:
    verb: str  # Add, Update or Delete
    path: str
    moved_to: str = ""
    lines: list[str] = field(default_factory=list)

    @property
    def paths(self) -> list[str]:
        return [self.path, self.moved_to] if self.moved_to else [self.path]


@dataclass(slots=True)
class _Hunk:
    headings: list[str] = field(default_factory=list)  # lines of the file that it comes after
    lines: list[str] = field(default_factory=list)  # each starts with a space, a plus or a minus
    is_at_end: bool = False

    def side(self, mark: str) -> list[str]:
        return [line[1:] for line in self.lines if line[0] in (" ", mark)]


def read_patch(patch: str) -> list[FilePatch]:
    files: list[FilePatch] = []
    for line in split(patch.replace("\r\n", "\n").rstrip("\n")):
        if header := _FILE.match(line):
            files.append(FilePatch(header[1], header[2].strip()))
        elif line.rstrip() == "*** End Patch":
            break
        elif files and line.startswith(_MOVE):
            files[-1].moved_to = line.removeprefix(_MOVE).strip()
        elif files:
            files[-1].lines.append(line)
    if not files:
        raise BadEdit("The patch has no `*** Update File: path`, `*** Add File: path` or `*** Delete File: path`.")
    return files


def added_text(lines: list[str]) -> str:
    if any(line[:1] not in ("+", "") for line in lines):
        raise BadEdit("Each line of a new file must start with +.")
    return join([line[1:] for line in lines])


def apply_hunks(text: str, diff: list[str]) -> str:
    """Hunks come in the file's order, so each is looked for after the one before it."""
    lines, position = split(text), 0
    for hunk in _hunks(diff):
        for heading in hunk.headings:
            # A heading is only a hint: models shorten it, or name a line that an earlier hunk has passed.
            position = next((at for at in range(position, len(lines)) if heading in lines[at]), position)
        old = hunk.side("-")
        start = _place(lines, hunk, position)
        edited = replace_lines(lines, start, old, hunk.side("+"))
        _keep_context(edited, lines, start, hunk)
        lines, position = edited, start + len(hunk.side("+"))
    return join(lines, like=text)


def _hunks(diff: list[str]) -> list[_Hunk]:
    hunks = [_Hunk()]
    for line in diff:
        if line.startswith("@@"):
            if hunks[-1].lines:
                hunks.append(_Hunk())
            if (heading := line[2:].strip().removesuffix("@@").strip()) and not _LINE_NUMBERS.match(heading):
                hunks[-1].headings.append(heading)
        elif line.rstrip() == _END_OF_FILE:
            hunks[-1].is_at_end = True
        elif line[:1] in (" ", "+", "-", ""):
            hunks[-1].lines.append(line or " ")
        elif not line.startswith("\\"):  # a diff's remark on a missing line end
            hunks[-1].lines.append(f" {line}")
    for hunk in hunks:
        while hunk.lines[-1:] == [" "] and any(line.strip() for line in hunk.side("-")):
            hunk.lines.pop()  # a blank line between hunks may be no line of the file
    return [hunk for hunk in hunks if hunk.lines]


def _place(lines: list[str], hunk: _Hunk, position: int) -> int:
    old = hunk.side("-")
    is_under_heading = hunk.headings and hunk.headings[-1] in "".join(lines[position : position + 1])
    if not old:
        return position + 1 if is_under_heading and not hunk.is_at_end else len(lines)
    starts = [position + at for at in find_lines(lines[position:], old)] or find_lines(lines, old)
    if not starts:
        raise missed(lines, old)
    if hunk.is_at_end:
        return starts[-1]
    if len(starts) > 1 and not is_under_heading:
        raise BadEdit(f"A hunk fits in {len(starts)} places. Give it more lines of context:\n{old[0]}")
    return starts[0]


def _keep_context(edited: list[str], lines: list[str], start: int, hunk: _Hunk) -> None:
    """A line of context stays as the file has it, however the hunk spaced it."""
    old_at = new_at = start
    for line in hunk.lines:
        if line[0] == " ":
            edited[new_at] = lines[old_at]
        old_at += line[0] != "+"
        new_at += line[0] != "-"
