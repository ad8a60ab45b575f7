"""Writes the values of NEXT_AUTO and NEXT_HUMAN."""

import json
import re

from unstall.tasks import words
from unstall.tasks.blocks import Span
from unstall.tasks.model import gist
from unstall.tasks.outline import Entry, Key
from unstall.tasks.parsed_task import ParsedTask, quote
from unstall.tasks.writing import TaskWriter

_PLAIN_YAML = re.compile(r"[^\W\d][\w ()./-]*")


def _set_value(writer: TaskWriter, key: Key, span: Span, text: str) -> None:
    writer.fill(span, _escaped(writer, key, text))


def _escaped(writer: TaskWriter, key: Key, text: str) -> str:
    if key.node.kind == "row":
        return text.replace("|", "\\|")
    if _in_front_matter(writer, key) and not _PLAIN_YAML.fullmatch(text):
        return json.dumps(text, ensure_ascii=False)
    return text


def _in_front_matter(writer: TaskWriter, key: Key) -> bool:
    return key.node.line < writer.outline.document.body


def belongings(writer: TaskWriter, task: ParsedTask) -> list[str]:
    """What the task's slots say that its listed entry does not, as the texts of bullets."""
    known = {(found.name, found.value) for found in task.entry.fields} if task.entry else set()
    texts = []
    for slot in task.slots:
        if slot.why is None and len(gist(slot.text)) > len(gist(task.text)):
            texts.append(f"Note: {slot.text}")
        for found in slot.fields:
            if found.value and (found.name, found.value) not in known:
                label = "DEPENDS ON" if found.name == "needs" else found.name.upper().replace("_", " ")
                texts.append(f"{label}:\n```\n{found.value}\n```" if "\n" in found.value else f"{label}: {found.value}")
        # A box among the details would turn into a task of its own.
        details = re.sub(r"(?<=[-*+.] )\[ \] ", "", quote(slot.notes, writer.outline.document.lines))
        for text in filter(None, re.split(r"(?m)^(?:[-*+]|\d+[.)]) +(?=\S)", details)):
            texts.append(f"Note:\n{text.rstrip()}" if text.startswith(("```", "~~~", "#", "|")) else text.rstrip())
    return texts


def vacate(writer: TaskWriter, task: ParsedTask) -> None:
    """Take the task out of NEXT_AUTO and NEXT_HUMAN, with all that stands under it there."""
    for name in ("auto", "human"):
        keys = writer.outline.keys(name)
        for key in keys:
            own = [slot for slot in key.slots if slot in task.slots]
            for slot in own:
                for node in slot.parts:
                    writer.delete(node.line, node.end)
                if slot is own[0] and own == key.slots and not _is_spare(writer, key, keys):
                    _set_value(writer, key, slot.span, "none")
                else:
                    writer.delete(slot.span.line, slot.span.line + 1)


def _is_spare(writer: TaskWriter, key: Key, keys: list[Key]) -> bool:
    """Whether the key is one line that repeats another, and can go with its value."""
    if len(keys) == 1 or key.slots[0].span.line != key.node.line or _in_front_matter(writer, key):
        return False
    return key is not keys[0] or key.node.kind in ("text", "item")


def point(writer: TaskWriter) -> None:
    """Write the task to run into an empty NEXT_AUTO."""
    for key in writer.outline.keys("auto"):
        if writer.parsed.next and key.blank and not key.slots:
            _set_value(writer, key, key.blank, writer.parsed.next.text)


def hold(writer: TaskWriter, text: str) -> None:
    """Add a value to NEXT_HUMAN, beside those that it has."""
    keys = writer.outline.keys("human")
    if empty := next((key for key in keys if key.blank and not key.slots), None):
        assert empty.blank
        _set_value(writer, empty, empty.blank, text)
    elif not keys or _in_front_matter(writer, keys[-1]):  # where a key cannot be repeated
        _new_key(writer, f"NEXT_HUMAN: {text}")
    elif keys[-1].slots:
        _beside(writer, keys[-1], keys[-1].slots[-1], text)
    else:
        writer.insert(writer.below(keys[-1].node), f"- {text}")


def _beside(writer: TaskWriter, key: Key, slot: Entry, text: str) -> None:
    line, start, end = slot.span
    if line == key.node.line:
        old = writer.lines[line]
        closing = " |" if key.node.kind == "row" else old[end:].partition("<!--")[0].strip()
        is_header = key.node.kind == "row" and re.fullmatch(r"[\s|:>-]+", "".join(writer.lines[line + 1 : line + 2]))
        writer.insert(slot.end + bool(is_header), old[:start] + _escaped(writer, key, text) + closing)
    elif slot.node.kind == "item":
        writer.insert(max(slot.end, slot.node.end), writer.sibling(slot.node) + text)
    elif slot.node.kind == "heading":
        writer.insert(slot.node.line, f"- {text}")
    else:
        writer.insert(slot.end, f"{' ' * slot.node.depth}- {text}")


def _new_key(writer: TaskWriter, line: str) -> None:
    """Under NEXT_AUTO if that is a plain line, and else at the top, below any title."""
    for key in writer.outline.keys("auto"):
        if key.node.kind == "text" and not key.node.children and not key.aside and not _in_front_matter(writer, key):
            writer.insert(key.slots[0].end if key.slots else key.node.end, line)
            return
    document = writer.outline.document
    title = document.title
    has_title = (
        title and not words.field(title.text) and not any(map(str.strip, writer.lines[document.body : title.line]))
    )
    writer.insert_apart(writer.below(title) if title and has_title else document.body, line)
