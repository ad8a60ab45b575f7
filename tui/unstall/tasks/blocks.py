"""Markdown as a tree of lines that know where they stand, so that an edit can be exact."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, NamedTuple

from markdown_it import MarkdownIt

# People indent freely and put lists straight under <details>, so neither indent nor HTML makes a block opaque here.
# Lists are left as paragraphs, because `Document._grow` nests their items more leniently than CommonMark does.
_MARKDOWN = MarkdownIt("zero").enable(["table", "fence", "blockquote", "hr", "heading", "lheading"])
_MARKDOWN.core.ruler.enableOnly(["normalize", "block"])

LINE_END = re.compile(r"\r\n|\r|\n")
INVISIBLE = re.compile("\x1b\\[[0-9;]*[mK]|[\u200b\u2060]")  # pasted in from a terminal or a web page
_SPACES = re.compile("[\xa0\u202f\u3000\ufeff]")
_FRONT_MATTER = re.compile(r"\s*---[ \t]*\n(?=(?:#.*\n)*[\w -]+:)(?:.*\n)*?(?:---|\.\.\.)[ \t]*$", re.MULTILINE)
_MARGIN = re.compile(r"([\s>]*)((?:[-*+•]|\d{1,9}[.)])(?:\s+|$|(?=\[.?\] )))?")
_BULLET_BEFORE_FENCE = re.compile(r"^[ \t]*[-*+] (?=```|~~~)", re.MULTILINE)
_RULE_UNDER_PIPE = re.compile(r"^(?=.*\|)(.*\n)-{3,}[ \t]*$", re.MULTILINE)  # would make a table of one column
_HEADING = re.compile(r"[\s>]*(?:#+\s*)?")
_CELL = re.compile(r"(?:\\\||[^|])*")
_OPENER = re.compile(r"`[^`]*`|(?<![^\s>])<!--")
_HTML = re.compile(r"(?:</?(?:details|div|p|br|hr)\b[^<>]*>\s*)*(?:<summary>(.*)</summary>)?")

Kind = Literal["root", "heading", "item", "text", "fence", "table", "row", "rule"]


class Span(NamedTuple):
    line: int
    start: int
    end: int


@dataclass(slots=True, eq=False)
class Node:
    kind: Kind
    line: int
    end: int  # the line after its last descendant
    text: str = ""  # without the bullet or the hashes
    start: int = 0  # the column of `text`
    depth: int = 0  # a heading's level, or the indent of anything else
    joined: bool = False  # it goes on with the paragraph of the line above
    children: list["Node"] = field(default_factory=list)

    @property
    def span(self) -> Span:
        return Span(self.line, self.start, self.start + len(self.text))


class Document:
    def __init__(self, source: str) -> None:
        text = _SPACES.sub(" ", INVISIBLE.sub("", LINE_END.sub("\n", source.removeprefix("\ufeff"))))
        self.lines = text.split("\n")
        self.body = 0  # the first line after the front matter
        if match := _FRONT_MATTER.match(text):
            self.body = match[0].count("\n") + 1
            self.lines[: self.body] = [
                "" if line.strip() in ("---", "...") or line.startswith("#") else line
                for line in self.lines[: self.body]
            ]
        self.root = Node("root", 0, 0)
        self.headings: list[Node] = []
        self.fences: list[Node] = []
        self.rules_and_tables: list[Node] = []
        self._hidden_until = -1
        self._last_closer = text.count("\n", 0, text.rfind("-->")) if "-->" in text else -1
        self._grow(node for node in self._nodes() if self._survives_comments(node))

    @cached_property
    def title(self) -> Node | None:
        """The heading that names the whole file."""
        tops = [node for node in self.headings if node.depth == 1]
        return tops[0] if len(tops) == 1 and tops[0] is self.headings[0] else None

    def _nodes(self) -> Iterator[Node]:
        table = self.root
        text = _BULLET_BEFORE_FENCE.sub("", "\n".join(self.lines))
        for token in _MARKDOWN.parse(_RULE_UNDER_PIPE.sub(r"\1***", text)):
            if token.map is None:
                continue
            first, end = token.map
            if token.type == "paragraph_open":
                yield from self.paragraph(first, end)
            elif token.type == "heading_open":
                yield from self._heading(first, end, int(token.tag[1]), underlined=token.markup[0] != "#")
            elif token.type == "hr":
                yield Node("rule", first, end, token.markup)
            elif token.type == "fence":
                yield Node("fence", first, end, token.content.strip(), depth=_indent(self.lines[first]))
            elif token.type == "table_open":
                yield (table := Node("table", first, end, depth=_indent(self.lines[first])))
            elif token.type == "tr_open" and _margin(self.lines[first])[2] and table.children:
                table.end = min(table.end, first)  # a list that starts right under a table
                yield from self.paragraph(first, end)
            elif token.type == "tr_open":
                row = Node("row", first, end, self.lines[first].rstrip())
                if self._survives_comments(row):
                    table.children.append(row)

    def _heading(self, first: int, end: int, level: int, *, underlined: bool) -> Iterator[Node]:
        line = self.lines[first]
        if underlined and (end - first > 2 or _margin(line)[2] or re.search(r"[:=] *\S|^\s*\[", line)):
            yield from self.paragraph(first, end - 1)  # lines above a rule, not an underlined title
            yield Node("rule", end - 1, end, "---")
        else:
            start = len(_prefix(_HEADING, line)[0])
            yield Node("heading", first, end, re.sub(r" #+$", "", line[start:].rstrip()).rstrip(), start, level)

    def paragraph(self, first: int, end: int) -> Iterator[Node]:
        for number in range(first, end):
            line = self.lines[number]
            margin = _margin(line)
            text = line[margin.end() :].rstrip()
            node = Node("item" if margin[2] else "text", number, number + 1, text, margin.end())
            node.depth, node.joined = len(margin[1].expandtabs(4)), number > first and not margin[2]
            if text.startswith("<") and (html := _HTML.fullmatch(text)):
                node.text, node.joined = f"{re.sub('<[^<>]*>', '', html[1])}:" if html[1] else "", False
            yield node

    def _survives_comments(self, node: Node) -> bool:
        """Cut a comment off either end of the node. One in the middle of a line stays part of the text."""
        if node.line <= self._hidden_until:
            return False
        if node.kind == "fence" or "<!--" not in node.text:
            return bool(node.text) or node.kind == "table"
        for match in _OPENER.finditer(node.text):
            if match[0] != "<!--":
                continue
            _, closed, rest = node.text[match.end() :].partition("-->")
            if closed and rest and not match.start():
                node.start += len(node.text) - len(rest.lstrip())
                node.text = rest.lstrip()
                break
            if rest or (not closed and match.start() and node.line >= self._last_closer):
                continue
            if not closed:
                later = range(node.line + 1, len(self.lines))
                self._hidden_until = next((n for n in later if "-->" in self.lines[n]), len(self.lines))
            node.text = node.text[: match.start()].rstrip()
            break
        return bool(node.text)

    def _grow(self, nodes: Iterator[Node]) -> None:
        """Nest by heading level and by indent, which is what a writer means even where CommonMark disagrees."""
        path = [self.root]
        for node in nodes:
            while len(path) > 1 and not _holds(path[-1], node):
                path.pop()
            path[-1].children.append(node)
            for ancestor in path:
                ancestor.end = node.end
            if node.kind == "heading":
                self.headings.append(node)
            elif node.kind in ("fence", "rule", "table"):
                (self.fences if node.kind == "fence" else self.rules_and_tables).append(node)
            if node.kind in ("heading", "item") and len(path) < 40:
                path.append(node)


def _holds(parent: Node, node: Node) -> bool:
    if parent.kind == "heading":
        return node.kind != "heading" or node.depth > parent.depth
    wrapped = node.joined and node.text[0].islower() and not re.search("[:=]", node.text)
    return node.kind != "heading" and (wrapped or node.depth > parent.depth + (node.kind == "item"))


def _prefix(pattern: re.Pattern[str], line: str, start: int = 0) -> re.Match[str]:
    match = pattern.match(line, start)
    assert match, "the pattern can match nothing at all"
    return match


def _margin(line: str) -> re.Match[str]:
    return _prefix(_MARGIN, line)


def _indent(line: str) -> int:
    return len(_margin(line)[1].expandtabs(4))


def cells(row: Node) -> list[Node]:
    """The cells of a table row, each as a node of text."""
    found = []
    position = len(_margin(row.text)[1])
    position += row.text.startswith("|", position)
    while position < len(row.text):
        cell = _prefix(_CELL, row.text, position)[0]
        lead = len(cell) - len(cell.lstrip()) if cell.strip() else min(1, len(cell))
        found.append(Node("row", row.line, row.end, cell.strip(), position + lead))
        position += len(cell) + 1
    return found
