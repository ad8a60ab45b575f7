"""The widgets for panels and lists. They repaint only the lines that changed, which keeps a slow link quiet."""

from collections.abc import Callable, Collection, Iterable, Iterator
from itertools import islice, zip_longest
from typing import Any

from rich.segment import Segment
from textual.app import App
from textual.content import Content
from textual.geometry import Region, Size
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

    def label(self, title: str | None = None, subtitle: str | None = None) -> None:
        """Sets the texts on the border. One that is not given stays."""
        title = self._labels[0] if title is None else title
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
            before, width = self._lines, self.size.width
            pairs = enumerate(zip_longest(before, self._draw_now(), fillvalue=BLANK))
            if changed := [Region(0, y, width, 1) for y, (old, new) in pairs if not old.is_same(new)]:
                self.refresh(*changed)

    def _draw_now(self) -> list[Content]:
        width, height = self._drawn_at = self.size
        self._lines = list(islice(self._draw(width, height), height)) if width else []
        return self._lines

    def lines_at(self, size: Size) -> list[Content]:
        return self._lines if self._drawn_at == size else self._draw_now()

    def render_line(self, y: int) -> Strip:
        size = self.size
        lines = self.lines_at(size)
        return Strip(self.segments_of(lines[y] if y < len(lines) else BLANK, size.width), size.width)

    def segments_of(self, line: Content, width: int) -> list[Segment]:
        """The line in the theme's colours, at exactly that width."""
        line = line.truncate(width, ellipsis=True, pad=True)
        pieces = line.render(self.visual_style, end="", parse_style=self.app.stylesheet.parse_style)
        return list(Segment.simplify(Segment(text, style.rich_style) for text, style in pieces))


def distance_of(move: str, page: int) -> int | None:
    """How many rows the action moves, or None if it is not a move."""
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
        distance = distance_of(move, self.size.height)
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
