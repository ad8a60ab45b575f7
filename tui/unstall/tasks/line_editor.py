"""Changes to a few places of a text, which leave every other byte as it is."""

import re
from collections import defaultdict

from unstall.tasks.blocks import INVISIBLE, LINE_END, Span

_LINE = re.compile(r"([^\r\n]*)(\r\n|\r|\n|$)")


class LineEditor:
    """Positions are those of the source, whatever has been changed so far."""

    def __init__(self, source: str) -> None:
        pairs = [pair for pair in _LINE.findall(source.removeprefix("\ufeff")) if pair != ("", "")]
        self.lines = [INVISIBLE.sub("", line) for line, _ in pairs]  # as they are read, so that columns agree
        self._written: list[str] = [line for line, _ in pairs]
        self._ends: list[str] = [end for _, end in pairs]
        self._mark = "\ufeff" if source.startswith("\ufeff") else ""
        self._newline = match[0] if (match := LINE_END.search(source)) else "\n"
        self._replaced: dict[int, dict[Span, str]] = defaultdict(dict)
        self._inserted: dict[int, list[str]] = defaultdict(list)
        self._deleted: set[int] = set()

    def at(self, span: Span) -> str:
        return self.lines[span.line][span.start : span.end]

    def replace(self, span: Span, text: str) -> None:
        self._replaced[span.line][span] = text

    def append(self, span: Span, text: str) -> None:
        """Put text right after a span."""
        end = span._replace(start=span.end)
        self.replace(end, self._replaced[span.line].get(end, "") + text)

    def insert(self, line: int, *lines: str) -> None:
        """Put lines above a line."""
        self._inserted[min(line, len(self.lines))] += lines

    def insert_apart(self, line: int, *lines: str) -> None:
        """As `insert`, with a blank line between them and each neighbour."""
        above = [""] if 0 < line <= len(self.lines) and self.lines[line - 1].strip() else []
        below = [""] if line < len(self.lines) and self.lines[line].strip() else []
        self.insert(line, *above, *lines, *below)

    def delete(self, start: int, end: int) -> None:
        self._deleted.update(range(start, end))

    def text(self) -> str:
        out = []
        for number, (line, end) in enumerate(zip(self._written, self._ends, strict=True)):
            line = self.lines[number] if number in self._replaced else line
            out += [added + self._newline for added in self._inserted.get(number, ())]
            for span, text in sorted(self._replaced.get(number, {}).items(), reverse=True):
                line = line[: span.start] + text + line[span.end :]
            if number not in self._deleted:
                out.append(line + (end or self._newline))
        out += [added + self._newline for added in self._inserted.get(len(self.lines), ())]
        if out and self._ends and not self._ends[-1]:
            out[-1] = out[-1].rstrip("\r\n")
        return self._mark + "".join(out)
