"""What Codex's two formats share: how it shows commands, tokens and refusals."""

import os
import re
import shlex

import msgspec

from unstall.records import Usage
from unstall.text import one_line

_SHELLS = ("bash", "zsh", "sh", "dash")
# shlex.split would do, but it takes a second for each megabyte, and commands carry whole files.
_WRAPPER = re.compile(rf"(?:\S*/)?(?:{'|'.join(_SHELLS)}) -l?c ")
_PIECE = re.compile(r"""'([^']*+)'|"((?:[^"\\]++|\\.)*+)"|\\(.)""", re.DOTALL)
_ONE_WORD = re.compile(r"""(?:'[^']*+'|"(?:[^"\\]++|\\.)*+"|\\.|[^\s'"\\]++)++""", re.DOTALL)
_ESCAPE = re.compile(r'\\([$`"\\])')
# Codex marks no denial, so it is known by what the kernel or the resolver told a command that failed.
_DENIALS = (
    "Read-only file system",
    "Operation not permitted",
    "Network is unreachable",
    "Could not resolve host",
    "Temporary failure in name resolution",
)
INERT_TOOLS = frozenset(
    {
        "list_mcp_resources",
        "list_mcp_resource_templates",
        "read_mcp_resource",
        "request_user_input",
        "tool_search",
        "script",
        "sleep",
    }
)


class Tokens(msgspec.Struct, frozen=True):
    input_tokens: int = 0
    cached_input_tokens: int = 0
    output_tokens: int = 0

    def since(self, earlier: "Tokens") -> Usage:
        """What a running total has grown by. One that fell has started again."""
        if self.input_tokens < earlier.input_tokens:
            earlier = Tokens()
        return Usage(
            self.input_tokens - earlier.input_tokens,
            max(0, self.cached_input_tokens - earlier.cached_input_tokens),
            max(0, self.output_tokens - earlier.output_tokens),
        )


def unwrap(command: str | list[str]) -> str:
    """The command that the model asked for, without the `bash -lc` around it."""
    if isinstance(command, list):
        wrapped = len(command) == 3 and os.path.basename(command[0]) in _SHELLS and command[1] in ("-lc", "-c")
        return command[2] if wrapped else shlex.join(command)
    wrapper = _WRAPPER.match(command)
    if not wrapper or not _ONE_WORD.fullmatch(command, wrapper.end()):
        return command
    return _PIECE.sub(_unquote, command[wrapper.end() :])


def _unquote(piece: re.Match[str]) -> str:
    return piece[1] or piece[3] or _ESCAPE.sub(r"\1", piece[2] or "")


def unapproved(status: str, *, never_ran: bool) -> str:
    """Why a call was refused, if it needed approval. `codex exec` has nobody to ask, so it fails such a command."""
    refused = status == "declined" or (status == "failed" and never_ran)
    return "It needs an approval that Codex did not get." if refused else ""


def denial(output: str) -> str:
    """The line of a failed command's output that shows that the sandbox stopped it, if there is one."""
    for words in _DENIALS:
        if (at := output.find(words)) >= 0:
            line = output[output.rfind("\n", 0, at) + 1 : at + len(words)]
            return f"Codex's sandbox stopped it: {one_line(line[-200:])}"
    return ""
