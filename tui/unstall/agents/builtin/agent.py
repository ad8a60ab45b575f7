"""The tool loop."""

import time
from collections.abc import AsyncGenerator
from contextlib import aclosing
from dataclasses import replace

from unstall.agents.base import Capabilities, Event, Reply, Started, TurnRequest
from unstall.agents.builtin.apis import Response
from unstall.agents.builtin.conversation import Conversation, Step
from unstall.agents.builtin.model import Model
from unstall.agents.builtin.tools import Tools, describe, schemas

_MOST_PREAMBLES = 3  # responses in a row that hold only commentary
_INTERRUPTED = "The turn ended while this ran. It may have done part of its work."


class BuiltinAgent:
    def __init__(self, model: Model, tools: Tools, *, billed: bool) -> None:
        self._model = model
        self._tools = tools
        self.conversation = Conversation()
        self.capabilities = Capabilities(
            model.name, calls="lockstep", takes_instructions=True, window=model.window, billed=billed
        )

    @property
    def has_context(self) -> bool:
        return self.conversation.has_answers

    async def run(self, request: TurnRequest) -> AsyncGenerator[Event, None]:
        turn = self.conversation.begin(request.prompt)
        must_call, preambles = request.force, 0
        while True:
            response = Response()
            stream = self._model.respond(self.conversation, request, schemas(only_work=must_call), must_call=must_call)
            async with aclosing(stream):
                async for event in stream:
                    if isinstance(event, Response):
                        response = event
                    else:
                        yield event
            if response.items:
                turn.steps.append(Step(self._model.name_for(request), response.items, response.calls))
            if response.text.strip():
                yield Reply(response.text)
            for call in response.calls:
                yield Started(action := replace(describe(call), started=time.time()))
                call.result = _INTERRUPTED
                action, call.result = await self._tools.run(call, action, request.work_only, self._model.result_limit)
                yield replace(action, ended=time.time())
            preambles = 0 if response.calls else preambles + 1
            if not response.calls and (must_call or not response.commentary or preambles == _MOST_PREAMBLES):
                return
            must_call = False

    def forget_turn(self) -> None:
        del self.conversation.turns[-1:]

    def forget_all(self) -> None:
        self.conversation.turns.clear()

    async def close(self) -> None:
        await self._model.close()
