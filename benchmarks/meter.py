"""Counts tokens from the requests themselves, so that every program is counted by the same code."""

import json
from typing import Any

import msgspec
from rapidfuzz.distance import Prefix

Json = dict[str, Any]


class Cost(msgspec.Struct, frozen=True, array_like=True):
    """The tokens of one request. `cached` is a part of `input`."""

    input: int
    cached: int
    output: int


def prompt_parts(body: Json) -> list[object]:
    """A request's prompt in the order in which servers cache it: the tools, the instructions, then the messages."""
    messages = body.get("messages") or body.get("input") or []
    return [body.get("tools") or "", body.get("instructions") or "", *messages]


def prompt_text(body: Json) -> str:
    return "".join(json.dumps(part, ensure_ascii=False) for part in prompt_parts(body))


class PrefixCache:
    """An ideal prompt cache: whatever a prompt shares with the start of an earlier one is cached.

    A server's own figure would depend on the trials that ran before and beside this one.
    """

    def __init__(self) -> None:
        self._earlier: list[tuple[str, int]] = []

    def cached_tokens(self, prompt: str, tokens: int) -> int:
        """Remembers a prompt of `tokens` tokens. Exact where a whole earlier prompt is shared, or else pro rata."""
        shares = [count * Prefix.similarity(prompt, text) // len(text) for text, count in self._earlier]
        self._earlier.append((prompt, tokens))
        return min(max(shares, default=0), tokens)
