"""What Claude Code's two formats share: its messages, and the calls in them."""

from dataclasses import replace

import msgspec

from unstall.agents.transcripts.base import Record, text_of
from unstall.records import Action, Edit, Usage
from unstall.text import one_line

INERT_TOOLS = frozenset(
    {"Skill", "ToolSearch", "AskUserQuestion", "KillShell", "KillBash", "TaskStop", "ScheduleWakeup"}
)
_READ_TOOLS = {"Read", "Glob", "Grep", "LS", "LSP", "WebFetch", "WebSearch", "NotebookRead", "BashOutput", "TaskOutput"}
_PLAN_TOOLS = {
    "TodoWrite",
    "TodoRead",
    "TaskCreate",
    "TaskUpdate",
    "TaskList",
    "TaskGet",
    "EnterPlanMode",
    "ExitPlanMode",
}
_REFUSALS = ("requested permissions to", "Permission to use", "requires approval", "doesn't want to proceed")


class Tokens(msgspec.Struct):
    input_tokens: int = 0
    cache_creation_input_tokens: int | None = None
    cache_read_input_tokens: int | None = None
    output_tokens: int = 0

    def usage(self, cost: float | None = None) -> Usage:
        cached, written = self.cache_read_input_tokens or 0, self.cache_creation_input_tokens or 0
        return Usage(self.input_tokens + written + cached, cached, self.output_tokens, cost, cache_written=written)


class Part(msgspec.Struct):
    type: str
    text: str = ""
    id: str = ""
    name: str = ""
    input: Record = {}
    tool_use_id: str = ""
    content: object = None
    is_error: bool | None = None


class Message(msgspec.Struct):
    content: str | list[Part] = ""
    id: str = ""
    model: str = ""
    usage: Tokens | None = None
    stop_reason: str | None = None


class _Input(msgspec.Struct):
    command: str = ""
    file_path: str = ""
    notebook_path: str = ""
    content: str | None = None
    old_string: str | None = None
    new_string: str | None = None
    edits: "list[_Input]" = []


def parts_of(content: str | list[Part]) -> list[Part]:
    return [Part("text", content)] if isinstance(content, str) else content


def call_action(tool: str, arguments: Record, time: float) -> Action:
    if tool not in ("Bash", "Write", "Edit", "MultiEdit", "NotebookEdit"):
        named = (arguments.get(key) for key in ("file_path", "pattern", "url", "query"))
        target = next((name for name in named if isinstance(name, str)), "") or msgspec.json.encode(arguments).decode()
        if tool in _READ_TOOLS:
            return Action("read", tool, target, started=time)
        return Action("plan" if tool in _PLAN_TOOLS else "other", tool, target, started=time)
    given = msgspec.convert(arguments, _Input)
    if tool == "Bash":
        return Action("shell", tool, given.command, started=time)
    path = given.file_path or given.notebook_path
    edits = tuple(
        Edit(path, edit.old_string, edit.content if tool == "Write" else edit.new_string)
        for edit in given.edits or [given]
    )
    return Action("write", tool, path, edits=edits, started=time)


def finished(call: Action, result: Part, details: object, time: float) -> Action:
    """`details` is the record's own account of the result, which has a command's output without Claude's notes."""
    output = text_of(result.content)
    if call.kind == "shell" and isinstance(details, dict) and "stdout" in details:
        output = "\n".join(filter(None, (text_of(details["stdout"]), text_of(details.get("stderr")))))
    elif call.kind == "shell" and result.is_error and output.startswith("Exit code "):
        output = output.partition("\n")[2]
    is_refused = result.is_error and any(words in output[:400] for words in _REFUSALS)
    return replace(
        call, output=output, ok=not result.is_error, denied=one_line(output) if is_refused else "", ended=time
    )
