"""Adds many tasks at once, under a heading of their own: those of an import, or of a plan."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from urllib.parse import quote

from unstall.errors import UnstallError
from unstall.tasks import escaping
from unstall.tasks.blocks import INVISIBLE, LINE_END
from unstall.tasks.listing import new_section
from unstall.tasks.model import CLOSED, TaskState, gist
from unstall.tasks.parsed_file import ParsedTaskFile, parse_file
from unstall.tasks.writing import TaskWriter
from unstall.text import one_line, printable

_BOXES: dict[TaskState, str] = {"ready": " ", "active": "/", "blocked": " ", "done": "x", "dropped": "-"}
_DEEPEST = 10  # levels of subtasks


@dataclass(frozen=True, slots=True)
class NewTask:
    """All but `check` is written as text, which the task file cannot take for a field, a state or a task."""

    text: str
    key: str = ""  # its ID in the task file, by which it is known again
    parent: str = ""  # a key
    after: tuple[str, ...] = ()  # keys
    state: TaskState = "ready"
    note: str = ""  # why it is blocked, if it is
    priority: int | None = None
    details: str = ""
    check: str = ""
    check_is_agents: bool = True


@dataclass(frozen=True, slots=True)
class Added:
    source: str
    new: tuple[NewTask, ...]
    known: tuple[NewTask, ...]  # those that the file had already
    clashing: tuple[NewTask, ...]  # those among the known whose ID belongs to a task with other words


def paragraphs(opening: str, parts: Mapping[str, str | list[str]]) -> str:
    """A task's details, with each part that is not empty under its label."""
    found = [opening.strip()]
    for label, part in parts.items():
        if part and isinstance(part, list):
            found.append("\n- ".join([f"{label}:", *part]))
        elif part and isinstance(part, str):
            found.append(f"{label}: {part.strip()}")
    return "\n\n".join(filter(None, found))


def add_batch(source: str, heading: str, tasks: Sequence[NewTask]) -> Added:
    """Add the tasks that the file does not have. Raises UnstallError unless all read back as they were meant."""
    parsed = parse_file(source)
    ids = {gist(found.value): task for task in parsed.tasks for found in task.fields("id")}
    texts = {gist(task.text) for task in parsed.tasks}
    new: list[NewTask] = []
    known: list[NewTask] = []
    clashing: list[NewTask] = []
    seen: set[str] = set()
    for task in tasks:
        text, identity = gist(_text(task)), gist(_id(task.key) if task.key else _text(task))
        (known if identity in ids or identity in seen or text in texts else new).append(task)
        if identity in ids and gist(ids[identity].text) != text:
            clashing.append(task)
        seen.add(identity)
    edited = _written(parsed, heading, as_lines(new)) if new else source
    _confirm(parsed, parse_file(edited), [_text(task) for task in new])
    return Added(edited, tuple(new), tuple(known), tuple(clashing))


def add_plan(source: str, goal: str, draft: str) -> str:
    """Add a list as the person approved it, below the goal, which each of its tasks is then shown."""
    parsed = parse_file(source)
    opening = "Goal: “" + re.sub("[“”]", '"', escaping.remark(goal)) + "”"
    edited = _written(parsed, "Plan", [opening, "", *LINE_END.split(draft.strip("\r\n"))])
    _confirm(parsed, parse_file(edited), [task.entry.text for task in parse_file(draft).tasks if task.entry])
    return edited


def _written(parsed: ParsedTaskFile, heading: str, lines: list[str]) -> str:
    writer = TaskWriter(parsed)
    for task in parsed.tasks:  # Beside the new boxes, a task with no mark would be left out.
        if task.entry and not task.is_group and task.state not in CLOSED:
            writer.mark_as_task(task.entry)
    new_section(writer, heading, writer.end_of_tasks, *lines)
    return writer.text()


def as_lines(tasks: Sequence[NewTask]) -> list[str]:
    """The tasks as a Markdown list, each subtask under its parent."""
    by_key = {task.key: task for task in tasks if task.key}
    ancestors = [_ancestors(task, by_key) for task in tasks]
    children: dict[str, list[NewTask]] = {}
    held: set[tuple[str, str]] = set()
    for task, above in zip(tasks, ancestors, strict=True):
        children.setdefault(above[0] if above else "", []).append(task)
        held.update(pair for key in above for pair in ((key, task.key), (task.key, key)))

    def lines(parent: str, indent: str) -> Iterator[str]:
        for task in children.get(parent, []):
            # A task waits for its subtasks anyway, and an AFTER between them would make a circle.
            after = [key for key in task.after if (task.key, key) not in held]
            yield f"{indent}- [{_BOXES[task.state]}] {_text(task)}"
            yield from (f"{indent}  {line}".rstrip() for line in _under(task, after))
            if task.key:
                yield from lines(task.key, indent + "  ")

    return list(lines("", ""))


def _ancestors(task: NewTask, by_key: Mapping[str, NewTask]) -> list[str]:
    """The keys above it, nearest first. An open task stands apart from a finished parent, which would close it."""
    keys: list[str] = []
    while (parent := by_key.get(task.parent)) and (parent.state not in CLOSED or task.state in CLOSED):
        if len(keys) == _DEEPEST:  # as in a circle of parents
            return []
        keys.append(parent.key)
        task = parent
    return keys


def _under(task: NewTask, after: list[str]) -> Iterator[str]:
    if task.key:
        yield f"- ID: {_id(task.key)}"
    if task.state in CLOSED:
        return
    if task.priority is not None:
        yield f"- Priority: {min(max(task.priority, 0), 999)}"
    yield from (f"- AFTER: {_id(key)}" for key in after)
    if task.state == "blocked":
        yield f"- Blocked: {escaping.remark(task.note)}"
    label = "AGENT CHECK" if task.check_is_agents else "CHECK"
    yield from (f"- {line}" for line in escaping.check_lines(label, task.check))
    if details := printable(INVISIBLE.sub("", LINE_END.sub("\n", task.details))).strip():
        fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", details))])
        yield from (f"{fence}text", *details.split("\n"), fence)


def _text(task: NewTask) -> str:
    return escaping.item(task.text)


def _id(key: str) -> str:
    return quote(key, safe="/")


def _confirm(old: ParsedTaskFile, new: ParsedTaskFile, added: list[str]) -> None:
    listed = {gist(task.entry.text if task.entry else task.text) for task in new.tasks}
    still_open = {(task.text, task.check) for task in new.task_list.tasks if task.is_open}
    lost = [task.text for task in old.task_list.tasks if task.is_open and (task.text, task.check) not in still_open]
    if missing := [*lost, *(text for text in added if gist(text) not in listed)]:
        raise UnstallError(
            f"Nothing was added, because “{one_line(missing[0], 80)}” would not read back as a task. Look in the task "
            "file for a code fence or a comment that is never closed."
        )
