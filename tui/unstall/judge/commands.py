"""Splits a shell command into its simple commands, and says what sort each one is.

No library does this, since the text is an agent's and may be anything. tree-sitter-bash 0.25 crashed the process on a
line with unusual Unicode, took seconds on a long pipeline, and misread a here-document before a pipe. `shlex` knows
neither `$(...)` nor here-documents.
"""

import posixpath
import re
from collections.abc import Sequence
from functools import lru_cache
from operator import itemgetter
from typing import Literal, NamedTuple

from unstall.judge import patterns
from unstall.text import clip

Sort = Literal["no_op", "write", "read", "experiment"]

# The group is the rest of the opening line. `<<<` opens no here-document, and neither does the shift in `1 << 3`.
_HEREDOC = re.compile(r"""(<<(?<!<<<)-?[ \t]*(['"]?)([^\W\d]\w*)\2.*)(?:\n(?![ \t]*\3(?!\S)).*)*+(?:\n[ \t]*\3)?""")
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
LONGEST_READ = 20_000  # characters beside here-documents. Of a longer command, the middle is left out.


class Step(NamedTuple):
    """A simple command, with assignments and wrappers such as `sudo` taken off. `make_step` fills it in."""

    words: tuple[str, ...]
    program: str
    operands: tuple[str, ...]
    sort: Sort
    outputs: tuple[str, ...]  # the files that it redirects into
    piped: bool  # it reads what the step before it prints


def make_step(words: Sequence[str], outputs: Sequence[str] = (), *, piped: bool = False) -> Step:
    program = words[0].rpartition("/")[2] if words else ":"
    operands = tuple([word for word in words[1:] if not word.startswith("-")])
    sort = _git_sort(words, operands) if program == "git" else _sort(program, words, is_redirected=bool(outputs))
    return Step(tuple(words), program, operands, sort, tuple(outputs), piped)


def _git_sort(words: Sequence[str], operands: tuple[str, ...]) -> Sort:
    # The verb comes first, or after the value of -C or -c.
    verbs = set(operands[: 2 if {"-C", "-c"} & set(words[1:2]) else 1])
    if verbs & patterns.GIT_WRITERS:
        return "write"
    return "read" if verbs & patterns.GIT_READERS else "experiment"


def _sort(program: str, words: Sequence[str], *, is_redirected: bool) -> Sort:
    if program in patterns.WRITERS or (program == "sed" and any(word.startswith("-i") for word in words)):
        return "write"
    if program in patterns.NO_OPS:
        return "write" if is_redirected else "no_op"
    if program in patterns.READERS or words[-1] in ("--version", "--help"):
        return "write" if is_redirected else "read"
    return "experiment"


@lru_cache(maxsize=16)  # Many rules ask about each command.
def steps(command: str) -> tuple[Step, ...]:
    """The simple commands, those inside `$(...)` and `sh -c` included. Never fails, whatever the text."""
    return _split(clip(without_heredocs(command), LONGEST_READ).replace("\\\n", " "))


def without_heredocs(command: str) -> str:
    return _HEREDOC.sub(itemgetter(1), command) if "<<" in command else command


@lru_cache(maxsize=256)  # Agents run the same commands again and again, with a new here-document or none.
def _split(command: str) -> tuple[Step, ...]:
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
            if "'" in word or '"' in word:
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
        for target in targets:
            paths.append(_under(folder, target))
    return paths


def _under(folder: str, path: str) -> str:
    if path.startswith("~"):
        return path
    return posixpath.normpath(posixpath.join(folder, path) if folder else path)


def _finish(words: list[str], outputs: list[str], *, piped: bool = False) -> tuple[Step, ...]:
    while words and (words[0] in patterns.WRAPPERS or _PREAMBLE.fullmatch(words[0])):
        words = words[1:]
    step = make_step(words, outputs, piped=piped)
    if step.program in patterns.SHELLS and len(words) > 2 and re.fullmatch(r"-\w*c", words[1]):
        return steps(words[2]) + _finish([], outputs)
    return (step,) if words or outputs else ()
