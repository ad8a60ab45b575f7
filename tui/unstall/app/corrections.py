"""Accepting, sending back and undoing a task. None of them needs a running worker."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from unstall.app.base_app import BaseApp
from unstall.app.screens.dialogs import Ask, Choice, Confirm
from unstall.app.widgets import tell
from unstall.journal import client
from unstall.journal.inbox import Command
from unstall.records import TaskRecord
from unstall.text import some


async def decide(app: BaseApp, root: Path, name: str, record: TaskRecord, go_on: Callable[[], None]) -> None:
    """Does one of the review's actions, which `review_refusal` has passed.

    `go_on` moves to the next task. An undo does not call it, as it may meet a conflict that the person must read.
    """

    def steer(command: Command) -> None:
        app.carry_out(partial(client.steer, root, command))

    def send_back(comment: str) -> None:
        if comment:
            steer(Command("send_back", comment, task_id=record.id))
            go_on()
        else:
            tell(app, "It was not sent back: the agent needs to know what to change.", "warning")

    def undo(why: str) -> None:
        steer(Command("undo_task", why, task_id=record.id))

    files = some([file.path for file in record.files], 10) or "no file"
    if name == "accept":
        app.carry_out(partial(client.accept, root, record))
        go_on()
    elif name == "send_back":
        text = f"{record.text}\n\nIts work stays, and the task runs again. What should change?"
        await app.push_screen(Ask(app.keymap, "Send back", text, "send back", send_back))
    elif record.outcome == "parked":
        text = f"{record.text}\n\nIts work in {files} is dropped. An answer then starts the task afresh."
        drop = Choice("y", "drop its work", partial(steer, Command("rollback", task_id=record.id)))
        await app.push_screen(Confirm(app.keymap, "Drop this task's work?", text, [drop]))
    else:
        text = (
            f"{record.text}\n\nIts changes to {files} are taken out, and later work stays. The task runs again.\n\n"
            "What was wrong? You may leave this empty."
        )
        await app.push_screen(Ask(app.keymap, "Undo this task?", text, "undo", undo))
