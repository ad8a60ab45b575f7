"""What is written down while a turn runs, so that after a crash its edits can be told from the person's."""

import asyncio
import logging
import time
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from unstall.journal.store import Journal
from unstall.records import Action, Edit
from unstall.worker.git import Head

log = logging.getLogger(__name__)

KEY = "open_turn"
ALIVE_SECONDS = 0.1
_NAMES_KEPT = 500


@dataclass(frozen=True, slots=True)
class TurnStart:
    number: int
    at: float
    heads: Mapping[str, Head]


@dataclass(frozen=True, slots=True)
class OpenTurn:
    task: int
    start: TurnStart
    snapshot: int
    lockstep: bool
    calls: tuple[Action, ...] = ()  # those that may have changed files, with no output; `ended` is 0 on one that runs
    named: tuple[str, ...] = ()


class OpenTurnMark:
    def __init__(self, journal: Journal, turn: OpenTurn, clean: Callable[[str], str]) -> None:
        self._journal = journal
        self._alive = journal.folder.alive
        self._turn = turn
        self._clean = clean
        self._ticking: asyncio.TimerHandle | None = None
        journal.save(KEY, turn)

    def call_began(self, action: Action, named: Collection[str]) -> None:
        if action.kind == "read" or not self._turn.lockstep:
            return
        edits = tuple(Edit(edit.path) for edit in action.edits if edit.path.isprintable())
        call = Action(action.kind, "", self._clean(action.target[:500]), edits=edits, started=action.started)
        # Only the earlier commands still matter: for the commits that they made.
        earlier = [each for each in self._turn.calls if each.kind == "shell"]
        names = tuple(filter(str.isprintable, named))[:_NAMES_KEPT]
        self._turn = replace(self._turn, calls=(*earlier[-20:], call), named=names)
        self._journal.save(KEY, self._turn)
        self._tick()

    def call_ended(self) -> None:
        if self._ticking:
            self._ticking.cancel()
            self._ticking = None
            *earlier, last = self._turn.calls
            self._turn = replace(self._turn, calls=(*earlier, replace(last, ended=time.time())))
            self._journal.save(KEY, self._turn)

    def _tick(self) -> None:
        try:
            self._alive.touch()
        except OSError as error:
            log.warning("The time of a running call could not be noted: %s", error)
        self._ticking = asyncio.get_running_loop().call_later(ALIVE_SECONDS, self._tick)


def last_alive(alive: Path) -> float:
    """By when the last call had ended: commands end with their worker."""
    return alive.stat().st_mtime + 2 * ALIVE_SECONDS if alive.exists() else time.time()
