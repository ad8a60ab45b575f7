"""Writes a state or a field on a listed task, in the file's own style."""

import re
from collections.abc import Sequence

from unstall.tasks import marks, words
from unstall.tasks.blocks import Node, Span
from unstall.tasks.line_editor import LineEditor
from unstall.tasks.marks import Field, Mark
from unstall.tasks.model import TaskState
from unstall.tasks.outline import Entry
from unstall.tasks.parsed_file import ParsedTaskFile
from unstall.tasks.parsed_task import ParsedTask


class TaskWriter(LineEditor):
    def __init__(self, parsed: ParsedTaskFile) -> None:
        super().__init__(parsed.source)
        self.parsed = parsed
        self.outline = parsed.outline

    @property
    def uses_boxes(self) -> bool:
        return any(entry.form == "box" for entry in self.outline.entries)

    @property
    def end_of_tasks(self) -> int:
        """The line above which a new section of tasks goes: that of the discoveries' heading, or past the last."""
        discoveries = (node for kind, node in self.outline.sections if kind == "discoveries")
        return next((node.line for node in discoveries if node.kind == "heading"), len(self.lines))

    def word(self, state: TaskState, like: Mark) -> str:
        """How this file writes "done" or "ready" in marks like this one."""
        was = self.at(like.word)
        all_marks = (mark for task in self.parsed.tasks for mark in task.marks)
        used = [self.at(mark.word) for mark in all_marks if mark.kind == like.kind and mark.state == state]
        if like.kind == "box" and self.lines[like.word.line][: like.word.start].endswith("["):
            return " " if state != "done" else next((one for one in used if one in ("x", "X")), "x")
        if was in ("☐", "☑", "☒"):
            return "☑" if state == "done" else "☐"
        if was.strip("\ufe0f") in words.SIGNS:
            return "✅" if state == "done" else "⬜"
        if was.startswith("["):
            return "[x]" if state == "done" else "[ ]"
        plain = (one for one in used if like.kind == "status" and one.strip("-—–") and not re.search(r"\d", one))
        return next(plain, "") or words.state_word(state, like=was)

    def restate(self, mark: Mark, state: TaskState) -> None:
        (self.replace if mark.kind == "box" else self.fill)(mark.word, self.word(state, mark))

    def fill(self, span: Span, text: str) -> None:
        """Replace a value. Where there was none, a space sets it apart from its label."""
        is_tight = span.start == span.end and not self.lines[span.line][: span.start].endswith(" ")
        self.replace(span, f" {text}" if is_tight else text)

    def finish(self, task: ParsedTask) -> None:
        entry = task.entry
        assert entry, "only a listed task can be marked"
        blocks = [mark for mark in task.marks if mark.kind == "tag" and mark.state == "blocked"]
        for mark in task.marks:
            if mark in blocks:
                self.replace(mark.whole, "")
            else:
                self.restate(mark, "done")
        if task.marks != blocks:
            return
        if entry.form == "row" or (entry.form == "bullet" and entry.scope.section != "title" and self.uses_boxes):
            self.replace(entry.span._replace(end=entry.span.start), "[x] ")
        else:
            heading = next((node.text for kind, node in self.outline.sections if kind in words.STATES), "")
            self.append(entry.span, f" ({words.state_word('done', like=words.name(heading))})")

    def mark_as_task(self, entry: Entry) -> None:
        """Give an open box to a task that was only guessed at."""
        if entry.is_guess or (entry.form == "bullet" and entry.scope.section == "title"):
            self.replace(entry.span._replace(end=entry.span.start), "[ ] ")

    def attach(self, entry: Entry, *texts: str) -> None:
        """Add fields or details to a listed task, above any tasks that it holds."""
        node = entry.node
        if entry.form == "row":
            self.append(entry.span, in_cell(texts))
        elif entry.form == "heading":
            first = node.children[0] if node.children else node
            at = first.end if first.kind == "item" and marks.field(first) else self.below(node)
            self.insert(at, *bullets("", texts))
        else:
            nested = (self.indent(child.line) for child in node.children if child.kind == "item")
            at = (entry.wrapped or [node])[-1].line + 1 if entry.children else node.end
            self.insert(at, *bullets(next(nested, self.inside(self.margin(node))), texts))

    def relabel(self, task: ParsedTask, found: Field, label: str) -> None:
        """Give a field another label, and keep its value."""
        node = found.node
        if node.span == found.span and task.entry:  # a cell, whose label is its column's header
            self.replace(found.span, "")
            self.attach(task.entry, f"{label}: {found.value}")
        else:
            old_label = node.span._replace(end=found.span.start) if node.line == found.span.line else node.span
            self.replace(old_label, f"{label}: ")

    def indent(self, line: int) -> str:
        return re.split(r"[^\s>]", self.lines[line], maxsplit=1)[0]

    def margin(self, node: Node) -> str:
        """The indent and the bullet of a line."""
        return self.lines[node.line][: node.start].partition("<!--")[0]

    def inside(self, margin: str) -> str:
        """The indent of what an item with this margin holds."""
        bullet = margin.lstrip(" \t>")
        return margin.removesuffix(bullet) + " " * max(2, len(bullet))

    def sibling(self, node: Node) -> str:
        """The margin of a new item below this one."""
        return re.sub(r"\d+", lambda match: str(int(match[0]) + 1), self.margin(node))

    def below(self, heading: Node) -> int:
        """The line after a heading, and after its underline."""
        return heading.line + 1 + (heading.kind == "heading" and "#" not in self.margin(heading))


def bullets(indent: str, texts: Sequence[str]) -> list[str]:
    """Each text as a bullet, with its further lines under it."""
    return [
        f"{indent}{'  ' if n else '- '}{line}".rstrip() for text in texts for n, line in enumerate(text.split("\n"))
    ]


def in_cell(texts: Sequence[str]) -> str:
    """The same for a table cell, which has one line."""
    flat = (re.sub(r"\n```\n(.*)\n```", r" \1", text, flags=re.DOTALL).replace("\n", "; ") for text in texts)
    labelled = (text if re.match(r"[\w ]{1,20}:", text) else f"Note: {text}" for text in flat)
    return "".join(f"<br>{text}" for text in labelled).replace("|", "\\|")
