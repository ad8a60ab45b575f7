"""Tells edits that add something from edits that go round in circles."""

import posixpath
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from unstall.judge.texts import both_texts, fingerprint, stripped_lines, text_in
from unstall.records import Change

_TURNS_KEPT = 4
_MARKS_KEPT = 60  # for each turn
_FAILURES_KEPT = 20
_GROWTH = 1.25  # A rewrite may be this much longer, and still be the same lines again.
_THROWAWAY = re.compile(
    r"(?<![a-z])(v(?=\d)|new|final|fix|fixed|copy|alt|try|attempt|debug|tmp|temp|scratch|draft|repro|experiment"
    r"|variant|version|solution|approach|improved|better|simple|working|again)(?![a-z])"
)
_DEFINED = re.compile(r"^(?:export |pub |async )*(?:def|class|function|fn|func) (\w+)", re.M)


@dataclass(frozen=True, slots=True)
class Edits:
    """What the task's last turns of edits did."""

    recent: tuple[tuple[int, ...], ...] = ()  # for each turn, fingerprints of the lines and variants that it added
    failures: tuple[int, ...] = ()  # signatures of the ways in which the check has failed
    same_failure: int = 0  # turns in a row after which the check failed in no new way
    circling: int = 0  # turns in a row that reworked recent lines or added another variant

    @property
    def unmoved(self) -> int:
        return self.same_failure or (self.circling + 1 if self.circling else 0)


def after_edits(edits: Edits, changes: Sequence[Change], task: str, failure: int | None, *, measured: bool) -> Edits:
    """The record after one more turn of edits.

    `failure` is the signature of the task's check, if that fails. `measured`: the turn ran something with a new result.
    """
    recent: set[int] = set().union(*edits.recent)
    variants = {change.path: mark for change in changes if (mark := _variant(change, task)) is not None}
    removed, added = _differing_lines(change for change in changes if change.path not in variants)
    if variants:
        circles = recent.issuperset(variants.values()) and (not added or _reworks(removed, added, recent))
    else:
        # With no failing check to go by, a new result shows that the edit was an experiment, as in tuning a value.
        is_text = all(side.text is not None for change in changes for side in (change.before, change.after) if side)
        circles = is_text and _reworks(removed, added, recent) and not (measured and failure is None)
    marks = (*variants.values(), *sorted(map(fingerprint, added)))[:_MARKS_KEPT]
    turns, circling = (*edits.recent, marks)[-_TURNS_KEPT:], edits.circling + 1 if circles else 0
    if failure is None:
        return Edits(turns, edits.failures, same_failure=0, circling=circling)
    if failure in edits.failures:
        return Edits(turns, edits.failures, same_failure=edits.same_failure + 1, circling=circling)
    if not edits.failures:  # The first failure has none to be compared with.
        return Edits(turns, (failure,), same_failure=1, circling=circling)
    return Edits(turns, (*edits.failures, failure)[-_FAILURES_KEPT:], same_failure=0, circling=0)


def _variant(change: Change, task: str) -> int | None:
    """For a new file that looks like one more try at the same thing, a fingerprint that all such tries share."""
    if change.before:
        return None
    folder, name = posixpath.split(change.path)
    signs = set(_THROWAWAY.findall(re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower()))
    is_in_sequence = re.match(r"v?\d", name, re.I)  # as migrations are
    if signs - (set(re.findall(r"\w+", task.lower())) - {"fix"}) and not is_in_sequence:
        return fingerprint(folder)
    asked_for = sorted(defined for defined in _DEFINED.findall(text_in(change.after)) if f"{defined}(" in task)
    return fingerprint(f"{folder} {re.sub(r'[0-9]+', '', name)} {asked_for}") if asked_for else None


def _differing_lines(changes: Iterable[Change]) -> tuple[list[str], list[str]]:
    """The lines that the changes removed and those that they added, each after its file's path."""
    removed: list[str] = []
    added: list[str] = []
    for change in changes:
        old, new = (Counter(stripped_lines(text)) for text in both_texts(change))
        removed += (f"{change.path}\0{line}" for line in (old - new).elements())
        added += (f"{change.path}\0{line}" for line in (new - old).elements())
    return removed, added


def _reworks(removed: list[str], added: list[str], recent: set[int]) -> bool:
    """Whether most of what was replaced had only just been written, and nothing much was gained."""
    just_written = sum(fingerprint(line) in recent for line in removed)
    # A large edit is remembered by a sample of its lines.
    if just_written * 2 <= min(len(removed), _MARKS_KEPT):
        return False
    old, new = _words(removed), _words(added)
    only_extends = len(old) < len(new) and Counter(old) < Counter(new)
    return not only_extends and len(new) <= len(old) * _GROWTH + 3


def _words(lines: list[str]) -> list[str]:
    return re.findall(r"\w+", " ".join(line.partition("\0")[2] for line in lines))
