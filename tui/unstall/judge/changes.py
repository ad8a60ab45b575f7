"""Sorts changed files into work, cosmetic changes and paperwork, and fingerprints the work."""

import hashlib
from collections.abc import Collection, Iterable
from typing import NamedTuple

from unstall.judge import patterns
from unstall.judge.comments import split_comments
from unstall.judge.paperwork import is_paperwork, is_unwanted_paper, split_name
from unstall.judge.texts import both_texts, without_timestamps
from unstall.records import Change, Version
from unstall.text import printable

_REAL_COMMENT_LINES = 4


class SortedChanges(NamedTuple):
    work: tuple[Change, ...]
    excused: tuple[Change, ...]  # comments, layout and papers that the task may want: no stall, and no proof of work
    cosmetic: tuple[Change, ...]
    paperwork: tuple[Change, ...]  # control files, and plans, reports and logs that nobody asked for
    shift: int  # XOR this into the state: undoing a change undoes its shift


def sort_changes(
    changes: Iterable[Change], task: str, written: Collection[str] = (), papers: Collection[str] = ()
) -> SortedChanges:
    """`written`: the files edited by hand, as opposed to a program's output. `papers`: the task's own paperwork."""
    work: list[Change] = []
    excused: list[Change] = []
    cosmetic, paperwork, shift = [], [], 0
    for change in changes:
        clears_clutter = not change.after and printable(change.path) not in papers
        if change.role == "control" or (is_unwanted_paper(change.path, task) and not clears_clutter):
            paperwork.append(change)
            continue
        before, after, is_asked_for = _substance(change, task, by_hand=change.path in written)
        if before == after:
            cosmetic.append(change)
            continue
        is_work = is_asked_for and (clears_clutter or not is_paperwork(change.path, task))
        (work if is_work else excused).append(change)
        shift ^= _fingerprint(change.path, before) ^ _fingerprint(change.path, after)
    return SortedChanges(tuple(work), tuple(excused), tuple(cosmetic), tuple(paperwork), shift)


def _fingerprint(path: str, substance: str) -> int:
    return int.from_bytes(hashlib.blake2b(f"{path}\0{substance}".encode(errors="replace"), digest_size=7).digest())


def _substance(change: Change, task: str, *, by_hand: bool) -> tuple[str, str, bool]:
    """Each side of the change less what is only cosmetic, and whether what differs could finish the task."""
    before, after = change.before, change.after
    name, _, suffix = split_name(change.path)
    exact = _exact(before), _exact(after)
    if any(side and side.text is None for side in (before, after)) or (before and after and before.mode != after.mode):
        return *exact, True
    mark = patterns.COMMENT_MARKS.get(suffix or name.lower(), "")
    is_output = not (mark or by_hand or name in task)  # A program may write the time into it on every run.
    texts = map(without_timestamps, both_texts(change)) if is_output else both_texts(change)
    (old, old_comments), (new, new_comments) = (split_comments(text, mark) for text in texts)
    if old != new:
        return old, new, True
    if not after or (not before and (name in patterns.MARKER_FILES or (name in task and not new_comments))):
        return *exact, True
    if old_comments != new_comments:
        is_asked_for = bool(patterns.ASKS_FOR_COMMENTS.search(task))
        may_be_work = _comments_may_be_work(set(old_comments), set(new_comments), task)
    else:
        is_asked_for = bool(patterns.ASKS_FOR_LAYOUT.search(task)) or (_ends_a_line(change) and "newline" in task)
        may_be_work = bool(before and (is_asked_for or patterns.LAYOUT_STEMS.search(task) or _ends_a_line(change)))
    return (*exact, is_asked_for) if may_be_work else (old, new, False)


def _comments_may_be_work(old: set[str], new: set[str], task: str) -> bool:
    marks = (patterns.PLACEHOLDER.search(line) for line in new - old)
    if any(mark and mark[0].lower() not in task.lower() for mark in marks):
        return False
    is_hinted = patterns.PROSE_STEMS.search(task) or patterns.ASKS_FOR_COMMENTS.search(task)
    return len(new - old or old - new) >= _REAL_COMMENT_LINES or bool(is_hinted)


def _ends_a_line(change: Change) -> bool:
    """Whether it adds or removes the file's final newline, which many programs care about."""
    old, new = both_texts(change)
    return old.endswith("\n") != new.endswith("\n")


def _exact(side: Version | None) -> str:
    return f"{side.mode}:{side.digest}" if side else ""
