"""What the two wire formats share: a request before it is laid out, and a response once it is read."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Protocol

from unstall.agents.builtin.conversation import Call, Exchange, Json
from unstall.records import Usage

_LARGEST_FIGURE = 1e10  # a count, a cost or a time beyond this is nonsense


@dataclass(frozen=True, slots=True)
class Request:
    model: str
    instructions: str
    tools: Sequence[Json]
    must_call: Sequence[str]  # one of these tools is required
    effort: str
    temperature: float | None
    turns: Sequence[Exchange] = ()
    output_cap: int | None = None


@dataclass(slots=True)
class Response:
    """Filled in as the stream is read."""

    text: str = ""
    items: list[Json] = field(default_factory=list)
    calls: list[Call] = field(default_factory=list)
    usage: Usage | None = None
    written: int = 0  # characters streamed so far, reasoning and arguments included
    ended: bool = False  # the stream's last event came
    truncated: bool = False  # by the output cap
    commentary: bool = False  # its text is a preamble, so the turn goes on
    error: object = None


class Reader(Protocol):
    response: Response

    def read(self, event: Json) -> str:
        """Takes in one event, and returns any text that it adds."""

    def finish(self) -> None:
        """Completes `response`."""


def read_usage(usage: object, input_name: str, output_name: str) -> Usage | None:
    """The server's figures, less any that make no sense."""
    if not isinstance(usage, dict):
        return None
    details = usage.get(f"{input_name}_tokens_details")
    sent = _count(usage, f"{input_name}_tokens")
    # Gemini counts thinking only in the total.
    output = max(_count(usage, f"{output_name}_tokens"), _count(usage, "total_tokens") - sent if sent else 0)
    cached = min(_count(details, "cached_tokens"), sent)
    cache_written = min(_count(details, "cache_write_tokens"), sent - cached)
    cost = figure(usage, "cost")
    if cost is not None and usage.get("is_byok"):
        # With the person's own key at OpenRouter, `cost` is only its fee.
        cost += figure(usage.get("cost_details"), "upstream_inference_cost") or 0
    return Usage(sent, cached, output, cost, cache_written)


def figure(holder: object, name: str) -> float | None:
    """The named number in a server's object, if it has one that is not negative or absurd."""
    value = holder.get(name) if isinstance(holder, dict) else None
    return value if isinstance(value, int | float) and 0 <= value < _LARGEST_FIGURE else None


def _count(holder: object, name: str) -> int:
    return int(figure(holder, name) or 0)


def require_text(value: object) -> str:
    """Raises TypeError for anything but text or nothing, so that nonsense goes no further than the reader."""
    if value is not None and not isinstance(value, str):
        raise TypeError(f"{type(value).__name__} in place of text")
    return value or ""


def arguments_text(arguments: object) -> str:
    """Some servers send a call's arguments as an object."""
    return json.dumps(arguments) if isinstance(arguments, dict) else require_text(arguments)


def replayable(arguments: str) -> str:
    """Servers that parse past calls into their template refuse a conversation with malformed arguments."""
    try:
        return arguments if isinstance(json.loads(arguments), dict) else "{}"
    except (ValueError, RecursionError):
        return "{}"
