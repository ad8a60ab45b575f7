"""Closes the turn that a crash left open, and puts back what its last command did to the task file."""

from dataclasses import dataclass

from unstall.tasks import put_back
from unstall.worker.parts import Parts

_KEY = "unsettled"


@dataclass(frozen=True, slots=True)
class _Unsettled:
    turn: int
    task: str
    before: str
    after: str


def note_unsettled(parts: Parts, task: str, command_began: float) -> None:
    """An edit is only put back when its command ends. After a crash, it would pass for the person's."""
    if edit := parts.tracker.edit_since(command_began):
        parts.journal.save(_KEY, _Unsettled(parts.journal.last_number(), task, *edit))


def recover(parts: Parts) -> None:
    turn = parts.recorder.close_open_turns()
    if turn and (own := parts.state.tasks.get(turn.task)):
        own.unchecked = True
        parts.save()
    if turn and (edit := parts.journal.load(_KEY, _Unsettled)) and edit.turn == turn.number:
        parts.journal.keep_version(turn.number, parts.layout.task_name, "the agent's, put back", edit.after.encode())
        parts.tracker.update(lambda now: put_back(edit.before, edit.after, now, edit.task).source)
