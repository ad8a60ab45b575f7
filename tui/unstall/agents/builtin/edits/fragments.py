"""Merges some lines into a file by the lines that they share with it: for scripts, settings and prose."""

import re
from difflib import SequenceMatcher
from itertools import pairwise

from rapidfuzz import fuzz

from unstall.agents.builtin.edits import BadEdit
from unstall.agents.builtin.edits.lines import join, leaves_code_out, split
from unstall.agents.builtin.edits.matching import replace_lines

USE_A_DIFF = "Send a ```diff block: unchanged lines, -old lines and +new lines."
_SETTING = re.compile(r"[\w.\"' -]+?\s*[=:](?=.*\S)")
_MOST_DROPPED = 2  # lines in one place: more may be lines that the model did not trouble to copy
_ALIKE = 70  # percent
_MOST_PAIRS = 4_000_000  # of lines compared, which takes about a second at worst


def merge_fragment(text: str, block: str) -> str:
    """What is before the first shared line, and after the last, stays."""
    lines, new = split(text), split(block.strip("\n"))
    if leaves_code_out(new, lines):
        raise BadEdit(f"The block leaves lines out. {USE_A_DIFF}")
    shared = _shared_lines(lines, new)
    for (at, new_at), (next_at, next_new_at) in pairwise(shared):
        if _filled(lines[at:next_at]) - _filled(new[new_at:next_new_at]) > _MOST_DROPPED:
            raise BadEdit(f"The block would drop lines after line {at + 1}. {USE_A_DIFF}")
    (first, new_first), (last, new_last) = shared[0], shared[-1]
    start = first - _reworded(lines[:first][::-1], new[:new_first][::-1])
    end = last + 1 + _reworded(lines[last + 1 :], new[new_last + 1 :])
    anchors = [lines[at] for at, _ in shared]
    indented = replace_lines(anchors, 0, [new[at] for _, at in shared], new)
    return join([*lines[:start], *indented, *lines[end:]], like=text)


def _shared_lines(lines: list[str], new: list[str]) -> list[tuple[int, int]]:
    """Pairs of line numbers. One at least stands only once in the file, so that the place is certain."""
    keys, new_keys = list(map(_key, lines)), list(map(_key, new))
    if len(keys) * len(new_keys) <= _MOST_PAIRS:
        runs = SequenceMatcher(None, keys, new_keys, autojunk=False).get_matching_blocks()
        pairs = [(run.a + step, run.b + step) for run in runs for step in range(run.size) if keys[run.a + step]]
        if any(keys.count(keys[at]) == 1 and re.search(r"\w", keys[at]) for at, _ in pairs):
            return pairs
    raise BadEdit(f"It is not clear where the block goes. {USE_A_DIFF}")


def _key(line: str) -> str:
    """A line that sets something is the same line, whatever it sets it to."""
    setting = _SETTING.match(line.strip())
    return setting[0] if setting else line.strip()


def _filled(lines: list[str]) -> int:
    return sum(bool(line.strip()) for line in lines)


def _reworded(lines: list[str], new: list[str]) -> int:
    """How many of the file's lines next to the shared ones the block holds in other words."""
    pairs = list(zip(lines, new, strict=False))
    return next(
        (at for at, (old, line) in enumerate(pairs) if fuzz.ratio(old.strip(), line.strip()) < _ALIKE), len(pairs)
    )
