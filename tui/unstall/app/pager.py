"""The widget that scrolls through a long text."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from typing import Protocol, runtime_checkable

from textual.content import Content, Span
from textual.geometry import Region
from textual.message import Message
from textual.strip import Strip

from unstall.app.styled_text import BLANK
from unstall.app.widgets import Draw, Lines, distance_of


class _AcyclicStrip(Strip):
    """A Strip puts itself into its own cache, so that only the garbage collector can free it.

    At a page of them for each key, that brings a pause of 30 ms every few dozen keys (Textual 8.2.8).
    """

    def divide(self, cuts: Iterable[int]) -> Sequence[Strip]:
        cuts = list(cuts)
        return [self] if cuts == [self.cell_length] else super().divide(cuts)


class ScrollingLines(Lines):
    """Keeps each painted line, border and all, so that one which has only moved costs nothing.

    Textual paints only the empty box. It keeps lines by their place, and so would paint all of them again.
    """

    def __init__(self, draw: Draw, *, id: str, title: str) -> None:
        self._painted: dict[tuple[int, str, tuple[Span, ...]], Strip] = {}  # by the width, the text and its styles
        super().__init__(draw, id=id, title=title)

    def notify_style_update(self) -> None:
        super().notify_style_update()
        self._painted = {}

    def render_line(self, y: int) -> Strip:
        return Strip.blank(self.size.width, self.visual_style.rich_style)

    def render_lines(self, crop: Region) -> list[Strip]:
        size, top = self.size, self.gutter.top
        lines = self.lines_at(size)
        inside = self._paint([*lines, *[BLANK] * (size.height - len(lines))])
        rows = (inside[y - top] if 0 <= y - top < len(inside) else self._box_row(y) for y in crop.line_range)
        return [row.crop(crop.x, crop.right) for row in rows]

    def _box_row(self, y: int) -> Strip:
        return super().render_lines(Region(0, y, self.region.width, 1))[0]

    def _paint(self, lines: list[Content]) -> list[Strip]:
        width, gutter = self.size.width, self.gutter
        empty = self._box_row(gutter.top)
        left, right = empty.crop(0, gutter.left), empty.crop(gutter.left + width)
        filters, (_, background) = self.get_line_filters(), self.background_colors

        def paint(line: Content) -> Strip:
            segments = self.segments_of(line, width)
            for line_filter in filters:
                segments = line_filter.apply(segments, background)
            return _AcyclicStrip([*left, *segments, *right], empty.cell_length)

        keys = [(width, line.plain, tuple(line.spans)) for line in lines]
        self._painted = {key: self._painted.get(key) or paint(line) for key, line in zip(keys, lines, strict=True)}
        return [self._painted[key] for key in keys]


@runtime_checkable
class LaidOut(Protocol):
    """A text that knows its length, and can draw any one of its rows."""

    def __len__(self) -> int: ...

    def __getitem__(self, row: int, /) -> Content: ...


class Pager(ScrollingLines):
    """Scrolls through a text, which is laid out only as far as it has been read.

    Textual's own are not used, as they lay all of a text out first. For 20,000 lines, RichLog takes 1.5 s and 60 MB,
    and a Static in a VerticalScroll 2.5 s and 95 MB (Textual 8.2.8).
    """

    class Scrolled(Message):
        """`more` has changed."""

    def __init__(self, text: Callable[[int], Iterator[Content] | LaidOut], *, id: str, title: str = "") -> None:
        super().__init__(self._draw_page, id=id, title=title)
        self._text = text  # from the width
        self._width = 0
        self._rows: LaidOut = []
        self._unread: Iterator[Content] | None = None
        self.top = 0
        self.more = False  # below the last line shown

    def reload(self, *, keep_place: bool = False) -> None:
        self._width = 0
        if not keep_place:
            self.top = 0
        self.redraw()

    def move(self, move: str) -> bool:
        distance = distance_of(move, self.size.height - 1)
        if distance is not None:
            self.go_to(self.top + distance)
        return distance is not None

    def seek(self, wanted: Callable[[Content], bool]) -> None:
        """Scrolls to the next such line, or from the end back to the top."""
        line = self.top + 1
        while self._has(line) and not wanted(self._rows[line]):
            line += 1
        self.go_to(line if self.more else 0)

    def go_to(self, row: int) -> None:
        self.top = row
        self.redraw()

    def _has(self, line: int) -> bool:
        if self._unread and isinstance(self._rows, list):
            self._rows += islice(self._unread, max(line + 1 - len(self._rows), 0))
        return line < len(self._rows)

    def _draw_page(self, width: int, height: int) -> list[Content]:
        if width != self._width:
            self._width, text = width, self._text(width)
            self._rows, self._unread = (text, None) if isinstance(text, LaidOut) else ([], text)
        more = self._has(max(self.top, 0) + height)
        self.top = max(min(self.top, len(self._rows) - height), 0)
        if self.more != more:
            self.more = more
            self.post_message(self.Scrolled())
        return [self._rows[row] for row in range(self.top, min(self.top + height, len(self._rows)))]

    def on_pager_scrolled(self) -> None:
        self.label(subtitle="↓ more" if self.more else "")
