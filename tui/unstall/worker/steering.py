"""Carries out the person's commands as they arrive."""

import sqlite3

from unstall.errors import UnstallError
from unstall.journal.folder import StateFolder
from unstall.journal.inbox import Command
from unstall.judge import TaskHistory
from unstall.tasks import reopen
from unstall.text import clip
from unstall.worker import books, ladder, versions
from unstall.worker.interrupts import Interrupts
from unstall.worker.parts import Parts
from unstall.worker.permissions import Permissions
from unstall.worker.state import TaskState
from unstall.workspace.rollback import roll_back

_LONGEST_MESSAGE = 8_000


class Steering:
    def __init__(self, parts: Parts, signals: Interrupts, permissions: Permissions) -> None:
        self.pause_note = ""  # Why the worker paused itself. Not saved: starting it again is one way to answer.
        self._parts = parts
        self._signals = signals
        self._permissions = permissions

    def obey(self, command: Command) -> None:
        parts = self._parts
        self._signals.wake()
        try:
            self._carry_out(command)
            parts.save()
        except (UnstallError, OSError, sqlite3.Error) as error:
            parts.board.refuse(command.id, f"Could not {command.verb}: {error}")
        parts.board.update(messages=len(parts.state.messages), can_undo=bool(parts.state.undo))

    def _carry_out(self, command: Command) -> None:
        parts, signals, state = self._parts, self._signals, self._parts.state
        match command.verb:
            case "pause":
                state.paused = True
                signals.interrupt("You paused the worker.")
            case "resume":
                state.held_by = state.held_by if state.paused or self.pause_note else ""
                self._go_on()
            case "force":
                signals.forcing = True
                signals.interrupt("You forced a new turn.")
                self._go_on()
            case "beat":
                self._go_on()
            case "interrupt":
                signals.interrupt("You interrupted the turn.")
            case "skip":
                self._skip(command.task or parts.board.status.task)
            case "say":
                state.messages = (*state.messages, clip(command.text, _LONGEST_MESSAGE))
                signals.hurried = True
            case "answer":
                parts.tracker.update(lambda source: reopen(source, command.task, command.text))
                signals.hurried = True
            case "wrong":
                self._mark_wrong(command.turn)
            case "keep":
                state.held_by, signals.hurried = "", True
            case "rollback":
                self._roll_back()
            case "undo" | "restore":
                self._restore(command.version or state.undo)
            case "allow" | "deny":
                self._permissions.answer(command.text, allowed=command.verb == "allow")
            case "stop":
                state.paused = False
                signals.stop()

    def _go_on(self) -> None:
        self._parts.state.paused, self.pause_note, self._signals.hurried = False, "", True

    def _skip(self, task: str) -> None:
        """The task may have ended while the person was asked to confirm."""
        if not books.is_open(self._parts.tracker.read(), task):
            raise UnstallError("That task is no longer open.")
        self._signals.skipping = task
        self._signals.interrupt("You skipped the task.")

    def _mark_wrong(self, number: int) -> None:
        parts = self._parts
        if not (turn := parts.recorder.mark_wrong(number)):
            return
        if turn.verdict == "done" or turn.parked:
            parts.tracker.update(lambda source: reopen(source, turn.task))
        elif own := parts.state.tasks.get(turn.task):
            ladder.correct(own, turn)
            parts.board.update(meter=own.memory.meter)

    def _roll_back(self) -> None:
        parts, task = self._parts, self._parts.state.held_by
        if not task:
            raise UnstallError("No parked task is holding half-done work.")
        copies = StateFolder.of(parts.layout.root).rolled_back / f"turn-{parts.journal.last_number()}"
        left = roll_back(parts.layout, parts.tree.contents, task, copies)
        own = parts.state.tasks.get(task) or TaskState()
        own.memory, own.learned, own.last_check = TaskHistory(), (), None
        parts.state.held_by, self._signals.hurried = "", True
        if left:
            self.pause_note = (
                f"Some files were left as they are: {', '.join(left[:10])}. They were edited since, or what they "
                "held was not stored. Look at them, then `unstall resume`."
            )
            parts.state.paused = True
            parts.save()
            raise UnstallError(self.pause_note)

    def _restore(self, version: int) -> None:
        parts = self._parts
        if version:
            with parts.tracker.own_edit():
                versions.restore(parts.journal, parts.layout, version)
            parts.state.undo = 0
