"""Adds a task or a bullet to the file, in the form that its neighbours have."""

import re

from unstall.tasks import marks
from unstall.tasks.blocks import Node
from unstall.tasks.model import MEDIUM, RUNNABLE
from unstall.tasks.outline import Entry
from unstall.tasks.parsed_task import ParsedTask
from unstall.tasks.surroundings import Surroundings
from unstall.tasks.tables import columns
from unstall.tasks.writing import TaskWriter, bullets, in_cell


def list_task(writer: TaskWriter, text: str, *under: str, near: ParsedTask | None = None) -> None:
    """Add an open task, with bullets under it: above `near` if that keeps a list in order, or where it runs last."""
    models = {task: task.entry for task in writer.parsed.tasks if task.entry and _is_model(task, task.entry)}
    if near in models and not re.search(r"\d", writer.margin(models[near].node)):
        _list_like(writer, models[near], models[near].node.line, text, under)
        return
    last = max(models.values(), key=_lateness, default=None)
    section = next((node for kind, node in reversed(writer.outline.sections) if kind in ("ready", "backlog")), None)
    if last and (last.scope.state == "ready" or not section):
        _list_like(writer, last, _end(last, Surroundings(writer.outline)), text, under)
        return
    box = "[ ] " if writer.uses_boxes or not writer.outline.entries else ""
    if section:
        add_to_section(writer, section, box + text, *under)
    else:
        new_section(writer, "Backlog", writer.end_of_tasks, f"- {box}{text}", *bullets("  ", under))


def _is_model(task: ParsedTask, entry: Entry) -> bool:
    """Whether a task beside this one would be free to run, and part of no other."""
    parent = task.parent
    while parent and parent.is_group and parent.state in RUNNABLE and not parent.after:
        parent = parent.parent
    return not parent and not task.is_group and entry.scope.state in RUNNABLE


def _lateness(entry: Entry) -> tuple[bool, int, bool, int]:
    scope = entry.scope
    return scope.state == "ready", MEDIUM if scope.priority is None else scope.priority, scope.backlog, entry.node.line


def _end(entry: Entry, surroundings: Surroundings) -> int:
    """The line after a task and its subtasks. In a plan, a step keeps the code and the words that follow it."""
    sequel = surroundings.sequel(entry)
    own_end = sequel.stop if entry.scope.phase or surroundings.has_code(sequel) else sequel.start
    return max([own_end, *(_end(child, surroundings) for child in entry.children)])


def _list_like(writer: TaskWriter, model: Entry, at: int, text: str, under: tuple[str, ...]) -> None:
    node = model.node
    status = next((found for found in model.fields if found.name == "status" and marks.status(found)), None)
    mark = marks.status(status) if status else None
    ready = writer.word("ready", mark) if mark else "todo"
    if model.form == "row":
        names = columns(_table_of(writer.outline.document.root, node))
        values = {"task": text.replace("|", "\\|") + in_cell(under), "status": ready}
        if "status" not in names and model.marks:
            values["task"] = f"[ ] {values['task']}"
        writer.insert(at, f"{writer.indent(node.line)}| {' | '.join(values.pop(name, '') for name in names)} |")
    elif model.form == "heading" and model.is_guess:  # a status would hide the headings that have none
        writer.insert_apart(at, f"{'#' * node.depth} {text} (todo)", *bullets("", under))
    elif model.form == "heading":
        label = "- Status: "
        if status and status.node.kind in ("item", "text") and status.node.line == status.span.line and status.value:
            label = writer.lines[status.span.line][: status.span.start]
        writer.insert_apart(at, f"{'#' * node.depth} {text}", label + ready, *bullets("", under))
    else:
        margin = writer.sibling(node)
        box = ""
        if model.form != "bullet":
            box = "`[ ]` " if node.text.startswith("`") else "[ ] "
        tag = " (todo)" if model.form == "bullet" and model.marks and model.scope.section in ("", "title") else ""
        writer.insert(at, f"{margin}{box}{text}{tag}", *bullets(writer.inside(margin), under))


def _table_of(node: Node, row: Node) -> Node:
    while node.kind != "table":
        node = next(child for child in node.children if child.line <= row.line < child.end)
    return node


def add_to_section(writer: TaskWriter, section: Node, text: str, *under: str) -> None:
    """Add a bullet after the section's own lines, or in the place of its "(none)"."""
    own = [node for node in section.children if node.kind not in ("heading", "rule")]
    last = own[-1] if own else None
    margin = writer.inside(writer.margin(section)) + "- " if section.kind == "item" else "- "
    margin = writer.sibling(last) if last and last.kind == "item" else margin
    lines = [margin + text, *bullets(writer.inside(margin), under)]
    if not last:
        writer.insert(writer.below(section), *lines)
    elif last.end == last.line + 1 and any(node.line == last.line for node in writer.outline.placeholders):
        writer.delete(last.line, last.end)
        writer.insert(last.end, *lines)
    else:
        writer.insert(last.end, *([] if last.kind == "item" else [""]), *lines)


def new_section(writer: TaskWriter, title: str, at: int, *lines: str) -> None:
    """Under a heading that no other section holds."""
    document = writer.outline.document
    is_top = not document.title and any(node.depth == 1 for node in document.headings)
    writer.insert_apart(at, f"{'#' if is_top else '##'} {title}", *lines)
