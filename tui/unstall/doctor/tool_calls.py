"""Tries the model's tool calls, and remembers whether it needs its edits as text. No call that comes back is run."""

from unstall.agents.base import AgentError, TurnRequest
from unstall.agents.builtin import replies, schemas
from unstall.agents.builtin.agent import TAKES_NO_TOOLS
from unstall.agents.builtin.apis import Response
from unstall.agents.builtin.conversation import Call, Conversation
from unstall.agents.builtin.faults import CutOff
from unstall.agents.builtin.habits import Habits
from unstall.agents.builtin.model import Model
from unstall.doctor.finding import Finding
from unstall.settings import Settings

_INSTRUCTIONS = "You are a coding agent. Only tool calls change files."
# A real task, since a model that calls a tool when it is dictated may still answer a task in prose.
_TASK = "Fix add() in sums.py now. It holds:\n```\ndef add(a, b):\n    return a - b\n```"
_ASK_FOR_WORDS = "Answer with the one word: ready."
_SWITCH_ON = "If it should call tools, turn them on in the server (llama.cpp: --jinja; vLLM: --enable-auto-tool-choice)"


async def try_tool_calls(settings: Settings) -> Finding:
    if settings.edits == "text":
        return Finding("endpoint", "ok", "Tool calls were not tried, as the setting `edits` is `text`.")
    model = Model(settings)
    habits = Habits(model.server, settings.edits, model.parameters_of)
    try:
        await model.look_up(model.name, may_load=True)
        if settings.edits == "auto" and habits.is_small(model.name):
            return Finding("endpoint", "ok", "Tool calls were not tried: a model this small edits in plain text.")
        calls_tools = await _calls_a_tool(model, _TASK, required=False)
        habits.settle(model.name, edits_as_text=not calls_tools)
        if not calls_tools and settings.edits == "tools":
            text = "The model made no valid tool call for a small task, and the setting `edits` allows nothing else."
            return Finding("endpoint", "fail", text, f"Remove that setting. {_SWITCH_ON}.")
        if not calls_tools:
            text = "The model made no valid tool call for a small task, so it will edit in plain text."
            return Finding("endpoint", "warn", text, f"{_SWITCH_ON}, and run this again.")
        if not await _calls_a_tool(model, _ASK_FOR_WORDS, required=True):
            text = "The server ignores a required tool call, so the `force` rung can only ask for one."
            advice = "Use a server that honours `tool_choice`, such as llama.cpp or vLLM."
            return Finding("endpoint", "warn", text, advice)
    finally:
        await model.close()
    return Finding("endpoint", "ok", "The model calls tools, and the server honours a required call.")


async def _calls_a_tool(model: Model, prompt: str, *, required: bool) -> bool:
    conversation = Conversation()
    conversation.begin(prompt)
    names = schemas.offered(model.name, "all", is_forced=required)
    must_call = schemas.forcible(names) if required else []
    request = TurnRequest(prompt, _INSTRUCTIONS)
    events = model.respond(conversation, request, list(map(schemas.schema, names)), must_call=must_call)
    try:
        response = [event async for event in events if isinstance(event, Response)][-1]
    except AgentError as error:
        if isinstance(error, CutOff) or TAKES_NO_TOOLS.search(str(error)):
            return False
        raise
    calls = response.calls or [Call("", *found) for found in replies.text_calls(response.text)]
    return any(map(schemas.is_valid, calls))
