"""Reads the values of NEXT_AUTO, NEXT_HUMAN and ACTIVE_PROJECT, on the key's line or under it."""

from collections import deque
from collections.abc import Iterator
from dataclasses import replace
from itertools import takewhile

from unstall.tasks import marks, words
from unstall.tasks.blocks import Document, Node
from unstall.tasks.marks import Field
from unstall.tasks.outline import ANSWER, PARKED, Entry, Key, Scope

OWN_FIELDS = ("check", "agent_check", "after", "needs", "before", "answer", "status", "priority")


def gather(nodes: list[Node]) -> Iterator[Node]:
    """The nodes, with what follows a plain line moved under it where it belongs to that line."""
    index = 0
    while index < len(nodes):
        node = nodes[index]
        index += 1
        if node.kind == "text" and not node.children:
            found = marks.field(node)
            node = replace(node, children=[])
            while index < len(nodes) and _follows(node, found, nodes[index]):
                node.children.append(nodes[index])
                node.end = nodes[index].end
                index += 1
            if not found and node.children and node.children[0].depth >= node.depth + 4 and _is_example(node):
                node.children = []
        yield node


def _is_example(node: Node) -> bool:
    """Whether the indented lines under a line of prose are a code block."""
    return node.children[0].line > node.line + 1 and words.section(node.text) in ("", "example", "prose")


def _follows(lead: Node, found: Field | None, node: Node) -> bool:
    adjacent = node.line == lead.end
    if node.kind in ("heading", "rule"):
        return False
    if node.depth > lead.depth + 1:
        return True
    if lead.children and lead.children[0].depth > lead.depth + 1:
        return False
    if marks.box(lead) and not found:
        return False
    if not found:
        return marks.is_label(lead) and node.kind in ("item", "table")
    if marks.unquoted(found.value):
        if node.kind == "text":
            return node.joined and node.text[0].islower() and not marks.is_labelled(node) and not marks.field(node)
        is_detail = adjacent and node.kind == "item" and not marks.box(node) and not marks.field(node)
        return is_detail and found.name == "auto" and not words.is_nothing(found.value)
    if node.kind == "table" or marks.field(node) or (node.kind == "text" and marks.is_labelled(node)):
        return False
    if lead.children:
        return adjacent and (node.joined or node.kind == lead.children[0].kind == "item")
    if marks.box(node):
        return adjacent and found.name in marks.KEYS
    return adjacent or node.kind == "fence" or found.name == "auto" or lead.text.startswith("**")


def wrap(text: str, under: list[Node], *, greedy: bool = False) -> tuple[str, list[Node], list[Node]]:
    """The text with the lines that it runs on to, those lines, and the other nodes."""
    count = 0
    for node in under:
        if not node.joined or marks.is_labelled(node) or marks.field(node) or marks.box(node):
            break
        if not (greedy or node.text[0].islower()):
            break
        count += 1
    return " ".join([text, *(node.text for node in under[:count])]), under[:count], under[count:]


def read_key(found: Field, scope: Scope, document: Document) -> tuple[Key, list[Node]]:
    """The key with its slots, and the nodes under it that are no part of it."""
    node = found.node
    key = Key(found.name, node, aside=scope.section in ("example", "prose", "discoveries") or scope.state == "done")
    if not found.value and node.children and (inner := marks.field(node.children[0])) and inner.name == key.name:
        key.name = ""  # a heading that only announces the key
        return key, node.children
    end = next((at for at, child in enumerate(node.children) if _ends_key(child)), len(node.children))
    under, rest = node.children[:end], []
    if found.value:
        under = _add_slot(key, Node(node.kind, node.line, node.line + 1, found.value, found.span.start), under)
        for slot in key.slots:
            slot.span = found.span
        key.blank = None if key.slots else found.span
    elif node.kind != "heading" and not under:
        key.blank = found.span
    pending = deque(under)
    while pending:
        if pending[0].kind == "fence" and key.name == "auto" and not key.slots and not key.blank:
            fence = pending.popleft()  # right under the key, it holds the value and not an example
            lines = [line for line in document.paragraph(fence.line + 1, fence.end - 1) if line.text]
            pending.extendleft(reversed(lines))
        else:
            rest += _take(key, pending, inline=bool(found.value), yaml=node.line < document.body)
    return key, [*rest, *node.children[end:]]


