"""Lays out requests as this server takes them, and learns from what it rejects."""

import logging
import re
import uuid
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

from unstall.agents.builtin import chat_api, responses_api
from unstall.agents.builtin.apis import Reader, Request
from unstall.agents.builtin.conversation import Call, Json
from unstall.agents.builtin.endpoint import Endpoint

log = logging.getLogger(__name__)

_OPENAI_REASONER = re.compile(r"(^|/)(gpt-([5-9]|[1-9]\d\b(?!-turbo))|o[1-9]\b)", re.IGNORECASE)
# A request still works without any of these. They are in the order in which a complaint is searched for them.
_OPTIONAL = (
    "reasoning_effort",
    "max_tokens",
    "max_completion_tokens",
    "max_output_tokens",
    "temperature",
    "stream_options",
    "prompt_cache_key",
    "include",
    "reasoning",
)
# Tells "reasoning is not supported" from "send the reasoning back".
_UNWANTED = re.compile(
    r"unsupported|unrecogni[sz]ed|unknown|unexpected|too large|must be (less|at most|<)|at most|maximum|"
    r"\bnot (\w+ )?(support|take|accept|allow|permit)|invalid \w*_tokens|extra (input|field)",
    re.IGNORECASE,
)


class Dialect:
    def __init__(self, endpoint: Endpoint, chosen_api: Literal["responses", "chat"] | None) -> None:
        self.is_chat = chosen_api != "responses"
        self._has_openai_api = endpoint.has_openai_api
        self._cache_key = f"unstall-{uuid.uuid4().hex[:16]}"  # sends a worker's requests to one cache
        self._may_switch = chosen_api is None
        self._is_chosen = chosen_api is not None
        self._unwanted: defaultdict[str, set[str]] = defaultdict(set)  # by model
        self._needs_effort_none: set[str] = set()

    def choose_api(self, model: str, *, is_local: bool) -> None:
        """OpenAI's reasoning models cannot reason with tools over Chat Completions, wherever they are served."""
        if not self._is_chosen:
            self.is_chat = is_local or not (self._has_openai_api or _OPENAI_REASONER.search(model))
            self._is_chosen = True

    def fall_back_to_chat(self) -> bool:
        return not self.is_chat and self._switch_api()

    def _switch_api(self) -> bool:
        if not self._may_switch:
            return False
        self.is_chat = not self.is_chat
        self.keep_api()
        return True

    def keep_api(self) -> None:
        """After the first answer there is no switching, as a conversation is kept in its API's own form."""
        self._is_chosen, self._may_switch = True, False

    @property
    def path(self) -> str:
        return chat_api.PATH if self.is_chat else responses_api.PATH

    def reader(self) -> Reader:
        return chat_api.Reader() if self.is_chat else responses_api.Reader()

    def items_for(self, calls: Sequence[Call]) -> list[Json]:
        return (chat_api.items_for if self.is_chat else responses_api.items_for)(calls)

    def body(self, request: Request) -> Json:
        unwanted = self._unwanted[request.model]
        api = chat_api if self.is_chat else responses_api
        choice: Json | str | None = None
        if request.must_call and self._has_openai_api and "allowed_tools" not in unwanted:
            choice = api.allowed_tools(request.must_call)  # a shorter list of tools would lose the prompt cache
        elif request.must_call:
            choice = None if "tool_choice" in unwanted else "required"
            request = replace(request, tools=[tool for tool in request.tools if tool["name"] in request.must_call])
        body: Json = api.request_body(replace(request, effort=self._effort(request)))
        body |= {"model": request.model, "stream": True, "tool_choice": choice}
        if self._has_openai_api:
            body["prompt_cache_key"] = self._cache_key
        if self.is_chat and (self._has_openai_api or "max_tokens" in unwanted):
            body["max_completion_tokens"] = body.pop("max_tokens")
        if self.is_chat and unwanted:
            body["messages"] = [_without(message, unwanted) for message in body["messages"]]
        return {key: value for key, value in body.items() if value is not None and key not in unwanted}

    def _effort(self, request: Request) -> str:
        if request.model in self._needs_effort_none:
            return "none"
        # Over Chat Completions, other servers refuse an effort for some of their models.
        return request.effort if not self.is_chat or _OPENAI_REASONER.search(request.model) else ""

    def learn(self, body: Json, complaint: str) -> str:
        """Avoids from now on what the server complains of. Returns its name, or nothing if it names no such thing."""
        model = body["model"]
        if self.is_chat and "/responses" in complaint and self._switch_api():
            return "Chat Completions"
        if "reasoning_effort" in complaint and "to 'none'" in complaint and body.get("reasoning_effort") != "none":
            self._needs_effort_none.add(model)
            return "reasoning_effort"
        optional = [name for name in _OPTIONAL if name in body] + sorted(_added_fields(body))
        named = [name for name in optional if _names(complaint, name)]
        if named and _UNWANTED.search(complaint):
            unwanted = named[0]
        elif "tool_choice" in body and re.search("tool.choice|allowed_tools", complaint):
            unwanted = "tool_choice" if body["tool_choice"] == "required" else "allowed_tools"
        else:
            return ""
        log.info("The server does not take %s for %s, so it is left out.", unwanted, model)
        self._unwanted[model].add(unwanted)
        return unwanted


def _names(complaint: str, field: str) -> bool:
    start = r"(?<![\w ])" if field == "include" else r"\b"  # the verb is no parameter
    return bool(re.search(rf"{start}{re.escape(field)}\b", complaint))


def _added_fields(body: Json) -> set[str]:
    """The server's own fields in a chat's messages. Most servers want them back, and a few refuse them."""
    messages = body.get("messages", ())
    calls = [call for message in messages for call in message.get("tool_calls", ())]
    return {field for part in (*messages, *calls) for field in part} - chat_api.STANDARD_FIELDS


def _without(part: Json, fields: set[str]) -> Json:
    kept = {key: value for key, value in part.items() if key not in fields}
    if "tool_calls" in kept:
        kept["tool_calls"] = [_without(call, fields) for call in kept["tool_calls"]]
    return kept
