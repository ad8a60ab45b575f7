"""The monitor of one workspace: it holds the newest View, hands it to the pages, and opens them."""

from collections.abc import Callable
from functools import partial
from typing import Literal

from textual.events import Key

from unstall.app.background import read_in_thread
from unstall.app.base_app import BaseApp
from unstall.app.feed import Feed
from unstall.app.keys import GROUPS, REVIEWING
from unstall.app.panels.header import state
from unstall.app.panels.notice import away_summary
from unstall.app.refusals import STEERING, refusal, review_refusal
from unstall.app.remembered import recall, remember
from unstall.app.screens.dashboard import Dashboard
from unstall.app.screens.page import Page, WorkspacePage
from unstall.app.session import Session
from unstall.app.view import View
from unstall.app.widgets import tell
from unstall.journal.store import Journal
from unstall.report import awaits_review

Beginning = Literal["attach", "start", "welcome"]


class Monitor(BaseApp, inherit_bindings=False):
    def __init__(self, session: Session, *, begin: Beginning = "attach", remark: str = "") -> None:
        """`remark` is said once, on opening."""
        super().__init__(session.settings)
        self.session = session
        self.journal = Journal(session.folder)
        self.feed = Feed(session, self.journal)
        self.view = self.feed.first_view(starting=begin == "start")
        self.stopping = False
        self._begin = begin
        self._remark = remark
        self._seen = recall(session.folder).seen

    def get_default_screen(self) -> Dashboard:
        self.dashboard = Dashboard(self.keymap, self.view, self.journal, self.size)
        return self.dashboard

    async def on_mount(self) -> None:
        if self._begin == "welcome":
            await self._open_welcome(on_back=self.exit)
        elif not self.view.status.permission and self._has_unseen_results():
            await self._open_review()

    def _has_unseen_results(self) -> bool:
        return any(record.last_turn > self._seen and awaits_review(record) for record in self.view.records)

    def on_ready(self) -> None:
        """Whatever the first frame does not need starts after it."""
        if self._begin == "start":
            self._start_worker()
        if self._remark:
            tell(self, self._remark, "warning")
        if self.view.needs:
            self.bell()
        self._set_title()
        self.run_worker(self._follow())
        self.run_worker(self._sum_up_absence())

    def on_unmount(self) -> None:
        self.workers.cancel_all()  # Textual does that only later, and they read the journal.
        self.journal.close()

    async def _follow(self) -> None:
        async for view in self.feed.follow(self.view):
            has_just_ended = view.status.state == "needs_human" and self.view.status.state != "needs_human"
            self._show(view)
            if has_just_ended and self.session.mode.ends_on_review and self.screen is self.dashboard:
                await self._open_review()

    def read_again(self) -> None:
        self.feed.wake()

    def _show(self, view: View) -> None:
        before, self.view = self.view, view
        for screen in self.screen_stack:
            if isinstance(screen, WorkspacePage):
                screen.show(view)
        self.announce_changes(before, view)
        self._set_title()

    def _set_title(self) -> None:
        label = "NEEDS YOU" if self.view.needs else state(self.view)[0].lower()
        self.set_window_title(f"{label} - {self.session.root.name} - unstall")

    async def _sum_up_absence(self) -> None:
        if self._seen < self.view.last_ended and (first := self.journal.turn(self._seen + 1)):
            turns = self.view.last_ended - self._seen
            self._note_seen()
            totals = await read_in_thread(self.session.folder, lambda journal: journal.totals_since(first.started))
            self.dashboard.away = away_summary(turns, totals)
            self.dashboard.redraw()

    def _note_seen(self) -> None:
        if self._seen != self.view.last_ended:
            self._seen = self.view.last_ended
            remember(self.session.folder, seen=self._seen)

    async def press(self, event: Key) -> bool:
        self._note_seen()  # Only a key shows that anyone is looking: a link can be dead long before it hangs up.
        return await super().press(event)

    def refusal(self, name: str) -> str:
        if name in REVIEWING:
            return review_refusal(name, self._page.selected_record, self.view)
        return refusal(name, self.view)

    @property
    def _page(self) -> WorkspacePage:
        """The topmost page, under any dialog."""
        return next(screen for screen in reversed(self.screen_stack) if isinstance(screen, WorkspacePage))

    async def act(self, name: str) -> None:
        match name:
            case "resume" if not self.view.alive:
                await self._restart_worker()
            case "edit":
                self._edit_task_file()
            case "plan":
                self._plan()
            case _ if name in STEERING:
                await self._steer(name)
            case "open":
                await self._open_turn()
            case "review":
                await self._open_review()
            case "tasks":
                await self._open_tasks()
            case "filter":
                await self._ask_for_filter()
            case "help":
                await self._open_help()
            case "palette":
                actions = [action for group, actions in GROUPS.items() if group != "Move" for action in actions]
                await self.open_palette([action for action in actions if action.name != "palette"])
            case "detach":
                self._leave(stop=False)
            case "quit":
                await self._quit()
            case _:
                await super().act(name)

    # Steering

    async def _steer(self, name: str) -> None:
        from unstall.app.steering import Steering

        page = self._page
        steering = Steering(self, self.session.folder, self.view)
        await steering.do(name, turn=page.selected_turn or self.dashboard.selected_turn, task=page.selected_task)

    def _edit_task_file(self) -> None:
        from unstall.app.editor import open_editor

        open_editor(self, str(self.feed.task_file))
        self.feed.wake()

    def _plan(self) -> None:
        from unstall.app.editor import open_planner
        from unstall.app.screens.welcome import describe_agent

        session = self.session
        flags = {**session.worker_flags(), "tasks": self.feed.task_file}
        open_planner(self, session.root, flags, describe_agent(session.settings))
        self.feed.wake()

    def _start_worker(self) -> None:
        try:
            self.session.start_worker()
        except OSError as error:
            tell(self, f"Cannot start the worker: {error}.", "error")
        self.feed.wake()

    async def _restart_worker(self) -> None:
        if self.session.process or self.session.mode.watching:
            self._start_worker()
        else:  # The last worker was started elsewhere, perhaps with another agent.
            await self._open_welcome(on_back=self.pop_screen)

    def _leave(self, *, stop: bool) -> None:
        self.stopping = stop
        self.exit_after_commands()

    async def _quit(self) -> None:
        from unstall.app.screens.dialogs import Choice, Confirm

        running = self.view.running
        if not (running and self.session.owns_worker) or self.view.status.watching:
            self._leave(stop=True)
            return
        choices = [Choice("y", "quit", partial(self._leave, stop=True))]
        if not self.view.temporary:
            choices.append(Choice("d", "detach, and let it run", partial(self._leave, stop=False)))
        text = f"Turn {running.number} is running. Quitting interrupts it and stops the worker."
        await self.push_screen(Confirm(self.keymap, "Quit?", text, choices))

    # Pages

    async def _open(self, page: Page) -> None:
        """Shows the page directly over the main screen."""
        while self.screen is not self.dashboard:
            await self.pop_screen()
        await self.push_screen(page)

    async def _open_welcome(self, on_back: Callable[[], object]) -> None:
        from unstall.app.screens.welcome import WelcomePage

        def start(project: str) -> None:
            remember(self.session.folder, project=project)
            self._start_worker()

        await self._open(WelcomePage(self.keymap, self.view, self.session.root, self.session.settings, start, on_back))

    async def _open_turn(self) -> None:
        from unstall.app.screens.turn import TurnPage

        if turn := self.dashboard.selected_turn:
            await self._open(TurnPage(self.keymap, self.view, turn, self.journal, self.dashboard.history))
        else:
            tell(self, "There is no turn to open.", "warning")

    async def _open_review(self) -> None:
        from unstall.app.corrections import decide
        from unstall.app.screens.review import ReviewPage

        root, selected = self.session.root, self._page.selected_task
        await self._open(ReviewPage(self.keymap, self.view, root, self.size, partial(decide, self, root), selected))

    async def _open_tasks(self) -> None:
        from unstall.app.screens.tasks import TasksPage

        await self._open(TasksPage(self.keymap, self.view, self.session.folder, self.dashboard.set_filter))

    async def _open_help(self) -> None:
        from unstall.app.screens.help import HelpPage

        await self.push_screen(HelpPage(self.keymap, self.view, from_review=self._page.HAS_REVIEW_KEYS))

    async def _ask_for_filter(self) -> None:
        from unstall.app.screens.dialogs import Ask

        text = "Show only turns with this in their task, verdict, rung, reason or changed files."
        dashboard = self.dashboard
        await self._open(Ask(self.keymap, "Filter", text, "filter", dashboard.set_filter, dashboard.history.filter))
