"""What a scripted model is asked and what it answers, whichever API carries it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from unstall.records import Usage

Json = dict[str, Any]


@dataclass(frozen=True, slots=True)
class Message:
    role: Literal["system", "user", "assistant", "tool"]
    text: str  # a tool call reads as an assistant's `name {arguments}`


@dataclass(frozen=True, slots=True)
class Request:
    prompt: str  # the last user message
    instructions: str
    earlier: tuple[Message, ...]  # the turns before this one
    since: tuple[Message, ...]  # this turn so far
    forced: bool  # a tool call is required
    tools: tuple[str, ...]  # the tools that may be called
    body: Json

    @property
    def starts_turn(self) -> bool:
        return not self.since

    @property
    def results(self) -> tuple[str, ...]:
        """What the tools have returned in this turn."""
        return tuple(message.text for message in self.since if message.role == "tool")


@dataclass(frozen=True, slots=True)
class Call:
    name: str
    arguments: Mapping[str, object] | str  # a string is sent as it is, so it can be malformed


@dataclass(frozen=True, slots=True)
class Answer:
    """One streamed response."""

    text: str = ""
    calls: tuple[Call, ...] = ()
    commentary: bool = False  # Responses only: the text is a preamble, not a final answer
    reasoning: str = ""  # Responses only: the encrypted content of a reasoning item
    usage: Usage = Usage(input=1000, output=50)
    delay: float = 0  # seconds before the first byte
    pace: float = 0  # seconds between words
    # length: the output limit was reached. The others come in place of the last event: `error` reports `code`,
    # `close` ends the body cleanly, `drop` breaks the connection, and `silence` sends nothing more.
    end: Literal["complete", "length", "error", "close", "drop", "silence"] = "complete"
    code: str = "server_error"


@dataclass(frozen=True, slots=True)
class Fault:
    """An HTTP error."""

    status: int
    code: str = ""
    message: str = "Scripted fault."
    headers: Mapping[str, str] = field(default_factory=dict)
    body: str | None = None  # sent in place of OpenAI's error object


Script = Callable[[Request], Answer | Fault]
