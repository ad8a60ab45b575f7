"""Accounts for each open box that is no open task, and for each line that only looked like a task."""

import re
from collections.abc import Iterator

from unstall.tasks.blocks import Node
from unstall.tasks.model import CLOSED, LeftOut
from unstall.tasks.outline import Outline
from unstall.tasks.parsed_task import ParsedTask
from unstall.text import one_line

UNMARKED = "it has no box or status, and this file lists its tasks in another way"

_OPEN_BOX = re.compile(r"(?:^[\s>#*+•\d.)`-]*|\|[ *`-]*)(?:\[[ /~!?]\](?![(\[])|[☐⬜])|^[\s>]*[-*+] *\[\]")


def find_left_out(outline: Outline, tasks: list[ParsedTask]) -> tuple[LeftOut, ...]:
    lines = outline.document.lines
    by_line = {place.span.line: task for task in tasks for place in task.places}
    found = [
        LeftOut(entry.span.line + 1, entry.text, UNMARKED)
        for entry in outline.unmarked
        if not any(mark.state in CLOSED for mark in entry.marks)
    ]
    reasons: dict[int, str] = {}
    for number, line in enumerate(lines):
        task = by_line.get(number)
        if (task and task.state not in CLOSED and not task.is_group) or not _OPEN_BOX.search(line):
            continue
        reasons = reasons or {at: why for node, why in _reasons(outline) for at in range(node.line, node.end)}
        why = _why_not_run(task) if task else reasons.get(number, "it is in a comment, or not in a list of tasks")
        found.append(LeftOut(number + 1, line.strip(), why))
    return tuple(sorted(found, key=lambda left: left.line))


def _why_not_run(task: ParsedTask) -> str:
    if task.state not in CLOSED:
        return "the tasks under it run in its place"
    if any(mark.state in CLOSED for mark in task.marks):
        return f"its tag or status says that it is {task.state}"
    return f"the heading or the task above it counts as {task.state}"


def _reasons(outline: Outline) -> Iterator[tuple[Node, str]]:
    """The parts of the file that hold no tasks. Of two that hold a line, the later says it better."""
    for node in outline.document.fences:
        yield node, "it is in a code block"
    for kind, node in outline.sections:
        if kind == "example":
            yield node, f"it is under “{one_line(node.text, 40)}”, which holds no tasks"
    for node in outline.placeholders:
        yield node, "it names no task, or stands under a line that names none"
    for entry in (*outline.entries, *outline.slots("auto"), *outline.slots("human")):
        for node in entry.notes:
            if node.kind != "heading":
                yield node, "it is one of a task's details"
