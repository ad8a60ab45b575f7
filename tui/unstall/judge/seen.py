"""The fingerprints of what a task's reads and commands have shown."""

from collections.abc import Set
from dataclasses import dataclass

_RECENT = 400
_REMEMBERED = 20_000  # at least. Forgetting only makes the judge more lenient.


@dataclass(frozen=True, slots=True)
class Seen:
    """Kept in three parts, so that a turn copies only the small one, and the oldest can be dropped whole."""

    recent: frozenset[int] = frozenset()
    earlier: frozenset[int] = frozenset()
    oldest: frozenset[int] = frozenset()

    def lacks_any(self, marks: Set[int]) -> bool:
        return bool(marks - self.recent - self.earlier - self.oldest)

    def plus(self, marks: Set[int]) -> "Seen":
        recent = self.recent | marks
        if len(recent) <= _RECENT:
            return Seen(recent, self.earlier, self.oldest)
        earlier = self.earlier | recent
        return Seen(earlier=earlier, oldest=self.oldest) if len(earlier) <= _REMEMBERED else Seen(oldest=earlier)
