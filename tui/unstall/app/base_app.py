"""What the monitor and the overview share: the theme, the terminal, and the way from a key to its action."""

import asyncio
import gc
import sqlite3
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from textual.content import Content
from textual.events import Event, Key
from textual.filter import LineFilter

from unstall.app import terminal
from unstall.app.ascii import Ascii, to_ascii
from unstall.app.background import in_thread
from unstall.app.keys import KeyAction, Keymap
from unstall.app.remembered import choose_theme, chosen_theme
from unstall.app.screens.page import Page
from unstall.app.styled_text import ACCENT, MUTED, spread, styled
from unstall.app.textual_internals import AppWithInternals, UnfailingDriver
from unstall.app.themes import load_theme, starting_theme, theme_files
from unstall.app.view import View
from unstall.app.widgets import tell
from unstall.errors import UnstallError
from unstall.settings import Settings
from unstall.text import one_line

_HANG_UP_CHECK_SECONDS = 5
_LAST_COMMANDS_SECONDS = 10


class BaseApp(AppWithInternals, inherit_bindings=False):
    """Pages and dialogs are imported when they are first opened, as loading them would delay the first frame."""

    CSS_PATH = "monitor.tcss"
    ENABLE_COMMAND_PALETTE = False  # `Pick` says why.
    AUTO_FOCUS = None

    def __init__(self, settings: Settings) -> None:
        super().__init__(UnfailingDriver, ansi_color=terminal.wants_no_colour() or None)
        self.keymap = Keymap(settings.keys)
        self.animation_level = "none"
        self.was_signalled = False
        self._one_at_a_time = asyncio.Lock()  # for the commands that the person has given, in their order
        self._theme_setting = settings.theme
        self._ascii = [Ascii()] if settings.ascii or not terminal.speaks_unicode() else []
        self._window_title = ""
        self._event_loop: asyncio.AbstractEventLoop | None = None
        colours = terminal.colours(self.console)
        self.set_first_theme(starting_theme(settings.theme, chosen_theme(settings.theme), colours))

    def get_line_filters(self) -> list[LineFilter]:
        return [*super().get_line_filters(), *self._ascii]

    def on_load(self) -> None:
        self._event_loop = asyncio.get_running_loop()

    def on_ready(self) -> None:
        if not gc.isenabled():  # The command line turns it off for the start.
            gc.freeze()  # What is loaded by now stays. Left in, it makes each full collection a pause of 50 ms.
            gc.enable()
        if not self.is_headless:
            self.set_interval(_HANG_UP_CHECK_SECONDS, terminal.hang_up_if_gone)
        self.app_resume_signal.subscribe(self, self._on_return)

    def _on_return(self, _: object) -> None:
        """Back from the shell or an editor, which may have changed the title and the size."""
        self.write_to_terminal(terminal.title_code(self._window_title))
        self.screen.refresh(layout=True)

    def set_window_title(self, text: str) -> None:
        title = styled(to_ascii(text) if self._ascii else text).plain
        if title != self._window_title:
            self._window_title = title
            self.write_to_terminal(terminal.title_code(title))

    def exit_from_signal(self) -> None:
        self.was_signalled = True
        if self._event_loop and not self._event_loop.is_closed():
            self._event_loop.call_soon_threadsafe(self.exit)

    def announce_changes(self, before: View, view: View) -> None:
        """The bell reaches a person who is looking at another window."""
        if view.needs - before.needs:
            self.bell()
        if (refused := view.status.refusal) and refused != before.status.refusal:
            tell(self, refused.why, "error")

    def carry_out(self, work: Callable[[], str | None]) -> None:
        """Does the work without holding up the keys, after any that was asked for before it, and tells how it went."""

        async def run() -> None:
            async with self._one_at_a_time:
                try:
                    if told := await in_thread(work):
                        tell(self, one_line(told, 300))
                except (UnstallError, OSError, sqlite3.Error) as error:
                    tell(self, str(error), "error")
            self.read_again()

        self.run_worker(run())

    def exit_after_commands(self) -> None:
        """What the person has decided is carried out first, unless a worker hangs."""

        async def wait_and_exit() -> None:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._one_at_a_time.acquire(), _LAST_COMMANDS_SECONDS)
            self.exit()

        self.run_worker(wait_and_exit())

    async def on_event(self, event: Event) -> None:
        # Keys are acted on here, in order. Through the screens' own queues, text typed ahead of its dialog on a slow
        # link would be taken for commands.
        if isinstance(event, Key) and not event.is_forwarded and await self.press(event):
            return
        await super().on_event(event)

    async def press(self, event: Key) -> bool:
        """Whether the key is dealt with. If not, it goes to the field that has the focus."""
        page = self.screen
        if not isinstance(page, Page):
            return False
        if await page.press(event):
            return True
        if page.focused:
            return False
        if name := self.keymap.action(event, in_review=page.HAS_REVIEW_KEYS):
            await self.perform(name)
        return True

    async def perform(self, name: str) -> None:
        """Does an action of the registry, or says why not. The page on top has the first turn."""
        if why_not := self.refusal(name):
            tell(self, why_not, "warning")
        elif not (isinstance(self.screen, Page) and await self.screen.act(name)):
            await self.act(name)

    def refusal(self, name: str) -> str:
        """Why the action cannot go ahead, or "" if it can."""
        return ""

    async def act(self, name: str) -> None:
        """Does an action that no page took. One that means nothing here, such as a move, does nothing."""
        if name == "theme":
            self._next_theme()
        elif name == "suspend":
            self.action_suspend_process()

    def read_again(self) -> None:
        """Called when something that is shown has just been changed from here."""

    async def open_palette(self, actions: list[KeyAction]) -> None:
        from unstall.app.screens.dialogs import Option, Pick

        def draw(action: KeyAction, style: str, width: int) -> Content:
            key = "".join(self.keymap.keys(action.name)[:1])
            return spread(styled(action.help, style), styled(key, style or ACCENT), width)

        options = []
        for action in sorted(actions, key=lambda action: bool(self.refusal(action.name))):
            style = MUTED if self.refusal(action.name) else ""
            found_by = f"{action.name} {action.label} {action.help}"
            options.append(Option(action.name, found_by, partial(draw, action, style)))
        await self.push_screen(Pick(self.keymap, "Actions", options, self.perform))

    def _next_theme(self) -> None:
        if self.no_color:
            tell(self, "NO_COLOR is set, so themes have no effect.", "warning")
            return
        names = list(theme_files())
        start = names.index(self.theme) + 1 if self.theme in names else 0
        broken = []
        for name in names[start:] + names[:start]:
            try:
                self.register_theme(load_theme(name))
            except UnstallError as error:
                broken.append(str(error))
            else:
                self.theme = name
                choose_theme(name, self._theme_setting)
                break
        tell(self, "\n".join([*broken, f"Theme: {self.theme}"]), "error" if broken else "information")
