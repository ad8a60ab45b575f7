"""Reads OpenClaw's records, which are the same in its JSONL files and its SQLite database.

It has three runtimes: its own, with or without Code Mode; the Codex harness; and another vendor's command line.
"""

from collections.abc import Iterator
from dataclasses import replace

import msgspec

from unstall.agents.base import AgentError, Notice, Reply, Spent, Started
from unstall.agents.failures import failure
from unstall.agents.transcripts.base import Began, Ended, Item, Reader, Record, Unknown, seconds, text_of
from unstall.agents.transcripts.openclaw_calls import INERT_TOOLS, call_action, finished
from unstall.agents.transcripts.openclaw_prompts import beginning
from unstall.agents.transcripts.openclaw_scripts import CALLS_MISSING, NESTED_CALL, SCRIPT, NestedCall, Scripts
from unstall.agents.transcripts.openclaw_usage import read_usage
from unstall.records import Action

_SILENT_KINDS = {
    *("model_change", "thinking_level_change", "custom", "compaction", "branch_summary"),
    *("label", "session_info", "reset", "leaf"),
}
_SILENT_ROLES = {"system", "bashExecution", "compactionSummary", "branchSummary"}
_SILENT_NOTES = {
    *("openclaw.system-note", "openclaw:turn-aborted", "openclaw.runtime-context", "hook"),
    *("openclaw.sessions_yield", "openclaw.sessions_yield_interrupt"),
}
_SILENT_PARTS = ("text", "thinking", "redacted_thinking", "image", "toolCall")
_NOT_A_MODEL = {"delivery-mirror", "gateway-injected"}  # copies of what was sent to a chat channel
_STEERING_SECONDS = 60
_NO_CALLS = Notice("OpenClaw's CLI runtime records no calls.", calls_hidden=True)


class _Marks(msgspec.Struct, rename="camel"):
    steer_target_run_id: str = ""
    run_terminal: bool = False


