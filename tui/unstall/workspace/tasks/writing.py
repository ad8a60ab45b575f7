"""Writes single things in the file's own style: a state, a field, a listed task, a key's value."""

import json
import re

from unstall.workspace.tasks import marks, words
from unstall.workspace.tasks.blocks import Node, Span
from unstall.workspace.tasks.board import Board
from unstall.workspace.tasks.cards import Card
from unstall.workspace.tasks.draft import Draft
from unstall.workspace.tasks.marks import Mark
from unstall.workspace.tasks.model import State
from unstall.workspace.tasks.outline import Entry, Key
from unstall.workspace.tasks.tables import columns

_PLAIN_YAML = re.compile(r"[^\W\d][\w ()./-]*")


class Writer(Draft):
    def __init__(self, board: Board) -> None:
        super().__init__(board.source)
        self.board = board
        self.outline = board.outline

    def _word(self, state: State, old: Mark) -> str:
        """How this file writes the state where it has marks like `old`."""
        was = self.at(old.word)
        others = (mark for card in self.board.cards for mark in card.marks if mark[:2] == (old.kind, state))
        is_sign = was.strip("\ufe0f") in words.SIGNS
        bare = self.lines[old.word.line][old.word.start - 1 : old.word.start] != "["
        if is_sign and (bare or state == "done"):
            return "✅" if state == "done" else "⬜"
        if old.kind == "box":
            return next(
                (used for mark in others if (used := self.at(mark.word)) in ("x", "X")), "x" if state == "done" else " "
            )
        if was.startswith("["):
            return "[x]" if state == "done" else "[ ]"
        used = next((word for mark in others if not re.search(r"\d", word := self.at(mark.word))), "")
        return used if old.kind == "status" and used else words.state_word(state, like=was)

    def restate(self, mark: Mark, state: State) -> None:
        word = self._word(state, mark)
        self.replace(mark.word, word if self.at(mark.word) else self._spaced(mark.word, word, mark.kind != "box"))

    def _spaced(self, span: Span, text: str, needed: bool = True) -> str:
        return f" {text}" if needed and self.lines[span.line][span.start - 1 : span.start] != " " else text

    def finish(self, card: Card) -> None:
        entry = card.entry
        assert entry
        own = [mark for mark in card.marks if not any(mark.word.line == slot.span.line for slot in card.pointers)]
        for mark in own:
            self.restate(mark, "done")
        if own:
            return
        if entry.form == "heading":
            self.attach(entry, "Status: done")
        elif entry.form == "row" or (entry.scope.section != "title" and self.uses_boxes):
            self.replace(entry.span._replace(end=entry.span.start), "[x] ")
        else:
            title = next((node.text for kind, node in self.outline.sections if kind in words.STATES), "")
            self.append(entry.span, f" ({words.state_word('done', like=words.name(title))})")

    @property
    def uses_boxes(self) -> bool:
        return any(entry.form == "box" for entry in self.outline.entries)

    def attach(self, entry: Entry, *lines: str) -> None:
        """Add fields or details under a listed task, above any tasks that it holds."""
        if entry.form == "row":
            self.append(entry.span, _in_cell(lines))
        elif entry.form == "heading":
            status = next((found.node for found in entry.fields if found.node.kind in ("item", "text")), None)
            at = status.end if status and status.line < _first_heading(entry.node) else entry.node.line + 1
            at += bool(re.fullmatch(r"[-=]+\s*", "".join(self.lines[at : at + 1]))) and not status
            self.insert(at, *_bullets("", lines))
        else:
            nested = next((node.line for node in entry.node.children if node.kind == "item"), None)
            at = entry.children[0].node.line if entry.children else entry.node.end
            if entry.children:
                at = max([entry.node.line + 1, *(node.end for node in entry.wrapped)])
            indent = re.sub(r"[^\s>]", " ", self._margin(entry.node)) if entry.node.kind == "item" else "  "
            if nested is not None:
                indent = re.split(r"[^\s>]", self.lines[nested])[0]
            self.insert(at, *_bullets(indent, lines))

    def _margin(self, node: Node) -> str:
        """The indent and the bullet of a line."""
        return self.lines[node.line][: node.start].removeprefix("\ufeff").partition("<!--")[0]

    def sibling(self, node: Node) -> str:
        """The margin of a new item below this one."""
        return re.sub(r"\d+", lambda match: str(int(match[0]) + 1), self._margin(node))

    def list_task(self, text: str, *under: str, near: Card | None = None) -> None:
        """Add an open task: above `near`, or where it runs last."""
        tops = [
            card
            for card in self.board.cards
            if card.entry and card.entry.scope.state in ("ready", "active") and not card.is_group and _is_top(card)
        ]
        if near and near in tops and near.entry and not re.search(r"\d", self._margin(near.entry.node)):
            self._list_like(near.entry, near.entry.node.line, text, under)
            return
        last = max(tops, key=_lateness, default=None)
        section = next((node for kind, node in self.outline.sections[::-1] if kind in ("ready", "backlog")), None)
        if last and last.entry and (last.entry.scope.state == "ready" or not section):
            self._list_like(last.entry, max(last.entry.node.end, last.entry.end), text, under)
            return
        bare = self.outline.entries and not self.uses_boxes
        lines = [f"- {'' if bare else '[ ] '}{text}", *_bullets("  ", under)]
        if section:
            self.add_to_section(section, *lines)
        else:
            found = (
                node.line for kind, node in self.outline.sections if kind == "discoveries" and node.kind == "heading"
            )
            self.new_section("Backlog", next(found, len(self.lines)), *lines)

    def _list_like(self, model: Entry, at: int, text: str, under: tuple[str, ...]) -> None:
        node = model.node
        if model.form == "row":
            self.insert(at, self._row_like(model, text.replace("|", "\\|") + _in_cell(under)))
        elif model.form == "heading":
            status = next((found for found in model.fields if found.name == "status" and found.value), None)
            line = "- Status: todo"
            if status and status.node.kind in ("item", "text") and (mark := marks.status(status)):
                line = self.lines[status.span.line][: status.span.start] + self._word("ready", mark)
            self.insert_apart(at, f"{'#' * node.depth} {text}", line, *_bullets("", under))
        else:
            margin = self.sibling(node)
            box = "" if model.form == "bullet" else "`[ ]` " if node.text.startswith("`") else "[ ] "
            tag = " (todo)" if model.form == "bullet" and model.marks and model.scope.section in ("", "title") else ""
            indent = re.sub(r"[^\s>]", " ", margin) if node.kind == "item" else "  "
            self.insert(at, f"{margin}{box}{text}{tag}", *_bullets(indent, under))

    def _row_like(self, model: Entry, text: str) -> str:
        names = columns(_table_of(self.outline.document.root, model.node))
        values = [""] * len(names)
        values[names.index("task")] = text
        status = next(
            (mark for found in model.fields if found.name == "status" and (mark := marks.status(found))), None
        )
        if "status" in names:
            values[names.index("status")] = self._word("ready", status) if status else "todo"
        elif model.marks:
            values[names.index("task")] = f"[ ] {text}"
        return re.split(r"[^\s>]", model.node.text)[0] + f"| {' | '.join(values)} |"

    def add_to_section(self, section: Node, *lines: str) -> None:
        """At the end of the section's own lines, in the place of any "(none)"."""
        own = [node for node in section.children if node.kind != "heading"]
        for node in self.outline.placeholders:
            if any(node.line == child.line for child in own) and node.end == node.line + 1:
                self.delete(node.line, node.end)
                self.insert(node.line, *lines)
                return
        if section.kind == "item":
            self.insert(section.end, *(" " * (section.depth + 2) + line for line in lines))
        elif own:
            self.insert(own[-1].end, *([] if own[-1].kind == "item" else [""]), *lines)
        else:
            self.insert(self.below(section), *lines)

    def below(self, heading: Node) -> int:
        """The line after a heading, and after its underline."""
        return heading.line + 1 + (heading.kind == "heading" and "#" not in self._margin(heading))

    def new_section(self, title: str, at: int, *lines: str) -> None:
        """As a heading that no other section holds."""
        tops = [node.depth for node in self.outline.document.headings]
        self.insert_apart(at, f"{'#' if tops.count(1) > 1 else '##'} {title}", *lines)

    def set_value(self, key: Key, span: Span, text: str) -> None:
        self.replace(span, self._spaced(span, self.value(key, text), span.start == span.end))

    def value(self, key: Key, text: str) -> str:
        if key.node.kind == "row":
            return text.replace("|", "\\|")
        if key.node.line < self.outline.document.body and not _PLAIN_YAML.fullmatch(text):
            return json.dumps(text, ensure_ascii=False)
        return text


