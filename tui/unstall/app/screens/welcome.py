"""The first-run page: what will run, where and for how much, before anything does."""

from collections.abc import Callable, Iterator
from pathlib import Path

from textual.content import Content
from textual.events import Key

from unstall.app import words
from unstall.app.keys import Keymap, hint
from unstall.app.screens.page import Hints, TextPage
from unstall.app.styled_text import BAD, BLANK, BOLD, MUTED, WARN, block, labelled, styled
from unstall.app.view import View
from unstall.settings import DEFAULT_MODEL, Settings
from unstall.tasks import Task
from unstall.text import count, duration
from unstall.workspace.layout import mentions
from unstall.workspace.project_check import find_check


class WelcomePage(TextPage):
    def __init__(
        self,
        keymap: Keymap,
        view: View,
        root: Path,
        settings: Settings,
        start: Callable[[str], None],
        on_back: Callable[[], object],
    ) -> None:
        """`start` is given the project folder that the person accepted, or ""."""
        super().__init__(keymap, view, "unstall", self._text)
        self._root = root
        self._settings = settings
        self._start = start
        self._on_back = on_back
        self._found_check = find_check(root / Path(settings.project[0]).expanduser() if settings.project else root)

    @property
    def _offer(self) -> Path | None:
        project = self.view.tasks.project if self.view.tasks else None
        return project_folder(project, self._root) if project and not self._settings.project else None

    def show(self, view: View) -> None:
        before, self.view = self.view, view
        if before.tasks is not view.tasks:
            self.pager.reload(keep_place=True)
        super().show(view)

    async def press(self, event: Key) -> bool:
        name = self.keymap.action(event) or ""
        if event.key == "enter" or (event.key == "y" and self._offer):
            self._start(str(self._offer) if event.key == "y" else "")
            await self.app.pop_screen()
        elif name == "back":
            self._on_back()
        elif name == "quit":
            self.app.exit()
        else:
            self.pager.move(name)
        return name not in ("edit", "plan", "theme", "suspend")

    def hints(self) -> Hints:
        keymap = self.keymap
        start = (
            [hint("y", "start with it"), hint("enter", "start without")] if self._offer else [hint("enter", "start")]
        )
        plan = [] if self.view.task else [keymap.hint("plan", "plan from a goal")]
        return [*start, *plan, keymap.hint("edit")], [keymap.hint("quit")]

    def _text(self, width: int) -> Iterator[Content]:
        yield from block("Nothing runs until you start it.", width, BOLD)
        yield BLANK
        if offer := self._offer:
            question = f"ACTIVE_PROJECT names {words.short_path(offer)}. May the agent work there too?"
            yield from (*block(question, width, WARN), BLANK)
        for label, values in self._facts():
            for number, value in enumerate(values):
                yield from labelled(styled(f"{'' if number else label:<9}", MUTED), value, width)

    def _facts(self) -> Iterator[tuple[str, list[Content]]]:
        view, settings = self.view, self._settings
        tasks = [task for task in view.tasks.tasks if task.is_open] if view.tasks else []
        more = styled(f"  and {count(len(tasks) - 1, 'other')}" if len(tasks) > 1 else "", MUTED)
        none = styled(view.task_problem or "None is ready. The worker will wait for one.", WARN)
        yield "task", [styled(view.task, BOLD) + more if view.task else none]
        pace = f", a turn every {duration(settings.interval)}" if settings.interval else ""
        yield "agent", [styled(describe_agent(settings)) + styled(pace, MUTED)]
        yield "folders", [styled(words.short_path(Path(folder))) for folder in (str(self._root), *settings.project)]
        yield "sandbox", [_sandbox(settings)]
        dollars = "" if settings.subscription else f"{words.money(settings.day_usd)}, "
        yield "budget", [styled(f"{dollars}{settings.day_turns:,} turns and {settings.day_tokens:,} tokens a day")]
        left_out = view.tasks.left_out_summary() if view.tasks else []
        yield "left out", [styled(sentence, WARN) for sentence in left_out]
        yield "checks", list(_checks(tasks, settings.check or self._found_check, is_found=not settings.check))


def _checks(tasks: list[Task], project_check: str, *, is_found: bool) -> Iterator[Content]:
    if project_check:
        origin = "found in the project" if is_found else "for the whole project"
        yield styled(project_check) + styled(f"  {origin}: no task may break it", MUTED)
    if unchecked := sum(not task.check for task in tasks):
        how_many = f"{unchecked} of {count(len(tasks), 'task')} {'has' if unchecked == 1 else 'have'}"
        yield styled(f"{how_many} no check, and cannot be verified. Add a CHECK line under each.", WARN)
    yield from map(styled, dict.fromkeys(task.check for task in tasks if task.check))


def describe_agent(settings: Settings) -> str:
    if settings.agent == "openai":
        return f"{settings.model or DEFAULT_MODEL} at {settings.base_url or 'OpenAI'}"
    return ", ".join(part for part in (settings.agent, settings.command, settings.model) if part)


def _sandbox(settings: Settings) -> Content:
    if settings.sandbox == "off":
        return styled("off: commands and checks can do whatever you can", BAD)
    confined = "commands and checks" if settings.agent == "openai" else "checks"
    network = "with network" if settings.network is True else f"with {'some' if settings.network else 'no'} network"
    outside = "" if settings.agent == "openai" else "; the agent runs under its own rules"
    return styled("on") + styled(f": {confined} are confined, {network}{outside}", MUTED)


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
