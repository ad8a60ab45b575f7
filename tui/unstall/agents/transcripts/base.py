"""What every reader is: records go in one at a time, and whole turns of events come out."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any, ClassVar, Literal

import msgspec

from unstall.agents.base import AgentError, Event, Started
from unstall.records import Action

Record = dict[str, Any]
Source = Literal["heartbeat", "chat", "unknown"]

_OBJECT = msgspec.json.Decoder(Record)


@dataclass(frozen=True, slots=True)
class Began:
    """A turn began."""

    prompt: str = ""
    time: float = 0  # seconds since the epoch; 0 if the transcript does not say
    # heartbeat: a schedule or a script sent the prompt. chat: a person did, or it is an errand that may need no work.
    source: Source = "unknown"


@dataclass(frozen=True, slots=True)
class Ended:
    """A turn ended. `error` comes from a structured field, never from the text of a reply or an output."""

    time: float = 0
    error: AgentError | None = None


Item = Began | Event | Ended


class Unknown(Exception):
    """Raised by `Reader.read` for a record that is not part of the format as we know it."""


class Reader(ABC):
    """Whatever a subclass yields, callers get every event between a `Began` and an `Ended`, and an `Action` for
    every `Started`. So a transcript may be picked up in the middle, or cut off anywhere.
    """

    format: ClassVar[str]  # its name, for people

    def __init__(self) -> None:
        self.skipped = 0  # records that were unknown or malformed
        self.workspace = ""  # the agent's folder, once the transcript has named it
        self.in_turn = False
        self.began = Began()  # the open turn, or else the last one
        self.calls: dict[str, Action] = {}  # those that have no result yet, by id

    @staticmethod
    @abstractmethod
    def recognizes(record: Record) -> bool:
        """Whether only this format could hold the record."""

    @abstractmethod
    def read(self, record: Record) -> Iterable[Item]:
        """What the record says. Raises Unknown, or the ValidationError of `msgspec.convert`, to skip it."""

    def feed(self, record: Record | None) -> list[Item]:
        """Takes the next record, or the None that `parse` made of a bad line."""
        items: list[Item] = []
        try:
            if record is None:
                raise Unknown
            for item in self.read(record):
                items += self._framed(item)
        except (Unknown, msgspec.ValidationError):
            self.skipped += 1
        return items

    def feed_line(self, line: bytes | str) -> list[Item]:
        return self.feed(parse(line)) if line.strip() else []

    def finish(self) -> list[Item]:
        """Ends the open turn, if any, because no more of it will come."""
        return list(self._framed(self.cut_off()))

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

    def _framed(self, item: Item) -> Iterator[Item]:
        if isinstance(item, Ended):
            if self.in_turn:
                yield from (replace(action, ok=False) for action in self.calls.values())
                self.calls.clear()
                self.in_turn = False
                yield item
            return
        if isinstance(item, Began):
            yield from self.finish()
            self.began = item
        elif not self.in_turn:
            yield Began()
        self.in_turn = True
        yield item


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