def _is_top(card: Card) -> bool:
    parent = card.parent
    return not parent or (
        parent.is_group and parent.state in ("ready", "active") and not parent.after and _is_top(parent)
    )


def _lateness(card: Card) -> tuple[bool, int, bool, int]:
    assert card.entry
    scope = card.entry.scope
    return scope.state == "ready", 2 if scope.priority is None else scope.priority, scope.backlog, card.line


def _first_heading(node: Node) -> int:
    return next((child.line for child in node.children if child.kind == "heading"), node.end)


def _table_of(node: Node, row: Node) -> Node:
    while node.kind != "table":
        node = next(child for child in node.children if child.line <= row.line < child.end)
    return node


def _bullets(indent: str, lines: tuple[str, ...]) -> list[str]:
    """Each text as a bullet, with its further lines under it."""
    return [
        f"{indent}{'  ' if n else '- '}{line}".rstrip() for text in lines for n, line in enumerate(text.split("\n"))
    ]


def _in_cell(lines: tuple[str, ...]) -> str:
    flat = (re.sub(r"\n```\n(.*)\n```", r" \1", text, flags=re.DOTALL).replace("\n", "; ") for text in lines)
    return "".join(
        f"<br>{text if marks.is_labelled(Node('text', 0, 1, text)) else f'Note: {text}'}" for text in flat
    ).replace("|", "\\|")
