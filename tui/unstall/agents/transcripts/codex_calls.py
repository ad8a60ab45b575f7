"""Turns the raw tool calls and outputs of a Codex rollout into actions."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field

import msgspec

from unstall.agents.transcripts.base import Record, parse
from unstall.agents.transcripts.codex_terms import denial, unwrap
from unstall.agents.transcripts.patches import patch_edits
from unstall.records import Action, Edit

_SHELL_TOOLS = {"exec_command", "shell", "shell_command", "local_shell", "container.exec"}
_READ_TOOLS = {"view_image", "read_file", "list_dir", "grep_files"}
_PLAN_TOOLS = {"update_plan", "create_goal", "update_goal", "get_goal"}
_PATCH_COMMAND = re.compile(r"\s*(?:cd (\S+) && )?apply_?patch\b[^*]*(?=\*\*\* Begin Patch)")
_WRAPPER = re.compile(
    r"(?:(?:Chunk ID:|Wall time:|Original token count:|Total output lines:|Output:$).*\n?"
    r"|(?:Process exited with code|Exit code:) (?P<code>-?\d{1,9})\n"
    r"|Process running with session ID (?P<session>\d+)\n)++",
    re.MULTILINE,
)
_FAILED_IN_SCRIPT = re.compile(r'"exit_code":[1-9]')
_HEADING = re.compile(r"^Output:$\n?", re.MULTILINE)


class _Arguments(msgspec.Struct):
    cmd: str | list[str] = ""
    command: str | list[str] = ""
    workdir: str | None = None
    input: str = ""
    path: str = ""


class _OldOutput(msgspec.Struct):
    output: str
    metadata: Record = {}


def call_action(name: str, arguments: str, workspace: str, time: float) -> Action:
    """`arguments` is JSON, or the bare text that a freeform tool takes."""
    try:
        given = msgspec.convert(parse(arguments) or {"input": arguments}, _Arguments)
    except msgspec.ValidationError:  # the model's own mistake, and still a call
        given = _Arguments()
    if name == "apply_patch":
        return patch_action(patch_edits(given.input), workspace, time)
    if name in _SHELL_TOOLS:
        words = given.cmd or given.command
        command = words if isinstance(words, str) else unwrap(words)
        if patch := _PATCH_COMMAND.match(command):  # Codex applies it itself, and starts no shell
            folder = os.path.join(workspace, given.workdir or "", patch[1] or "")
            return patch_action(patch_edits(command), folder, time)
        return Action("shell", name, command, started=time)
    if name in _READ_TOOLS:
        return Action("read", name, given.path or arguments, started=time)
    return Action("plan" if name in _PLAN_TOOLS else "other", name, arguments, started=time)


def patch_action(edits: tuple[Edit, ...], folder: str, time: float) -> Action:
    edits = tuple(Edit(os.path.normpath(os.path.join(folder, edit.path)), edit.old, edit.new) for edit in edits)
    target = ", ".join(dict.fromkeys(edit.path for edit in edits))
    return Action("write", "apply_patch", target, edits=edits, started=time)


@dataclass(slots=True)
class Script:
    """JavaScript that newer models send in place of calls. The commands and patches that it runs are logged apart."""

    code: str  # empty for a call that waits for an earlier script
    started: float
    calls: list[Action] = field(default_factory=list)

    def leftovers(self, output: str, time: float, *, sandboxed: bool) -> Iterator[Action]:
        """What the script did beyond `calls`, as far as its output tells."""
        # A command that the sandbox stops is logged nowhere else.
        is_stopped = sandboxed and all(call.ok for call in self.calls) and _FAILED_IN_SCRIPT.search(output)
        if is_stopped and (denied := denial(output.replace("\\n", "\n").replace('"output":"', "\n"))):
            yield Action("shell", "exec_command", self.code, output, False, (), denied, self.started, time)
        elif "tools.update_plan(" in self.code:
            yield Action("plan", "update_plan", self.code, started=self.started, ended=time)
        elif self.code and not self.calls:
            # With no tools, a script can neither change nor find out anything.
            tool, shown = ("exec", output.partition("Output:")[2]) if "tools." in self.code else ("script", "")
            yield Action("other", tool, self.code, shown, started=self.started, ended=time)


class Output(msgspec.Struct, frozen=True):
    text: str
    ran: bool = False  # otherwise the text is Codex's own
    exit_code: int | None = None
    session: str = ""  # set while the command still runs


def read_output(raw: str) -> Output:
    """A tool's output without the lines, or in older versions the JSON, that Codex wraps it in."""
    if raw.startswith('{"output"') and (old := parse(raw)):
        wrapped = msgspec.convert(old, _OldOutput)
        return Output(wrapped.output, True, wrapped.metadata.get("exit_code"))
    heading = _HEADING.search(raw, 0, 400)
    wrapper = heading and _WRAPPER.fullmatch(raw, 0, heading.end())
    if not wrapper:
        return Output(raw)
    text = raw[wrapper.end() :]
    if wrapper["code"] is None and wrapper["session"] is None and text.startswith("Exit code:"):
        return read_output(text)  # a patch sent as a command is wrapped twice
    return Output(text, True, int(wrapper["code"]) if wrapper["code"] else None, wrapper["session"] or "")
