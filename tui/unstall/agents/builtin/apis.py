"""The two wire formats: how a request is laid out, and how its stream is read."""

import json
import uuid
from dataclasses import dataclass, field
from typing import Protocol

from unstall.agents.builtin.conversation import Call, Exchange, Json
from unstall.records import Usage


@dataclass(frozen=True, slots=True)
class Request:
    model: str
    instructions: str
    turns: list[Exchange]
    tools: list[Json]
    effort: str
    temperature: float | None
    output_limit: int | None


@dataclass(slots=True)
class Response:
    """Filled in as the stream is read."""

    text: str = ""
    items: list[Json] = field(default_factory=list)
    calls: list[Call] = field(default_factory=list)
    usage: Usage | None = None
    ended: bool = False  # the stream's last event came
    truncated: bool = False  # by the output limit
    commentary: bool = False  # its text is a preamble, so the turn goes on
    error: Json | None = None


class Reader(Protocol):
    def read(self, event: Json) -> str:
        """Takes in one event, and returns any text that it adds."""

    def finish(self) -> Response: ...


def responses_body(request: Request) -> Json:
    items: list[Json] = []
    for turn in request.turns:
        items.append({"role": "user", "content": turn.prompt})
        for step in turn.steps:
            items += step.items if step.model == request.model else _without_reasoning(step.items)
            items += ({"type": "function_call_output", "call_id": c.id, "output": c.result} for c in step.calls)
    reasons = request.effort not in ("", "none")
    return {
        "instructions": request.instructions or None,
        "input": items,
        "tools": [{"type": "function", "strict": False, **tool} for tool in request.tools],
        "store": False,
        "include": ["reasoning.encrypted_content"] if reasons else None,
        "reasoning": {"effort": request.effort} if request.effort else None,
        "temperature": None if reasons else request.temperature,
        "max_output_tokens": request.output_limit,
    }


def _without_reasoning(items: list[Json]) -> list[Json]:
    """Another model cannot read reasoning items, and an item's id would refer to one."""
    return [{k: v for k, v in item.items() if k != "id"} for item in items if item["type"] != "reasoning"]


class ResponsesReader:
    def __init__(self) -> None:
        self._response = Response()

    def read(self, event: Json) -> str:
        response = self._response
        match event.get("type"):
            case "response.output_text.delta" | "response.refusal.delta":
                return str(event["delta"])
            case "response.output_item.done":
                response.items.append(event["item"])
            case "error":
                response.error = event
            case "response.completed" | "response.incomplete" | "response.failed":
                self._end(event["response"], event["type"])
        return ""

    def _end(self, body: Json, kind: str) -> None:
        response = self._response
        response.ended = True
        response.items = response.items or body.get("output") or []
        response.usage = _usage(body.get("usage"), "input", "output")
        reason = (body.get("incomplete_details") or {}).get("reason")
        response.truncated = reason == "max_output_tokens"
        if kind != "response.completed" and not response.truncated:
            response.error = body.get("error") or {"message": f"the response was stopped ({reason or 'no reason'})"}

    def finish(self) -> Response:
        response = self._response
        while response.items and response.items[-1]["type"] == "reasoning":
            response.items.pop()  # refused on replay without the item that followed it
        for item in response.items:
            if item["type"] == "function_call":
                response.calls.append(Call(item["call_id"], item["name"], item["arguments"]))
                item["arguments"] = _replayable(item["arguments"])
            elif item["type"] == "message":
                response.text = "".join(part.get("text") or part.get("refusal") or "" for part in item["content"])
                response.commentary = item.get("phase") == "commentary"
        return response


def chat_body(request: Request) -> Json:
    messages: list[Json] = [{"role": "system", "content": request.instructions}] if request.instructions else []
    for turn in request.turns:
        messages.append({"role": "user", "content": turn.prompt})
        for step in turn.steps:
            messages += step.items
            messages += ({"role": "tool", "tool_call_id": c.id, "content": c.result} for c in step.calls)
    # No effort: OpenAI refuses it together with tools here, and other servers refuse it for some models.
    return {
        "messages": messages,
        "tools": [{"type": "function", "function": tool} for tool in request.tools],
        "stream_options": {"include_usage": True},
        "temperature": request.temperature,
        "max_tokens": request.output_limit,
    }


class ChatReader:
    def __init__(self) -> None:
        self._response = Response()
        self._reasoning = ""
        self._calls: list[Call] = []
        self._indexed: dict[object, Call] = {}

    def read(self, event: Json) -> str:
        response = self._response
        response.usage = _usage(event.get("usage"), "prompt", "completion") or response.usage
        choice = (event.get("choices") or [{}])[0]
        if reason := choice.get("finish_reason"):
            response.ended, response.truncated = True, reason == "length"
            if reason in ("error", "content_filter"):
                response.error = choice.get("error") or {"message": f"the response was stopped ({reason})"}
        delta = choice.get("delta") or {}
        for part in delta.get("tool_calls") or ():
            self._add_to_call(part)
        self._reasoning += delta.get("reasoning_content") or ""
        text: str = delta.get("content") or delta.get("refusal") or ""
        response.text += text
        return text

    def _add_to_call(self, part: Json) -> None:
        call, function = self._indexed.get(part.get("index")), part.get("function") or {}
        # Some servers give every call the same index, or none, and some give no id.
        if call is None or (function.get("name") and call.name and part.get("id") not in (None, "", call.id)):
            call = self._indexed[part.get("index")] = Call(part.get("id") or uuid.uuid4().hex[:9], "", "")
            self._calls.append(call)
        call.name = function.get("name") or call.name
        call.arguments += function.get("arguments") or ""

    def finish(self) -> Response:
        response = self._response
        response.calls = self._calls
        message: Json = {"role": "assistant", "content": response.text}
        if self._calls:
            message["tool_calls"] = [
                {"id": c.id, "type": "function", "function": {"name": c.name, "arguments": _replayable(c.arguments)}}
                for c in self._calls
            ]
            if self._reasoning:
                message["reasoning_content"] = self._reasoning
        response.items = [message] if response.text or self._calls else []
        return response


def _usage(usage: Json | None, asked: str, written: str) -> Usage | None:
    if not usage:
        return None
    cached = (usage.get(f"{asked}_tokens_details") or {}).get("cached_tokens")
    return Usage(int(usage.get(f"{asked}_tokens") or 0), int(cached or 0), int(usage.get(f"{written}_tokens") or 0))


def _replayable(arguments: str) -> str:
    """Servers that parse past calls into their template refuse a conversation with malformed arguments."""
    try:
        return arguments if isinstance(json.loads(arguments), dict) else "{}"
    except (ValueError, RecursionError):
        return "{}"
