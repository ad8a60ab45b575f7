"""Gets one whole response out of the model, within its window."""

import json
from collections.abc import AsyncGenerator
from contextlib import aclosing

from unstall.agents.base import AgentError, Said, Spent, TurnRequest
from unstall.agents.builtin import apis
from unstall.agents.builtin.apis import Response
from unstall.agents.builtin.conversation import Conversation, Json
from unstall.agents.builtin.endpoint import Endpoint
from unstall.agents.builtin.faults import Overflow, Rejected, explain
from unstall.agents.harder import effort_for, model_for
from unstall.records import Usage
from unstall.settings import DEFAULT_MODEL, Settings

# In tokens. An overflow corrects a guess that is too large.
_OPENAI_WINDOW, _OTHER_WINDOW, _SMALLEST_WINDOW = 128_000, 32_000, 2048


class Model:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._endpoint = Endpoint(settings)
        is_openai = self._endpoint.is_openai
        self._is_chat = settings.api == "chat" or (settings.api is None and not is_openai)
        self.window = settings.context_window or (_OPENAI_WINDOW if is_openai else _OTHER_WINDOW)
        self._characters_per_token = 3.0
        self.name = settings.model or DEFAULT_MODEL

    def name_for(self, order: TurnRequest) -> str:
        return model_for(order, self._settings) or self.name

    @property
    def result_limit(self) -> int:
        """The characters that one tool result may take: about a sixth of the window."""
        return min(self.window // 2, 40_000)

    @property
    def _output_room(self) -> int:
        return self._settings.max_output_tokens or self.window // 8

    async def respond(
        self, conversation: Conversation, order: TurnRequest, tools: list[Json], *, must_call: bool
    ) -> AsyncGenerator[Said | Spent | Response, None]:
        """Streams a response. The last event is the whole of it."""
        fixed = len(order.instructions) + len(json.dumps(tools))
        self._fit(conversation, fixed)
        while True:
            body = self._body(conversation, order, tools, must_call)
            try:
                async with aclosing(self._read(body, fixed + conversation.size)) as events:
                    async for event in events:
                        yield event
                return
            except Overflow as overflow:
                self._shrink(conversation, fixed, overflow)
            except Rejected as rejected:
                if not must_call:
                    raise self._give_up(conversation, rejected) from rejected
                must_call = False  # some servers do not know `required`

    async def _read(self, body: Json, size: int) -> AsyncGenerator[Said | Spent | Response, None]:
        reader: apis.Reader = apis.ChatReader() if self._is_chat else apis.ResponsesReader()
        server, path = self._endpoint.name, "/chat/completions" if self._is_chat else "/responses"
        try:
            async with aclosing(self._endpoint.stream(path, body)) as events:
                async for event in events:
                    if text := reader.read(event):
                        yield Said(text)
            response = reader.finish()
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            raise AgentError(f"{server} sent a stream that cannot be read ({error!r}). Check --api.") from error
        if response.usage or response.ended:
            yield Spent(self._usage(response, size), body["model"])
        if response.error:
            raise explain(server, body["model"], response.error)
        if not response.ended:
            raise AgentError(f"The stream from {server} ended before the response did.")
        if response.truncated and not response.items:
            raise AgentError("The model used up its output before it answered. Raise max_output_tokens.")
        yield response

    def _body(self, conversation: Conversation, order: TurnRequest, tools: list[Json], must_call: bool) -> Json:
        settings, is_openai = self._settings, self._endpoint.is_openai
        request = apis.Request(
            model=self.name_for(order),
            instructions=order.instructions,
            turns=conversation.turns,
            tools=tools,
            effort=effort_for(order, settings.effort),
            temperature=settings.temperature,
            # Small models ramble until they are stopped.
            output_limit=settings.max_output_tokens if is_openai else self._output_room,
        )
        body = (apis.chat_body if self._is_chat else apis.responses_body)(request)
        body |= {"model": request.model, "stream": True, "tool_choice": "required" if must_call else None}
        if self._is_chat and is_openai:
            body["max_completion_tokens"] = body.pop("max_tokens")
        return {key: value for key, value in body.items() if value is not None}

    def _usage(self, response: Response, size: int) -> Usage:
        """What the server reports, or else an estimate, so that the token budget holds everywhere."""
        if response.usage and response.usage.input:
            self._characters_per_token = min(max(size / response.usage.input, 1), 4)
            return response.usage
        written = len(json.dumps(response.items))
        return Usage(int(size / self._characters_per_token), 0, int(written / self._characters_per_token))

    def _fit(self, conversation: Conversation, fixed: int) -> None:
        tokens = max(self.window * 0.95 - self._output_room, self.window / 2)
        conversation.fit(int(tokens * self._characters_per_token) - fixed)

    def _shrink(self, conversation: Conversation, fixed: int, overflow: Overflow) -> None:
        before, window = conversation.size, self.window
        tokens = (fixed + before) / self._characters_per_token
        self.window = min(self.window, overflow.window or max(int(tokens), _SMALLEST_WINDOW))
        self._fit(conversation, fixed)
        conversation.fit(before * 3 // 4)  # whatever our estimate says, this much was too much
        if conversation.size >= before and self.window == window:
            advice = "Shorten the persona and memory files, or give the server a larger context"
            raise self._give_up(conversation, AgentError(f"The prompt does not fit. {overflow} {advice}."))

    def _give_up(self, conversation: Conversation, error: AgentError) -> AgentError:
        """A new conversation may cure it. If this one was new already, nothing will."""
        was_new = not conversation.has_answers
        conversation.turns.clear()
        return AgentError(str(error), fatal=was_new)

    async def close(self) -> None:
        await self._endpoint.close()
