"""Publishes the status, and the turns as they end."""

import asyncio
import logging
import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from unstall.agents.base import Event, Reply, Said, Started
from unstall.journal.folder import StateFolder
from unstall.journal.status import Refusal, Result, State, Status, write_status
from unstall.masking import Masker
from unstall.records import Action, Turn
from unstall.text import one_line, printable

log = logging.getLogger(__name__)

Listener = Callable[[Status | Turn], None]

_FRAME = 0.05
_ACTIONS_SHOWN = 40
_TEXT_SHOWN = 2000


class StatusPublisher:
    """A burst of updates costs one write a frame. The listener hears each new state and each finished turn."""

    def __init__(self, folder: StateFolder, status: Status, masker: Masker, listener: Listener) -> None:
        self.status = status
        self._folder = folder
        self._masker = masker
        self._listener = listener
        self._written_at = 0.0
        self._timer: asyncio.TimerHandle | None = None

    def update(self, **fields: Any) -> None:
        if all(getattr(self.status, name) == value for name, value in fields.items()):
            return
        self.status = replace(self.status, **fields)
        if not self._timer:
            wait = max(0.0, self._written_at + _FRAME - time.monotonic())
            self._timer = asyncio.get_running_loop().call_later(wait, self.flush)

    def enter(self, state: State, note: str = "", next_beat: float | None = None) -> None:
        note = one_line(self._masker.mask(note), 1000)
        is_new = (state, note) != (self.status.state, self.status.note)
        self.update(state=state, note=note, next_beat=next_beat)
        if is_new:
            self._listener(self.status)

    def refuse(self, command: str, why: str) -> None:
        """Written at once, since the sender looks as soon as its command is gone."""
        self.update(refusal=Refusal(command, one_line(self._masker.mask(why), 1000)))
        self.flush()

    def answer(self, command: str, text: str) -> None:
        self.update(result=Result(command, printable(self._masker.mask(text))))
        self.flush()

    def records_changed(self) -> None:
        self.update(revision=self.status.revision + 1)

    def recorded(self, turn: Turn) -> None:
        """A row of the history was added or changed."""
        self.records_changed()
        if turn.verdict is None:
            self.update(turn=turn.number, rung=turn.rung, actions=(), said="")
        elif not turn.wrong:
            self._listener(turn)

    def show(self, event: Event) -> None:
        """Adds an event to the live turn."""
        actions = self.status.actions
        match event:
            case Said(text):
                self.update(said=(self.status.said + text)[-_TEXT_SHOWN:])
            case Reply(text):
                self.update(said=text[-_TEXT_SHOWN:])
            case Started(action):
                self.update(actions=(*actions, self._brief(action, 0))[-_ACTIONS_SHOWN:], said="")
            case Action():
                ended = self._brief(event, event.ended or time.time())
                running = [n for n, a in enumerate(actions) if not a.ended and a.target == ended.target]
                at = running[0] if running else len(actions)
                self.update(actions=(*actions[:at], ended, *actions[at + 1 :])[-_ACTIONS_SHOWN:])

    def _brief(self, action: Action, ended: float) -> Action:
        tool, target, denied = (one_line(self._masker.mask(t)) for t in (action.tool, action.target, action.denied))
        return Action(action.kind, tool, target, "", action.ok, (), denied, action.started or time.time(), ended)

    def flush(self) -> None:
        if self._timer:
            self._timer.cancel()
        self._timer, self._written_at = None, time.monotonic()
        # Streamed text is masked here, since a secret can span its pieces.
        said, task = (printable(self._masker.mask(text)) for text in (self.status.said, self.status.task))
        try:
            write_status(self._folder, replace(self.status, said=said, task=task))
        except OSError as error:  # A full disk is reported where it stops the work.
            log.warning("The status could not be written: %s", error)
