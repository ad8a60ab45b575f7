"""Three widgets draw everything. They repaint only the lines that changed, which keeps a slow link quiet."""

from collections.abc import Callable, Collection, Iterable, Iterator
from itertools import islice, zip_longest
from typing import Any, Protocol, runtime_checkable

from rich.segment import Segment
from textual.app import App
from textual.content import Content
from textual.geometry import Region, Size
from textual.message import Message
from textual.notifications import SeverityLevel
from textual.strip import Strip
from textual.widget import Widget

from unstall.app.styled_text import ACCENT, BLANK, safe, styled

Draw = Callable[[int, int], Iterable[Content]]  # from the width and the height
_FAR = 10**9


def tell(app: App[Any], message: str, severity: SeverityLevel = "information") -> None:
    """Shows the message in a corner, for as long as it takes to read."""
    app.clear_notifications()
    app.notify(safe(message), severity=severity, markup=False, timeout=2 + len(message) / 15)


class Lines(Widget):
    """Shows what `draw` returns. With `height: auto`, it is as tall as that."""

    ALLOW_SELECT = False

    def __init__(self, draw: Draw, *, id: str | None = None, title: str = "") -> None:
        super().__init__(id=id, classes="box" if title else None)
        self._draw = draw
        self._lines: list[Content] = []
        self._drawn_at: Size | None = None
        self._wanted: tuple[int, int] | None = None  # the width, and the height that it needs
        self._labels = ("", "")
        self.label(title)

    def label(self, title: str, subtitle: str | None = None) -> None:
        subtitle = self._labels[1] if subtitle is None else subtitle
        if self._labels != (title, subtitle):  # Setting either repaints the whole box.
            self._labels = (title, subtitle)
            self.border_title, self.border_subtitle = styled(title) or None, styled(subtitle) or None

    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        self._wanted = (width, sum(1 for _ in islice(self._draw(width, viewport.height), viewport.height)))
        return self._wanted[1]

    def redraw(self) -> None:
        if (wanted := self._wanted) and wanted[1] != self.get_content_height(self.size, self.app.size, wanted[0]):
            self._drawn_at = None
            self.refresh(layout=True)
        elif self._drawn_at is not None:
            before = self._lines
            for y, (old, new) in enumerate(zip_longest(before, self._draw_now(), fillvalue=BLANK)):
                if not old.is_same(new):
                    self.refresh(Region(0, y, self.size.width, 1))

    def _draw_now(self) -> list[Content]:
        width, height = self._drawn_at = self.size
        self._lines = list(islice(self._draw(width, height), height)) if width else []
        return self._lines

    def render_line(self, y: int) -> Strip:
        lines = self._lines if self._drawn_at == self.size else self._draw_now()
        line = (lines[y] if y < len(lines) else BLANK).truncate(self.size.width, ellipsis=True, pad=True)
        pieces = line.render(self.visual_style, end="", parse_style=self.app.stylesheet.parse_style)
        return Strip([Segment(text, style.rich_style) for text, style in pieces]).simplify()


def _distance(move: str, page: int) -> int | None:
    return {"up": -1, "down": 1, "page_up": -page, "page_down": page, "top": -_FAR, "bottom": _FAR}.get(move)


class Rows(Lines):
    """A list with a cursor. Only the rows on screen are ever drawn, so its length costs nothing.

    Textual's OptionList is not used: at 120x40 it sends 11 kB for each move of the cursor, and it takes 2.6 s and
    112 MB to load 100,000 rows (Textual 8.2.8).
    """

    def __init__(self, row: Callable[[int, int], Content], empty: Draw, *, id: str, title: str = "") -> None:
        super().__init__(self._draw_rows, id=id, title=title)
        self._row = row  # from the index and the width
        self._empty = empty
        self._top = 0
        self.count = 0
        self.cursor = 0
        self.headings: Collection[int] = ()  # rows that the cursor passes over. Each has an ordinary row under it.

    def place(self, cursor: int) -> None:
        cursor = max(min(cursor, self.count - 1), 0)
        if cursor in self.headings:
            cursor += -1 if 0 < cursor < self.cursor else 1
        self.cursor = cursor
        self.redraw()

    def move(self, move: str) -> bool:
        distance = _distance(move, self.size.height)
        if distance is not None:
            self.place(self.cursor + distance)
        return distance is not None

    def _draw_rows(self, width: int, height: int) -> Iterator[Content]:
        if not self.count:
            yield from (line.pad_left(1) for line in self._empty(width - 1, height))
        first_needed = self.cursor - 1 if self.cursor - 1 in self.headings else self.cursor
        self._top = max(min(self._top, first_needed, self.count - height), self.cursor - height + 1, 0)
        for index in range(self._top, min(self._top + height, self.count)):
            row = self._row(index, width - 2).truncate(width - 2, ellipsis=True, pad=True) + " "
            yield (styled("▌", ACCENT) + row).stylize_before("$selected") if index == self.cursor else row.pad_left(1)


@runtime_checkable
class LaidOut(Protocol):
    """A text that knows its length, and can draw any one of its rows."""

    def __len__(self) -> int: ...

    def __getitem__(self, row: int, /) -> Content: ...


class Pager(Lines):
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
        distance = _distance(move, self.size.height - 1)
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
        self.label(self._labels[0], "↓ more" if self.more else "")
