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
        self._billed = billed

    @property
    def capabilities(self) -> Capabilities:
        name, window = self._model.name, self._model.window
        return Capabilities(name, calls="lockstep", takes_instructions=True, window=window, billed=self._billed)

    @property
    def has_context(self) -> bool:
        return self.conversation.has_answers

    async def run(self, request: TurnRequest) -> AsyncGenerator[Event, None]:
        conversation = Conversation() if request.aside else self.conversation
        turn = conversation.begin(request.prompt)
        must_call, preambles = request.force and request.tools == "all", 0
        while True:
            response = Response()
            tools = schemas(only_work=False, access=request.tools)
            required = [tool["name"] for tool in schemas(only_work=True)] if must_call else []
            stream = self._model.respond(conversation, request, tools, must_call=required)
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
            if request.tools == "none":
                return
            has_edited = False
            for call in response.calls:
                yield Started(action := replace(describe(call), started=time.time()))
                call.result = _INTERRUPTED
                action, call.result = await self._tools.run(call, action, request, self._model.result_limit)
                yield replace(action, ended=time.time())
                has_edited = has_edited or bool(action.edits)
            if has_edited and request.after_edit and (news := await request.after_edit()):
                response.calls[-1].result += f"\n{news}"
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
