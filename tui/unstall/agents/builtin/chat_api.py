"""Chat Completions: how a request is laid out, and how its stream is put together into one message."""

import json
import uuid
from collections.abc import Sequence
from typing import Any

from unstall.agents.builtin.apis import Request, Response, arguments_text, read_usage, replayable, require_text
from unstall.agents.builtin.conversation import Call, Json

PATH = "/chat/completions"
STANDARD_FIELDS = frozenset({"role", "content", "tool_calls", "tool_call_id", "id", "type", "function"})

_LABELS = ("role", "id", "type", "name", "format")  # sent whole, often in every chunk
_TEXTS = ("content", "text", "arguments", "summary", "reasoning")  # sent in pieces, of which two may be the same
_FAILED_ENDINGS = ("error", "content_filter", "refusal", "insufficient_system_resource")


def request_body(request: Request) -> Json:
    messages: list[Json] = [{"role": "system", "content": request.instructions}] if request.instructions else []
    for turn in request.turns:
        messages.append({"role": "user", "content": turn.prompt})
        for step in turn.steps:
            messages += step.items
            messages += ({"role": "tool", "tool_call_id": c.id, "content": c.result} for c in step.calls)
            if step.feedback:
                messages.append({"role": "user", "content": step.feedback})
    return {
        "messages": messages,
        "tools": [{"type": "function", "function": tool} for tool in request.tools] or None,
        "stream_options": {"include_usage": True},
        "reasoning_effort": request.effort or None,
        "temperature": request.temperature,
        "max_tokens": request.output_cap,
    }


def allowed_tools(names: Sequence[str]) -> Json:
    tools = [{"type": "function", "function": {"name": name}} for name in names]
    return {"type": "allowed_tools", "allowed_tools": {"mode": "required", "tools": tools}}


def items_for(calls: Sequence[Call]) -> list[Json]:
    return [{"role": "assistant", "content": "", "tool_calls": [_call_item(call) for call in calls]}]


def _call_item(call: Call) -> Json:
    function = {"name": call.name, "arguments": replayable(call.arguments)}
    return {"id": call.id, "type": "function", "function": function}


class Reader:
    """Keeps every field of the message and of its calls, as a server may refuse a conversation that has lost one."""

    def __init__(self) -> None:
        self.response = Response()
        self._message: Json = {}
        self._calls: list[Json] = []
        self._calls_by_index: dict[object, Json] = {}

    def read(self, event: Json) -> str:
        response = self.response
        response.usage = read_usage(event.get("usage"), "prompt", "completion") or response.usage
        choice = (event.get("choices") or [{}])[0]
        if reason := require_text(choice.get("finish_reason")):
            response.ended, response.truncated = True, reason == "length"
            if reason.startswith(_FAILED_ENDINGS):
                stopped = {"code": reason, "message": f"the response was stopped ({reason})"}
                response.error = choice.get("error") or stopped
        delta = dict(choice.get("delta") or {})
        for part in delta.pop("tool_calls", None) or ():
            self._add_to_call(dict(part))
        text = _content_text(delta.pop("content", None)) or require_text(delta.get("refusal"))
        delta.pop("refusal", None)
        delta.pop("role", None)
        _merge(self._message, delta)
        response.text += text
        response.written += len(text) + _longest_field(delta)
        return text

    def _add_to_call(self, part: Json) -> None:
        index = part.pop("index", None)
        function = part["function"] = dict(part.get("function") or {})
        function["arguments"] = arguments_text(function.get("arguments"))
        self.response.written += len(function["arguments"])
        call = self._calls_by_index.get(index)
        if call is None or _begins_another_call(part, call):
            call = self._calls_by_index[index] = {}
            self._calls.append(call)
        _merge(call, part)

    def finish(self) -> None:
        response = self.response
        message: Json = self._message | {"role": "assistant", "content": response.text}
        for fields in self._calls:
            call_id = require_text(fields.get("id")) or uuid.uuid4().hex[:9]  # some servers give none
            function = fields["function"]
            call = Call(call_id, require_text(function.get("name")), function["arguments"])
            response.calls.append(call)
            message.setdefault("tool_calls", []).append(fields | _call_item(call))
        response.items = [message] if response.text or response.calls else []


def _begins_another_call(part: Json, call: Json) -> bool:
    """Some servers give every call the same index, or none."""
    if not (part["function"].get("name") and call["function"].get("name")):
        return False
    if part.get("id"):
        return bool(part["id"] != call.get("id"))
    return bool(part["function"]["arguments"]) and replayable(call["function"]["arguments"]) != "{}"


def _content_text(content: object) -> str:
    if isinstance(content, list):
        return "".join(part["text"] for part in content if part["type"] == "text")
    return require_text(content)


def _longest_field(delta: Json) -> int:
    """The size of a chunk's reasoning, which some servers send twice: as text, and again inside a structure."""
    texts = [len(value) for value in delta.values() if isinstance(value, str)]
    return max(texts or [len(json.dumps(value)) for value in delta.values() if value] or [0])


def _merge(whole: Json, piece: Json) -> None:
    for key, value in piece.items():
        if value is not None:
            whole[key] = _joined(key, whole.get(key), value)


def _joined(key: str, earlier: Any, later: Any) -> Any:
    if isinstance(earlier, str) and isinstance(later, str):
        if key in _LABELS or (later == earlier and not key.endswith(_TEXTS)):
            return later or earlier
        return earlier + later
    if isinstance(earlier, dict) and isinstance(later, dict):
        _merge(earlier, later)
        return earlier
    if isinstance(earlier, list) and isinstance(later, list):
        for entry in later:
            if earlier and _continues(earlier[-1], entry):
                _merge(earlier[-1], entry)
            else:
                earlier.append(entry)
        return earlier
    return later


def _continues(earlier: object, later: object) -> bool:
    """Whether an entry of a list is more of the one before it: it has the same index and type, and no other id."""
    if not (isinstance(earlier, dict) and isinstance(later, dict) and "index" in later):
        return False
    same_place = all(earlier.get(key) == later.get(key) for key in ("index", "type"))
    return same_place and later.get("id") in (None, "", earlier.get("id"))
