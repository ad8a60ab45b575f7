"""Puts an agent's request for permission to the person at a monitor."""

import asyncio

from unstall.journal.folder import StateFolder
from unstall.journal.inbox import anyone_attached
from unstall.masking import Masker
from unstall.text import clip, printable
from unstall.worker.status_publisher import StatusPublisher


class Permissions:
    def __init__(self, folder: StateFolder, status: StatusPublisher, masker: Masker) -> None:
        self._folder = folder
        self._status = status
        self._masker = masker
        self._one_at_a_time = asyncio.Lock()
        self._answer: asyncio.Future[bool] | None = None

    async def ask(self, request: str) -> bool | None:
        """The person's answer, or None once no monitor is attached."""
        async with self._one_at_a_time:
            answer = self._answer = asyncio.get_running_loop().create_future()
            try:
                while not answer.done() and anyone_attached(self._folder):
                    self._status.update(permission=printable(clip(self._masker.mask(request), 10_000)))
                    await asyncio.wait([answer], timeout=1)
                return answer.result() if answer.done() else None
            finally:
                self._answer = None
                self._status.update(permission="")

    def answer(self, request: str, *, allowed: bool) -> None:
        # A late answer must not approve the next request.
        if self._answer and not self._answer.done() and request == self._status.status.permission:
            self._answer.set_result(allowed)
