"""Reads a table: as rows of tasks, or as rows of keys and values."""

import re
from dataclasses import replace

from unstall.tasks import marks, words
from unstall.tasks.blocks import Node, cells
from unstall.tasks.marks import Field
from unstall.tasks.outline import Entry, Scope

BREAK = re.compile(r"<br ?/?>(?=[\w ]{1,20}:)")  # a cell has no room for lines, so a field follows a <br>


def _plain(cell: Node) -> str:
    return cell.text.replace("\\|", "|")


def key_rows(table: Node) -> list[Field]:
    """The rows of a two-column table whose first cell is a key or a field."""
    header = [words.column(cell.text) for cell in cells(table.children[0])] if table.children else []
    is_headed = len(table.children) > 1 and header[0] not in ("auto", "human", "status")
    if (is_headed and "status" in header) or (len(table.children) > 1 and "task" in header):
        return []
    found: list[Field] = []
    for row in table.children[1:] if is_headed else table.children:
        label, value, *_ = (*cells(row), None, None)
        if label and value and (name := words.field(label.text[:60])):
            found.append(Field(name, _plain(value), value.span, row))
    return found


def columns(table: Node) -> list[str]:
    """What each column holds. "task" is the one with the task's text, if there is one."""
    names = [words.column(cell.text) for cell in cells(table.children[0])] if table.children else []
    if "task" not in names and "status" in names and "vague" in names:
        names[names.index("vague")] = "task"
    if names.count("task") > 1 and "id" not in names:  # | Task | Title |, with numbers in the first
        first = [cells(row)[names.index("task") :][:1] for row in table.children[1:2]]
        if first and first[0] and marks.identifier(first[0][0].text) == first[0][0].text:
            names[names.index("task")] = "id"
    return names


def task_rows(table: Node, scope: Scope, *, listed: bool) -> list[Entry]:
    """The table's tasks. Outside a section of tasks, it must have a status that names a state, or IDs."""
    names = columns(table)
    if "task" not in names:
        return []
    headers = [cell.text for cell in cells(table.children[0])]
    rows = [entry for row in table.children[1:] if (entry := _row(row, names, headers, scope))]
    stated = (entry.marks or any(marks.status(f) for f in entry.fields if f.name == "status") for entry in rows)
    if any(stated):
        return rows
    for entry in rows:
        entry.is_guess = not listed
    return rows if listed or ("id" in names and "status" not in names and scope.section != "prose") else []


def _row(row: Node, names: list[str], headers: list[str], scope: Scope) -> Entry | None:
    found = cells(row)
    at = names.index("task")
    if at >= len(found):
        return None
    text, *extras = BREAK.split(found[at].text)
    title = marks.title(replace(found[at], text=text))
    if words.is_nothing(title.text):
        return None
    entry = Entry("row", row, title.text.replace("\\|", "|"), found[at].span, scope, title.marks, title.priority)
    for extra in extras:
        node = replace(found[at], text=extra, start=row.text.rindex(extra, 0, entry.span.end))
        if field := marks.field(node):
            entry.fields.append(field._replace(value=field.value.replace("\\|", "|")))
        else:
            entry.notes.append(replace(node, text=_plain(node)))
    for index, (name, header, cell) in enumerate(zip(names, headers, found, strict=False)):
        if name in ("status", "check", "after", "needs", "priority", "owner", "id", "answer", "reason"):
            entry.fields.append(Field(name, _plain(cell), cell.span, cell))
        elif index != at and not words.is_nothing(cell.text):
            entry.notes.append(replace(cell, text=f"{header}: {_plain(cell)}"))
    number = next(iter(entry.values("id")), "")
    if not number.isdigit() and not words.is_nothing(number):
        entry.text = f"{number} {entry.text}"
    return entry
