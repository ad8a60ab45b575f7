"""Masks the secrets in all that unstall says to an agent."""

from collections.abc import AsyncGenerator
from contextlib import aclosing
from dataclasses import replace

from unstall.agents.base import Agent, Capabilities, Event, Reply, TurnRequest
from unstall.masking import Masker
from unstall.records import Action


class MaskedAgent:
    def __init__(self, agent: Agent, masker: Masker) -> None:
        self._agent = agent
        self._masker = masker

    @property
    def capabilities(self) -> Capabilities:
        return self._agent.capabilities

    @property
    def has_context(self) -> bool:
        return self._agent.has_context

    async def run(self, request: TurnRequest) -> AsyncGenerator[Event, None]:
        async with aclosing(self._agent.run(masked(request, self._masker))) as events:
            async for event in events:
                # An outside agent may have just written a secret file, and then shown it.
                if isinstance(event, Action | Reply) and self.capabilities.calls != "lockstep":
                    self._masker.refresh()
                yield event

    def forget_turn(self) -> None:
        self._agent.forget_turn()

    def forget_all(self) -> None:
        self._agent.forget_all()

    async def close(self) -> None:
        await self._agent.close()


def masked(request: TurnRequest, masker: Masker) -> TurnRequest:
    async def after_edit() -> str:
        assert request.after_edit
        return masker.mask_for_model(await request.after_edit())

    masker.refresh()
    return replace(
        request,
        prompt=masker.mask_for_model(request.prompt),
        instructions=masker.mask_for_model(request.instructions),
        after_edit=after_edit if request.after_edit else None,
    )
