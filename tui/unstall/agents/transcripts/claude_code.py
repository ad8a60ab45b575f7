"""Reads what Claude Code prints with `--output-format stream-json`."""

from collections.abc import Iterator
from dataclasses import replace

import msgspec

from unstall.agents.base import AgentError, Reply, Spent
from unstall.agents.transcripts.base import Began, Ended, Item, Reader, Record, Unknown, seconds, text_of
from unstall.records import Action, Edit, Usage
from unstall.text import one_line

_KINDS = ("system", "assistant", "user", "result")
_SILENT_KINDS = ("rate_limit_event", "stream_event", "tool_progress", "tool_use_summary", "auth_status")
_READ_TOOLS = {"Read", "Glob", "Grep", "LS", "WebFetch", "WebSearch", "NotebookRead", "BashOutput", "TaskOutput"}
_PLAN_TOOLS = {"TodoWrite", "TodoRead", "TaskCreate", "TaskUpdate", "TaskList", "EnterPlanMode", "ExitPlanMode"}
_REFUSALS = ("requested permissions to", "Permission to use", "requires approval", "doesn't want to proceed")


class _Tokens(msgspec.Struct):
    input_tokens: int = 0
    cache_creation_input_tokens: int | None = None
    cache_read_input_tokens: int | None = None
    output_tokens: int = 0

    def usage(self, cost: float | None = None) -> Usage:
        cached = self.cache_read_input_tokens or 0
        return Usage(
            self.input_tokens + (self.cache_creation_input_tokens or 0) + cached, cached, self.output_tokens, cost
        )


class _Part(msgspec.Struct):
    type: str
    text: str = ""
    id: str = ""
    name: str = ""
    input: Record = {}
    tool_use_id: str = ""
    content: object = None
    is_error: bool | None = None


class _Message(msgspec.Struct):
    content: str | list[_Part] = ""
    id: str = ""
    model: str = ""
    usage: _Tokens | None = None


class _ModelTotal(msgspec.Struct, rename="camel"):
    output_tokens: int = 0


class _Line(msgspec.Struct):
    type: str
    subtype: str = ""
    session_id: str = ""
    timestamp: str = ""
    cwd: str = ""
    message: _Message | None = None
    parent_tool_use_id: str | None = None
    tool_use_result: object = None
    is_error: bool = False
    result: str | None = None
    total_cost_usd: float | None = None
    usage: _Tokens | None = None
    totals: dict[str, _ModelTotal] = msgspec.field(name="modelUsage", default={})


class _Input(msgspec.Struct):
    command: str = ""
    file_path: str = ""
    notebook_path: str = ""
    content: str | None = None
    old_string: str | None = None
    new_string: str | None = None
    edits: "list[_Input]" = []


class ClaudeCodeReader(Reader):
    agent = "Claude Code"
    has_banners = True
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
            raise Unknown
        elif line.subtype == "init":
            yield from self._rough_usage()
            yield self.cut_off()
            self.workspace, self._time = line.cwd, 0

    def _assistant(self, message: _Message, *, is_subagent: bool) -> Iterator[Item]:
        for part in _parts(message.content):
            if part.type == "tool_use":
                yield self.start_call(part.id, _action(part.name, part.input, self._time))
            elif part.type == "text" and not is_subagent:
                yield Reply(part.text)
        self._model = self._model if is_subagent else message.model
        if message.usage:
            self._responses[message.id] = message.usage.usage()

    def _user(self, content: str | list[_Part], details: object) -> Iterator[Item]:
        for part in _parts(content):
            if part.type == "text" and not self.in_turn:
                yield Began(part.text, self._time)
            elif call := self.calls.pop(part.tool_use_id, None):
                output = text_of(part.content)
                if call.kind == "shell" and isinstance(details, dict) and "stdout" in details:
                    output = "\n".join(filter(None, (text_of(details["stdout"]), text_of(details.get("stderr")))))
                elif call.kind == "shell" and part.is_error and output.startswith("Exit code "):
                    output = output.partition("\n")[2]
                refused = part.is_error and any(words in output[:400] for words in _REFUSALS)
                denied = one_line(output) if refused else ""
                yield replace(call, output=output, ok=not part.is_error, denied=denied, ended=self._time)

    def _result(self, line: _Line) -> Iterator[Item]:
        tokens = line.usage or _Tokens()
        yield Spent(tokens.usage(self._own_cost(line, tokens)), self._model)
        self._responses.clear()
        # Running out of allowed steps ends a turn, but what it did until then can be judged.
        failed = (line.is_error or line.subtype != "success") and line.subtype != "error_max_turns"
        why = one_line(line.result or line.subtype, 400)
        yield Ended(self._time, AgentError(f"Claude Code failed: {why}") if failed else None)

    def _own_cost(self, line: _Line, tokens: _Tokens) -> float | None:
        """One process that takes several prompts reports a running cost, and then its model totals run on too."""
        if line.total_cost_usd is None:
            return None
        session, earlier_output, earlier_cost = self._session_total
        output = sum(total.output_tokens for total in line.totals.values())
        self._session_total = (line.session_id, output, line.total_cost_usd)
        runs_on = session == line.session_id and 0 < earlier_output <= output - tokens.output_tokens
        return line.total_cost_usd - (earlier_cost if runs_on and earlier_cost <= line.total_cost_usd else 0)


def _parts(content: str | list[_Part]) -> list[_Part]:
    return [_Part("text", content)] if isinstance(content, str) else content


def _action(tool: str, arguments: Record, time: float) -> Action:
    if tool not in ("Bash", "Write", "Edit", "MultiEdit", "NotebookEdit"):
        named = (arguments.get(key) for key in ("file_path", "pattern", "url", "query"))
        target = next((name for name in named if isinstance(name, str)), "") or msgspec.json.encode(arguments).decode()
        return Action(
            "read" if tool in _READ_TOOLS else "plan" if tool in _PLAN_TOOLS else "other", tool, target, started=time
        )
    given = msgspec.convert(arguments, _Input)
    if tool == "Bash":
        return Action("shell", tool, given.command, started=time)
    path = given.file_path or given.notebook_path
    edits = tuple(
        Edit(path, edit.old_string, edit.content if tool == "Write" else edit.new_string)
        for edit in given.edits or [given]
    )
    return Action("write", tool, path, edits=edits, started=time)
