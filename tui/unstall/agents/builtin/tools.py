"""The tools that the model is offered, and what runs when it calls one."""

import asyncio
import json
from dataclasses import dataclass, replace
from typing import Literal

from unstall.agents.base import TurnRequest
from unstall.agents.builtin import finding
from unstall.agents.builtin.conversation import Call, Json
from unstall.agents.builtin.disk import Disk, Refused
from unstall.agents.builtin.editing import edit_file, read_file, write_file
from unstall.records import Action, Edit
from unstall.sandbox import Shell
from unstall.text import clip
from unstall.workspace.layout import Layout


@dataclass(frozen=True, slots=True)
class Tool:
    kind: Literal["read", "write", "shell"]
    description: str
    required: tuple[str, ...]
    optional: tuple[str, ...] = ()

    @property
    def parameters(self) -> tuple[str, ...]:
        return self.required + self.optional


# Every word is sent with every request. The work tools lead, so that a forced request shares its start with the rest.
TOOLS = {
    "write_file": Tool("write", "Create or overwrite a file.", ("path", "content")),
    "edit_file": Tool("write", "Replace the one exact match of old.", ("path", "old", "new")),
    "shell": Tool("shell", "Run a command in the workspace.", ("command",)),
    "read_file": Tool("read", "Read a file.", ("path",), ("line",)),
    "list_files": Tool("read", "List a folder.", (), ("path",)),
    "search": Tool("read", "Find plain text in files.", ("text",), ("path",)),
}


def schemas(*, only_work: bool, access: str = "all") -> list[Json]:
    return [
        {
            "name": name,
            "description": tool.description,
            "parameters": {
                "type": "object",
                "properties": {key: {"type": "integer" if key == "line" else "string"} for key in tool.parameters},
                "required": tool.required,
            },
        }
        for name, tool in TOOLS.items()
        if access in ("all", tool.kind) and (tool.kind != "read" or not only_work)
    ]


def describe(call: Call) -> Action:
    """The call as the worker sees it before it runs."""
    try:
        arguments = _arguments(call)
    except Refused:
        return Action("other", call.name, clip(call.arguments, 200))
    return Action(TOOLS[call.name].kind, call.name, arguments.get(TOOLS[call.name].parameters[0], "."))


def _arguments(call: Call) -> dict[str, str]:
    if not (tool := TOOLS.get(call.name)):
        raise Refused(f"There is no such tool. The tools are {', '.join(TOOLS)}.")
    try:
        given = json.loads(call.arguments or "{}", parse_int=str)
    except (ValueError, RecursionError):
        raise Refused("The arguments are not whole, valid JSON. If they were cut off, send less at once.") from None
    given = given if isinstance(given, dict) else {}
    arguments = {key: given[key] for key in tool.parameters if isinstance(given.get(key), str)}
    if missing := [key for key in tool.required if key not in arguments]:
        raise Refused(f"{call.name} needs a string for: {', '.join(missing)}.")
    return arguments


class Tools:
    def __init__(self, layout: Layout, shell: Shell, command_seconds: float) -> None:
        self._layout = layout
        self._disk = Disk(layout)
        self._shell = shell
        self._command_seconds = command_seconds

    async def run(self, call: Call, action: Action, request: TurnRequest, limit: int) -> tuple[Action, str]:
        """The finished action, and what the model is told, in about `limit` characters at most."""
        work_only = request.work_only
        try:
            arguments = _arguments(call)
            if request.tools not in ("all", action.kind):
                raise Refused("Nothing may be changed or run in this turn.")
            if call.name == "shell":
                return await self._command(action, limit)
            path = self._disk.resolve(arguments.get("path") or ".", work_only, writing=action.kind == "write")
            # Writes are not given to a thread, where one could land after its turn was cut.
            if call.name == "write_file":
                output = write_file(self._disk, path, arguments["content"])
                action = replace(action, edits=(Edit(self._layout.name(path), None, arguments["content"]),))
            elif call.name == "edit_file":
                output = edit_file(self._disk, path, arguments["old"], arguments["new"])
                action = replace(action, edits=(Edit(self._layout.name(path), arguments["old"], arguments["new"]),))
            elif call.name == "read_file":
                output = read_file(self._disk, path, int(arguments.get("line") or 1), limit)
            elif call.name == "list_files":
                output = await asyncio.to_thread(finding.list_files, self._disk, path, work_only, limit)
            else:
                output = await asyncio.to_thread(finding.search, self._disk, path, arguments["text"], work_only, limit)
            return replace(action, output=output), output or "(nothing)"
        except Refused as refusal:
            action = replace(action, ok=False, output=str(refusal), denied=refusal.denied)
        except OSError as error:
            action = replace(action, ok=False, output=f"{action.target}: {error.strerror}.")
        except ValueError as error:  # a null byte, a lone surrogate, or a line that is no number
            action = replace(action, ok=False, output=f"Bad argument: {error}.")
        return action, f"Error: {clip(action.output, limit)}"

    async def _command(self, action: Action, limit: int) -> tuple[Action, str]:
        result = await self._shell.run(action.target, self._layout.root, self._command_seconds)
        ending = f"[exit {result.exit_code}]"
        if result.timed_out:
            ending = f"[stopped after {self._command_seconds:g} s; run long jobs in the background]"
        told = "\n".join(filter(None, (clip(result.output, limit).rstrip("\n"), ending, result.denied)))
        return replace(action, output=result.output, ok=result.exit_code == 0, denied=result.denied), told
