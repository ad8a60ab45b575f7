"""Sends the agent one request, within the limits on time and money."""

import asyncio
from collections.abc import Callable
from contextlib import aclosing

from unstall.agents.base import Agent, Event, Spending, Spent, Started, TurnRequest
from unstall.prices import priced
from unstall.records import Action, Turn, Usage
from unstall.turns import TurnLog
from unstall.worker.budget import Budget
from unstall.worker.interrupts import Interrupted
from unstall.worker.live_settings import LiveSettings
from unstall.worker.recorder import Recorder
from unstall.worker.status_publisher import StatusPublisher

_LONG_RESPONSE = 1000  # tokens; the budget lets a shorter one end, as its prompt is paid for already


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
        estimate = Usage()
        try:
            async with asyncio.timeout(self._settings.now.turn_seconds), aclosing(self.agent.run(request)) as events:
                async for event in events:
                    if isinstance(event, Spending):
                        estimate = priced(event.usage, event.model) if event.usage.input else Usage()
                        self._expect(estimate)
                    elif isinstance(event, Spent):
                        estimate = Usage()
                        self._spend(priced(event.usage, event.model), turn, log)
                    elif cut := self._pass_on(event, take):
                        return cut
        finally:
            if estimate.input:  # The request was cut, and will never report what it used.
                self._spend(estimate, turn, log)
        return ""

    def _pass_on(self, event: Event, take: Callable[[Event], str]) -> str:
        self._status.show(event)
        if isinstance(event, Started):
            self._require_budget()
        cut = take(event)
        if isinstance(event, Action) and not cut:
            self._require_budget()
        return cut

    def _expect(self, estimate: Usage) -> None:
        """An empty estimate comes before a request is sent again."""
        self._budget.expect(estimate)
        if not estimate.input or estimate.output >= _LONG_RESPONSE:
            self._require_budget()

    def _spend(self, usage: Usage, turn: Turn, log: TurnLog) -> None:
        log.usage += usage
        self._budget.spend(usage)
        self._recorder.spent(turn, log.usage)
        self._status.update(today=self._budget.usage)

    def _require_budget(self) -> None:
        """Stopping at a call, and not when the money is counted, lets a finished turn keep its verdict."""
        if limit := self._budget.overspent():
            raise Interrupted(limit)
