"""Walks the tree of a task file, and notes every task, key and discovery."""

import re
from dataclasses import replace

from unstall.tasks import marks, words
from unstall.tasks.blocks import Document, Node
from unstall.tasks.key_reading import OWN_FIELDS, gather, read_key, spread, wrap
from unstall.tasks.marks import Field
from unstall.tasks.model import CLOSED, RUNNABLE, TaskState
from unstall.tasks.outline import Entry, Form, Outline, Scope
from unstall.tasks.tables import key_rows, task_rows

_LISTS = (*words.STATES, "backlog", "priority")  # the sections in which a plain bullet is a task
_ASIDE = re.compile(r"[*_]*[(（][^()（）]*[)）][*_]*")  # "(add new tasks here)"
_NUMBERED_TASK = re.compile(r"(?i:task|tâche|任务) ?\d|[A-Z]+-?\d+\s*[:：]")
_KIRO_PLAN = re.compile(r"^\s*- _Requirements: ", re.MULTILINE)
_KIRO_BOXES: dict[str, TaskState] = {"[-]": "active", "[~]": "ready"}


def read_outline(source: str) -> Outline:
    reader = _Reader(Document(source), is_kiro_plan=bool(_KIRO_PLAN.search(source)))
    reader.walk(reader.outline.document.root.children, Scope("title"))
    _drop_guesses(reader.outline)
    return reader.outline


def _drop_guesses(outline: Outline) -> None:
    """A line with no mark is a task only in a file that has no surer way to list them.

    Whether a task is finished plays no part, or notes would turn into tasks as the night goes on.
    """
    has_marks = any(entry.is_marked for entry in outline.entries)
    has_section = any(kind in ("ready", "active", "backlog") for kind, _ in outline.sections)
    has_list = has_section or bool(outline.keys("auto")) or any(entry.form != "bullet" for entry in outline.entries)
    for entry in reversed(outline.entries):
        entry.children = [child for child in entry.children if child not in outline.unmarked]
        is_bare = entry.form == "bullet" and entry.scope.section == "title" and not entry.marks
        is_outranked = has_list if is_bare else has_marks and entry.is_guess
        if is_outranked and not entry.children and entry.scope.state not in CLOSED:
            outline.unmarked.add(entry)
    outline.entries = [entry for entry in outline.entries if entry not in outline.unmarked]


