"""A diff as rows of the screen. A row is drawn only when it is asked for, so a diff's length costs nearly nothing."""

from bisect import bisect_right
from collections.abc import Iterable
from functools import partial
from itertools import accumulate

from rich.cells import cell_len
from textual.content import Content

from unstall.app import words
from unstall.app.background import in_thread
from unstall.app.diff.parsing import CODE, parse_diff
from unstall.app.diff.syntax import coloured, lexer_for, passage_starts
from unstall.app.styled_text import BAD, BLANK, BOLD, GOOD, MUTED, heading, safe, styled

_SIGNS = {"+": (GOOD, "$added"), "-": (BAD, "$removed"), " ": (MUTED, "")}  # the sign's colour, and the row's


class Diff:
    """Making one is slow for a long diff or a new language, so it is done in a thread."""

    def __init__(self, unified: str) -> None:
        self.lines = parse_diff(safe(unified))
        self.cells = [len(line.text) if line.text.isascii() else cell_len(line.text) for line in self.lines]
        self.digits = len(str(max((line.number for line in self.lines), default=0)))
        self.files = [index for index, line in enumerate(self.lines) if line.kind == "file"]
        self._passage_starts = [*passage_starts(self.lines), len(self.lines)]
        self._passages: dict[int, list[Content]] = {}  # by the index of the first line
        for index in self.files:
            lexer_for(self.lines[index].path)

    def code(self, index: int) -> Content:
        """That line, in its syntax colours."""
        start, end = self._passage_around(index)
        if start not in self._passages:
            self._passages[start] = coloured(self.lines[start:end])
        return self._passages[start][index - start]

    async def colour_ahead(self, indexes: Iterable[int]) -> None:
        """Colours those lines in the background, in that order, and forgets the colours of all others."""
        wanted = dict(map(self._passage_around, indexes))
        self._passages = {start: lines for start, lines in self._passages.items() if start in wanted}
        for start, end in wanted.items():
            if start not in self._passages:
                self._passages[start] = await in_thread(partial(coloured, self.lines[start:end]))

    def _passage_around(self, index: int) -> tuple[int, int]:
        after = bisect_right(self._passage_starts, index)
        return self._passage_starts[after - 1], self._passage_starts[after]


class DiffRows:
    """A long line goes on in the next rows, so that nothing is hidden from a reviewer."""

    def __init__(self, diff: Diff, width: int) -> None:
        self._diff = diff
        self._width = width
        self._room = max(width - diff.digits - 3, 2)
        heights = [1 if cells <= self._room else self._height(index) for index, cells in enumerate(diff.cells)]
        for index in diff.files:
            heights[index] = 2  # a blank row, and the heading
        self._first_rows = [0, *accumulate(heights)]
        self.file_rows = [self._first_rows[index] + 1 for index in diff.files]

    def __len__(self) -> int:
        return self._first_rows[-1]

    async def colour_ahead(self, rows: Iterable[int]) -> None:
        await self._diff.colour_ahead(self._line_at(row) for row in rows if 0 <= row < len(self))

    def row(self, row: int) -> Content:
        index = self._line_at(row)
        line, part = self._diff.lines[index], row - self._first_rows[index]
        if line.kind == "file":
            return self._file_heading(line.path, line.text) if part else BLANK
        margin = " " * self._diff.digits
        if line.kind == "gap":
            return styled(f"{margin[1:]}…", MUTED)
        step = self._characters_per_row(index)
        if line.kind not in CODE:
            return styled(f"{margin}   {line.text[part * step : (part + 1) * step]}", MUTED)
        colour, row_style = _SIGNS[line.kind]
        number = margin if part else str(line.number).rjust(self._diff.digits)
        start = Content.assemble((number, MUTED), (f" {line.kind} ", f"{colour} {BOLD}"))
        text = start + self._diff.code(index)[part * step : (part + 1) * step]
        return text.truncate(self._width, pad=True).stylize_before(row_style) if row_style else text

    def _file_heading(self, path: str, change: str) -> Content:
        title = f"{path} ({change})" if change else path
        return heading(words.path_end(styled(title), self._width - 3).plain, self._width)

    def _line_at(self, row: int) -> int:
        return bisect_right(self._first_rows, row) - 1

    def _characters_per_row(self, index: int) -> int:
        """A character may be two cells wide, so a long line that has such ones gets half as many to a row."""
        cells, characters = self._diff.cells[index], len(self._diff.lines[index].text)
        if cells <= self._room:
            return characters
        return self._room if self._diff.lines[index].text.isascii() or cells == characters else self._room // 2

    def _height(self, index: int) -> int:
        return -(-len(self._diff.lines[index].text) // self._characters_per_row(index))
