"""The main screen. One glance says whether the agent is working, on what, and whether it needs a person."""

import time
from collections.abc import Callable, Iterable
from dataclasses import replace

from textual.app import ComposeResult
from textual.containers import Container
from textual.content import Content
from textual.events import Resize
from textual.geometry import Size

from unstall.app.keys import Keymap
from unstall.app.pager import ScrollingLines
from unstall.app.panels import header, task, turn
from unstall.app.panels.files import files
from unstall.app.panels.history import History
from unstall.app.panels.meter import meter
from unstall.app.panels.notice import notice
from unstall.app.refusals import refusal
from unstall.app.screens.page import Hints, WorkspacePage
from unstall.app.styled_text import MUTED, styled, wrap
from unstall.app.view import View
from unstall.app.widgets import Lines
from unstall.journal.store import Journal
from unstall.records import Detail, Turn
from unstall.report import awaits_review
from unstall.text import count, one_line

_ON_THE_BAR = (
    "answer",
    "plan",
    "pause",
    "force",
    "say",
    "open",
    "detach",
    "skip",
    "edit",
    "tasks",
    "filter",
    "next_stall",
)


class Dashboard(WorkspacePage):
    def __init__(self, keymap: Keymap, view: View, journal: Journal, size: Size) -> None:
        super().__init__(keymap, view)
        self._journal = journal
        self.away = ""
        self.history = History(journal, view)
        self._clock = Lines(lambda width, _: header.clock(self.view, time.time(), width), id="clock")
        self._current = self._panel(task.current_task, "task", "NEXT_AUTO")
        self._backlog = self._panel(task.backlog, "backlog", "Tasks")
        self._turn = Lines(self._draw_turn, id="turn", title="Turn")
        self._files = ScrollingLines(lambda width, height: files(self.view, width, height), id="files", title="Files")
        self._opened: tuple[Turn, Detail | None] | None = None
        self._label()
        self._fit(size)

    @property
    def selected_turn(self) -> Turn | None:
        return self.history.selected

    def on_resize(self, event: Resize) -> None:
        self._fit(event.size)

    def _fit(self, size: Size) -> None:
        """Textual's own breakpoints apply only after a first layout, which is then done again."""
        width, height = size
        self.update_classes({"-wide": width >= 110, "-tiny": height < 24, "-tall": height >= 34})

    def _panel(self, draw: Callable[[View, int, int], Iterable[Content]], id: str, title: str) -> Lines:
        return Lines(lambda width, height: draw(self.view, width, height), id=id, title=title)

    def compose(self) -> ComposeResult:
        with Container(id="top"):
            yield Lines(lambda width, _: header.header(self.view, width), id="header")
            yield self._clock
        yield Lines(self._draw_notice, id="notice")
        with Container(id="now"):
            yield self._current
            yield self._panel(meter, "meter", "Stall meter")
        with Container(id="past"):
            with Container(classes="left"):
                yield self.history
                yield self._backlog
            with Container(classes="right"):
                yield self._turn
                yield self._files
        yield self.key_bar()

    def on_mount(self) -> None:
        self._ticker = self.set_interval(1, self._clock.redraw, pause=not self.view.moving)

    def show(self, view: View) -> None:
        """In a storm of file events, drawing every panel for each new View would hold up the next."""
        if self.is_mounted and view == replace(self.view, files=view.files):
            self.view = view
            self._files.redraw()
            self._current.redraw()  # It says how long ago the last work was.
        else:
            super().show(view)

    def redraw(self) -> None:
        if not self.is_mounted:  # Another page opened first. This one catches up when it appears.
            return
        self.history.show(self.view)
        self._label()
        if self.view.moving:
            self._ticker.resume()
        else:
            self._ticker.pause()
        super().redraw()

    def _draw_notice(self, width: int, height: int) -> Iterable[Content]:
        return notice(self.view, self.keymap, self.away, width, self.app.size.height)

    def _label(self) -> None:
        view = self.view
        self._current.label("NEXT_AUTO", one_line(view.tasks.project or "", 40) if view.tasks else "")
        self._backlog.label("Tasks", task.backlog_count(view))
        self._label_turn()

    def _label_turn(self) -> None:
        selected, messages = self.history.selected, self.view.status.messages
        title = "Turn"
        if selected:
            title += f" {selected.number}"
            title += f", attempt {selected.attempt}" if selected.attempt > 1 else ""
            title += ", live" if self._is_live(selected) else ""
        self._turn.label(title, f"{count(messages, 'message')} queued" if messages else "")

    def _is_live(self, selected: Turn) -> bool:
        running = self.view.running
        return running is not None and running.number == selected.number

    def _draw_turn(self, width: int, height: int) -> list[Content]:
        selected = self.history.selected
        if selected is None:
            return wrap(styled("Each turn shows here as it runs.", MUTED), width)
        if self._is_live(selected):
            return turn.live_turn(self.view, width, height)
        if self._opened is None or self._opened[0] != selected:
            self._opened = (selected, self._journal.detail(selected.number))
        return turn.past_turn(*self._opened, width, height)

    def hints(self) -> Hints:
        view, keymap = self.view, self.keymap
        paused = view.status.state == "paused"
        hints = [keymap.hint("back", "clear filter")] if self.history.filter else []
        hints += [] if self.history.following else [keymap.hint("bottom")]
        if to_review := sum(map(awaits_review, view.records)):
            hints.append(keymap.hint("review", f"review {to_review:,}"))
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
            self.history.go_to_stall(forward=name == "next_stall")
            self._follow_cursor()
        elif name == "back":
            self.away = ""
            self.app.clear_notifications()
            self.set_filter("")
        else:
            return False
        return True

    def set_filter(self, text: str) -> None:
        self.history.set_filter(text)
        self.redraw()

    def _follow_cursor(self) -> None:
        self._label_turn()
        self._turn.redraw()
        self.query_one("#keys", Lines).redraw()
