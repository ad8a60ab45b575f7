"""Adds up an audit: the stalled stretches, and what they wasted."""

from collections import Counter
from dataclasses import dataclass, field

from unstall.audit.auditor import UNDECIDED
from unstall.records import Turn, Usage

_STRETCHES_KEPT = 10


@dataclass(slots=True)
class Stretch:
    """Stalled turns with nothing between them but errors and turns with no verdict."""

    first: Turn
    last: Turn
    verdicts: Counter[str] = field(default_factory=Counter)
    usage: Usage = Usage()

    @property
    def turns(self) -> int:
        return self.verdicts.total()


class Summary:
    def __init__(self) -> None:
        self.turns = 0
        self.stalled = 0
        self.usage = Usage()
        self.wasted = Usage()
        self.unpriced = 0  # turns that used tokens of no known price
        self.undecided = 0  # turns that may have stalled, but whose calls are hidden
        self.stretches = 0
        self._longest: list[Stretch] = []
        self._open: Stretch | None = None

    def add(self, turn: Turn) -> None:
        self.turns += 1
        self.usage += turn.usage
        self.unpriced += turn.usage.cost is None and turn.usage.input > 0
        self.undecided += turn.reason == UNDECIDED
        if turn.stalled:
            self._extend(turn)
        elif turn.verdict not in ("error", None):
            self._open = None

    def _extend(self, turn: Turn) -> None:
        if self._open is None:
            self._open = Stretch(turn, turn)
            self._longest = [*self.longest(), self._open]
            self.stretches += 1
        self._open.last = turn
        self._open.verdicts[str(turn.verdict)] += 1
        self._open.usage += turn.usage
        self.stalled += 1
        self.wasted += turn.usage

    def longest(self) -> list[Stretch]:
        return sorted(self._longest, key=lambda stretch: -stretch.turns)[:_STRETCHES_KEPT]
