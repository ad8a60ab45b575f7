"""Walks the tree of a task file, and notes every task, key and discovery."""

import re
from dataclasses import replace

from unstall.tasks import marks, words
from unstall.tasks.blocks import Document, Node
from unstall.tasks.key_reading import gather, read_key, spread, wrap
from unstall.tasks.marks import Field
from unstall.tasks.model import CLOSED, RUNNABLE
from unstall.tasks.outline import Entry, Form, Outline, Scope
from unstall.tasks.tables import key_rows, task_rows

_LISTS = (*words.STATES, "backlog", "priority")  # the sections in which a plain bullet is a task
_ASIDE = re.compile(r"[*_]*[(（][^()（）]*[)）][*_]*")  # "(add new tasks here)"
_NUMBERED_TASK = re.compile(r"(?i:task|tâche|任务) ?\d|[A-Z]+-?\d+\s*[:：]")


def read_outline(source: str) -> Outline:
    reader = _Reader(Document(source))
    reader.walk(reader.outline.document.root.children, Scope("title"))
    outline = reader.outline
    # Bare bullets at the top are the tasks of a file that has no other way to list them, and notes in any other.
    firm = (entry for entry in outline.entries if entry.form != "bullet" and entry.scope.state not in CLOSED)
    has_section = any(kind in ("ready", "active", "backlog") for kind, _ in outline.sections)
    if outline.keys("auto") or has_section or any(firm):
        outline.entries = [entry for entry in outline.entries if not _is_bare(entry)]
    return outline


def _is_bare(entry: Entry) -> bool:
    return entry.form == "bullet" and entry.scope.section == "title" and not entry.marks and not entry.children


