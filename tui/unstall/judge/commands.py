"""Splits a shell command into its simple commands, and says what sort each one is.

No library does this, since the text is an agent's and may be anything. tree-sitter-bash 0.25 crashed the process on a
line with unusual Unicode, took seconds on a long pipeline, and misread a here-document before a pipe. `shlex` knows
neither `$(...)` nor here-documents.
"""

import posixpath
import re
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Literal

from unstall.judge import patterns

Sort = Literal["no_op", "write", "read", "experiment"]

_HEREDOC = re.compile(r"(<<-?\s*(['\"]?)(\w+)\2[^\n]*)(?:\n.*?(?:\n[ \t]*\3(?=\s|$)|\Z)|\Z)", re.S)
_DEPTH = 8
_BALANCED = r"(?:[^()]|\(" * _DEPTH + r"[^()]*+" + r"\))*+" * _DEPTH
_SUBSTITUTION = re.compile(rf"\$\((?!\()({_BALANCED})\)|`([^`]*)`")
_SINGLE_QUOTED = re.compile(r"""("(?:\\.|[^"\\])*")|'[^']*'""", re.S)
_TOKEN = re.compile(
    r"""(?P<comment>\#[^\n]*)
    | (?P<redirect>[\d&]?(?:>>?|<+-?)[&|]?)
    | (?P<separator>\|\||[;&|()\n])
    | (?P<word>(?:\$\(\([^()]*\)\)|\$\([^()]*\)|'[^']*'|"(?:\\.|\$\([^()]*\)|[^"\\])*+"|\\.|[^\s;&|()<>'"\\])+)""",
    re.X | re.S,
)
_QUOTES = re.compile(r"""'([^']*)'|"((?:\\.|\$\([^()]*\)|[^"\\])*+)\"""", re.S)
_PREAMBLE = re.compile(r"\w+=.*|-.*|[\d.]+[smh]?", re.S)  # an assignment, or a wrapper's option or time limit
_LONGEST = 20_000


@dataclass(frozen=True)
class Step:
    """A simple command, with assignments and wrappers such as `sudo` taken off."""

    words: tuple[str, ...]
    outputs: tuple[str, ...] = ()  # the files that it redirects into
    piped: bool = False  # it reads what the step before it prints

    @cached_property
    def program(self) -> str:
        return self.words[0].rpartition("/")[2] if self.words else ":"

    @property
    def operands(self) -> tuple[str, ...]:
        return tuple(word for word in self.words[1:] if not word.startswith("-"))

    @cached_property
    def sort(self) -> Sort:
        if self.program == "git":
            # The verb comes first, or after the value of -C or -c.
            verbs = set(self.operands[: 2 if {"-C", "-c"} & set(self.words[1:2]) else 1])
            if verbs & patterns.GIT_WRITERS:
                return "write"
            return "read" if verbs & patterns.GIT_READERS else "experiment"
        if self.program in patterns.WRITERS or (self.program == "sed" and any(w[:2] == "-i" for w in self.words)):
            return "write"
        if self.program in patterns.NO_OPS:
            return "write" if self.outputs else "no_op"
        if self.program in patterns.READERS or self.words[-1] in ("--version", "--help"):
            return "write" if self.outputs else "read"
        return "experiment"


@lru_cache(maxsize=256)
def steps(command: str) -> tuple[Step, ...]:
    """The simple commands, those inside `$(...)` and `sh -c` included. Never fails, whatever the text."""
    command = _HEREDOC.sub(r"\1", command)[:_LONGEST].replace("\\\n", " ")
    found: list[Step] = []
    words: list[str] = []
    outputs: list[str] = []
    redirect, piped = "", False
    for token in _TOKEN.finditer(command + "\n"):
        if token.lastgroup == "redirect":
            redirect = token[0]
        elif token.lastgroup == "separator":
            found += _finish(words, outputs, piped=piped)
            words, outputs, redirect, piped = [], [], "", token[0] == "|"
        elif token.lastgroup == "word":
            word = token[0]
            if "$(" in word or "`" in word:
                for inner in _SUBSTITUTION.finditer(_SINGLE_QUOTED.sub(r"\1", word)):
                    found += steps(inner[1] or inner[2] or "")
            word = _QUOTES.sub(_unquoted, word)
            if not redirect:
                words.append(word)
            elif ">" in redirect and not redirect.endswith("&") and not word.startswith("/dev/"):
                outputs.append(word)
            redirect = ""
    return tuple(found)


def _unquoted(quoted: re.Match[str]) -> str:
    return quoted[1] or quoted[2] or ""


def written_paths(command: str) -> list[str]:
    """The paths that the command plainly writes, from the folder in which it starts."""
    folder, paths = "", []
    for step in steps(command):
        targets = step.outputs
        if step.program == "cd" and step.operands:
            folder = _under(folder, step.operands[0])
        elif step.sort == "write" and not targets and step.program != "git":
            targets = step.operands if step.program in ("touch", "rm", "tee") else step.operands[-1:]
        paths += [_under(folder, target) for target in targets]
    return paths


def _under(folder: str, path: str) -> str:
    return path if path.startswith("~") else posixpath.normpath(posixpath.join(folder, path))


def _finish(words: list[str], outputs: list[str], *, piped: bool = False) -> tuple[Step, ...]:
    while words and (words[0] in patterns.WRAPPERS or _PREAMBLE.fullmatch(words[0])):
        words = words[1:]
    step = Step(tuple(words), tuple(outputs), piped)
    if step.program in patterns.SHELLS and len(words) > 2 and re.fullmatch(r"-\w*c", words[1]):
        return steps(words[2]) + _finish([], outputs)
    return (step,) if words or outputs else ()
