"""The person's messages that no turn has had yet."""

from unstall.journal.store import Journal
from unstall.text import clip
from unstall.worker.status_publisher import StatusPublisher

_LONGEST = 8_000


class Messages:
    def __init__(self, journal: Journal, status: StatusPublisher) -> None:
        self._journal = journal
        self._status = status
        self.waiting = journal.load("messages", list[str]) or []
        status.update(messages=len(self.waiting))

    def add(self, text: str) -> None:
        self._set([*self.waiting, clip(text, _LONGEST)])

    def clear(self) -> None:
        self._set([])

    def _set(self, waiting: list[str]) -> None:
        self._journal.save("messages", waiting)
        self.waiting = waiting
        self._status.update(messages=len(waiting))
