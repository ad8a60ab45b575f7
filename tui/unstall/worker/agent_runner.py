"""Sends the agent one request, within the limits on time and money."""

import asyncio
from collections.abc import Callable
from contextlib import aclosing

from unstall.agents.base import Agent, Event, Spent, Started, TurnRequest
from unstall.prices import priced
from unstall.records import Action, Turn
from unstall.turns import TurnLog
from unstall.worker.budget import Budget
from unstall.worker.interrupts import Interrupted
from unstall.worker.live_settings import LiveSettings
from unstall.worker.recorder import Recorder
from unstall.worker.status_publisher import StatusPublisher


class AgentRunner:
    def __init__(
        self, agent: Agent, settings: LiveSettings, budget: Budget, recorder: Recorder, status: StatusPublisher
    ) -> None:
        self.agent = agent
        self._settings = settings
        self._budget = budget
        self._recorder = recorder
        self._status = status

    @property
    def overspent(self) -> str:
        return self._budget.overspent()

    async def run(self, request: TurnRequest, turn: Turn, log: TurnLog, take: Callable[[Event], str]) -> str:
        """Books what is spent to `log`, and hands every other event to `take`, which may give a reason to stop.

        Returns why the request was cut short, if it was. Raises TimeoutError, AgentError or Interrupted.
        """
        async with asyncio.timeout(self._settings.now.turn_seconds), aclosing(self.agent.run(request)) as events:
            async for event in events:
                if isinstance(event, Spent):
                    self._spend(event, turn, log)
                    continue
                self._status.show(event)
                if isinstance(event, Started):
                    self._require_budget()
                if cut := take(event):
                    return cut
                if isinstance(event, Action):
                    self._require_budget()
        return ""

    def _spend(self, event: Spent, turn: Turn, log: TurnLog) -> None:
        usage = priced(event.usage, event.model)
        log.usage += usage
        self._budget.usage += usage
        self._recorder.spent(turn, log.usage)
        self._status.update(today=self._budget.usage)

    def _require_budget(self) -> None:
        """Stopping at a call, and not when the money is counted, lets a finished turn keep its verdict."""
        if limit := self._budget.overspent():
            raise Interrupted(limit)
