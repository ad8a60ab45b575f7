"""The actions that concern the monitor itself: its pages, its theme, and leaving it."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from textual.content import Content

from unstall.app.ink import ACCENT, MUTED, ink, spread
from unstall.app.keys import GROUPS, Entry
from unstall.app.refusals import STEERING, refusal
from unstall.app.remembered import choose_theme
from unstall.app.screens.dialogs import Ask, Confirm, Pick
from unstall.app.screens.help import HelpPage
from unstall.app.screens.tasks import TasksPage
from unstall.app.screens.turn import TurnPage
from unstall.app.steering import Steering
from unstall.app.themes import load_theme, theme_files
from unstall.errors import UnstallError

if TYPE_CHECKING:
    from unstall.app.monitor import Monitor


async def run(monitor: "Monitor", name: str) -> None:
    """Moving about means nothing on a page that did not take it, so those actions have no method."""
    actions = Steering(monitor) if name in STEERING else OwnActions(monitor)
    if method := getattr(actions, name, None):
        await method()


class OwnActions:
    """One method for each action of the registry that does not steer."""

    def __init__(self, monitor: "Monitor") -> None:
        self._monitor = monitor

    async def open(self) -> None:
        if turn := self._monitor.selected_turn:
            await self._monitor.open(TurnPage(self._monitor, turn))
        else:
            self._monitor.tell("There is no turn to open.", "warning")

    async def tasks(self) -> None:
        await self._monitor.open(TasksPage(self._monitor))

    async def help(self) -> None:
        await self._monitor.push_screen(HelpPage(self._monitor))

    async def filter(self) -> None:
        monitor, dashboard = self._monitor, self._monitor.dashboard
        text = "Show only turns with this in their task, verdict, rung, reason or changed files."
        await monitor.open(Ask(monitor, "Filter", text, "filter", dashboard.set_filter, dashboard.history.filter))

    async def palette(self) -> None:
        monitor = self._monitor
        entries = [entry for group, entries in GROUPS.items() if group != "Move" for entry in entries]
        entries.sort(key=lambda entry: bool(refusal(entry.name, monitor.view)))
        options = {
            entry.name: (f"{entry.name} {entry.label} {entry.help}", partial(self._option, entry))
            for entry in entries
            if entry.name != "palette"
        }
        await monitor.push_screen(Pick(monitor, "Actions", options, monitor.perform))

    def _option(self, entry: Entry, width: int) -> Content:
        style = MUTED if refusal(entry.name, self._monitor.view) else ""
        key = "".join(self._monitor.keymap.keys(entry.name)[:1])
        return spread(ink(entry.help, style), ink(key, style or ACCENT), width)

    async def theme(self) -> None:
        monitor = self._monitor
        if monitor.no_color:
            monitor.tell("NO_COLOR is set, so themes have no effect.", "warning")
            return
        names = list(theme_files())
        start = names.index(monitor.theme) + 1 if monitor.theme in names else 0
        broken = []
        for name in names[start:] + names[:start]:
            try:
                monitor.register_theme(load_theme(name))
            except UnstallError as error:
                broken.append(str(error))
            else:
                monitor.theme = name
                choose_theme(name, monitor.session.settings.theme)
                break
        monitor.tell("\n".join([*broken, f"Theme: {monitor.theme}"]), "error" if broken else "information")

    async def suspend(self) -> None:
        self._monitor.action_suspend_process()

    async def detach(self) -> None:
        self._monitor.leave(stop=False)

    async def quit(self) -> None:
        monitor = self._monitor
        if not (monitor.session.owns_worker and monitor.view.running) or monitor.view.status.watching:
            monitor.leave(stop=True)
            return
        choices: dict[str, tuple[str, Callable[[], object]]] = {"y": ("quit", partial(monitor.leave, stop=True))}
        if not monitor.view.temporary:
            choices["d"] = ("detach, and let it run", partial(monitor.leave, stop=False))
        text = f"Turn {monitor.view.running.number} is running. Quitting interrupts it and stops the worker."
        await monitor.push_screen(Confirm(monitor, "Quit?", text, choices))
