"""The first-run page: what will run, where and for how much, before anything does."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from textual.content import Content
from textual.events import Key

from unstall.app import words
from unstall.app.ink import BAD, BLANK, BOLD, MUTED, WARN, block, ink, labelled
from unstall.app.keys import hint
from unstall.app.remembered import remember
from unstall.app.screens.page import TextPage
from unstall.settings import DEFAULT_MODEL, Settings
from unstall.text import count
from unstall.workspace.layout import mentions

if TYPE_CHECKING:
    from unstall.app.monitor import Monitor


class WelcomePage(TextPage):
    def __init__(self, monitor: "Monitor") -> None:
        super().__init__(monitor, "unstall", self._text)
        self._tasks = monitor.view.tasks

    @property
    def _offer(self) -> Path | None:
        session = self.monitor.session
        project = self._tasks and not session.settings.project and self._tasks.project
        return project_folder(project, session.root) if project else None

    def show(self) -> None:
        if self._tasks is not self.monitor.view.tasks:
            self._tasks = self.monitor.view.tasks
            self.pager.reload(keep_place=True)
        super().show()

    async def press(self, event: Key) -> bool:
        name, offer = self.monitor.keymap.action(event), self._offer
        if event.key == "enter" or (event.key == "y" and offer):
            remember(self.monitor.session.folder, project=str(offer) if event.key == "y" else "")
            self.monitor.start_worker()
            await self.monitor.pop_screen()
        elif name == "back" and self.monitor.begin != "welcome":
            await self.monitor.pop_screen()
        elif name in ("quit", "back"):
            self.monitor.exit()
        elif name in ("edit", "theme", "suspend"):
            await self.monitor.perform(name)
        elif name:
            self.pager.move(name)
        return True

    def hints(self) -> tuple[Iterable[Content], Iterable[Content]]:
        keymap = self.monitor.keymap
        start = (
            [hint("y", "start with it"), hint("enter", "start without")] if self._offer else [hint("enter", "start")]
        )
        return [*start, keymap.hint("edit")], [keymap.hint("quit")]

    def _text(self, width: int) -> Iterator[Content]:
        yield from block("Nothing runs until you start it.", width, BOLD)
        yield BLANK
        if offer := self._offer:
            question = f"ACTIVE_PROJECT names {words.short_path(offer)}. May the agent work there too?"
            yield from (*block(question, width, WARN), BLANK)
        for label, values in self._facts():
            for number, value in enumerate(values):
                yield from labelled(ink(f"{'' if number else label:<9}", MUTED), value, width)

    def _facts(self) -> Iterator[tuple[str, list[Content]]]:
        view, session = self.monitor.view, self.monitor.session
        settings = session.settings
        tasks = [task for task in view.tasks.tasks if task.is_open] if view.tasks else []
        more = ink(f"  and {count(len(tasks) - 1, 'other')}" if len(tasks) > 1 else "", MUTED)
        none = ink(view.task_problem or "None is ready. The worker will wait for one.", WARN)
        yield "task", [ink(view.task, BOLD) + more if view.task else none]
        yield "agent", [ink(_agent(settings)) + ink(f", a beat every {words.duration(settings.interval)}", MUTED)]
        yield "folders", [ink(words.short_path(Path(folder))) for folder in (str(session.root), *settings.project)]
        yield "sandbox", [_sandbox(settings)]
        dollars = "" if settings.subscription else f"{words.money(settings.day_usd)}, "
        yield "budget", [ink(f"{dollars}{settings.day_turns:,} turns and {settings.day_tokens:,} tokens a day")]
        current = view.tasks.next_auto if view.tasks else None
        commands = dict.fromkeys([settings.check, current.check if current else "", *(task.check for task in tasks)])
        checks = [ink(command) for command in commands if command]
        yield "checks", checks or [ink("None, so no task can be verified. Add a CHECK line, or --check.", WARN)]


def _agent(settings: Settings) -> str:
    if settings.agent == "openai":
        return f"{settings.model or DEFAULT_MODEL} at {settings.base_url or 'OpenAI'}"
    return ", ".join(part for part in (settings.agent, settings.command, settings.model) if part)


def _sandbox(settings: Settings) -> Content:
    if settings.sandbox == "off":
        return ink("off: commands and checks can do whatever you can", BAD)
    confined = "commands and checks" if settings.agent == "openai" else "checks"
    network = "with" if settings.network else "with no"
    outside = "" if settings.agent == "openai" else "; the agent runs under its own rules"
    return ink("on") + ink(f": {confined} are confined, {network} network{outside}", MUTED)


def project_folder(project: str, root: Path) -> Path | None:
    """The folder outside the workspace that ACTIVE_PROJECT names. One that holds the whole home is no project."""
    for word in (project, *mentions(project)):
        try:
            path = (root / Path(word).expanduser()).resolve()
            if path.is_dir() and not path.is_relative_to(root) and not Path.home().is_relative_to(path):
                return path
        except (OSError, RuntimeError, ValueError):  # Free text makes for impossible paths.
            continue
    return None
