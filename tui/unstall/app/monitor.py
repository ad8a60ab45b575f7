"""The application: it holds the newest View, hands it to the screens, and routes each key to its action."""

import asyncio
import gc
import traceback
from collections.abc import Callable
from contextlib import closing
from typing import Literal, TypeVar

from rich.text import Text
from textual.app import App
from textual.events import Event, Key
from textual.filter import LineFilter
from textual.notifications import SeverityLevel

from unstall.app import terminal
from unstall.app.ascii import Ascii, to_ascii
from unstall.app.feed import Feed
from unstall.app.ink import ink, safe
from unstall.app.keys import Keymap
from unstall.app.panels.header import state
from unstall.app.panels.notice import away_summary
from unstall.app.refusals import refusal
from unstall.app.remembered import chosen_theme, recall, remember
from unstall.app.screens.dashboard import Dashboard
from unstall.app.screens.page import Page
from unstall.app.session import Session
from unstall.app.themes import starting_theme
from unstall.app.view import View
from unstall.journal.store import Journal
from unstall.records import Turn

T = TypeVar("T")
Beginning = Literal["attach", "start", "welcome"]


class Monitor(App[None], inherit_bindings=False):
    CSS_PATH = "monitor.tcss"
    ENABLE_COMMAND_PALETTE = False  # Ours reads the registry, and neither blinks nor spins.
    AUTO_FOCUS = None

    def __init__(self, session: Session, *, begin: Beginning = "attach", remark: str = "") -> None:
        """`remark` is said once, on opening."""
        super().__init__(terminal.Driver, ansi_color=terminal.wants_no_colour() or None)
        settings = session.settings
        self.session = session
        self.keymap = Keymap(settings.keys)
        self.journal = Journal(session.folder)
        self.feed = Feed(session, self.journal)
        self.view = self.feed.first_view(starting=begin == "start")
        self.stopping = False
        self.animation_level = "none"
        self.begin, self._remark = begin, remark
        self._ascii = [Ascii()] if settings.ascii or not terminal.speaks_unicode() else []
        self._seen = recall(session.folder).seen
        self._window_title = ""
        theme = starting_theme(settings.theme, chosen_theme(settings.theme), terminal.colours(self.console))
        self.register_theme(theme)
        # Assigning the theme would parse the styles twice before the first frame.
        self.set_reactive(App.theme, theme.name)
        self._refresh_truecolor_filter(self.ansi_theme)
        self.stylesheet.set_variables(self.get_css_variables())

    def get_default_screen(self) -> Dashboard:
        self.dashboard = Dashboard(self)
        return self.dashboard

    def get_line_filters(self) -> list[LineFilter]:
        return [*super().get_line_filters(), *self._ascii]

    async def on_mount(self) -> None:
        if self.begin == "welcome":
            from unstall.app.screens.welcome import WelcomePage

            await self.push_screen(WelcomePage(self))

    def on_ready(self) -> None:
        """Whatever the first frame does not need starts after it."""
        if not gc.isenabled():  # The command line turns it off for the start.
            gc.freeze()  # What is loaded by now stays. Left in, it makes each full collection a pause of 50 ms.
            gc.enable()
        if self.begin == "start":
            self.start_worker()
        if self._remark:
            self.tell(self._remark, "warning")
        if not self.is_headless:
            self.set_interval(5, terminal.hang_up_if_gone)
        self.app_resume_signal.subscribe(self, self._on_return)
        self._alert(frozenset())
        self.run_worker(self._follow())
        self.run_worker(self._sum_up_absence())

    def _on_return(self, _: object) -> None:
        """Back from the shell or an editor, which may have changed the title and the size."""
        self._window_title = ""
        self._alert(self.view.needs)
        self.screen.refresh(layout=True)

    def on_unmount(self) -> None:
        self.journal.close()

    async def _follow(self) -> None:
        async for view in self.feed.follow(self.view):
            self.show(view)

    def show(self, view: View) -> None:
        before, self.view = self.view, view
        if (refused := view.status.refusal) and refused != before.status.refusal:
            self.tell(refused.why, "error")
        for screen in self.screen_stack:
            if isinstance(screen, Page) and screen.is_mounted:
                screen.show()
        self._alert(before.needs)

    def _alert(self, known: frozenset[str]) -> None:
        """The title and the bell reach a person who is looking at another window."""
        if self.view.needs - known:
            self.bell()
        label = "NEEDS YOU" if self.view.needs else state(self.view)[0].lower()
        title = ink(f"{label} - {self.session.root.name} - unstall").plain
        if title != self._window_title and self._driver and not self.is_headless:
            self._window_title = title
            self._driver.write(terminal.title_code(to_ascii(title) if self._ascii else title))

    async def look_up(self, query: Callable[[Journal], T]) -> T:
        """Runs a query that reads the whole journal in a thread, so that keys are answered meanwhile."""

        def run() -> T:
            with closing(Journal(self.session.folder)) as journal:
                return query(journal)

        return await asyncio.to_thread(run)

    async def _sum_up_absence(self) -> None:
        if self._seen < self.view.last_ended and (first := self.journal.turn(self._seen + 1)):
            turns = self.view.last_ended - self._seen
            self._note_seen()
            totals = await self.look_up(lambda journal: journal.totals_since(first.started))
            self.dashboard.away = away_summary(turns, totals)
            self.dashboard.show()

    def _note_seen(self) -> None:
        """Only a key shows that anyone is looking: a link can be dead long before it hangs up."""
        if self._seen != self.view.last_ended:
            self._seen = self.view.last_ended
            remember(self.session.folder, seen=self._seen)

    async def on_event(self, event: Event) -> None:
        # Keys are acted on here, in order. Through the screens' own queues, text typed ahead of its dialog on a slow
        # link would be taken for commands.
        if isinstance(event, Key) and not event.is_forwarded and isinstance(self.screen, Page):
            self._note_seen()
            if await self.screen.press(event):
                return
        await super().on_event(event)

    async def perform(self, name: str) -> None:
        """Does an action of the registry, or says why not."""
        if why_not := refusal(name, self.view):
            self.tell(why_not, "warning")
        elif not (isinstance(self.screen, Page) and await self.screen.act(name)):
            from unstall.app import actions  # Loading the pages and dialogs would delay the first frame.

            await actions.run(self, name)

    async def open(self, page: Page) -> None:
        """Shows the page directly over the main screen."""
        while self.screen is not self.dashboard:
            await self.pop_screen()
        await self.push_screen(page)

    @property
    def selected_turn(self) -> Turn | None:
        turn: Turn | None = getattr(self.screen, "turn", None)
        return turn or self.dashboard.history.selected

    def tell(self, message: str, severity: SeverityLevel = "information") -> None:
        self.clear_notifications()
        self.notify(safe(message), severity=severity, markup=False, timeout=2 + len(message) / 15)

    def start_worker(self) -> None:
        try:
            self.session.start_worker()
        except OSError as error:
            self.tell(f"Cannot start the worker: {error}.", "error")
        self.feed.wake()

    def leave(self, *, stop: bool) -> None:
        self.stopping = stop
        self.exit()

    def exit_from_signal(self) -> None:
        if self._loop and not self._loop.is_closed():
            self._loop.call_soon_threadsafe(self.exit)

    def _fatal_error(self) -> None:
        # Textual's own report prints local variables, which can hold keys.
        self.panic(Text(safe(traceback.format_exc())))
