"""The overview: every workspace on one screen."""

import asyncio
from contextlib import suppress
from pathlib import Path

from unstall.app.base_app import BaseApp
from unstall.app.keys import ACTIONS
from unstall.app.refusals import STEERING, refusal
from unstall.app.screens.workspaces import WorkspacesPage
from unstall.app.steering import Steering
from unstall.app.view import View
from unstall.app.widgets import tell
from unstall.app.workspaces import Workspaces
from unstall.journal.folder import StateFolder
from unstall.settings import Settings

# File events are not used: a worker rewrites its status for each word that it streams, and each would wake this up.
_POLL_SECONDS = 2
_ANSWER_SECONDS = 0.2  # for a worker to act on a key
_STEERS = ("answer", "allow", "deny", "pause", "say", "stop")


class Overview(BaseApp, inherit_bindings=False):
    def __init__(self, settings: Settings, selected: Path | None = None, remark: str = "") -> None:
        """`remark` is said once, on opening."""
        super().__init__(settings)
        self._remark = remark
        self.chosen: Path | None = None  # the workspace to open, once this has closed
        self._woken = asyncio.Event()
        self._workspaces = Workspaces()
        self._views = self._workspaces.read()
        self._selected = StateFolder.of(selected) if selected else None

    def get_default_screen(self) -> WorkspacesPage:
        self.page = WorkspacesPage(self.keymap, self._views, self._selected)
        return self.page

    def on_ready(self) -> None:
        if self._remark:
            tell(self, self._remark, "error")
        self._set_title()
        self.run_worker(self._follow())

    async def _follow(self) -> None:
        while True:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._woken.wait(), _POLL_SECONDS)
                self._woken.clear()
                await asyncio.sleep(_ANSWER_SECONDS)
            views = await asyncio.to_thread(self._workspaces.read)
            if views != self._views:
                self._show(views)

    def read_again(self) -> None:
        self._woken.set()

    def _show(self, views: dict[StateFolder, View]) -> None:
        for folder, view in views.items():
            self.announce_changes(self._views.get(folder, view), view)
        self._views = views
        self.page.show(views)
        self._set_title()

    def _set_title(self) -> None:
        is_needed = any(view.needs for view in self._views.values())
        self.set_window_title(f"{'NEEDS YOU - ' if is_needed else ''}overview - unstall")

    def refusal(self, name: str) -> str:
        if name != "open" and name not in STEERING:
            return ""
        if self.page.selected is None:
            return "There is no workspace."
        if name in STEERING and name not in _STEERS:
            return "Open the workspace to do that."
        return refusal(name, self._views[self.page.selected.folder])

    async def act(self, name: str) -> None:
        row = self.page.selected
        if row and name == "open":
            self.chosen = Path(self._views[row.folder].status.workspace)
            self.exit_after_commands()
        elif row and name in _STEERS:
            steering = Steering(self, row.folder, self._views[row.folder])
            await steering.do(name, task=row.question.task if row.question else "")
        elif name in ("palette", "help"):
            await self.open_palette([ACTIONS[name] for name in (*_STEERS, "theme")])
        elif name in ("quit", "detach"):
            self.exit_after_commands()
        else:
            await super().act(name)
