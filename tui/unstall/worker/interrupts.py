"""How the worker is woken, and how what it is doing is broken off."""

import asyncio
from collections.abc import Coroutine
from contextlib import suppress
from typing import Any, TypeVar

from unstall.errors import UnstallError

T = TypeVar("T")


class Interrupted(Exception):
    """`on_purpose`: by a person or a budget, so it is no sign that the task keeps failing."""

    def __init__(self, why: str, *, on_purpose: bool = True) -> None:
        super().__init__(why)
        self.on_purpose = on_purpose


class Fatal(UnstallError):
    """Ends the worker, since waiting cannot fix it."""


class Interrupts:
    def __init__(self) -> None:
        self.stopping = False
        self.step = asyncio.Lock()  # held through a turn and what follows from it, and by a command that changes files
        self._woken = asyncio.Event()
        self._running: asyncio.Task[Any] | None = None
        self._why = ""

    def wake(self) -> None:
        self._woken.set()

    async def sleep(self, seconds: float) -> None:
        """Returns early if woken."""
        with suppress(TimeoutError):
            await asyncio.wait_for(self._woken.wait(), seconds)
        self._woken.clear()

    def begin_step(self) -> None:
        if not self.stopping:
            self._why = ""

    def interrupt(self, why: str) -> None:
        """Breaks off the step: what it is running now, or else what it would run next."""
        if self._running and not self._why:
            self._running.cancel()
        self._why = self._why or why
        self.wake()

    def stop(self) -> None:
        self.stopping = True
        self.interrupt("The worker was stopped.")

    async def unless_interrupted(self, work: Coroutine[Any, Any, T]) -> T:
        if self._why:
            work.close()
            raise Interrupted(self._why)
        running = asyncio.create_task(work)
        self._running = running
        try:
            return await running
        except asyncio.CancelledError:
            if not self._why:
                raise
            raise Interrupted(self._why) from None
        finally:
            self._running = None
