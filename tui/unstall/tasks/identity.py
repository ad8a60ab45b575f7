"""Finds a task again after the file was edited: reworded, moved, or joined by a twin with the same text."""

import re
from difflib import SequenceMatcher

from unstall.tasks.model import Task, TaskList, gist, without_twin_number

# Words that most tasks have, and that so say nothing about which task it is.
_FILLER = re.compile(r"an?|the|to|in|into|of|for|on|and|with|add|create|implement|support|make|write")
_TYPO = 75  # how alike, in percent, two words are if one mends the other
_REWORDED = 0.7  # the share of the shorter text's words that a rewording keeps
_REWORDED_WITH_SAME_CHECK = 0.55


def find_again(task: Task, old: TaskList, new: TaskList) -> Task | None:
    """What `task`, one of `old`, is in `new`. None if it is gone, or if no task is clearly it."""
    name = _name(task)
    before, after = ([each for each in tasks.tasks if _name(each) == name] for tasks in (old, new))
    if len(before) == len(after) == 1:
        return after[0]
    if after and (twin := _among_twins(task, before, after, old, new)):
        return twin
    known = {_name(each) for each in old.tasks}
    fresh = [each for each in new.tasks if _name(each) not in known]
    best = max(fresh, key=lambda each: (_likeness(task, each), -abs(each.line - task.line)), default=None)
    has_same_check = best and (task.check or task.details) and _body(best) == _body(task)
    needed = _REWORDED_WITH_SAME_CHECK if has_same_check else _REWORDED
    return best if best and _likeness(task, best) >= needed else None


def are_twins(one: Task, other: Task) -> bool:
    return _name(one) == _name(other)


def _name(task: Task) -> str:
    return gist(without_twin_number(task.text))


def _body(task: Task) -> tuple[str, str]:
    return task.check, task.details


def _among_twins(task: Task, before: list[Task], after: list[Task], old: TaskList, new: TaskList) -> Task | None:
    """Twins are told apart by what stands under them, or else by the lines around them."""
    same = [each for each in after if _body(each) == _body(task)]
    if len(same) == 1 and [_body(each) for each in before].count(_body(task)) == 1:
        return same[0]
    moved = _line_map(old.source, new.source)
    if stayed := next((each for each in after if each.line == moved.get(task.line)), None):
        return stayed
    taken = {moved.get(each.line) for each in before}
    left = [each for each in after if each.line not in taken]
    lost = [each for each in before if moved.get(each.line) not in {other.line for other in after}]
    return left[lost.index(task)] if len(left) == len(lost) else None


def _line_map(old: str, new: str) -> dict[int, int]:
    """The new number of each line that stayed."""
    blocks = SequenceMatcher(None, old.splitlines(), new.splitlines(), autojunk=False).get_matching_blocks()
    return {start + step + 1: to + step + 1 for start, to, size in blocks for step in range(size)}


def _likeness(one: Task, other: Task) -> float:
    from rapidfuzz import fuzz  # slow to import, and seldom needed

    shorter, longer = sorted((_words(one), _words(other)), key=len)
    # In "part1.py" and "part2.py" the digit is no typo.
    kept = sum(
        any(word == twin or (not re.search(r"\d", word) and fuzz.ratio(word, twin) >= _TYPO) for twin in longer)
        for word in shorter
    )
    return kept / len(shorter) if shorter else 0


def _words(task: Task) -> list[str]:
    """A script with no spaces is compared letter by letter."""
    words = re.findall(r"[\u3040-\u9fff]|[^\s\u3040-\u9fff]+", _name(task))
    return [word for word in words if not _FILLER.fullmatch(word)]
