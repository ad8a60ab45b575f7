"""What every screen has in common: a bar of keys, and a chance to act on each."""

from collections.abc import Callable, Iterable, Iterator

from textual.app import ComposeResult
from textual.content import Content
from textual.events import Key
from textual.screen import Screen

from unstall.app.keys import Keymap
from unstall.app.pager import Pager
from unstall.app.refusals import refusal
from unstall.app.styled_text import fitting, join
from unstall.app.view import View
from unstall.app.widgets import Lines
from unstall.records import TaskRecord, Turn

Hints = tuple[Iterable[Content], Iterable[Content]]  # those shown as far as they fit, and those that end the bar


class Page(Screen[None], inherit_bindings=False):
    HAS_REVIEW_KEYS = False

    def __init__(self, keymap: Keymap) -> None:
        super().__init__()
        self.keymap = keymap

    async def press(self, event: Key) -> bool:
        """Deals with a key that has a fixed meaning here, whatever the keymap says."""
        return False

    async def act(self, name: str) -> bool:
        """Does the action if it means something particular here."""
        if name in ("back", "quit"):
            await self.app.pop_screen()
        return name in ("back", "quit")

    def redraw(self) -> None:
        for lines in self.query(Lines):
            lines.redraw()

    def on_screen_resume(self) -> None:
        if self.is_mounted:
            self.redraw()

    def hints(self) -> Hints:
        return (), [self.keymap.hint("back")]

    def key_bar(self) -> Lines:
        def draw(width: int, height: int) -> list[Content]:
            some, always = self.hints()
            end = join(always)
            return [join([fitting(some, width - end.cell_length - 2), end])]

        return Lines(draw, id="keys")


class WorkspacePage(Page):
    """A page that is handed each new View of the workspace."""

    def __init__(self, keymap: Keymap, view: View) -> None:
        super().__init__(keymap)
        self.view = view

    @property
    def selected_turn(self) -> Turn | None:
        return None

    @property
    def selected_record(self) -> TaskRecord | None:
        return None

    @property
    def selected_task(self) -> str:
        return ""

    def show(self, view: View) -> None:
        self.view = view
        if self.is_mounted:  # Otherwise it catches up when it first appears.
            self.redraw()

    def usable_hints(self, *names: str) -> list[Content]:
        """The hints for those of the actions that can go ahead."""
        return [self.keymap.hint(name) for name in names if not refusal(name, self.view)]


class TextPage(WorkspacePage):
    """A page that is one scrolling text."""

    def __init__(self, keymap: Keymap, view: View, title: str, text: Callable[[int], Iterator[Content]]) -> None:
        super().__init__(keymap, view)
        self.pager = Pager(text, id="page", title=title)

    def compose(self) -> ComposeResult:
        yield self.pager
        yield self.key_bar()

    async def act(self, name: str) -> bool:
        return self.pager.move(name) or await super().act(name)