class _Message(msgspec.Struct, rename="camel"):
    role: str
    content: object = None
    api: str = ""
    provider: str = ""
    model: str = ""
    usage: object = None
    stop_reason: str = ""
    error_message: str = ""
    error_code: object = ""
    diagnostics: list[Record] = []
    tool_call_id: str = ""
    tool_name: str = ""
    custom_type: str = ""
    details: object = None
    is_error: bool = False
    openclaw_stream_fallback: Record = {}
    openclaw_async_delivery: object = None
    marks: _Marks = msgspec.field(default_factory=_Marks, name="__openclaw")

    @property
    def parts(self) -> list[Record]:
        return [part for part in self.content if isinstance(part, dict)] if isinstance(self.content, list) else []

    @property
    def is_interim(self) -> bool:
        """The Codex harness stores preambles and reasoning with the stop reason of a last reply, but with no usage."""
        if self.marks.run_terminal:
            return False
        if self.openclaw_stream_fallback.get("source") == "segment" or self.openclaw_async_delivery is not None:
            return True
        only_thinks = {str(part.get("type")) for part in self.parts} == {"thinking"}
        return only_thinks and not read_usage(self.usage)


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
    inert_tools = INERT_TOOLS | {SCRIPT}

    def __init__(self) -> None:
        super().__init__()
        self.background: dict[int, float] = {}  # commands that outlived their call: each pid, and when it started
        self.provider = ""  # of the latest response
        self.api = ""
        self._time = 0.0
        self._awaits_response = False  # the latest record was a call's result
        self._scripts = Scripts()
        self._outcome = ""  # of a heartbeat, given to a tool instead of in the reply

    @staticmethod
    def recognizes(record: Record) -> bool:
        kind = record.get("type")
        return (kind == "session" and "cwd" in record) or (
            kind == "message" and isinstance(record.get("message"), dict)
        )

    def cut_off(self) -> Ended:
        return Ended(self._time, super().cut_off().error)

    def erased(self) -> list[Item]:
        """Older versions take a heartbeat out of the transcript once it has ended in HEARTBEAT_OK."""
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
                yield Ended(seconds(line.timestamp), failure(self.agent, text_of(line.content)))
            elif "tool" in line.custom_type:
                raise Unknown(line.custom_type)
        elif line.type not in _SILENT_KINDS:
            raise Unknown(line.type)

    def _message(self, message: _Message, time: float) -> Iterator[Item]:
        if message.role == "user":
            yield from self._prompt(message, time)
        elif message.role == "assistant":
            if message.model in _NOT_A_MODEL:
                return
            if not self.in_turn:  # It tries again by itself after some errors.
                yield Began(self.began.prompt, time, self.began.source)
            yield from self._response(message, time)
        elif message.role == "toolResult":
            yield from self._result(message, time) if self.in_turn else ()
        elif message.custom_type == NESTED_CALL:
            yield from self._nested_call(msgspec.convert(message.details, NestedCall), time) if self.in_turn else ()
        elif message.role not in _SILENT_ROLES and message.custom_type not in _SILENT_NOTES:
            raise Unknown(message.custom_type or message.role)
        self._time, self._awaits_response = time, message.role == "toolResult"

    def _prompt(self, message: _Message, time: float) -> Iterator[Item]:
        began = beginning(text_of(message.content), self.began.prompt, time)
        # Older versions do not mark a message that steers the running turn. It comes right after a call's result.
        looks_like_steering = began.source == "chat" and self._awaits_response and time - self._time < _STEERING_SECONDS
        if not (self.in_turn and (message.marks.steer_target_run_id or looks_like_steering)):
            yield began
            self._outcome, self._scripts = "", Scripts()

    def _response(self, message: _Message, time: float) -> Iterator[Item]:
        self.provider, self.api = message.provider, message.api
        if message.api == "cli":
            yield _NO_CALLS
        for usage in read_usage(message.usage):
            yield Spent(usage, message.model)
        calls = [part for part in message.parts if part.get("type") == "toolCall"]
        unknown = next((part.get("type") for part in message.parts if part.get("type") not in _SILENT_PARTS), None)
        if unknown:
            yield self.skip(str(unknown))
        goes_on = calls or message.stop_reason == "toolUse" or message.is_interim
        text = text_of(message.content)
        if text.strip() or not goes_on:
            yield Reply("\n".join(filter(None, (text, self._outcome))))
        if message.stop_reason == "aborted":
            yield Ended(time, AgentError("The turn was interrupted."))
        elif message.stop_reason == "error":
            is_refusal = any(each.get("type") == "provider_refusal" for each in message.diagnostics)
            code = "provider_refusal" if is_refusal else str(message.error_code)
            yield Ended(time, failure(self.agent, message.error_message or "no reason was given", code))
        elif goes_on:
            yield from self._calls(calls, time)
        else:
            yield Ended(time)

    def _calls(self, calls: list[Record], time: float) -> Iterator[Item]:
        for call in calls:
            call_id, tool, given = str(call.get("id")), str(call.get("name")), call.get("arguments")
            arguments = given if isinstance(given, dict) else {}
            if tool == "heartbeat_respond":
                yield self._heartbeat_outcome(arguments)
            elif not self._scripts.begin(call_id, tool, arguments, time):
                yield self.start_call(call_id, call_action(tool, arguments, self.workspace, time))

    def _heartbeat_outcome(self, arguments: Record) -> Reply:
        self._outcome = str(arguments.get("notificationText") or arguments.get("summary") or "")
        return Reply(self._outcome)

    def _result(self, message: _Message, time: float) -> Iterator[Item]:
        details = message.details if isinstance(message.details, dict) else {}
        call = self.calls.pop(message.tool_call_id, None)
        if not call and message.tool_call_id in self._scripts:
            yield from self._scripts.end(message.tool_call_id, details, ok=not message.is_error, time=time)
        elif call and call.kind == "shell" and "telemetry" in details:  # a script, sent under the name `command`
            yield replace(call, kind="other", tool=SCRIPT, ended=time)
        elif message.tool_name != "heartbeat_respond":
            # Older versions leave a call to a tool that does not exist out of the transcript, but not its result.
            call = call or call_action(message.tool_name, {}, self.workspace, time)
            yield from self._finished(call, text_of(message.content), details, message.is_error, time)

    def _nested_call(self, nested: NestedCall, time: float) -> Iterator[Item]:
        outer = self.calls.get(nested.parent_tool_call_id)
        if outer and outer.tool == nested.tool_name != "exec":
            return  # `tool_call` wraps a single call, which is known already.
        arguments = self._scripts.arguments(nested)
        if arguments is None:
            yield CALLS_MISSING
        elif nested.tool_name == "heartbeat_respond":
            yield self._heartbeat_outcome(arguments)
        else:
            call = call_action(nested.tool_name, arguments, self.workspace, nested.started_at / 1000 or time)
            details = nested.result.details if isinstance(nested.result.details, dict) else {}
            yield Started(call)
            yield from self._finished(call, text_of(nested.result.content), details, nested.is_error, time)

    def _finished(self, call: Action, output: str, details: Record, is_error: bool, time: float) -> Iterator[Item]:
        pid, started = details.get("pid"), details.get("startedAt")
        if details.get("status") == "running" and isinstance(pid, int) and isinstance(started, int):
            self.background[pid] = started / 1000
        yield finished(call, output, details, is_error=is_error, time=time)
        if call.tool == "sessions_yield" and details.get("status") == "yielded":
            yield Reply("WAITING: on another session")
            yield Ended(time)
