"""Takes part of an edit, line by line."""

from collections.abc import Callable
from typing import NamedTuple

from unstall.tasks.line_editor import LineEditor

_EFFORT = 1_000_000  # characters that one repair may read again; what is not tried by then is left out


class _Hunk(NamedTuple):
    start: int
    end: int
    lines: tuple[str, ...]  # what stands there instead


def _hunks(old: str, new: str) -> list[_Hunk]:
    from rapidfuzz.distance import Indel  # 5 MB and 12 ms, which a program that only reads tasks is spared

    numbers: dict[str, int] = {}
    before, after = (LineEditor(text).lines for text in (old, new))
    coded = ([numbers.setdefault(line, len(numbers)) for line in lines] for lines in (before, after))
    found, old_at, new_at = [], 0, 0
    for block in Indel.opcodes(*coded).as_matching_blocks():
        if (old_at, new_at) != (block.a, block.b):
            found.append(_Hunk(old_at, block.a, tuple(after[new_at : block.b])))
        old_at, new_at = block.a + block.size, block.b + block.size
    return found


def _applied(source: str, hunks: list[_Hunk]) -> str:
    editor = LineEditor(source)
    for hunk in hunks:
        editor.delete(hunk.start, hunk.end)
        editor.insert(hunk.end, *hunk.lines)
    return editor.text()


def keep_harmless(before: str, after: str, is_harmless: Callable[[str], bool]) -> str:
    """`before`, with each part of the edit that is harmless. Lines that were merely deleted come back."""
    kept: list[_Hunk] = []
    pending = [[hunk for hunk in _hunks(before, after) if any(map(str.strip, hunk.lines))]]
    for _ in range(min(200, _EFFORT // (len(before) + len(after) + 1))):
        if not pending:
            break
        group = pending.pop()
        if is_harmless(_applied(before, [*kept, *group])):
            kept += group
        else:
            pending += reversed(_parts(group))
    return _applied(before, kept)


def _parts(group: list[_Hunk]) -> list[list[_Hunk]]:
    if len(group) != 1:
        return [group[: len(group) // 2], group[len(group) // 2 :]] if group else []
    start, end, lines = group[0]
    if start < end:
        return [[_Hunk(end, end, lines)]]
    halves = (lines[: len(lines) // 2], lines[len(lines) // 2 :]) if len(lines) > 1 else ()
    return [[_Hunk(end, end, half)] for half in halves if any(map(_has_content, half))]


def _has_content(line: str) -> bool:
    """A heading or a blank line is not worth keeping by itself."""
    return bool(line.strip()) and not line.lstrip().startswith("#")


def merge(base: str, ours: str, theirs: str) -> str:
    """`theirs`, with the changes from `base` to `ours` wherever it left those lines alone."""
    if ours == base:
        return theirs
    if theirs == base:
        return ours
    their_hunks = _hunks(base, theirs)
    touched = {line for hunk in their_hunks for line in range(hunk.start, hunk.end)}
    theirs_added = {line for hunk in their_hunks for line in hunk.lines if line.strip()}

    def moved(line: int) -> int:
        return line + sum(len(hunk.lines) - (hunk.end - hunk.start) for hunk in their_hunks if hunk.end <= line)

    editor = LineEditor(theirs)
    for start, end, lines in (part for hunk in _hunks(base, ours) for part in _by_line(hunk)):
        if start < end and touched.issuperset(range(start, end)):
            continue
        if any(line in theirs_added for line in lines):  # they put it back themselves
            lines = tuple(line for line in lines if line.strip() and line not in theirs_added)
        for line in set(range(start, end)) - touched:
            editor.delete(moved(line), moved(line) + 1)
        inside = next((hunk.start for hunk in their_hunks if hunk.start < start < hunk.end), start)
        editor.insert(moved(inside), *lines)
    return editor.text()


def _by_line(hunk: _Hunk) -> list[_Hunk]:
    """Lines that replace as many others do so one for one, so that a clash over one does not stop the rest."""
    if len(hunk.lines) != hunk.end - hunk.start:
        return [hunk]
    return [_Hunk(at, at + 1, (line,)) for at, line in enumerate(hunk.lines, hunk.start)]
