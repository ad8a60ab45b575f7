"""What every reader is: records go in one at a time, and whole turns of events come out."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any, ClassVar, Literal

import msgspec

from unstall.agents.base import AgentError, Event, Notice, Reply, Started
from unstall.agents.failures import failure_in_reply
from unstall.records import Action
from unstall.text import one_line

Record = dict[str, Any]
Source = Literal["heartbeat", "chat", "unknown"]

_OBJECT = msgspec.json.Decoder(Record)
_SIGNS_OF_A_CALL = re.compile(r"tool|call|command|exec|patch|diff|edit|write|path|file|argument", re.IGNORECASE)
_NOTICES_KEPT = 5  # in one turn


@dataclass(frozen=True, slots=True)
class Began:
    """A turn began."""

    prompt: str = ""
    time: float = 0  # seconds since the epoch; 0 if the transcript does not say
    # heartbeat: a schedule or a script sent the prompt. chat: a person did, or it is an errand that may need no work.
    source: Source = "unknown"


@dataclass(frozen=True, slots=True)
class Ended:
    """A turn ended. `error` comes from a structured field, or a notice in place of the reply; never from an output."""

    time: float = 0
    error: AgentError | None = None


Item = Began | Event | Ended


class Unknown(Exception):
    """Raised by `Reader.read` for a record that is not part of the format as we know it. Its text is the kind."""


class UnknownNote(Notice):
    """A record is not understood, but shows no sign of a call. An audit, with no disk to ask, judges without it."""


def not_understood(agent: str, what: str) -> Notice:
    text = f"{agent}'s format is newer than unstall knows, or a record is damaged ({one_line(what, 80)})."
    return Notice(f"{text} Its calls may be incomplete.", calls_hidden=True)


def unknown_tool(tool: str) -> Notice:
    return Notice(f"unstall cannot see what the tool `{one_line(tool, 60)}` changes.", calls_hidden=True)


class Reader(ABC):
    """Whatever a subclass yields, callers get every event between a `Began` and an `Ended`, and an `Action` for
    every `Started`. So a transcript may be picked up in the middle, or cut off anywhere.
    """

    agent: ClassVar[str]  # the program's name, for people
    format: ClassVar[str]  # the format's
    has_banners: ClassVar[bool] = False  # it is a program's output, where lines that are not JSON are usual
    inert_tools: ClassVar[frozenset[str]] = frozenset()  # those of kind `other` that are known to change no file

    def __init__(self) -> None:
        self.skipped = 0  # records that were unknown or malformed
        self.unknown = ""  # the kind of the first of them that was whole
        self.workspace = ""  # the agent's folder, once the transcript has named it
        self.in_turn = False
        self.began = Began()  # the open turn, or else the last one
        self.calls: dict[str, Action] = {}  # those that have no result yet, by id
        self._reply = ""  # the open turn's latest
        self._notices: set[Notice] = set()  # the open turn's

    @staticmethod
    @abstractmethod
    def recognizes(record: Record) -> bool:
        """Whether only this format could hold the record."""

    @abstractmethod
    def read(self, record: Record) -> Iterable[Item]:
        """What the record says. Raises Unknown, or the ValidationError of `msgspec.convert`, to skip it."""

    def feed(self, record: Record | None) -> list[Item]:
        """Takes the next record, or the None that `parse` made of a bad line."""
        if record is None:
            self.skipped += 1
            is_loss = self.in_turn and not self.has_banners
            return self._framed(not_understood(self.agent, "not JSON")) if is_loss else []
        items: list[Item] = []
        try:
            for item in self.read(record):
                items += self._framed(item)
        except (Unknown, msgspec.ValidationError) as error:
            notice = self.skip(str(error))
            if isinstance(error, Unknown) and not _SIGNS_OF_A_CALL.search(repr(record)):
                notice = UnknownNote(notice.text, notice.calls_hidden)
            if self.in_turn:
                items += self._framed(notice)
        return items

    def skip(self, what: str) -> Notice:
        """Counts a record, or a part of one, that is not understood."""
        self.skipped += 1
        self.unknown = self.unknown or what
        return not_understood(self.agent, what)

    def feed_line(self, line: bytes | str) -> list[Item]:
        return self.feed(parse(line)) if line.strip() else []

    def finish(self) -> list[Item]:
        """Ends the open turn, if any, because no more of it will come."""
        return self._framed(self.cut_off())

    def erased(self) -> list[Item]:
        """Ends the open turn because it was taken out of the transcript."""
        return self.finish()

    def cut_off(self) -> Ended:
        """The end of a turn whose own end was never recorded."""
        return Ended(error=AgentError("The transcript breaks off in the middle of the turn."))

    def start_call(self, call_id: str, action: Action) -> Started:
        if unanswered := self.calls.get(call_id):  # some models use an id again
            self.calls[f"{call_id} {len(self.calls)} unanswered"] = unanswered
        self.calls[call_id] = action
        return Started(action)

    def _framed(self, item: Item) -> list[Item]:
        if isinstance(item, Ended):
            return self._end(item) if self.in_turn else []
        if isinstance(item, Began):
            cut_off = self.finish() if self.in_turn else []
            self.began, self.in_turn = item, True
            return [*cut_off, item]
        items: list[Item] = [item] if self.in_turn else [Began(), item]
        self.in_turn = True
        if isinstance(item, Reply):
            self._reply = item.text
        elif isinstance(item, Action) and item.kind == "other" and item.tool not in self.inert_tools:
            items += self._framed(unknown_tool(item.tool))
        elif isinstance(item, Notice):
            if item in self._notices or len(self._notices) >= _NOTICES_KEPT:
                return []
            self._notices.add(item)
        return items

    def _end(self, ended: Ended) -> list[Item]:
        unanswered = [replace(action, ok=False) for action in self.calls.values()]
        if not ended.error and (failure := failure_in_reply(self.agent, self._reply)):
            ended = Ended(ended.time, failure)
        self.calls.clear()
        self._notices.clear()
        self.in_turn, self._reply = False, ""
        return [*unanswered, ended]


def parse(line: bytes | str) -> Record | None:
    """The JSON object on a line, or None if it holds anything else."""
    try:
        return _OBJECT.decode(line)
    except (ValueError, RecursionError):
        return None


def seconds(timestamp: str) -> float:
    """An ISO 8601 time as seconds since the epoch, or 0."""
    try:
        return datetime.fromisoformat(timestamp).timestamp()
    except (ValueError, OverflowError):
        return 0


def text_of(content: object) -> str:
    """The text of a message's content, which is a string or a list of parts."""
    if isinstance(content, list):
        return "\n".join(
            part["text"] for part in content if isinstance(part, dict) and isinstance(part.get("text"), str)
        )
    return content if isinstance(content, str) else ""
