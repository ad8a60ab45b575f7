"""Reads OpenClaw's records, which are the same in its JSONL files and its SQLite database."""

import re
from collections.abc import Iterator

import msgspec

from unstall.agents.base import AgentError, Reply, Spent
from unstall.agents.transcripts.base import Began, Ended, Item, Reader, Record, Source, Unknown, seconds, text_of
from unstall.agents.transcripts.openclaw_calls import call_action, finished
from unstall.records import Usage
from unstall.text import one_line

_SILENT_KINDS = {
    *("model_change", "thinking_level_change", "custom", "compaction", "branch_summary"),
    *("label", "session_info", "reset", "leaf"),
}
_NOT_A_MODEL = {"delivery-mirror", "gateway-injected"}  # copies of what was sent to a chat channel
_HOPELESS = re.compile(r"40[1234]\b|429 You exceeded your current quota|invalid_api_key|insufficient_quota")

_STAMP = re.compile(r"\A\[\w{3} \d{4}-\d\d-\d\d \d\d:\d\d[^\]\n]*\] ")
_CLOCK = re.compile(r"\nCurrent time: .*(?:\n.*){0,3}\Z")  # Only a schedule adds this.
_FROM_A_CHANNEL = re.compile(r"^(?:Conversation info|Sender) \(untrusted metadata\)", re.MULTILINE)
_HOUSEKEEPING = re.compile(r"^(?:Pre-compaction memory flush|A new session was started|An async command)", re.MULTILINE)
_ERRAND = re.compile(r"^(?:\[cron:|A scheduled (?:reminder|cron event))", re.MULTILINE)
_ON_THE_TASKS = re.compile(r"\b(?:TASKS|HEARTBEAT)\.md\b|\bNEXT_AUTO\b")
# The last is from unstall's own prompt.
_STANDING_ORDER = re.compile(r"\A\[OpenClaw heartbeat poll\]|\b[Rr]eply HEARTBEAT_OK|BLOCKED:.{0,20}NEEDS_HUMAN:")
_SHORTEST_SCRIPTED = 40  # A person also says "ok" twice.


class _Tokens(msgspec.Struct, rename="camel"):
    input: int = 0  # less the cached ones
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0
    cost: Record = {}


class _Message(msgspec.Struct, rename="camel"):
    role: str
    content: object = None
    model: str = ""
    usage: _Tokens | None = None
    stop_reason: str = ""
    error_message: str = ""
    error_code: object = ""
    tool_call_id: str = ""
    tool_name: str = ""
    details: object = None
    is_error: bool = False


class _Line(msgspec.Struct, rename="camel"):
    type: str
    timestamp: str = ""
    cwd: str = ""
    message: _Message | None = None
    custom_type: str = ""
    content: object = None


