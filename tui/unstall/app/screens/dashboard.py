"""The main screen. One glance says whether the agent is working, on what, and whether it needs a person."""

import time
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

from textual.app import ComposeResult
from textual.containers import Container
from textual.content import Content
from textual.events import Resize
from textual.geometry import Size

from unstall.app.ink import MUTED, ink, wrap
from unstall.app.panels import header, task, turn
from unstall.app.panels.files import files
from unstall.app.panels.history import History
from unstall.app.panels.meter import meter
from unstall.app.panels.notice import notice
from unstall.app.refusals import refusal
from unstall.app.screens.page import Page
from unstall.app.view import View
from unstall.app.widgets import Lines
from unstall.records import Detail, Turn
from unstall.text import count, one_line

if TYPE_CHECKING:
    from unstall.app.monitor import Monitor

_ON_THE_BAR = ("answer", "pause", "force", "say", "open", "detach", "skip", "edit", "tasks", "filter", "next_stall")


class Dashboard(Page):
    def __init__(self, monitor: "Monitor") -> None:
        super().__init__(monitor)
        self.away = ""
        self.history = History(monitor.journal, monitor.view)
        self._clock = Lines(lambda width, _: header.clock(monitor.view, time.time(), width), id="clock")
        self._current = self._panel(task.current_task, "task", "NEXT_AUTO")
        self._backlog = self._panel(task.backlog, "backlog", "Tasks")
        self._turn = Lines(self._draw_turn, id="turn", title="Turn")
        self._opened: tuple[Turn, Detail | None] | None = None
        self._label()
        self._fit(monitor.size)

    def on_resize(self, event: Resize) -> None:
        self._fit(event.size)

    def _fit(self, size: Size) -> None:
        """Textual's own breakpoints apply only after a first layout, which is then done again."""
        width, height = size
        self.update_classes({"-wide": width >= 110, "-tiny": height < 24, "-tall": height >= 34})

    def _panel(self, draw: Callable[[View, int, int], Iterable[Content]], id: str, title: str) -> Lines:
        return Lines(lambda width, height: draw(self.monitor.view, width, height), id=id, title=title)

    def compose(self) -> ComposeResult:
        monitor = self.monitor
        with Container(id="top"):
            yield Lines(lambda width, _: header.header(monitor.view, width), id="header")
            yield self._clock
        yield Lines(
            lambda width, _: notice(
                monitor.view, monitor.keymap, monitor.session.mode.banner, self.away, width, monitor.size.height
            ),
            id="notice",
        )
        with Container(id="now"):
            yield self._current
            yield self._panel(meter, "meter", "Stall meter")
        with Container(id="past"):
            with Container(classes="left"):
                yield self.history
                yield self._backlog
            with Container(classes="right"):
                yield self._turn
                yield self._panel(files, "files", "Files")
        yield self.key_bar()

    def on_mount(self) -> None:
        self._ticker = self.set_interval(1, self._clock.redraw, pause=True)

    def show(self) -> None:
        if not self.is_mounted:  # It catches up when it first appears.
            return
        view = self.monitor.view
        self.history.show(view)
        self._label()
        (self._ticker.resume if view.moving else self._ticker.pause)()
        super().show()

    def _label(self) -> None:
        view = self.monitor.view
        self._current.label("NEXT_AUTO", one_line(view.tasks.project or "", 40) if view.tasks else "")
        self._backlog.label("Tasks", task.backlog_count(view))
        self._label_turn()

    def _label_turn(self) -> None:
        selected, messages = self.history.selected, self.monitor.view.status.messages
        title = f"Turn {selected.number}{', live' if self._is_live(selected) else ''}" if selected else "Turn"
        self._turn.label(title, f"{count(messages, 'message')} queued" if messages else "")

    def _is_live(self, selected: Turn) -> bool:
        running = self.monitor.view.running
        return running is not None and running.number == selected.number

    def _draw_turn(self, width: int, height: int) -> list[Content]:
        selected = self.history.selected
        if selected is None:
            return wrap(ink("Each turn shows here as it runs.", MUTED), width)
        if self._is_live(selected):
            return turn.live_turn(self.monitor.view, width, height)
        if self._opened is None or self._opened[0] != selected:
            self._opened = (selected, self.monitor.journal.detail(selected.number))
        return turn.past_turn(*self._opened, width, height)

    def hints(self) -> tuple[Iterable[Content], Iterable[Content]]:
        view, keymap = self.monitor.view, self.monitor.keymap
        paused = view.status.state == "paused"
        hints = [keymap.hint("back", "clear filter")] if self.history.filter else []
        hints += [] if self.history.following else [keymap.hint("bottom")]
        hints += [
            keymap.hint(name, "resume" if name == "pause" and paused else "")
            for name in _ON_THE_BAR
            if not refusal(name, view)
        ]
        return hints, [keymap.hint("quit"), keymap.hint("help")]

    async def act(self, name: str) -> bool:
        if self.history.move(name):
            self._follow_cursor()
        elif name in ("next_stall", "previous_stall"):
            self.go_to_stall(name)
            self._follow_cursor()
        elif name == "back":
            self.away = ""
            self.monitor.clear_notifications()
            self.set_filter("")
        else:
            return False
        return True

    def go_to_stall(self, name: str) -> None:
        if not self.history.go_to_stall(forward=name == "next_stall"):
            self.monitor.tell(f"No stall {'after' if name == 'next_stall' else 'before'} this turn.")

    def set_filter(self, text: str) -> None:
        self.history.set_filter(text)
        self.show()

    def _follow_cursor(self) -> None:
        self._label_turn()
        self._turn.redraw()
        self.query_one("#keys", Lines).redraw()
