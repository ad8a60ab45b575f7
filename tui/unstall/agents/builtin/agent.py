"""The built-in agent: keeps the conversation, and runs each turn in it."""

import re
from collections.abc import AsyncGenerator
from contextlib import aclosing

from unstall.agents.base import AgentError, Capabilities, Event, Notice, TurnRequest
from unstall.agents.builtin.conversation import Conversation
from unstall.agents.builtin.habits import Habits
from unstall.agents.builtin.model import Model
from unstall.agents.builtin.tool_loop import ToolLoop
from unstall.agents.builtin.tools import Tools

# How Ollama, llama.cpp, vLLM and OpenRouter say that a model, as they serve it, takes no tools.
TAKES_NO_TOOLS = re.compile(r"not support tools|requires --jinja|--enable-auto-tool-choice|support tool use")


class BuiltinAgent:
    def __init__(self, model: Model, tools: Tools, habits: Habits, *, billed: bool) -> None:
        self._model = model
        self._tools = tools
        self._habits = habits
        self._billed = billed
        self.conversation = Conversation()

    @property
    def capabilities(self) -> Capabilities:
        return Capabilities(
            self._model.name,
            calls="lockstep",
            takes_instructions=True,
            window=self._model.window,
            edits_as_text=self._habits.edits_as_text(self._model.name),
            billed=self._billed and not self._model.is_free,
        )

    @property
    def has_context(self) -> bool:
        return self.conversation.has_answers

    async def run(self, request: TurnRequest) -> AsyncGenerator[Event, None]:
        name = self._model.name_for(request)
        had_tools = not self._habits.edits_as_text(name)
        try:
            async with aclosing(self._loop(request).events()) as events:
                async for event in events:
                    yield event
        except AgentError as error:
            if not (had_tools and TAKES_NO_TOOLS.search(str(error))):
                raise
            self._habits.settle(name, edits_as_text=True)
            if not self._habits.edits_as_text(name):
                raise
            async with aclosing(self._loop(request).events()) as events:
                async for event in events:
                    yield event
        if had_tools and self._habits.edits_as_text(name):
            self.forget_all()  # its calls would be an example to follow
            yield Notice(f"{name} handles tool calls badly, so it now edits in plain text (setting `edits`).")

    def _loop(self, request: TurnRequest) -> ToolLoop:
        if request.aside:
            return ToolLoop(request, self._model, self._tools.fresh(), self._habits, Conversation())
        if not self.has_context:
            self._tools = self._tools.fresh()
        return ToolLoop(request, self._model, self._tools, self._habits, self.conversation)

    def forget_turn(self) -> None:
        del self.conversation.turns[-1:]

    def forget_all(self) -> None:
        self.conversation.turns.clear()
        self._habits.reload()  # only now, so that a conversation keeps to one form of edits

    async def close(self) -> None:
        await self._model.close()
