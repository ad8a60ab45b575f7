"""Sends OpenClaw a turn of unstall's own, in a new conversation. It is judged from the transcript like any other."""

import asyncio
from collections.abc import Callable, Coroutine
from contextlib import aclosing
from dataclasses import replace
from typing import Any

from unstall.agents.base import TurnRequest
from unstall.agents.masked import masked
from unstall.agents.openclaw.agent import OpenClawAgent
from unstall.agents.openclaw.config import AgentConfig
from unstall.errors import UnstallError
from unstall.journal.folder import StateFolder
from unstall.judge.ladder import Standing
from unstall.masking import Masker
from unstall.records import Action, Rung
from unstall.tasks import TaskList
from unstall.worker.live_settings import LiveSettings
from unstall.worker.prompts import TEXTS, Known, Prompts
from unstall.workspace.layout import Layout

_RECOGNIZED_BY = 200  # characters


class Sender:
    def __init__(
        self,
        config: AgentConfig,
        settings: LiveSettings,
        layout: Layout,
        folder: StateFolder,
        masker: Masker,
        wake: Callable[[], None],
    ) -> None:
        self.problem = ""  # why the last turn could not be sent, or failed
        self._config = config
        self._settings = settings
        self._layout = layout
        self._folder = folder
        self._masker = masker
        self._wake = wake
        self._agent: OpenClawAgent | None = None
        self._job: asyncio.Task[None] | None = None
        self._sent: tuple[str, Rung] | None = None

    @property
    def is_open(self) -> bool:
        return self._agent is not None

    @property
    def is_busy(self) -> bool:
        return self._job is not None and not self._job.done()

    async def open(self) -> None:
        self._agent = await OpenClawAgent.open(self._config, self._settings.now, self._folder)

    def begin_opening(self) -> None:
        """That takes seconds, in which the agent may begin a turn, so it is done before the moment is chosen."""
        self._start(self.open())

    def send(self, tasks: TaskList, rung: Rung, standing: Standing) -> None:
        assert self._agent and tasks.next_auto
        prompts = Prompts(self._settings, self._layout, self._agent)
        request = prompts.request(tasks.next_auto, rung, standing, Known(discoveries=tasks.discoveries))
        usual, own = (TEXTS["parts"][name].strip() for name in ("report", "report_watched"))
        request = masked(replace(request, prompt=request.prompt.replace(usual, own)), self._masker)
        self._sent = request.prompt.strip()[:_RECOGNIZED_BY].strip(), rung
        self._start(self._run(self._agent, request))

    def claim(self, prompt: str) -> Rung | None:
        """The rung of the turn that begins with this prompt, if it is the one that was just sent."""
        if not self._sent or self._sent[0] not in prompt:
            return None
        (_, rung), self._sent = self._sent, None
        return rung

    async def _run(self, agent: OpenClawAgent, request: TurnRequest) -> None:
        agent.forget_all()
        calls = 0
        try:
            async with asyncio.timeout(self._settings.now.turn_seconds), aclosing(agent.run(request)) as events:
                async for event in events:
                    if (calls := calls + isinstance(event, Action)) >= self._settings.now.turn_calls:
                        raise UnstallError(f"It was cut short at {calls} calls (`turn_calls`).")
        except TimeoutError:
            raise UnstallError("It ran out of time (`turn_seconds`).") from None

    def _start(self, step: Coroutine[Any, Any, None]) -> None:
        self.problem = ""
        self._job = asyncio.create_task(step)
        self._job.add_done_callback(self._ended)

    def _ended(self, job: asyncio.Task[None]) -> None:
        if not job.cancelled() and (error := job.exception()):
            self.problem = f"The turn that unstall sent failed. {error}"
        self._wake()

    def cancel(self) -> None:
        # A second cancel would break off the clean-up after the first.
        if self._job and not self._job.cancelling():
            self._job.cancel()

    async def close(self) -> None:
        self.cancel()
        if self._job:
            await asyncio.wait([self._job])
        if self._agent:
            await self._agent.close()
