"""Reads a rollout, the log that Codex keeps of each thread under `$CODEX_HOME/sessions`."""

import os
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import msgspec

from unstall.agents.base import AgentError, Reply, Spent, UsageLimit
from unstall.agents.failures import failure
from unstall.agents.transcripts.base import (
    Began,
    Ended,
    Item,
    Reader,
    Record,
    Source,
    Unknown,
    parse,
    seconds,
    text_of,
    unknown_tool,
)
from unstall.agents.transcripts.codex_calls import Output, Script, call_action, patch_action, read_output
from unstall.agents.transcripts.codex_records import Completed, Context, EventMessage, Line, Problem, Response
from unstall.agents.transcripts.codex_terms import INERT_TOOLS, Tokens, denial, unapproved, unwrap
from unstall.agents.transcripts.patches import change_edits
from unstall.records import Action, Edit
from unstall.text import one_line

_KINDS = ("session_meta", "turn_context", "event_msg", "response_item")
_SILENT_KINDS = (
    *("world_state", "token_usage_record", "compacted", "dynamic_tools_updated", "security_risk_score"),
    *("inter_agent_communication", "inter_agent_communication_metadata", "realtime_item", "id_allocation"),
)
_SILENT_RESPONSES = (
    *("message", "agent_message", "reasoning", "ghost_snapshot", "compaction", "context_compaction"),
    *("compaction_trigger", "tool_search_call", "tool_search_output", "additional_tools", "configuration_update"),
)
_INTERACTIVE = ("cli", "vscode")
_REFUSAL = re.compile(r"\breject(ed)?\b|approval request failed|blocked by policy|Sandbox\(?Denied|failed in sandbox")
_MISTAKE = re.compile(r"unsupported call|failed to parse|\w+ (verification )?failed|aborted")


def codex_home() -> Path:
    return Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex")


def sessions_folder() -> Path:
    return codex_home() / "sessions"


