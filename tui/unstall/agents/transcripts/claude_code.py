"""Reads what Claude Code prints with `--output-format stream-json`."""

from collections.abc import Iterator

import msgspec

from unstall.agents.base import Reply, Spent
from unstall.agents.failures import failure
from unstall.agents.transcripts.base import Began, Ended, Item, Reader, Record, Unknown, seconds
from unstall.agents.transcripts.claude_messages import (
    INERT_TOOLS,
    Message,
    Part,
    Tokens,
    call_action,
    finished,
    parts_of,
)
from unstall.records import Usage

_KINDS = ("system", "assistant", "user", "result")
_SILENT_KINDS = ("rate_limit_event", "stream_event", "tool_progress", "tool_use_summary", "auth_status")


class _ModelTotal(msgspec.Struct, rename="camel"):
    output_tokens: int = 0


class _Line(msgspec.Struct):
    type: str
    subtype: str = ""
    session_id: str = ""
    timestamp: str = ""
    cwd: str = ""
    message: Message | None = None
    parent_tool_use_id: str | None = None
    tool_use_result: object = None
    is_error: bool = False
    result: str | None = None
    total_cost_usd: float | None = None
    usage: Tokens | None = None
    totals: dict[str, _ModelTotal] = msgspec.field(name="modelUsage", default={})


class ClaudeCodeReader(Reader):
    agent = "Claude Code"
    has_banners = True
    inert_tools = INERT_TOOLS
    format = "Claude Code stream-json"

    def __init__(self) -> None:
        super().__init__()
        self._model = ""
        self._time = 0.0
        self._responses: dict[str, Usage] = {}  # rough, so it counts only where the turn's `result` is missing
        self._session_total = ("", 0, 0.0)  # the session, its output tokens and its cost, at the last result

    @staticmethod
    def recognizes(record: Record) -> bool:
        return record.get("type") in _KINDS and "session_id" in record

    def finish(self) -> list[Item]:
        return [*self._rough_usage(), *super().finish()]

    def _rough_usage(self) -> list[Spent]:
        responses, self._responses = self._responses, {}
        return [Spent(sum(responses.values(), Usage()), self._model)] if self.in_turn else []

    def read(self, record: Record) -> Iterator[Item]:
        if record.get("type") in _SILENT_KINDS:
            return
        line = msgspec.convert(record, _Line)
        self._time = seconds(line.timestamp) if line.timestamp else self._time
        if line.type == "assistant" and line.message:
            yield from self._assistant(line.message, is_subagent=bool(line.parent_tool_use_id))
        elif line.type == "user" and line.message:
            yield from self._user(line.message.content, line.tool_use_result)
        elif line.type == "result":
            yield from self._result(line)
        elif line.type != "system":
            raise Unknown(line.type)
        elif line.subtype == "init":
            yield from self._rough_usage()
            yield self.cut_off()
            self.workspace, self._time = line.cwd, 0

    def _assistant(self, message: Message, *, is_subagent: bool) -> Iterator[Item]:
        for part in parts_of(message.content):
            if part.type == "tool_use":
                yield self.start_call(part.id, call_action(part.name, part.input, self._time))
            elif part.type == "text" and not is_subagent:
                yield Reply(part.text)
        self._model = self._model if is_subagent else message.model
        if message.usage:
            self._responses[message.id] = message.usage.usage()

    def _user(self, content: str | list[Part], details: object) -> Iterator[Item]:
        for part in parts_of(content):
            if part.type == "text" and not self.in_turn:
                yield Began(part.text, self._time)
            elif call := self.calls.pop(part.tool_use_id, None):
                yield finished(call, part, details, self._time)

    def _result(self, line: _Line) -> Iterator[Item]:
        tokens = line.usage or Tokens()
        yield Spent(tokens.usage(self._own_cost(line, tokens)), self._model)
        self._responses.clear()
        # Running out of allowed steps ends a turn, but what it did until then can be judged.
        failed = (line.is_error or line.subtype != "success") and line.subtype != "error_max_turns"
        yield Ended(self._time, failure(self.agent, line.result or line.subtype) if failed else None)

    def _own_cost(self, line: _Line, tokens: Tokens) -> float | None:
        """One process that takes several prompts reports a running cost, and then its model totals run on too."""
        if line.total_cost_usd is None:
            return None
        session, earlier_output, earlier_cost = self._session_total
        output = sum(total.output_tokens for total in line.totals.values())
        self._session_total = (line.session_id, output, line.total_cost_usd)
        runs_on = session == line.session_id and 0 < earlier_output <= output - tokens.output_tokens
        return line.total_cost_usd - (earlier_cost if runs_on and earlier_cost <= line.total_cost_usd else 0)
