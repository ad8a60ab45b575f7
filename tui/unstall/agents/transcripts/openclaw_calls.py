"""Turns OpenClaw's tool calls and their results into actions."""

import re
import shlex

import msgspec

from unstall.agents.transcripts.base import Record
from unstall.agents.transcripts.codex_terms import unwrap
from unstall.agents.transcripts.patches import change_edits, patch_edits
from unstall.records import Action, Edit
from unstall.text import one_line

_PATH = ("path", "file_path", "filePath", "file")
_OLD = ("oldText", "old_string", "old_text", "oldString")
_NEW = ("newText", "new_string", "new_text", "newString")
_SHELL_TOOLS = {"exec", "bash"}
_PLAN_TOOLS = {"update_plan", "progress_card", "create_goal", "update_goal", "get_goal"}
_READ_TOOLS = {
    *("read", "ls", "grep", "find", "image", "pdf", "web_search", "web_fetch", "memory_get"),
    *("tool_search", "tool_describe", "agents_list", "sessions_list", "sessions_history"),
    *("view_image", "x_search", "sessions_search", "conversations_list"),
}
# What these return is an acknowledgement or a clock, which differs every time and shows nothing.
_MUTE_TOOLS = {"message", "tts", "session_status"}
INERT_TOOLS = frozenset({*_MUTE_TOOLS, "process", "sessions_yield", "ask_user", "suggest_task", "cron", "automations"})
_FAILED = {"error", "failed"}
_REFUSED = {"approval-pending", "approval-unavailable", "forbidden", "denied"}
_REFUSAL = re.compile(r"exec denied|Path escapes|elevated is not available|codex native tool blocked", re.IGNORECASE)


def call_action(tool: str, arguments: Record, workspace: str, time: float) -> Action:
    if tool == "tool_call" and isinstance(inner := arguments.get("args"), dict):
        # Newer versions reach all but the commonest tools through this one.
        tool, arguments = _text(arguments, "id").rpartition(":")[2] or tool, inner
    path = _text(arguments, *_PATH)
    if tool in _SHELL_TOOLS and (command := _text(arguments, "command")):
        command, folder = unwrap(command), _text(arguments, "workdir", "cwd")
        if folder and folder != workspace:
            command = f"cd {shlex.quote(folder)} && {command}"
        return Action("shell", tool, command, started=time)
    # A write whose arguments name no file is not understood, and so counts with the unknown tools.
    if tool in ("write", "edit", "apply_patch") and (edits := _edits(tool, path, arguments)):
        target = path or ", ".join(dict.fromkeys(edit.path for edit in edits))
        return Action("write", tool, target, edits=edits, started=time)
    if tool == "memory_search":  # All that it can find is in control files.
        return Action("read", tool, "MEMORY.md", started=time)
    if tool in _READ_TOOLS:
        return Action("read", tool, path or _text(arguments, "url", "query", "pattern") or tool, started=time)
    target = f"{tool} {msgspec.json.encode(arguments).decode()}"
    return Action("plan" if tool in _PLAN_TOOLS else "other", tool, target, started=time)


def _edits(tool: str, path: str, arguments: Record) -> tuple[Edit, ...]:
    if tool == "apply_patch":
        if isinstance(changes := arguments.get("changes"), list):  # the Codex harness's form
            return tuple(edit for change in changes if isinstance(change, dict) for edit in _change_edits(change))
        return patch_edits(_text(arguments, "input", "patch"))
    if not path:
        return ()
    if tool == "write":
        content = arguments.get("content")
        return (Edit(path, None, content if isinstance(content, str) else None),)
    listed = arguments.get("edits")
    pairs = [pair for pair in listed if isinstance(pair, dict)] if isinstance(listed, list) else [arguments]
    shown = [Edit(path, _text(pair, *_OLD), _text(pair, *_NEW)) for pair in pairs]
    return tuple(edit for edit in shown if edit.old or edit.new) or (Edit(path),)


def _change_edits(change: Record) -> list[Edit]:
    kind, diff = change.get("kind"), change.get("diff")
    how = kind if isinstance(kind, dict) else {"type": kind}
    is_whole = isinstance(diff, str) and not change.get("diffTruncated")
    path = _text(change, "path")
    return change_edits(path, _text(how, "type"), diff if is_whole else None, _text(how, "move_path")) if path else []


def _text(arguments: Record, *names: str) -> str:
    """The first of these arguments that is text. A model may send anything."""
    for name in names:
        if isinstance(value := arguments.get(name), str):
            return value
    return ""


def finished(call: Action, output: str, details: Record, *, is_error: bool, time: float) -> Action:
    """A failed command, and on older versions any failed call, has `isError: false`."""
    status = _text(details, "status")
    is_refused = status in _REFUSED or bool(_REFUSAL.match(_text(details, "error") or (output if is_error else "")))
    ok = not (is_error or is_refused or status in _FAILED or details.get("exitCode"))
    denied = f"OpenClaw refused it: {one_line(_text(details, 'error') or output)}" if is_refused else ""
    if call.kind == "shell" and isinstance(printed := details.get("aggregated"), str) and ok:
        output = printed  # Its own text for a silent command is "(no output)".
    # The Codex harness puts these words in place of an empty output.
    is_mute = call.tool in _MUTE_TOOLS or output in (f"{call.tool} completed", f"{call.tool} failed")
    output = "" if is_mute else output
    return Action(call.kind, call.tool, call.target, output, ok, call.edits, denied, call.started, time)