class CodexRolloutReader(Reader):
    agent = "Codex"
    format = "Codex rollout"
    inert_tools = INERT_TOOLS

    def __init__(self) -> None:
        super().__init__()
        self.model = ""
        self.on_plan = False  # a ChatGPT plan pays for it
        self._source: Source = "unknown"
        self._sandboxed = True
        self._marks_ends = False  # early versions record neither the start nor the end of a turn
        self._time = 0.0
        self._total = Tokens()
        self._error: AgentError | None = None
        self._answered = True  # the model has responded in this turn
        self._resets_at: float | None = None  # set while one of the plan's limits is used up
        self._scripts: dict[str, Script] = {}  # those that are running, by the id of their call
        self._running: dict[str, str] = {}  # a command's session, and the call that started it
        self._polls: dict[str, str] = {}  # a call that waits for a command, and the call that started that

    @staticmethod
    def recognizes(record: Record) -> bool:
        return record.get("type") in _KINDS and "payload" in record

    def cut_off(self) -> Ended:
        return Ended(self._time, super().cut_off().error if self._marks_ends else self._error or self._silence())

    def read(self, record: Record) -> Iterator[Item]:
        line = msgspec.convert(record, Line)
        if line.type == "response_item":
            self._time = seconds(line.timestamp)
            yield from self._response(msgspec.convert(line.payload, Response))
        elif line.type == "event_msg":
            yield from self._event(msgspec.convert(line.payload, EventMessage), seconds(line.timestamp))
        elif line.type in _KINDS:
            context = msgspec.convert(line.payload, Context)
            self.workspace = context.cwd or self.workspace
            self.model = context.model or self.model
            if _is_chat(context.source):
                self._source = "chat"
            self._sandboxed = context.sandbox_policy.get("type") != "danger-full-access"
        elif line.type not in _SILENT_KINDS:
            raise Unknown(line.type)

    def _event(self, event: EventMessage, time: float) -> Iterator[Item]:
        match event.type:
            case "task_started" | "turn_started":
                if self.in_turn:
                    yield self.cut_off()
                self._marks_ends, self._error = True, None
            case "agent_message":
                self._answered = True
            case "user_message":
                yield from self._prompt(event.message, time)
            case "item_completed" if event.item:
                yield from self._completed(event.item, time)
            case "token_count":
                if event.rate_limits:
                    self.on_plan = self.on_plan or bool(event.rate_limits.plan_type)
                    self._resets_at = event.rate_limits.resets_at(time)
                # The same count is sent again whenever the rate limits change.
                if event.info and event.info.total_token_usage != self._total:
                    self._total = event.info.total_token_usage
                    if self.in_turn:
                        self._answered = True
                        yield Spent(event.info.last_token_usage.since(Tokens()), self.model)
            case "error":
                self._error = self._failure(Problem(event.message, event.codex_error_info))
            case "task_complete" | "turn_complete":
                problem = Problem(event.error) if isinstance(event.error, str) else event.error
                yield Ended(time, self._failure(problem) if problem else self._error or self._silence())
            case "turn_aborted":
                yield Ended(time, AgentError("The turn was interrupted."))

    def _failure(self, problem: Problem) -> AgentError:
        # Codex files an empty account and a plan without Codex under this code too, so only the words tell them apart.
        code = "" if problem.codex_error_info == "usage_limit_exceeded" else str(problem.codex_error_info or "")
        error = failure(self.agent, problem.message, code)
        if isinstance(error, UsageLimit) and self._resets_at:
            error.resets_at = self._resets_at  # The message gives it only to the minute.
        return error

    def _silence(self) -> AgentError | None:
        """Early versions record no errors. There a request that failed shows only as a turn with no response."""
        if self._answered:
            return None
        if self._resets_at:
            return UsageLimit("Codex has reached its usage limit.", self._resets_at)
        return AgentError("The model never answered.")

    def _prompt(self, text: str, time: float) -> Iterator[Item]:
        if not (self.in_turn and self._marks_ends):  # otherwise it steers the turn that is running
            yield Began(text, time, self._source)
            self._error, self._answered = None, False
            self._running.clear()
            self._polls.clear()
            self._scripts.clear()

    def _completed(self, item: Completed, time: float) -> Iterator[Item]:
        """Newer versions also log what each call did. Only this shows the calls that a model makes from a script."""
        if item.type == "UserMessage":
            yield from self._prompt(text_of(item.content), time)
        elif item.type in ("CommandExecution", "FileChange") and self.in_turn:
            call = self.calls.pop(item.id, None) or self._unannounced(item, time)
            output = Output(item.aggregated_output or "", True, int(item.status != "completed"))
            action = self._finished(call, output, time)
            denied = unapproved(item.status, never_ran=call.kind == "shell" and item.exit_code is None)
            action = replace(action, denied=denied) if denied else action
            self._answered = True
            for script in self._scripts.values():
                script.calls.append(action)
            yield action
        elif item.type.endswith("ToolCall") and self._scripts:
            yield unknown_tool(item.tool or item.type)

    def _unannounced(self, item: Completed, time: float) -> Action:
        if item.type == "CommandExecution":
            return Action("shell", "exec_command", unwrap(item.command), started=self._time or time)
        edits: list[Edit] = []
        for path, change in item.changes.items():
            edits += change_edits(path, change.type, change.unified_diff or change.content, change.move_path)
        return patch_action(tuple(edits), self.workspace, time)

    def _response(self, item: Response) -> Iterator[Item]:
        self._answered = self._answered or item.role in ("", "assistant")
        match item.type:
            case "message" if item.role == "assistant":
                yield Reply(text_of(item.content))
            case "function_call" | "custom_tool_call":
                yield from self._call(item.call_id, item.name, str(item.arguments or item.input))
            case "local_shell_call":
                yield from self._call(item.call_id, "local_shell", msgspec.json.encode(item.action).decode())
            case "function_call_output" | "custom_tool_call_output" if script := self._scripts.pop(item.call_id, None):
                yield from script.leftovers(text_of(item.output), self._time, sandboxed=self._sandboxed)
            case "function_call_output" | "custom_tool_call_output":
                yield from self._output(item.call_id, read_output(text_of(item.output)))
            case "web_search_call":
                query = (item.action or {}).get("query") or (item.action or {}).get("url") or ""
                yield Action("read", "web_search", str(query), started=self._time, ended=self._time)
            case kind if kind not in _SILENT_RESPONSES:
                raise Unknown(kind)

    def _call(self, call_id: str, name: str, arguments: str) -> Iterator[Item]:
        if name == "exec" or (name == "wait" and "cell_id" in arguments):
            self._scripts[call_id] = Script(arguments if name == "exec" else "", self._time)
            return
        if name == "write_stdin":
            given = parse(arguments) or {}
            # Waiting for a slow command is part of that command, not a string of calls that show nothing.
            if not given.get("chars") and (origin := self._running.get(str(given.get("session_id")))):
                self._polls[call_id] = origin
                return
        yield self.start_call(call_id, call_action(name, arguments, self.workspace, self._time))

    def _output(self, call_id: str, output: Output) -> Iterator[Item]:
        call_id = self._polls.pop(call_id, call_id)
        if (call := self.calls.pop(call_id, None)) is None:
            return
        output = msgspec.structs.replace(output, text=call.output + output.text) if call.output else output
        if output.session and call.kind == "shell":
            self._running[output.session] = call_id
            self.calls[call_id] = replace(call, output=output.text)
        else:
            yield self._finished(call, output, self._time)

    def _finished(self, call: Action, output: Output, time: float) -> Action:
        ok, denied = not output.exit_code, ""
        if not output.ran and call.kind in ("shell", "write") and _REFUSAL.search(output.text, 0, 400):
            ok, denied = False, f"Codex refused it: {one_line(output.text)}"
        elif not output.ran and _MISTAKE.match(output.text):
            ok = False
        elif not ok and self._sandboxed:
            denied = denial(output.text)
        return Action(call.kind, call.tool, call.target, output.text, ok, call.edits, denied, call.started, time)


def _is_chat(source: object) -> bool:
    """A sub-agent is sent to review or to search, so it is no more bound to do work than a chat is."""
    return source in _INTERACTIVE or (isinstance(source, dict) and "subagent" in source)
