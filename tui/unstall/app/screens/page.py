"""What every screen has in common: a bar of keys, and a chance to act on each."""

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

from textual.app import ComposeResult
from textual.content import Content
from textual.events import Key
from textual.screen import Screen

from unstall.app.ink import fitting, join
from unstall.app.widgets import Lines, Pager

if TYPE_CHECKING:
    from unstall.app.monitor import Monitor


class Page(Screen[None], inherit_bindings=False):
    def __init__(self, monitor: "Monitor") -> None:
        super().__init__()
        self.monitor = monitor

    async def press(self, event: Key) -> bool:
        """Whether the key is dealt with. If not, it goes to the field that has the focus."""
        if name := self.monitor.keymap.action(event):
            await self.monitor.perform(name)
        return True

    async def act(self, name: str) -> bool:
        """Does the action if it means something particular here."""
        if name in ("back", "quit"):
            await self.monitor.pop_screen()
        return name in ("back", "quit")

    def show(self) -> None:
        """Catches up with the monitor's view."""
        for lines in self.query(Lines):
            lines.redraw()

    def on_screen_resume(self) -> None:
        self.show()

    def hints(self) -> tuple[Iterable[Content], Iterable[Content]]:
        """The keys to show as far as they fit, and those that always end the bar."""
        return (), [self.monitor.keymap.hint("back")]

    def key_bar(self) -> Lines:
        def draw(width: int, height: int) -> list[Content]:
            some, always = self.hints()
            end = join(always)
            return [join([fitting(some, width - end.cell_length - 2), end])]

        return Lines(draw, id="keys")


class TextPage(Page):
    """A page that is one scrolling text."""

    def __init__(self, monitor: "Monitor", title: str, text: Callable[[int], Iterable[Content]]) -> None:
        super().__init__(monitor)
        self.pager = Pager(text, id="page", title=title)

    def compose(self) -> ComposeResult:
        yield self.pager
        yield self.key_bar()

    async def act(self, name: str) -> bool:
        return self.pager.move(name) or await super().act(name)
