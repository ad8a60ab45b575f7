"""Reads the session files that Claude Code keeps under `~/.claude/projects`. They do not mark the end of a turn."""

import os
from collections.abc import Iterator
from pathlib import Path

import msgspec

from unstall.agents.base import AgentError, Reply, Spent
from unstall.agents.failures import failure
from unstall.agents.transcripts.base import Began, Ended, Item, Reader, Record, Source, Unknown, seconds
from unstall.agents.transcripts.claude_messages import INERT_TOOLS, Message, call_action, finished, parts_of

_OPENING_KINDS = ("summary", "file-history-snapshot")  # These name no session.
_STEERING_SECONDS = 60
_INTERRUPTED = "[Request interrupted by user"
_LOOPED = "Stop hook feedback"  # how a hook that keeps a loop going sends the next prompt


def projects_folder() -> Path:
    return Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude") / "projects"


class _Line(msgspec.Struct, rename="camel"):
    type: str
    message: Message
    timestamp: str = ""
    cwd: str = ""
    entrypoint: str = ""
    is_sidechain: bool = False
    is_meta: bool = False
    is_compact_summary: bool = False
    is_api_error_message: bool = False
    tool_use_result: object = None

    @property
    def text(self) -> str:
        return "\n".join(part.text for part in parts_of(self.message.content) if part.type == "text")

    @property
    def source(self) -> Source:
        if self.text.startswith(_LOOPED):
            return "heartbeat"
        is_interactive = self.entrypoint and not self.entrypoint.startswith("sdk")
        return "chat" if is_interactive or self.is_sidechain else "unknown"


class ClaudeSessionReader(Reader):
    agent = "Claude Code"
    format = "Claude Code session"
    inert_tools = INERT_TOOLS

    def __init__(self) -> None:
        super().__init__()
        self._time = 0.0
        self._is_subagents_file: bool | None = None  # known from the first message
        self._next: Began | None = None  # A prompt begins a turn only once it is answered, as `/clear` never is.
        self._has_replied = False  # the latest response was a last reply
        self._responses: dict[str, Spent] = {}  # by id, since each part of a response repeats its usage

    @staticmethod
    def recognizes(record: Record) -> bool:
        return record.get("type") in _OPENING_KINDS or ("sessionId" in record and "type" in record)

    def cut_off(self) -> Ended:
        return Ended(self._time, None if self._has_replied and not self.calls else super().cut_off().error)

    def finish(self) -> list[Item]:
        return [*self._usage(), *super().finish()]

    def _usage(self) -> list[Spent]:
        responses, self._responses = self._responses, {}
        return list(responses.values()) if self.in_turn else []

    def read(self, record: Record) -> Iterator[Item]:
        if "message" not in record:  # one of many kinds of note, such as titles and timings, none of which is a call
            return
        line = msgspec.convert(record, _Line)
        self.workspace = self.workspace or line.cwd
        if self._is_subagents_file is None:
            self._is_subagents_file = line.is_sidechain
        is_own = line.is_sidechain == self._is_subagents_file  # Older versions mix a sub-agent's messages in.
        time = seconds(line.timestamp)
        if line.type == "assistant":
            yield from self._response(line, time, is_own=is_own)
        elif line.type != "user":
            raise Unknown(line.type)
        elif results := [part for part in parts_of(line.message.content) if part.type == "tool_result"]:
            self._time = time
            for result in results:
                if call := self.calls.pop(result.tool_use_id, None):
                    yield finished(call, result, line.tool_use_result, time)
        elif is_own and not line.is_compact_summary:
            yield from self._prompt(line, time)

    def _prompt(self, line: _Line, time: float) -> Iterator[Item]:
        if line.text.startswith(_INTERRUPTED):
            yield from self._usage()
            yield Ended(time, AgentError("The turn was interrupted."))
            return
        is_working = self.in_turn and not self._has_replied
        steers_the_turn = is_working and (line.is_meta or time - self._time < _STEERING_SECONDS)
        if not steers_the_turn and not (line.is_meta and self._next):
            self._next = Began(line.text, time, line.source)

    def _response(self, line: _Line, time: float, *, is_own: bool) -> Iterator[Item]:
        message = line.message
        if message.model == "<synthetic>" and not line.is_api_error_message:  # such as "No response requested."
            return
        if self._next or not self.in_turn:
            yield self._next or Began(self.began.prompt, time, self.began.source)
        self._next, self._time = None, time
        if line.is_api_error_message:
            if is_own:
                yield from self._usage()
                yield Ended(time, failure(self.agent, line.text))
            return
        if message.usage:
            self._responses[message.id] = Spent(message.usage.usage(), message.model)
        self._has_replied = is_own and message.stop_reason != "tool_use"
        for part in parts_of(message.content):
            if part.type == "tool_use":
                self._has_replied = False
                yield self.start_call(part.id, call_action(part.name, part.input, time))
            elif part.type == "text" and is_own:
                yield Reply(part.text)
