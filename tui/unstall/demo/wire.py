"""The server's side of Responses and Chat Completions."""

import json
import re
from collections.abc import Iterator

from unstall.demo.script import Answer, Call, Json, Message, Request


def read_request(body: Json) -> Request:
    items = body.get("messages") or body.get("input") or []
    if isinstance(items, str):
        items = [{"role": "user", "content": items}]
    messages = [message for item in items for message in _messages(item)]
    instructions = [body.get("instructions") or "", *(m.text for m in messages if m.role == "system")]
    messages = [message for message in messages if message.role != "system"]
    last = max((index for index, message in enumerate(messages) if message.role == "user"), default=-1)
    choice, tools = body.get("tool_choice"), body.get("tools") or []
    if isinstance(choice, dict) and choice.get("type") == "allowed_tools":
        choice, tools = choice["mode"], choice["tools"]
    return Request(
        prompt=messages[last].text if last >= 0 else "",
        instructions="\n".join(filter(None, instructions)),
        earlier=tuple(messages[: max(last, 0)]),
        since=tuple(messages[last + 1 :]),
        forced=choice == "required" or isinstance(choice, dict),
        tools=tuple(tool.get("function", tool).get("name", "") for tool in tools),
        body=body,
    )


def _messages(item: Json) -> Iterator[Message]:
    if item.get("type") == "function_call":
        yield Message("assistant", f"{item['name']} {item['arguments']}")
    elif item.get("type") == "function_call_output":
        yield Message("tool", _text(item["output"]))
    elif role := item.get("role"):
        calls = [call["function"] for call in item.get("tool_calls") or ()]
        if item.get("content") or not calls:
            yield Message("system" if role == "developer" else role, _text(item.get("content")))
        yield from (Message("assistant", f"{call['name']} {call['arguments']}") for call in calls)


def _text(content: str | list[Json] | None) -> str:
    return "".join(part.get("text", "") for part in content) if isinstance(content, list) else content or ""


def responses_events(answer: Answer, number: int, model: str) -> Iterator[Json]:
    """The stream's events. The last is the one that ends it."""
    response = {"id": f"resp_{number}", "object": "response", "created_at": 0, "model": model}
    yield {"type": "response.created", "response": response | {"status": "in_progress", "output": []}}
    items = list(_output_items(answer, number))
    for index, item in enumerate(items):
        is_text = item["type"] == "message"
        empty = item | {"content": []} if is_text else item
        yield {"type": "response.output_item.added", "output_index": index, "item": empty}
        place = {"item_id": item["id"], "output_index": index, "content_index": 0}
        for word in _words(answer.text) if is_text else ():
            yield {"type": "response.output_text.delta", "delta": word, **place}
        yield {"type": "response.output_item.done", "output_index": index, "item": item}
    used = answer.usage
    usage = {
        "input_tokens": used.input,
        "input_tokens_details": {"cached_tokens": used.cached},
        "output_tokens": used.output,
        "output_tokens_details": {"reasoning_tokens": 0},
        "total_tokens": used.input + used.output,
    }
    ending: Json = {"status": "completed"}
    if answer.end == "error":
        ending = {"status": "failed", "error": _error(answer)}
    elif answer.end == "length":
        ending = {"status": "incomplete", "incomplete_details": {"reason": "max_output_tokens"}}
    yield {"type": f"response.{ending['status']}", "response": response | ending | {"output": items, "usage": usage}}


def _output_items(answer: Answer, number: int) -> Iterator[Json]:
    if answer.reasoning:
        yield {"type": "reasoning", "id": f"rs_{number}", "summary": [], "encrypted_content": answer.reasoning}
    if answer.text:
        yield {
            "type": "message",
            "id": f"msg_{number}",
            "role": "assistant",
            "status": "completed",
            "phase": "commentary" if answer.commentary or answer.calls else "final_answer",
            "content": [{"type": "output_text", "text": answer.text, "annotations": []}],
        }
    for index, call in enumerate(answer.calls):
        ids = {"id": f"fc_{number}_{index}", "call_id": f"call_{number}_{index}"}
        yield {"type": "function_call", "name": call.name, "arguments": _arguments(call), "status": "completed", **ids}


def chat_events(answer: Answer, number: int, model: str) -> Iterator[Json]:
    """The stream's chunks. The last is the one that ends it."""

    def chunk(delta: Json, finish: str | None = None) -> Json:
        choices = [{"index": 0, "delta": delta, "finish_reason": finish}]
        return {"id": f"chat_{number}", "object": "chat.completion.chunk", "model": model, "choices": choices}

    yield chunk({"role": "assistant"})
    yield from (chunk({"content": word}) for word in _words(answer.text))
    for index, call in enumerate(answer.calls):
        arguments = _arguments(call)
        half = len(arguments) // 2
        first = {"id": f"call_{number}_{index}", "function": {"name": call.name, "arguments": arguments[:half]}}
        yield chunk({"tool_calls": [{"index": index, "type": "function", **first}]})
        yield chunk({"tool_calls": [{"index": index, "function": {"arguments": arguments[half:]}}]})
    used = answer.usage
    usage = {
        "prompt_tokens": used.input,
        "prompt_tokens_details": {"cached_tokens": used.cached},
        "completion_tokens": used.output,
        "total_tokens": used.input + used.output,
    }
    finish = "length" if answer.end == "length" else "tool_calls" if answer.calls else "stop"
    yield {"error": _error(answer)} if answer.end == "error" else chunk({}, finish) | {"usage": usage}


def _error(answer: Answer) -> Json:
    return {"code": answer.code, "message": "Scripted fault."}


def _arguments(call: Call) -> str:
    return call.arguments if isinstance(call.arguments, str) else json.dumps(dict(call.arguments))


def _words(text: str) -> list[str]:
    return re.findall(r"\S+\s*|\s+", text)
