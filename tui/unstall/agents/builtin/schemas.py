"""The tools that a model is offered, in as few words as will do: every word is sent with every request."""

import json
import re
from dataclasses import dataclass
from typing import Literal

from unstall.agents.builtin.conversation import Call, Json
from unstall.agents.builtin.disk import Refused


@dataclass(frozen=True, slots=True)
class Tool:
    kind: Literal["read", "write", "shell", "other"]
    description: str  # empty where the name says it all
    required: tuple[str, ...]
    optional: tuple[str, ...] = ()

    @property
    def parameters(self) -> tuple[str, ...]:
        return self.required + self.optional


STOP = "stop"  # the way out of a required call
# The work tools lead, so that a forced request shares its start with the rest where the list must be cut.
TOOLS = {
    "write_file": Tool("write", "", ("path", "content")),
    "edit_file": Tool("write", "Replace the one match of old.", ("path", "old", "new")),
    "apply_patch": Tool("write", "Edit files with a *** Begin Patch patch.", ("input",)),
    "shell": Tool("shell", "", ("command",)),
    "read_file": Tool("read", "", ("path",), ("line",)),
    "list_files": Tool("read", "", (), ("path",)),
    "search": Tool("read", "Regex search in files.", ("text",), ("path",)),
    STOP: Tool("other", "End the turn, to ask or report.", ("reply",)),
}
# These stand for the fenced blocks of a reply, and are offered to no model.
BLOCK, DIFF = "text_edit", "text_diff"
_ALL_TOOLS = TOOLS | {BLOCK: Tool("write", "", ("path", "code")), DIFF: Tool("write", "", ("path", "code"))}

_TRAINED_ON_PATCHES = re.compile(r"(^|/)(gpt-(4\.1|[5-9]|[1-9]\d\b(?!-turbo)|oss)|o[3-9]\b|codex)", re.IGNORECASE)

# In place of the tools, for a model that edits in plain text.
HOW_TO_ANSWER = {
    "all": "Reply with code only: the file's path, then a fenced block with each changed function, without its "
    "docstring. Only if you lack a file, reply READ: path or RUN: command.",
    "read": "To see a file or a folder, reply only READ: path.",
    "none": "",
}
# For work on one file that the model has before it. Given choices, a small model explains itself and garbles the path.
HOW_TO_ANSWER_FOR_ONE_FILE = (
    "Reply with the new code of each function that you change, in one fenced block, without docstrings, "
    "and nothing else."
)


def offered(model: str, access: Literal["all", "read", "none"], *, is_forced: bool) -> list[str]:
    """OpenAI's models always get `stop`: their API can require a call with the same list, which keeps its cache."""
    if access != "all":
        return [name for name, tool in TOOLS.items() if tool.kind == access]
    if _TRAINED_ON_PATCHES.search(model):
        return [name for name in TOOLS if name != "edit_file"]
    return [name for name in TOOLS if name != "apply_patch" and (is_forced or name != STOP)]


def forcible(names: list[str]) -> list[str]:
    """Those of the tools that satisfy a required call."""
    return [name for name in names if TOOLS[name].kind != "read"]


def schema(name: str) -> Json:
    tool = TOOLS[name]
    properties = {key: {"type": "integer" if key == "line" else "string"} for key in tool.parameters}
    parameters = {"type": "object", "properties": properties, "required": tool.required}
    return {"name": name, "description": tool.description, "parameters": parameters}


def kind_of(call: Call) -> Literal["read", "write", "shell", "other"]:
    return _ALL_TOOLS[call.name].kind


def arguments_of(call: Call) -> dict[str, str]:
    if not (tool := _ALL_TOOLS.get(call.name)):
        raise Refused("There is no such tool.")
    try:
        given = json.loads(call.arguments or "{}", parse_int=str, strict=False)
    except (ValueError, RecursionError):
        raise Refused("The arguments are not whole, valid JSON. If they were cut off, send less at once.") from None
    given = given if isinstance(given, dict) else {}
    arguments = {key: given[key] for key in tool.parameters if isinstance(given.get(key), str)}
    if missing := [key for key in tool.required if key not in arguments]:
        raise Refused(f"{call.name} needs a string for: {', '.join(missing)}.")
    return arguments


def is_valid(call: Call) -> bool:
    try:
        arguments_of(call)
    except Refused:
        return False
    return True
