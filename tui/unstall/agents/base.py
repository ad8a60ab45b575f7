"""What every agent is to the worker: a request goes in, and a stream of events comes out."""

from collections.abc import AsyncGenerator, Awaitable, Callable
from dataclasses import dataclass
from typing import Literal, Protocol

from unstall.errors import UnstallError
from unstall.records import Action, Usage


@dataclass(frozen=True, slots=True)
class TurnRequest:
    """One turn. An agent does what it can of the parts after `prompt`."""

    prompt: str  # sent as the last message
    instructions: str = ""  # the system prompt, for an agent with `Capabilities.takes_instructions`
    force: bool = False  # the first response must call a work tool
    work_only: Callable[[str], bool] | None = None  # if set, file tools refuse each path that it rejects
    escalated: bool = False  # more reasoning effort, or the fallback model
    asks_for_report: bool = False  # a reply with no edit is as good an answer as any
    aside: bool = False  # it runs in a conversation of its own, and leaves the usual one as it was
    tools: Literal["all", "read", "none"] = "all"
    # Called after each response that edited a file. The text that it returns goes to the model with the results.
    after_edit: Callable[[], Awaitable[str]] | None = None


@dataclass(frozen=True, slots=True)
class Started:
    """A tool call began. The same call follows as an `Action`, with its output, when it ends."""

    action: Action


@dataclass(frozen=True, slots=True)
class Said:
    """A piece of text as it streams, for the screen only."""

    text: str


@dataclass(frozen=True, slots=True)
class Reply:
    """A whole message. The turn's last one is its reply."""

    text: str


@dataclass(frozen=True, slots=True)
class Spent:
    """What one response used, not a running total. The worker prices it if `usage.cost` is None."""

    usage: Usage
    model: str = ""


@dataclass(frozen=True, slots=True)
class Spending:
    """An estimate of what the running request has used so far. It counts until the next one, or a `Spent`, replaces it.

    So a request that is cut still counts, and the day's limits can end one that goes on and on.
    """

    usage: Usage
    model: str = ""


@dataclass(frozen=True, slots=True)
class Notice:
    """Something that the person should know about this turn. It becomes one of the turn's warnings."""

    text: str
    calls_hidden: bool = False  # some of the turn's calls are missing or not understood, so the disk decides


Event = Started | Action | Said | Reply | Spending | Spent | Notice


class AgentError(UnstallError):
    """A turn failed. `fatal` marks what waiting cannot fix, such as a bad key or an empty account."""

    def __init__(self, message: str, *, fatal: bool = False, retry_after: float | None = None) -> None:
        super().__init__(message)
        self.fatal = fatal
        self.retry_after = retry_after


class Outage(AgentError):
    """The provider or the agent is down, whatever the task. It never counts toward parking."""


class UsageLimit(Outage):
    """A subscription's allowance is used up. `resets_at` is in seconds since the epoch, if the agent says."""

    def __init__(self, message: str, resets_at: float | None = None) -> None:
        super().__init__(message)
        self.resets_at = resets_at


class Refused(AgentError):
    """The provider will not take this task, as after a safety stop. It is parked, and never sent again unasked."""


@dataclass(frozen=True, slots=True)
class Capabilities:
    label: str  # for the header: the model, or the program
    # lockstep: a call does not begin until its `Started` event is consumed. reported: calls are told as or after
    # they happen. hidden: calls may not be told at all.
    calls: Literal["lockstep", "reported", "hidden"] = "reported"
    takes_instructions: bool = False  # otherwise the rules go into the prompt
    rereads_memory: bool = False  # it loads the memory files by itself, so a stalled turn's notes are set aside
    guarded: tuple[str, ...] = ()  # except from these files, which it would stop trusting; in lower case
    window: int = 200_000  # tokens of context, which bound what a prompt carries
    edits_as_text: bool = False  # it edits by what its replies hold, so it must not be told to call a tool
    billed: bool = True  # by the token, so the dollar limit applies


# Asks the person whether the agent may do what the text describes. None: nobody is attached to answer.
Ask = Callable[[str], Awaitable[bool | None]]


class Agent(Protocol):
    @property
    def capabilities(self) -> Capabilities: ...

    @property
    def has_context(self) -> bool:
        """Whether the next turn continues a conversation."""

    def run(self, request: TurnRequest) -> AsyncGenerator[Event, None]:
        """Runs one turn, or raises AgentError. Closing the generator, or cancelling its task, ends the turn at once."""

    def forget_turn(self) -> None:
        """Takes the last turn out of the context, or starts a new conversation where that cannot be done."""

    def forget_all(self) -> None:
        """Starts a new conversation."""

    async def close(self) -> None:
        """Ends every process and connection that the agent holds."""
