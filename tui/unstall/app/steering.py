"""Turns a key into a command for the worker, asking first where that is hard to undo."""

import signal
from functools import partial
from typing import TYPE_CHECKING

import click
from textual.app import SuspendNotSupported

from unstall.app.ink import ink
from unstall.app.screens.dialogs import Ask, Confirm, Pick
from unstall.app.screens.tasks import TasksPage
from unstall.app.screens.welcome import WelcomePage
from unstall.errors import UnstallError
from unstall.journal.inbox import Command, Verb, send
from unstall.tasks import Task

if TYPE_CHECKING:
    from unstall.app.monitor import Monitor

# Where the screen would not show at once that the key was heard.
_SENT: dict[Verb, str] = {
    "force": "The next turn is forced.",
    "say": "The agent gets your message with its next turn.",
}


class Steering:
    """One method for each steering action of the registry. `refusal` has already passed it."""

    def __init__(self, monitor: "Monitor") -> None:
        self._monitor = monitor

    def _send(self, command: Command) -> None:
        try:
            send(self._monitor.session.folder, command)
        except (UnstallError, OSError) as error:
            self._monitor.tell(str(error), "error")
        else:
            if command.verb in _SENT and not self._monitor.view.status.watching:  # There the note tells.
                self._monitor.tell(_SENT[command.verb])

    async def _confirm(self, title: str, text: str, label: str, command: Command) -> None:
        await self._monitor.push_screen(
            Confirm(self._monitor, title, text, {"y": (label, partial(self._send, command))})
        )

    async def pause(self) -> None:
        self._send(Command("resume" if self._monitor.view.status.state == "paused" else "pause"))

    async def resume(self) -> None:
        monitor = self._monitor
        if monitor.view.alive:
            self._send(Command("resume"))
        elif monitor.session.process or monitor.session.mode.watching:
            monitor.start_worker()
        else:  # The last worker was started elsewhere, perhaps with another agent.
            await monitor.open(WelcomePage(monitor))

    async def force(self) -> None:
        self._send(Command("force"))

    async def beat(self) -> None:
        self._send(Command("beat"))

    async def keep(self) -> None:
        self._send(Command("keep"))

    async def undo(self) -> None:
        self._send(Command("undo"))

    async def deny(self) -> None:
        self._send(Command("deny", text=self._monitor.view.status.permission))

    async def allow(self) -> None:
        # The notice may show only the start of a long request.
        request = self._monitor.view.status.permission
        await self._confirm("Allow this?", request, "allow", Command("allow", text=request))

    async def interrupt(self) -> None:
        text = "The turn ends now, and does not count as a stall. What it has changed stays."
        await self._confirm("Interrupt the turn?", text, "interrupt", Command("interrupt"))

    async def skip(self) -> None:
        task = self._monitor.view.task
        text = f"{task}\n\nIt waits under NEXT_HUMAN until you answer it, and the next task starts."
        await self._confirm("Skip this task?", text, "skip", Command("skip", task=task))

    async def stop(self) -> None:
        text = "A running turn is interrupted. Started again, the worker resumes where it was."
        await self._confirm("Stop the worker?", text, "stop", Command("stop"))

    async def rollback(self) -> None:
        files = "\n".join(self._monitor.view.status.half_done)
        text = f"These files go back to how they were before the parked task:\n\n{files}"
        await self._confirm("Roll back?", text, "roll back", Command("rollback"))

    async def wrong(self) -> None:
        turn = self._monitor.selected_turn
        if turn is None or turn.verdict is None:
            self._monitor.tell("Select a turn that has a verdict.", "warning")
        elif turn.verdict == "error":
            self._monitor.tell("An error counts neither for nor against the agent, so there is nothing to correct.")
        elif turn.wrong:
            self._monitor.tell(f"Turn {turn.number} is already marked as wrong.", "warning")
        else:
            effect = "the task is reopened" if turn.verdict == "done" or turn.parked else "the meter is corrected"
            text = f"{turn.verdict}: {turn.reason}\n\nThe mark stays in the journal, and {effect}."
            command = Command("wrong", turn=turn.number)
            await self._confirm(f"Is the verdict on turn {turn.number} wrong?", text, "mark as wrong", command)

    async def say(self) -> None:
        def then(text: str) -> None:
            if text:
                self._send(Command("say", text=text))

        text = "It goes into the prompt of the next turn."
        await self._monitor.push_screen(Ask(self._monitor, "Message the agent", text, "send", then))

    async def answer(self) -> None:
        monitor = self._monitor
        waiting = {task.text: task for task in monitor.view.waiting}
        selected = monitor.screen.selected if isinstance(monitor.screen, TasksPage) else None
        if selected and selected.text in waiting:
            await self._answer(waiting[selected.text])
        elif len(waiting) == 1:
            await self._answer(*waiting.values())
        else:
            options = {text: (text, partial(lambda text, _width: ink(text), text)) for text in waiting}
            await monitor.push_screen(Pick(monitor, "Answer which?", options, lambda text: self._answer(waiting[text])))

    async def _answer(self, task: Task) -> None:
        def then(text: str) -> None:
            self._send(Command("answer", text=text, task=task.text))

        text = "\n\n".join(part for part in (task.text, task.note) if part)
        await self._monitor.push_screen(Ask(self._monitor, "Answer", text, "answer, and resume the task", then))

    async def edit(self) -> None:
        problem = ""
        before = signal.signal(signal.SIGINT, lambda *_: None)  # Ctrl+C is meant for the editor.
        try:
            with self._monitor.suspend():
                try:
                    click.edit(filename=str(self._monitor.feed.task_file))
                except (click.ClickException, ValueError) as error:  # Past `suspend`, it would leave the screen off.
                    problem = f"{error}. Set EDITOR to an editor that works."
        except SuspendNotSupported:
            problem = "An editor cannot be opened on this terminal."
        finally:
            signal.signal(signal.SIGINT, before)
        if problem:
            self._monitor.tell(problem, "error")
        self._monitor.feed.wake()