class _Reader:
    def __init__(self, document: Document) -> None:
        self.outline = Outline(document)
        self.above: Entry | None = None  # the task that a CHECK on a line of its own belongs to
        self.asked: Entry | None = None  # the same for an ANSWER
        self.title = document.title

    def walk(self, nodes: list[Node], scope: Scope, owner: Entry | None = None) -> None:
        for node in gather(nodes):
            if node.kind == "heading":
                self._heading(node, scope, owner)
            elif node.kind == "table":
                self._table(node, scope, owner)
            elif node.kind in ("item", "text"):
                self._line(node, scope, owner)
            elif owner and node.kind == "fence":
                owner.notes.append(node)

    def _line(self, node: Node, scope: Scope, owner: Entry | None) -> None:
        found = marks.field(node, yaml=node.line < self.outline.document.body)
        if found and self._field(found, scope, owner):
            return
        if scope.section != "example" and marks.box(node) and (node.kind == "item" or node.text[0] != "*"):
            self._item("box", node, scope)
        elif node.children and (inner := self._section(node, scope, owner)):
            self.walk(node.children, inner, owner)
        elif owner:
            owner.notes.append(node)
            # Boxes under "Must pass:" are conditions of the task, and those under "Subtasks:" are tasks.
            is_terms = owner.form != "heading" and marks.is_label(node) and words.section(node.text) != "ready"
            self.walk(node.children, replace(scope, section="example") if is_terms else scope, owner)
        elif words.is_nothing(node.text):
            self.outline.placeholders.append(node)
        elif scope.section == "discoveries":
            text, _, rest = wrap(node.text, node.children)
            self.outline.discoveries.append((text, node))
            self.walk(rest, scope)
        elif node.kind == "item" and (not found or found.name in ("id", "reason")) and self._is_task(node, scope):
            self._item("bullet", node, scope)
        else:
            self.walk(node.children, scope)

    def _is_task(self, node: Node, scope: Scope) -> bool:
        if node.line < self.outline.document.body or (node.children and marks.is_label(node)):
            return False
        return scope.section in (*_LISTS, "title") or (not scope.section and bool(marks.title(node).marks))

    def _item(self, form: Form, node: Node, scope: Scope) -> None:
        entry = self._entry(form, node, scope)
        entry.text, entry.wrapped, rest = wrap(entry.text, node.children)
        has_reason = form == "box" and words.before_reason(entry.text) != entry.text  # "Null: treat it as 0"
        if _ASIDE.fullmatch(entry.text) or (not has_reason and words.is_nothing(entry.text)):
            self.outline.placeholders.append(node)
            self.above = self.asked = None
            return
        self._add(entry)
        if rest:
            self.walk(rest, replace(scope, parent=entry), entry)

    def _entry(self, form: Form, node: Node, scope: Scope) -> Entry:
        title = marks.title(node)
        return Entry(form, node, title.text, title.span, scope, title.marks, title.priority)

    def _add(self, entry: Entry) -> None:
        self.outline.entries.append(entry)
        if entry.scope.parent:
            entry.scope.parent.children.append(entry)
        self.above = self.asked = entry

    def _field(self, found: Field, scope: Scope, owner: Entry | None) -> bool:
        """Give the field to its key or its task. False if it has neither."""
        if found.name in marks.KEYS and not (found.name == "project" and owner):
            key, rest = read_key(found, scope, self.outline.document)
            self.outline.all_keys.append(key)
            if key.slots and key.name != "project":
                self.asked = key.slots[-1]
                self.above = self.asked if self.asked.why is None else self.above
            elif key.name != "project":
                self.above, self.asked = self.above if key.name == "human" else None, None
            self.walk(rest, scope)
            return True
        if owner and owner.form == "heading" and found.name in ("check", "after", "answer", "before"):
            owner = self.above or owner
        if not owner and found.name in ("check", "agent_check", "after", "answer", "status", "needs", "priority"):
            owner = self.asked if found.name == "answer" else self.above
            if owner and found.name not in ("check", "agent_check", "after", "answer") and found.node.line != owner.end:
                return False  # the status of the whole file, say
        if owner is None or (found.name == "status" and owner.form == "heading" and owner.children):
            return False
        owner.fields += spread(found)
        if found.value:
            self.walk(found.node.children, scope, owner)
        return True

    def _table(self, node: Node, scope: Scope, owner: Entry | None) -> None:
        keyed = [found for found in key_rows(node) if self._field(found, scope, owner)]
        rows = [] if keyed or scope.section == "example" else task_rows(node, scope, listed=scope.section in _LISTS)
        for entry in rows:
            self._add(entry)
        if owner and not rows and not keyed:
            owner.notes.append(node)

    def _section(self, node: Node, scope: Scope, owner: Entry | None) -> Scope | None:
        """The scope under a heading or a label that names a section."""
        title = marks.title(node)
        name = title.text or node.text
        kind, priority = words.section(name), words.priority(name)
        if (not kind and priority is None) or (node.kind != "heading" and owner and kind != "example"):
            return None
        if node.kind == "heading" and len(name.split()) > 2 and any(map(marks.status, _statuses(node))):
            return None  # "Blocked users page", with a status, is a task
        self.outline.sections.append((kind, node))
        priority = title.priority if priority is None else priority
        state = next((state for state in words.STATES if state == kind), scope.state)
        # "Tasks (done)" and "Backlog" under "Archive" are closed, but a sign before a name only decorates it.
        outer = (scope.state, *(mark.state for mark in title.marks if mark.word.start > node.start))
        if state in RUNNABLE:
            state = next((one for one in outer if one in ("blocked", *CLOSED)), state)
        priority = scope.priority if priority is None else priority
        return Scope(kind or "priority", state, priority, scope.backlog or kind == "backlog", scope.parent)

    def _heading(self, node: Node, scope: Scope, owner: Entry | None) -> None:
        found = marks.field(node)
        if not found and len(node.text) < 48 and (name := words.field(node.text)):
            found = Field(name, "", node.span._replace(start=node.span.end), node)
        if found and found.name == "project" and found.value:  # "# Project: shop" holds the file, not only a value
            self._field(found._replace(node=replace(node, children=[])), scope, None)
        elif found and found.name in ("auto", "human", "check", "status", "project"):
            is_field = (found.name != "status" or owner) and (found.name != "project" or node is not self.title)
            if is_field and self._field(found, scope, owner):
                return
        self.above = self.asked = owner
        if node is self.title and words.section(node.text) not in ("blocked", "discoveries", *CLOSED):
            self.walk(node.children, scope)
        elif inner := self._section(node, scope, owner):
            self.walk(node.children, inner, owner if inner.section not in _LISTS else None)
        else:
            self._topic(node, scope, owner)
        self.above = self.asked = owner

    def _topic(self, node: Node, scope: Scope, owner: Entry | None) -> None:
        """A heading that names no section is a task, a group of tasks, or a part of a task's details."""
        entry = self._entry("heading", node, scope)
        listed = scope.section in _LISTS and not owner
        first = node.children[0] if node.children else node
        groups = len(entry.text.split()) < 3 and first.kind == "item" and not marks.field(first)
        numbered = _NUMBERED_TASK.match(entry.text) and scope.section != "prose"
        has_status = any(marks.status(found) or marks.identifier(entry.text) for found in _statuses(node))
        priority = scope.priority if entry.priority is None else entry.priority
        if scope.section in ("example", "discoveries"):
            self.walk(node.children, scope, owner)
        elif entry.text and (has_status or entry.marks or numbered or (listed and not groups)):
            self._add(entry)
            self.walk(node.children, replace(scope, section="", parent=entry), entry)
        else:
            if owner:
                owner.notes.append(node)
            section = scope.section if scope.section != "title" else ""
            self.walk(node.children, replace(scope, section=section, priority=priority), owner)


def _statuses(heading: Node) -> list[Field]:
    """The status fields that stand under a heading before any task does."""
    for node in heading.children:
        if node.kind == "heading" and words.field(node.text) == "status" and node.children:
            return [Field("status", node.children[0].text, node.children[0].span, node)]
        if node.kind == "heading" or marks.box(node):
            break
        for found in key_rows(node) if node.kind == "table" else [marks.field(node)]:
            if found and found.name == "status":
                return [found]
    return []
