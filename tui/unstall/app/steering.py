"""Turns a key into a command for the worker, asking first where that is hard to undo."""

from functools import partial
from pathlib import Path

from unstall.app.base_app import BaseApp
from unstall.app.screens.dialogs import Ask, Choice, Confirm, Option, Pick
from unstall.app.view import View
from unstall.app.widgets import tell
from unstall.errors import UnstallError
from unstall.host_question import asked_hosts
from unstall.journal import client
from unstall.journal.folder import StateFolder
from unstall.journal.inbox import Command, Verb, send
from unstall.records import Turn
from unstall.tasks import Task

# Where the screen would not show at once that the key was heard.
_SENT: dict[Verb, str] = {
    "force": "The next turn is forced.",
    "say": "The agent gets your message with its next turn.",
}


class Steering:
    """Steers one workspace, as it was on screen when the key was pressed. `refusal` has already passed the action."""

    def __init__(self, app: BaseApp, folder: StateFolder, view: View) -> None:
        self._app = app
        self._folder = folder
        self._view = view

    async def do(self, name: str, *, turn: Turn | None = None, task: str = "") -> None:
        """`turn` and `task` are those under the cursor."""
        status = self._view.status
        match name:
            case "pause":
                self._send(Command("resume" if status.state == "paused" else "pause"))
            case "resume" | "force" | "beat" | "keep" | "undo":
                self._send(Command(name))
            case "allow" | "deny" if not status.permission:
                self._answer_about_hosts(task, "yes" if name == "allow" else "no")
            case "deny":
                self._send(Command("deny", text=status.permission))
            case "allow":  # The notice may show only the start of a long request.
                await self._confirm("Allow this?", status.permission, "allow", Command("allow", text=status.permission))
            case "interrupt":
                text = "The turn ends now, and does not count as a stall. What it has changed stays."
                await self._confirm("Interrupt the turn?", text, "interrupt", Command("interrupt"))
            case "skip":
                text = f"{self._view.task}\n\nIt waits under NEXT_HUMAN until you answer it, and the next task starts."
                await self._confirm("Skip this task?", text, "skip", Command("skip", task=self._view.task))
            case "stop":
                text = "A running turn is interrupted. Started again, the worker resumes where it was."
                await self._confirm("Stop the worker?", text, "stop", Command("stop"))
            case "rollback":
                text = "These files go back to how they were before the parked task:\n\n" + "\n".join(status.half_done)
                await self._confirm("Roll back?", text, "roll back", Command("rollback"))
            case "wrong":
                await self._mark_wrong(turn)
            case "say":
                await self._ask_for_message()
            case "answer":
                await self._choose_question(task)

    def _send(self, command: Command) -> None:
        if not self._view.alive:  # `refusal` lets through only what can be done with no worker.
            self._app.carry_out(partial(self._do_without_worker, command))
            return
        try:
            send(self._folder, command)
        except (UnstallError, OSError) as error:
            tell(self._app, str(error), "error")
        else:
            self._app.read_again()
            if command.verb in _SENT and not self._view.status.watching:  # A watcher's note says it.
                tell(self._app, _SENT[command.verb])

    def _do_without_worker(self, command: Command) -> str:
        root = Path(self._view.status.workspace)
        if command.verb == "answer" and self._view.task_file:
            told = client.answer(root, self._view.task_file, command.task, command.text)
            return f"{told.rstrip('.') or 'Answered'}. No worker is running yet."
        return client.steer(root, command)

    def _answer_about_hosts(self, selected: str, answer: str) -> None:
        asking = self._view.asking_for_hosts
        if selected:
            asking = next((t for t in self._view.waiting if t.text == selected and asked_hosts(t.note)), None)
        if asking:
            self._send(Command("answer", text=answer, task=asking.text))
        else:
            tell(self._app, "This task does not ask for a host.", "warning")

    async def _confirm(self, title: str, text: str, label: str, command: Command) -> None:
        choice = Choice("y", label, partial(self._send, command))
        await self._app.push_screen(Confirm(self._app.keymap, title, text, [choice]))

    async def _mark_wrong(self, turn: Turn | None) -> None:
        if turn is None or turn.verdict is None:
            tell(self._app, "Select a turn that has a verdict.", "warning")
        elif turn.verdict == "error":
            tell(self._app, "An error counts neither for nor against the agent, so there is nothing to correct.")
        elif turn.wrong:
            tell(self._app, f"Turn {turn.number} is already marked as wrong.", "warning")
        else:
            effect = "the task is reopened" if turn.verdict == "done" or turn.parked else "the meter is corrected"
            text = f"{turn.verdict}: {turn.reason}\n\nThe mark stays in the journal, and {effect}."
            command = Command("wrong", turn=turn.number)
            await self._confirm(f"Is the verdict on turn {turn.number} wrong?", text, "mark as wrong", command)

    async def _ask_for_message(self) -> None:
        def then(text: str) -> None:
            if text:
                self._send(Command("say", text=text))

        text = "It goes into the prompt of the next turn."
        await self._app.push_screen(Ask(self._app.keymap, "Message the agent", text, "send", then))

    async def _choose_question(self, selected: str) -> None:
        waiting = {task.text: task for task in self._view.waiting}
        if selected in waiting:
            await self._ask_for_answer(waiting[selected])
        elif len(waiting) == 1:
            await self._ask_for_answer(*waiting.values())
        else:
            options = [Option.plain(text) for text in waiting]
            pick = Pick(self._app.keymap, "Answer which?", options, lambda text: self._ask_for_answer(waiting[text]))
            await self._app.push_screen(pick)

    async def _ask_for_answer(self, task: Task) -> None:
        def then(text: str) -> None:
            self._send(Command("answer", text=text, task=task.text))

        text = "\n\n".join(part for part in (task.text, task.note) if part)
        label = "answer, and resume the task"
        if task.is_own_question:
            text += "\n\nYour answer is kept as a decision. To order the work, start it with “Do it”."
            label = "answer"
        await self._app.push_screen(Ask(self._app.keymap, "Answer", text, label, then))