def _ends_key(node: Node) -> bool:
    opens = node.kind == "heading" or (node.kind == "text" and marks.is_label(node))
    return node.kind == "rule" or (opens and words.section(node.text) in (*words.STATES, "backlog", "discoveries"))


def _take(key: Key, pending: deque[Node], *, inline: bool, yaml: bool) -> list[Node]:
    """Read the next node under a key. Returns what turns out to be no part of it."""
    node = pending.popleft()
    found, boxed = marks.field(node), marks.box(node)
    starts_slot = not inline and _starts_slot(key, node)
    if found and found.name in OWN_FIELDS and node.kind != "heading":
        if not found.value and pending and pending[0].kind == "fence":
            node = replace(node, end=pending[0].end, children=[pending.popleft()])
        return _own(key, [node]) if key.slots else [node]
    if node.kind == "table" or (found and found.name in (*marks.KEYS, *OWN_FIELDS)):
        return [node]
    if (boxed and (boxed[0].state == "done" or not starts_slot)) or (node.kind == "heading" and not starts_slot):
        return [node]
    if not starts_slot:
        return _own(key, [node])
    if node.kind in ("item", "heading"):
        return _own(key, _add_slot(key, node, node.children, marks.unquoted(node.text) if yaml else ""))
    following = list(takewhile(lambda line: line.joined, pending))
    for _ in range(len(following) - len(_add_slot(key, node, following))):
        pending.popleft()
    return []


def _starts_slot(key: Key, node: Node) -> bool:
    if not key.slots and node.kind != "fence":
        return key.blank is None or (node.kind == "item" and key.name == "human")
    return node.kind == "item" and (key.name == "human" or key.slots[0].node.kind == "item")


def _add_slot(key: Key, node: Node, under: list[Node], text: str = "") -> list[Node]:
    """Make the node a value of the key, and return what is left of `under`."""
    title = marks.title(node)
    slot = Entry("slot", node, title.text, title.span, Scope(), title.marks, title.priority)
    whole = node.text[title.span.start - node.start :]
    if text and text != node.text:
        slot.text = whole = text
    if key.name == "human" and PARKED in whole:
        slot.text, _, remarks = whole.rpartition(PARKED)
        why, _, answer = remarks.partition(ANSWER)
        slot.why = why.strip()
        if answer.strip():
            slot.fields.append(Field("answer", answer.strip(), slot.span, replace(node, end=node.line)))
        slot.marks = [mark for mark in title.marks if mark.kind == "box"]
    elif words.is_nothing(slot.text):
        key.blank = key.blank or title.span
        return under
    else:
        greedy = node.kind == "text" and node.line != key.node.line
        slot.text, slot.wrapped, under = wrap(slot.text, under, greedy=greedy)
    key.slots.append(slot)
    return under


def _own(key: Key, nodes: list[Node]) -> list[Node]:
    """Give the nodes to the key's last slot as its fields and details. Returns those that cannot be."""
    if not key.slots:
        return nodes
    slot, rest = key.slots[-1], []
    for node in nodes:
        found = marks.field(node)
        if found and found.name in marks.KEYS:
            rest.append(node)
        elif found and found.name in OWN_FIELDS:
            slot.fields += spread(found)
        else:
            slot.notes.append(node)
            rest += _own(key, node.children)
    return rest


def spread(found: Field) -> list[Field]:
    """The field, or one field for each line under it if it has no value of its own."""
    if found.value or not found.node.children:
        return [found]
    return [found._replace(value=child.text, span=child.span) for child in found.node.children]