class OpenClawReader(Reader):
    agent = "OpenClaw"
    format = "OpenClaw"

    def __init__(self) -> None:
        super().__init__()
        self.background: dict[int, float] = {}  # commands that outlived their call: each pid, and when it started
        self._time = 0.0
        self._outcome = ""  # of a beat, given to a tool instead of in the reply

    @staticmethod
    def recognizes(record: Record) -> bool:
        kind = record.get("type")
        return (kind == "session" and "cwd" in record) or (
            kind == "message" and isinstance(record.get("message"), dict)
        )

    def cut_off(self) -> Ended:
        return Ended(self._time, super().cut_off().error)

    def erased(self) -> list[Item]:
        """Older versions take a beat out of the transcript once it has ended in HEARTBEAT_OK."""
        if self.began.source != "heartbeat":
            return super().erased()
        return [*self._framed(Reply("HEARTBEAT_OK")), *self._framed(Ended())]

    def read(self, record: Record) -> Iterator[Item]:
        line = msgspec.convert(record, _Line)
        if line.type == "message" and line.message:
            yield from self._message(line.message, seconds(line.timestamp))
        elif line.type == "session":
            self.workspace = line.cwd
        elif line.type == "custom_message":
            if line.custom_type == "run-failed-before-reply":
                yield Ended(seconds(line.timestamp), _failure(text_of(line.content)))
        elif line.type not in _SILENT_KINDS:
            raise Unknown

    def _message(self, message: _Message, time: float) -> Iterator[Item]:
        if message.role == "user":
            text = _STAMP.sub("", text_of(message.content))
            self._outcome = ""
            yield Began(_CLOCK.sub("", text), time, _source(text, self.began.prompt))
        elif message.role == "assistant":
            if message.model in _NOT_A_MODEL:
                return
            if not self.in_turn:  # It tries again by itself after some errors.
                yield Began(self.began.prompt, time, self.began.source)
            yield from self._response(message, time)
        elif message.role == "toolResult":
            yield from self._result(message, time)
        self._time = time

    def _response(self, message: _Message, time: float) -> Iterator[Item]:
        if (used := message.usage) and (sent := used.input + used.cache_read + used.cache_write) + used.output:
            cost = used.cost.get("total")
            # It writes 0 for a model whose price it does not know.
            known = float(cost) if isinstance(cost, int | float) and cost > 0 else None
            yield Spent(Usage(sent, used.cache_read, used.output, known), message.model)
        parts = message.content if isinstance(message.content, list) else []
        calls = [part for part in parts if isinstance(part, dict) and part.get("type") == "toolCall"]
        text = text_of(message.content)
        if text.strip() or not calls:
            yield Reply("\n".join(filter(None, (text, self._outcome))))
        if message.stop_reason == "aborted":
            yield Ended(time, AgentError("The turn was interrupted."))
        elif message.stop_reason == "error":
            yield Ended(time, _failure(message.error_message or "no reason was given", message.error_code))
        elif calls:
            yield from self._calls(calls, time)
        elif message.stop_reason != "toolUse":
            yield Ended(time)

    def _calls(self, calls: list[Record], time: float) -> Iterator[Item]:
        for call in calls:
            name, given = str(call.get("name")), call.get("arguments")
            arguments = given if isinstance(given, dict) else {}
            if name == "heartbeat_respond":
                self._outcome = str(arguments.get("notificationText") or arguments.get("summary") or "")
                yield Reply(self._outcome)
            else:
                yield self.start_call(str(call.get("id")), call_action(name, arguments, time))

    def _result(self, message: _Message, time: float) -> Iterator[Item]:
        if not self.in_turn or message.tool_name == "heartbeat_respond":
            return
        # Older versions leave a call to a tool that does not exist out of the transcript, but not its result.
        call = self.calls.pop(message.tool_call_id, None) or call_action(message.tool_name, {}, time)
        details = message.details if isinstance(message.details, dict) else {}
        pid, started = details.get("pid"), details.get("startedAt")
        if details.get("status") == "running" and isinstance(pid, int) and isinstance(started, int):
            self.background[pid] = started / 1000
        yield finished(call, text_of(message.content), details, is_error=message.is_error, time=time)
        if message.tool_name == "sessions_yield" and details.get("status") == "yielded":
            yield Reply("WAITING: on another session")
            yield Ended(time)


def _source(prompt: str, previous: str) -> Source:
    """`chat` is whatever may well end with no work: a person, an errand, or OpenClaw's own housekeeping."""
    if _FROM_A_CHANNEL.search(prompt) or _HOUSEKEEPING.search(prompt):
        return "chat"
    if _ERRAND.search(prompt):
        return "heartbeat" if _ON_THE_TASKS.search(prompt) else "chat"
    is_scripted = prompt == previous and len(prompt) >= _SHORTEST_SCRIPTED
    return "heartbeat" if is_scripted or _STANDING_ORDER.search(prompt) or _CLOCK.search(prompt) else "chat"


def _failure(message: str, code: object = "") -> AgentError:
    fatal = bool(_HOPELESS.match(message) or _HOPELESS.match(str(code)))
    return AgentError(f"OpenClaw's model failed: {one_line(message, 400)}", fatal=fatal)
