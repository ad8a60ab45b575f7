"""The three dialogs: confirm, type a line, and pick from a list. Escape always backs out."""

from collections.abc import Awaitable, Callable, Iterable, Mapping
from typing import TYPE_CHECKING

from textual.app import ComposeResult
from textual.containers import Container
from textual.content import Content
from textual.events import Key, Paste
from textual.widgets import Input

from unstall.app.ink import MUTED, block, ink
from unstall.app.keys import hint
from unstall.app.screens.page import Page
from unstall.app.widgets import Pager, Rows
from unstall.text import printable

if TYPE_CHECKING:
    from unstall.app.monitor import Monitor


class Dialog(Page):
    def __init__(self, monitor: "Monitor", title: str) -> None:
        super().__init__(monitor)
        self._heading = title

    def frame(self) -> Container:
        frame = Container(id="dialog")
        frame.border_title = ink(self._heading)
        return frame

    async def press(self, event: Key) -> bool:
        if event.key in ("escape", "ctrl+c"):
            await self.monitor.pop_screen()
        return event.key in ("escape", "ctrl+c")

    async def close(self) -> bool:
        """False if it has closed already, as when enter is pressed twice."""
        if is_open := self.monitor.screen is self:
            await self.monitor.pop_screen()
        return is_open


class Question(Dialog):
    """A dialog with a text, which scrolls if it is long."""

    def __init__(self, monitor: "Monitor", title: str, text: str) -> None:
        super().__init__(monitor, title)
        self._pager = Pager(lambda width: block(text, width), id="question")

    def answers(self) -> list[Content]:
        """The hints for the keys that answer it."""
        return []

    def hints(self) -> tuple[Iterable[Content], Iterable[Content]]:
        more = [hint("↓", "read the rest")] if self._pager.more else []
        return [*self.answers(), *more], [hint("esc", "cancel")]

    def on_pager_scrolled(self) -> None:
        self.show()


class Confirm(Question):
    """`choices` maps a key to its label and what it does."""

    def __init__(
        self, monitor: "Monitor", title: str, text: str, choices: Mapping[str, tuple[str, Callable[[], object]]]
    ) -> None:
        super().__init__(monitor, title, text)
        self._choices = choices

    def compose(self) -> ComposeResult:
        with self.frame():
            yield self._pager
            yield self.key_bar()

    def answers(self) -> list[Content]:
        return [hint(key, label) for key, (label, _) in self._choices.items()]

    async def press(self, event: Key) -> bool:
        if event.key in self._choices or event.key == "n":
            await self.close()
            if event.key in self._choices:
                self._choices[event.key][1]()
        elif not await super().press(event):
            self._pager.move(self.monitor.keymap.action(event) or "")
        return True


class Field(Input):
    def __init__(self, value: str = "") -> None:
        super().__init__(ink(value).plain, compact=True, max_length=20_000)
        self.cursor_blink = False  # It would send 9 KB a second.

    def _on_paste(self, event: Paste) -> None:
        """Keeps every line of a paste, where Input keeps the first."""
        event.prevent_default().stop()
        self.replace(printable(" ".join(event.text.expandtabs(1).splitlines())), *self.selection)


class Ask(Question):
    def __init__(
        self, monitor: "Monitor", title: str, text: str, label: str, then: Callable[[str], object], value: str = ""
    ) -> None:
        super().__init__(monitor, title, text)
        self._field = Field(value)
        self._label = label
        self._then = then

    def compose(self) -> ComposeResult:
        with self.frame():
            yield self._pager
            yield self._field
            yield self.key_bar()

    def on_mount(self) -> None:
        self.set_focus(self._field)

    def answers(self) -> list[Content]:
        return [hint("enter", self._label)]

    async def press(self, event: Key) -> bool:
        return (event.key in ("up", "down") and self._pager.move(event.key)) or await super().press(event)

    def on_input_submitted(self, event: Input.Submitted) -> None:
        self.monitor.call_later(self._submit, event.value.strip())

    async def _submit(self, text: str) -> None:
        if await self.close():
            self._then(text)


class Pick(Dialog):
    """`options` maps each value to the words that find it, and how to draw it at a width."""

    def __init__(
        self,
        monitor: "Monitor",
        title: str,
        options: Mapping[str, tuple[str, Callable[[int], Content]]],
        then: Callable[[str], Awaitable[None]],
    ) -> None:
        super().__init__(monitor, title)
        self._options = options
        self._then = then
        self._found: list[str] = []
        self._field = Field()
        self._rows = Rows(self._row, lambda *_: [ink("Nothing matches.", MUTED)], id="options")
        self._rows.styles.height = min(len(options), 12)
        self._narrow("")

    def compose(self) -> ComposeResult:
        with self.frame():
            yield self._field
            yield self._rows
            yield self.key_bar()

    def on_mount(self) -> None:
        self.set_focus(self._field)

    def hints(self) -> tuple[Iterable[Content], Iterable[Content]]:
        return [hint("↑↓", "move"), hint("enter", "choose")], [hint("esc", "cancel")]

    def _row(self, index: int, width: int) -> Content:
        return self._options[self._found[index]][1](width)

    def _narrow(self, query: str) -> None:
        query = query.casefold().strip()
        texts = {value: text.casefold() for value, (text, _) in self._options.items()}
        found = [value for value, text in texts.items() if all(word in text for word in query.split())]
        self._found = sorted(found, key=lambda value: not texts[value].startswith(query))
        self._rows.count = len(found)
        self._rows.place(0)

    async def press(self, event: Key) -> bool:
        return (event.key in ("up", "down") and self._rows.move(event.key)) or await super().press(event)

    def on_input_changed(self, event: Input.Changed) -> None:
        self._narrow(event.value)

    def on_input_submitted(self) -> None:
        if self._found:
            self.monitor.call_later(self._submit, self._found[self._rows.cursor])

    async def _submit(self, value: str) -> None:
        if await self.close():
            await self._then(value)