class _Reader:
    def __init__(self, document: Document, *, is_kiro_plan: bool) -> None:
        self.outline = Outline(document)
        self.above: Entry | None = None  # the task that a CHECK on a line of its own belongs to
        self.asked: Entry | None = None  # the same for an ANSWER
        self.title = document.title
        self.is_kiro_plan = is_kiro_plan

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
            if owner:
                owner.notes.append(node)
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
            self.outline.discoveries.append(text)
            self.walk(rest, scope)
        elif node.children and marks.is_label(node):
            is_sentence = len(node.text.split()) > 2 and scope.section != "example"  # "When something fails:"
            self.walk(node.children, replace(scope, section="prose") if is_sentence else scope)
        elif node.kind == "item" and (not found or found.name in ("id", "reason")) and self._is_task(node, scope):
            self._item("bullet", node, scope)
        else:
            self.walk(node.children, scope)

    def _is_task(self, node: Node, scope: Scope) -> bool:
        is_listed = scope.section in (*_LISTS, "title") or (not scope.section and bool(marks.title(node).marks))
        return is_listed and node.line >= self.outline.document.body

    def _item(self, form: Form, node: Node, scope: Scope) -> None:
        entry = _entry(form, node, scope)
        entry.is_guess = form == "bullet" and (scope.is_unsure or scope.section not in _LISTS)
        entry.text, entry.wrapped, rest = wrap(entry.text, node.children)
        if self.is_kiro_plan and node.text[:3] in _KIRO_BOXES:
            entry.marks[0] = entry.marks[0]._replace(state=_KIRO_BOXES[node.text[:3]])
        has_reason = form == "box" and words.before_reason(entry.text) != entry.text  # "Null: treat it as 0"
        is_legend = words.is_state(entry.text)  # "[~] in progress"
        if is_legend or _ASIDE.fullmatch(entry.text) or (not has_reason and words.is_nothing(entry.text)):
            self.outline.placeholders.append(node)
            self.above = self.asked = None
            return
        self._add(entry)
        if rest:
            self.walk(rest, replace(scope, parent=entry), entry)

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
            elif key.name == "human":
                self.asked = None
            elif key.name != "project":
                self.above = self.asked = None
            self.walk(rest, scope)
            return True
        may_stand_apart = found.name in ("check", "agent_check", "after", "answer", "before")
        if owner and owner.form == "heading" and may_stand_apart:
            owner = self.above or owner
        if not owner and found.name in OWN_FIELDS and found.name != "before":
            owner = self.asked if found.name == "answer" else self.above
            if owner and not may_stand_apart and found.node.line != owner.end:
                return False  # the status of the whole file, say
        if owner is None or (found.name == "status" and owner.form == "heading" and owner.children):
            return False
        owner.fields += spread(found)
        if found.value:
            self.walk(found.node.children, scope, owner)
        return True

    def _table(self, node: Node, scope: Scope, owner: Entry | None) -> None:
        keyed = [found for found in key_rows(node) if self._field(found, scope, owner)]
        around = owner.scope if owner and owner.is_guess else scope
        rows = [] if keyed or scope.section == "example" else task_rows(node, scope, listed=around.section in _LISTS)
        for entry in rows:
            self._add(entry)
        if owner and not rows and not keyed:
            owner.notes.append(node)

    def _section(self, node: Node, scope: Scope, owner: Entry | None) -> Scope | None:
        """The scope under a heading or a label that names a section."""
        title = marks.title(node)
        name = title.text or node.text
        kind, priority = words.section(name), words.priority(name)
        is_heading = node.kind == "heading"
        if kind == "example" and is_heading and scope.phase:
            return None  # In a plan, "Example: weather" and "Rules" are things to build.
        kind = "example" if kind == "criteria" else kind
        if (not kind and priority is None) or (not is_heading and owner and kind != "example"):
            return None
        if is_heading and len(name.split()) > 2 and any(map(marks.status, _statuses(node))):
            return None  # "Blocked users page", with a status, is a task
        self.outline.sections.append((kind, node))
        state = next((state for state in words.STATES if state == kind), scope.state)
        # "Tasks (done)" and "Backlog" under "Archive" are closed, but a sign before a name only decorates it.
        outer = (scope.state, *(mark.state for mark in title.marks if mark.word.start > node.start))
        if state in RUNNABLE:
            state = next((one for one in outer if one in ("blocked", *CLOSED)), state)
        # Beside boxes, a bullet under "To do" is a task, and one under "Tasks" or "Current focus" is a remark.
        is_vague = kind in RUNNABLE and not words.tag_state(name) and any(map(marks.box, node.children))
        return replace(
            scope,
            section=kind or "priority",
            state=state,
            priority=next((one for one in (priority, title.priority) if one is not None), scope.priority),
            backlog=scope.backlog or kind == "backlog",
            is_unsure=scope.is_unsure or not is_heading or is_vague or kind in ("prose", "example"),
        )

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
        is_phase = marks.is_phase(node)
        if node is self.title and words.section(node.text) not in ("blocked", "discoveries", *CLOSED):
            self.walk(node.children, scope)
        elif not is_phase and (inner := self._section(node, scope, owner)):
            self.walk(node.children, inner, owner if inner.section not in _LISTS else None)
        else:
            self._topic(node, replace(scope, phase=scope.phase or node) if is_phase else scope, owner)
        self.above = self.asked = owner

    def _topic(self, node: Node, scope: Scope, owner: Entry | None) -> None:
        """A heading that names no section is a task, a group of tasks, or a part of a task's details."""
        entry = _entry("heading", node, scope)
        has_status = any(marks.status(found) or marks.identifier(entry.text) for found in _statuses(node))
        entry.is_guess = not has_status and not marks.box(node)
        inner = replace(scope, topics=(*scope.topics, node), is_unsure=scope.is_unsure or node.depth > 1)
        if scope.section in ("example", "discoveries"):
            self.walk(node.children, scope, owner)
        elif entry.text and (has_status or entry.marks or _reads_as_task(entry, scope, owner)):
            self._add(entry)
            self.walk(node.children, replace(inner, section="", parent=entry), entry)
        else:
            if owner:
                owner.notes.append(node)
            # In a file named "TODO", a topic's bullets are tasks too. In any other, they may be anything.
            if scope.section == "title" and not (self.title and words.tag_state(self.title.text) == "ready"):
                inner = replace(inner, section="")
            priority = scope.priority if entry.priority is None else entry.priority
            self.walk(node.children, replace(inner, priority=priority), owner)


def _entry(form: Form, node: Node, scope: Scope) -> Entry:
    title = marks.title(node)
    return Entry(form, node, title.text, title.span, scope, title.marks, title.priority)


def _reads_as_task(heading: Entry, scope: Scope, owner: Entry | None) -> bool:
    """Whether a heading with no mark is numbered as a task, or stands with words under it in a list of tasks."""
    if _NUMBERED_TASK.match(heading.text):
        return scope.section != "prose"
    first = next(iter(heading.node.children), None)
    if owner or scope.section not in _LISTS or not first or words.is_nothing(first.text or "table"):
        return False
    is_category = len(heading.text.split()) < 3 and first.kind == "item" and not marks.field(first)  # "Frontend"
    return not is_category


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
