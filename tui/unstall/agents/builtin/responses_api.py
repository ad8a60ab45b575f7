"""OpenAI's Responses API: how a request is laid out, and how its stream is read."""

from collections.abc import Sequence

from unstall.agents.builtin.apis import Request, Response, arguments_text, read_usage, replayable, require_text
from unstall.agents.builtin.conversation import Call, Json

PATH = "/responses"


def request_body(request: Request) -> Json:
    items: list[Json] = []
    for turn in request.turns:
        items.append({"role": "user", "content": turn.prompt})
        for step in turn.steps:
            items += step.items if step.model == request.model else _without_reasoning(step.items)
            items += ({"type": "function_call_output", "call_id": c.id, "output": c.result} for c in step.calls)
            if step.feedback:
                items.append({"role": "user", "content": step.feedback})
    reasons = request.effort not in ("", "none")
    return {
        "instructions": request.instructions or None,
        "input": items,
        "tools": [{"type": "function", "strict": False, **tool} for tool in request.tools] or None,
        "store": False,
        "include": ["reasoning.encrypted_content"] if reasons else None,
        "reasoning": {"effort": request.effort} if request.effort else None,
        "temperature": None if reasons else request.temperature,
        "max_output_tokens": request.output_cap,
    }


def allowed_tools(names: Sequence[str]) -> Json:
    tools = [{"type": "function", "name": name} for name in names]
    return {"type": "allowed_tools", "mode": "required", "tools": tools}


def items_for(calls: Sequence[Call]) -> list[Json]:
    return [
        {"type": "function_call", "call_id": call.id, "name": call.name, "arguments": replayable(call.arguments)}
        for call in calls
    ]


def _without_reasoning(items: list[Json]) -> list[Json]:
    """Another model cannot read reasoning items, and an item's id would refer to one."""
    kept = [item for item in items if item["type"] != "reasoning"]
    return [{key: value for key, value in item.items() if key != "id"} for item in kept]


class Reader:
    def __init__(self) -> None:
        self.response = Response()

    def read(self, event: Json) -> str:
        response = self.response
        if isinstance(event.get("delta"), str):
            response.written += len(event["delta"])
        match event.get("type"):
            case "response.output_text.delta" | "response.refusal.delta":
                return require_text(event["delta"])
            case "response.output_item.done":
                response.items.append(event["item"])
            case "error":
                response.error = event
            case "response.completed" | "response.incomplete" | "response.failed":
                self._end(event["response"], event["type"])
        return ""

    def _end(self, body: Json, kind: str) -> None:
        response = self.response
        response.ended = True
        response.items = response.items or list(body.get("output") or ())
        response.usage = read_usage(body.get("usage"), "input", "output")
        reason = (body.get("incomplete_details") or {}).get("reason")
        response.truncated = reason == "max_output_tokens"
        if kind != "response.completed" and not response.truncated:
            stopped = {"code": reason, "message": f"the response was stopped ({reason or 'no reason'})"}
            response.error = body.get("error") or response.error or stopped

    def finish(self) -> None:
        response = self.response
        while response.items and response.items[-1]["type"] == "reasoning":
            response.items.pop()  # refused on replay without the item that followed it
        for item in response.items:
            if item["type"] == "function_call":
                arguments = arguments_text(item["arguments"])
                response.calls.append(Call(require_text(item["call_id"]), require_text(item["name"]), arguments))
                item["arguments"] = replayable(arguments)
            elif item["type"] == "message":
                response.text = "".join(part.get("text") or part.get("refusal") or "" for part in item["content"])
                response.commentary = item.get("phase") == "commentary"
