"""Task Master's tasks.json: one list of tasks with subtasks, or a list for each tag."""

from typing import Any

import msgspec

from unstall.errors import UnstallError
from unstall.tasks import words
from unstall.tasks.batch import NewTask, paragraphs
from unstall.tasks.model import TaskState

_DEFAULT_TAG = "master"
_STATES: dict[str, TaskState] = {
    "pending": "ready",
    "in progress": "active",
    "done": "done",
    "completed": "done",
    "cancelled": "dropped",
}


class _Task(msgspec.Struct, rename="camel"):
    id: int | float | str
    title: str
    description: str = ""
    details: str = ""
    test_strategy: str = ""
    acceptance_criteria: list[str] | str = ""
    status: str = "pending"
    priority: str = ""
    dependencies: list[int | float | str] = []
    subtasks: list["_Task"] = []


def recognises(record: object) -> bool:
    return bool(_lists(record))


def _lists(record: object) -> dict[str, Any]:
    """The tasks of each tag. A file from before tags has only the default one."""
    if not isinstance(record, dict):
        return {}
    tags = {_DEFAULT_TAG: record} if isinstance(record.get("tasks"), list) else record
    return {tag: value["tasks"] for tag, value in tags.items() if isinstance(value, dict) and "tasks" in value}


def read(records: list[object], tag: str) -> list[NewTask]:
    lists = _lists(records[0])
    in_use = [name for name, tasks in lists.items() if tasks] or list(lists)[:1]
    tag = tag or (in_use[0] if len(in_use) == 1 else "")
    if tag not in lists:
        raise UnstallError(f"Choose one of the file's lists with --tag: {', '.join(in_use)}.")
    found = []
    for task in msgspec.convert(lists[tag], list[_Task], strict=False):
        found.append(_task(task, f"taskmaster/{tag}/"))
        parent = _number(task.id)
        found += [_task(subtask, f"taskmaster/{tag}/", parent) for subtask in task.subtasks]
    return found


def _task(task: _Task, prefix: str, parent: str = "") -> NewTask:
    def full_id(number: object) -> str:
        """Among subtasks, a bare number names a sibling."""
        name = _number(number)
        return f"{parent}.{name}" if parent and "." not in name else name

    parts = {"Details": task.details, "Acceptance criteria": task.acceptance_criteria, "Tests": task.test_strategy}
    return NewTask(
        text=f"{full_id(task.id)} {task.title}",
        key=prefix + full_id(task.id),
        parent=prefix + parent if parent else "",
        state=_STATES.get(words.name(task.status), "blocked"),
        note=f"its status in Task Master is {task.status}",
        priority=words.priority(task.priority),
        after=tuple(prefix + full_id(other) for other in task.dependencies),
        details=paragraphs(task.description, parts),
    )


def _number(task_id: object) -> str:
    """An ID may be written as 2, "2" or 2.0."""
    return str(task_id).removesuffix(".0")
