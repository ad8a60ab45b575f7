"""What became of each task, in the order in which a person should look. The review screen and `report` show this."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from enum import Enum
from typing import TYPE_CHECKING, NamedTuple

from unstall.records import TaskRecord, Turn, Usage

if TYPE_CHECKING:
    from unstall.tasks import TaskList

MEANINGS = {
    "handed over": "It could not be confirmed. Its work is in your files",
    "shelved": "It is parked. Its work is kept, and is not in your files",
    "parked": "It waits for your answer",
    "claimed": "Only the agent's word",
    "tested": "Its own tests fail without its work, and pass with it",
    "verified": "Your check failed, and passes now on your tests",
    "open": "It is not finished yet",
    "undone": "You took its work out, and it will run again",
}
_STATES = {"landed": "done", "parked": "blocked", "handed_over": "blocked"}  # in the task file, for each outcome


class Group(Enum):
    NEEDS_YOU = "Needs you"
    CLAIMED = "Only claimed"
    PROVEN = "Proven"
    UNFINISHED = "Not finished"
    ACCEPTED = "Accepted"


class Attempt(NamedTuple):
    number: int
    turns: tuple[Turn, ...]

    @property
    def usage(self) -> Usage:
        return sum((turn.usage for turn in self.turns), Usage())

    @property
    def seconds(self) -> float:
        return sum(turn.ended - turn.started for turn in self.turns if turn.ended)


def current_records(records: Iterable[TaskRecord], tasks: "TaskList | None") -> list[TaskRecord]:
    """The records as they stand now. That of an answered task says "parked" until its next turn starts."""
    answered = {task.text for task in tasks.tasks if task.state in ("ready", "active")} if tasks else set()
    return [_current(record, answered) for record in records if record.outcome != "closed"]


def _current(record: TaskRecord, answered: set[str]) -> TaskRecord:
    if record.is_waiting and record.text in answered:
        record = replace(record, outcome="open", why="")
    if record.outcome in ("open", "undone"):  # What was found of an earlier result no longer holds.
        cleared = replace(record, evidence=(), flags=(), review_note="", summary="")
        return replace(cleared, files=(), file_count=0, added=0, removed=0) if record.outcome == "open" else cleared
    return _without_repeats(record) if record.is_waiting else record


def _without_repeats(record: TaskRecord) -> TaskRecord:
    """Why a task waits is often the agent's last line, or the reviewer's note."""

    def is_new(line: str) -> bool:
        said = line.partition(": ")[2].strip(" .")
        return not said or said not in record.why

    summary = "\n".join(filter(is_new, record.summary.split("\n"))).strip()
    return replace(record, summary=summary, review_note=record.review_note if is_new(record.review_note) else "")


def results_by_text(records: Iterable[TaskRecord], tasks: "TaskList | None") -> dict[str, TaskRecord]:
    """The record of each listed task that is done or waits. One that the person has changed since then has none."""
    latest = {record.text: record for record in records}
    results = {}
    for task in tasks.tasks if tasks else ():
        record = latest.get(task.text)
        if record and task.state == _STATES.get(record.outcome):
            results[task.text] = record
    return results


def group_of(record: TaskRecord) -> Group:
    if record.is_waiting:
        return Group.NEEDS_YOU
    if record.outcome != "landed":
        return Group.UNFINISHED
    if record.accepted:
        return Group.ACCEPTED
    return Group.CLAIMED if record.label == "claimed" else Group.PROVEN


def awaits_review(record: TaskRecord) -> bool:
    return group_of(record) not in (Group.UNFINISHED, Group.ACCEPTED)


def grouped(records: Iterable[TaskRecord]) -> dict[Group, list[TaskRecord]]:
    """Each group's tasks are in the order in which they ended. Accepted ones pile up, so their newest comes first."""
    groups: dict[Group, list[TaskRecord]] = {group: [] for group in Group}
    for record in sorted(records, key=lambda record: record.ended):
        groups[group_of(record)].append(record)
    groups[Group.ACCEPTED].reverse()
    return {group: members for group, members in groups.items() if members}


def tally(records: Iterable[TaskRecord]) -> dict[str, int]:
    """How many tasks have each label, the most pressing first."""
    counts = Counter(record.label for record in records)
    return {label: counts[label] for label in MEANINGS if counts[label]}


def attempts_in(turns: Sequence[Turn]) -> Iterator[Attempt]:
    """A task that runs again after it has ended starts a new attempt, whatever number the worker gave that."""
    number, first = 1, 0
    for index, turn in enumerate(turns, 1):
        if index == len(turns) or turn.outcome or turns[index].attempt != turn.attempt:
            yield Attempt(number, tuple(turns[first:index]))
            number, first = number + 1, index
