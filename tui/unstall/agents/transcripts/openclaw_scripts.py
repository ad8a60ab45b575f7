"""OpenClaw's Code Mode, where the model writes a script, and the script makes the real calls.

A script can touch nothing but through those calls, and what it returns only repeats them. So they are the actions.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import msgspec

from unstall.agents.base import Notice
from unstall.agents.transcripts.base import Record, text_of
from unstall.records import Action

NESTED_CALL = "openclaw.nested-tool.v1"
SCRIPT = "script"  # our name for the tool, which OpenClaw calls `exec`, like its shell

_PATH_IN_SCRIPT = re.compile(r"""\bpath["']?\s*:\s*["'`]([^"'`\n$]+)["'`]\s*[,}]""")
_PATH_IN_RESULT = re.compile(r"Successfully (?:wrote \d+ bytes to (.+)|replaced \d+ block\(s\) in (.+)\.)")
CALLS_MISSING = Notice("OpenClaw's transcript leaves out some calls of a script.", calls_hidden=True)


class Result(msgspec.Struct):
    content: object = None
    details: object = None


class NestedCall(msgspec.Struct, rename="camel"):
    tool_name: str
    parent_tool_call_id: str = ""
    input: object = None  # a placeholder, if it was over 8 kB
    result: Result = msgspec.field(default_factory=Result)
    is_error: bool = False
    started_at: float = 0  # milliseconds


@dataclass(slots=True)
class _Script:
    code: str
    started: float
    made_calls: bool = False


class Scripts:
    """Those of one turn."""

    def __init__(self) -> None:
        self._scripts: dict[str, _Script] = {}
        self._calls_seen = 0

    def begin(self, call_id: str, tool: str, arguments: Record, time: float) -> bool:
        """Whether the call runs a script, or waits for one."""
        code = arguments.get("code") if tool == "exec" else None
        if tool == "wait" and "runId" in arguments:
            code = ""
        if isinstance(code, str):
            self._scripts[call_id] = _Script(code, time)
        return isinstance(code, str)

    def __contains__(self, call_id: str) -> bool:
        return call_id in self._scripts

    def arguments(self, call: NestedCall) -> Record | None:
        """Counts the call, and gives as much of its arguments as can be known."""
        self._calls_seen += 1
        if script := self._scripts.get(call.parent_tool_call_id):
            script.made_calls = True
        if isinstance(call.input, dict):
            return call.input
        if call.tool_name not in ("write", "edit"):
            return None
        if said := _PATH_IN_RESULT.match(text_of(call.result.content)):
            return {"path": said[1] or said[2]}
        paths = set(_PATH_IN_SCRIPT.findall(script.code)) if script else set()
        return {"path": paths.pop()} if len(paths) == 1 else None

    def end(self, call_id: str, details: Record, *, ok: bool, time: float) -> Iterator[Action | Notice]:
        script, telemetry = self._scripts[call_id], details.get("telemetry")
        is_idle = script.code and not script.made_calls and details.get("status") != "waiting"
        if is_idle:
            yield Action("other", SCRIPT, script.code, ok=ok, started=script.started, ended=time)
        counted = telemetry.get("callCount") if isinstance(telemetry, dict) else None
        if isinstance(counted, int):
            is_missing = counted > self._calls_seen and details.get("status") == "completed"
        else:
            is_missing = bool(is_idle and ok and "await " in script.code)
        if is_missing:
            yield CALLS_MISSING
