"""The text around a task that belongs to it: what its headings say, and what follows its box."""

from bisect import bisect_left

from unstall.tasks.blocks import Node
from unstall.tasks.outline import Entry, Outline
from unstall.text import clip

_LONGEST_INTRODUCTION = 1500  # characters; every task under a heading pays for them
_LONGEST_SEQUEL = 12_000


class Surroundings:
    def __init__(self, outline: Outline) -> None:
        self._document = document = outline.document
        self._introductions: dict[Node, str] = {}
        parts = [
            *document.headings,
            *(entry.node for entry in (*outline.entries, *outline.unmarked) if entry.form != "row"),
            *(key.node for key in outline.all_keys),
            *(node for _, node in outline.sections if node.kind == "text"),
            *document.rules_and_tables,
        ]
        code = {line for fence in document.fences for line in range(fence.line, fence.end)}
        comments = {number for number, line in enumerate(document.lines) if line.startswith("<!--")} - code
        self._starts = sorted({node.line for node in parts} | comments | {len(document.lines)})

    def sequel(self, entry: Entry) -> range:
        """The lines that follow a box up to the next part of the file, such as the code of a plan's step."""
        start = max(entry.node.end, entry.end)
        return self._lines_from(start) if entry.form == "box" else range(start, start)

    def has_code(self, lines: range) -> bool:
        return any(fence.line in lines for fence in self._document.fences)

    def text_after(self, entry: Entry) -> str:
        return clip(self._text(self.sequel(entry)), _LONGEST_SEQUEL)

    def headings(self, entry: Entry) -> list[str]:
        """Each topic above the task with its opening words, the innermost first. A plan's title states its goal."""
        title = self._document.title
        headings = [title, *entry.scope.topics] if title and entry.scope.phase else entry.scope.topics
        return [self._introduction(heading) for heading in reversed(headings)]

    def _introduction(self, heading: Node) -> str:
        if heading not in self._introductions:
            text = clip(self._text(self._lines_from(heading.line + 1)), _LONGEST_INTRODUCTION)
            self._introductions[heading] = f"Under: {heading.text}\n{text}".rstrip()
        return self._introductions[heading]

    def _lines_from(self, start: int) -> range:
        lines = self._document.lines
        end = self._starts[bisect_left(self._starts, min(start, len(lines)))]
        while end > start and (not lines[end - 1].strip() or lines[end - 1].rstrip("*_ ").endswith(":")):
            end -= 1  # A label there announces the next part.
        return range(start, end)

    def _text(self, lines: range) -> str:
        return "\n".join(self._document.lines[lines.start : lines.stop]).strip("\n")
