"""The three dialogs: confirm, type a line, and pick from a list. Escape always backs out."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass

from textual.app import ComposeResult
from textual.containers import Container
from textual.content import Content
from textual.events import Key, Paste
from textual.widgets import Input

from unstall.app.keys import Keymap, hint
from unstall.app.pager import Pager
from unstall.app.screens.page import Hints, Page
from unstall.app.styled_text import MUTED, block, styled
from unstall.app.widgets import Rows
from unstall.text import printable


class Dialog(Page):
    def __init__(self, keymap: Keymap, title: str) -> None:
        super().__init__(keymap)
        self._heading = title

    def frame(self) -> Container:
        frame = Container(id="dialog")
        frame.border_title = styled(self._heading)
        return frame

    async def press(self, event: Key) -> bool:
        if event.key in ("escape", "ctrl+c"):
            await self.app.pop_screen()
        return event.key in ("escape", "ctrl+c")

    async def close(self) -> bool:
        """False if it has closed already, as when enter is pressed twice."""
        if is_open := self.app.screen is self:
            await self.app.pop_screen()
        return is_open


class Question(Dialog):
    """A dialog with a text, which scrolls if it is long."""

    def __init__(self, keymap: Keymap, title: str, text: str) -> None:
        super().__init__(keymap, title)
        self._pager = Pager(lambda width: block(text, width), id="question")

    def answers(self) -> list[Content]:
        """The hints for the keys that answer it."""
        return []

    def hints(self) -> Hints:
        more = [hint("↓", "read the rest")] if self._pager.more else []
        return [*self.answers(), *more], [hint("esc", "cancel")]

    def on_pager_scrolled(self) -> None:
        self.redraw()


@dataclass(frozen=True, slots=True)
class Choice:
    key: str
    label: str
    then: Callable[[], object]


class Confirm(Question):
    def __init__(self, keymap: Keymap, title: str, text: str, choices: Sequence[Choice]) -> None:
        super().__init__(keymap, title, text)
        self._choices = {choice.key: choice for choice in choices}

    def compose(self) -> ComposeResult:
        with self.frame():
            yield self._pager
            yield self.key_bar()

    def answers(self) -> list[Content]:
        return [hint(choice.key, choice.label) for choice in self._choices.values()]

    async def press(self, event: Key) -> bool:
        if event.key in self._choices or event.key == "n":
            await self.close()
            if event.key in self._choices:
                self._choices[event.key].then()
        elif not await super().press(event):
            self._pager.move(self.keymap.action(event) or "")
        return True


class Field(Input):
    def __init__(self, value: str = "") -> None:
        super().__init__(styled(value).plain, compact=True, max_length=20_000)
        self.cursor_blink = False  # It would send 9 KB a second.

    def on_paste(self, event: Paste) -> None:
        """Keeps every line of a paste, where Input keeps the first."""
        event.prevent_default().stop()
        self.replace(printable(" ".join(event.text.expandtabs(1).splitlines())), *self.selection)


class Ask(Question):
    def __init__(
        self, keymap: Keymap, title: str, text: str, label: str, then: Callable[[str], object], value: str = ""
    ) -> None:
        super().__init__(keymap, title, text)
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
        self.app.call_later(self._submit, event.value.strip())

    async def _submit(self, text: str) -> None:
        if await self.close():
            self._then(text)


@dataclass(frozen=True, slots=True)
class Option:
    value: str
    found_by: str  # the words that a search looks in
    draw: Callable[[int], Content]  # from the width

    @classmethod
    def plain(cls, text: str) -> "Option":
        return cls(text, text, lambda _width: styled(text))


class Pick(Dialog):
    """A list that narrows as the person types.

    Textual's palette is not used. When its key, a name and enter arrive at once, as they do over a slow link, it runs
    its first command in place of the one named (Textual 8.2.8).
    """

    def __init__(
        self, keymap: Keymap, title: str, options: Sequence[Option], then: Callable[[str], Awaitable[None]]
    ) -> None:
        super().__init__(keymap, title)
        self._options = options
        self._then = then
        self._found: list[Option] = []
        self._field = Field()
        self._rows = Rows(self._row, lambda *_: [styled("Nothing matches.", MUTED)], id="options")
        self._rows.styles.height = min(len(options), 12)
        self._narrow("")

    def compose(self) -> ComposeResult:
        with self.frame():
            yield self._field
            yield self._rows
            yield self.key_bar()

    def on_mount(self) -> None:
        self.set_focus(self._field)

    def hints(self) -> Hints:
        return [hint("↑↓", "move"), hint("enter", "choose")], [hint("esc", "cancel")]

    def _row(self, index: int, width: int) -> Content:
        return self._found[index].draw(width)

    def _narrow(self, query: str) -> None:
        query = query.casefold().strip()
        words = query.split()
        found = [option for option in self._options if all(word in option.found_by.casefold() for word in words)]
        self._found = sorted(found, key=lambda option: not option.found_by.casefold().startswith(query))
        self._rows.count = len(found)
        self._rows.place(0)

    async def press(self, event: Key) -> bool:
        return (event.key in ("up", "down") and self._rows.move(event.key)) or await super().press(event)

    def on_input_changed(self, event: Input.Changed) -> None:
        self._narrow(event.value)

    def on_input_submitted(self) -> None:
        if self._found:
            self.app.call_later(self._submit, self._found[self._rows.cursor].value)

    async def _submit(self, value: str) -> None:
        if await self.close():
            await self._then(value)
