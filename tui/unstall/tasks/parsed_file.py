"""Joins the places that name a task into one task, works out its state, and picks the task to run."""

import re
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from graphlib import CycleError, TopologicalSorter

from unstall.tasks import marks, words
from unstall.tasks.left_out import find_left_out
from unstall.tasks.model import CLOSED, TaskList, decision, gist, without_twin_number
from unstall.tasks.name_index import NameIndex
from unstall.tasks.outline import Entry, Outline
from unstall.tasks.parsed_task import ParsedTask
from unstall.tasks.reading import read_outline
from unstall.tasks.surroundings import Surroundings

_SEPARATOR = re.compile(r"\s*(?:[,;，、&]| and | et )\s*")


@dataclass
class ParsedTaskFile:
    source: str
    outline: Outline
    tasks: list[ParsedTask] = field(default_factory=list)
    names: NameIndex[ParsedTask] = field(default_factory=lambda: NameIndex(lambda task: task.state not in CLOSED))
    next: ParsedTask | None = None
    task_list: TaskList = field(default_factory=TaskList)

    def find(self, text: str) -> ParsedTask | None:
        found = self.task_list.find(text)
        return next((task for task in self.tasks if task.public is found), None)


def parse(source: str) -> TaskList:
    return parse_file(source).task_list


@lru_cache(maxsize=4)
def parse_file(source: str) -> ParsedTaskFile:
    """The result is shared between callers, so none may change it."""
    parsed = ParsedTaskFile(source, read_outline(source))
    _list(parsed)
    _join_slots(parsed)
    _link(parsed)
    for task in parsed.tasks:
        task.inherit()
    _stop_circles(parsed.tasks)
    parsed.next = _choose(parsed)
    parsed.task_list = _summary(parsed)
    return parsed


def _list(parsed: ParsedTaskFile) -> None:
    tasks: dict[Entry, ParsedTask] = {}
    seen: Counter[str] = Counter()
    for entry in parsed.outline.entries:
        task = tasks[entry] = ParsedTask(entry.text, entry, tasks[entry.scope.parent] if entry.scope.parent else None)
        task.settle()
        if task.parent:
            task.parent.children.append(task)
        parsed.names.add(entry.text, task)
        if entry.scope.state not in CLOSED and not task.is_group:
            seen[same := gist(entry.text)] += 1
            if seen[same] > 1:
                task.text = f"{entry.text} ({seen[same]})"
                parsed.names.add(task.text, task)
        number = marks.identifier(entry.text)
        for name in filter(None, (number, *entry.values("id"))):
            parsed.names.add(name.lstrip("#"), task)
        if number and (rest := entry.text.partition(number)[2].lstrip("*]`.:：-—–) ")):
            parsed.names.add(rest, task)
        parsed.tasks.append(task)
    # A task that is listed as blocked must not run from a second listing.
    blocked = {(gist(entry.text), task.parent) for entry, task in tasks.items() if task.state == "blocked"}
    for entry, task in tasks.items() if blocked else ():
        if (gist(entry.text), task.parent) in blocked and not task.is_answered:
            task.block("")


def _join_slots(parsed: ParsedTaskFile) -> None:
    for name in ("auto", "human"):
        for slot in parsed.outline.slots(name):
            task = parsed.names.exactly(slot.text) or parsed.names.exactly(slot.text.lstrip("#"))
            if not task and slot.why is not None:  # its earlier twin may have been deleted since
                task = parsed.names.exactly(without_twin_number(slot.text))
            elif not task:
                task = parsed.names.loosely(slot.text)
                task = task if task and task.state not in CLOSED else None
            if not task or task.is_group:
                task = ParsedTask(slot.text)
                parsed.names.add(slot.text, task)
                parsed.tasks.append(task)
            (task.pointers if name == "auto" else task.holds).append(slot)
    for task in parsed.tasks:
        if task.slots:
            task.settle()


def _link(parsed: ParsedTaskFile) -> None:
    def find(text: str) -> ParsedTask | None:
        return parsed.names.loosely(text.lstrip("#")) or parsed.names.exactly(re.sub(r"(?i)^tasks? #?", "", text))

    for task in parsed.tasks:
        for found in task.fields("after", "needs", "before"):
            whole = parsed.names.exactly(found.value)
            parts = {part: find(part) for part in _SEPARATOR.split(found.value) if part}
            if whole or not all(parts.values()):
                whole = whole or find(found.value)
            for text, other in ({found.value: whole} if whole else parts).items():
                if other and found.name == "before":
                    other.after.append(task)
                    task.before, other.was_interrupted = other, True
                elif other:
                    if other is not task:
                        task.after.append(other)
                elif found.name == "after" and not task.fields("answer", "before"):  # "Before: 9 s, After: 1 s"
                    task.block(f"it comes after “{text}”, which is no task in this file")


def _stop_circles(tasks: list[ParsedTask]) -> None:
    """Tasks that wait for each other would wait in silence for ever, so they go to a person."""
    if not any(task.after for task in tasks):
        return
    waits = {task: {other for other in task.needs if not other.is_finished} for task in tasks if not task.is_finished}
    order = TopologicalSorter(waits)
    with suppress(CycleError):  # The sorter still gives every task that no circle holds up.
        order.prepare()
    while free := order.get_ready():
        order.done(*free)
        for task in free:
            del waits[task]
    for task in waits:
        if task.after:
            task.block("its AFTER lines lead round in a circle")


def _choose(parsed: ParsedTaskFile) -> ParsedTask | None:
    pointed = sorted((task for task in parsed.tasks if task.pointers), key=lambda task: task.pointers[0].span.line)
    for task in pointed:
        if task.can_start and not any(child.state == "blocked" for child in task.children):
            return task
    ready = (task for task in parsed.tasks if task.can_start and all(child.is_finished for child in task.children))
    return min(ready, key=lambda task: task.rank, default=None)


def _summary(parsed: ParsedTaskFile) -> TaskList:
    tasks = sorted((task for task in parsed.tasks if not task.is_group), key=lambda task: task.line)
    surroundings = Surroundings(parsed.outline)
    for task in tasks:
        headings = []
        if task.entry and task.state not in CLOSED:
            task.sequel, headings = surroundings.text_after(task.entry), surroundings.headings(task.entry)
        task.publish(parsed.outline.document.lines, headings)
    decided = [task for task in tasks if task.is_own_question and not task.is_answered]
    decisions = [decision(task.text, found.value) for task in decided for found in task.fields("answer")]
    held = (task for task in tasks if task.state == "blocked" and not task.follows_parent)
    waiting = sorted(held, key=lambda task: (not task.holds, task.holds[0].span.line if task.holds else task.line))
    projects = (slot.text for slot in parsed.outline.slots("project") if not words.is_nothing(slot.text))
    return TaskList(
        source=parsed.source,
        project=next(projects, None),
        next_auto=parsed.next.public if parsed.next else None,
        next_human="\n".join(f"{task.text} — {task.note}" if task.note else task.text for task in waiting) or None,
        tasks=tuple(task.public for task in tasks),
        waiting=tuple(task.public for task in waiting),
        discoveries=(*parsed.outline.discoveries, *decisions),
        left_out=find_left_out(parsed.outline, parsed.tasks),
    )
