"""Tells which reads and commands showed something that had not been seen."""

import re
import zlib
from collections.abc import Callable, Iterable
from typing import Literal

from unstall.judge import patterns
from unstall.judge.commands import Step, steps
from unstall.records import Action
from unstall.text import clip

Probe = Literal["read", "experiment"]

_REMEMBERED = 20_000  # Forgetting only makes the judge more lenient.
_OUTPUT_READ = 20_000
_SHORT_ANSWER = 2
# What viewers put before a line: its number, grep's file name, a diff's sign, or a commit's id.
_GUTTER = re.compile(r"^(?:[^\s:]+\.\w+[:-](?:\d+[:-])?|\d+[\t:|→]|[+-](?!-))")
_DIFF_FRAME = re.compile(r"@@ .*|index\b.*|diff --git .*|(?:---|\+\+\+) [ab/].*|total \d+|(?:commit|Author:|Date:) .*")
_FILE_DIFF = re.compile(r"^diff --git a/(\S+) .*(?:\n(?:[-+ @\\]|index |new file ).*)*", re.M)
_FILE_NAME = re.compile(r"[\w./-]+\.(?:md|txt|json)\b", re.I)
_VARIABLE = re.compile(r"\$\([^()]*\)+|`[^`]*`|\$\{?\w+\}?|%[sd]|\\n")


def fingerprint(text: str) -> int:
    return zlib.crc32(text.encode(errors="replace"))


def probe(action: Action, is_control: Callable[[str], bool]) -> Probe | None:
    """How the action looked at something other than the control files, if it did."""
    if action.kind == "read":
        return None if is_control(action.target) else "read"
    if action.kind == "other":
        return "experiment"
    if action.kind != "shell":
        return None
    sorts = {step.sort for step in _probing(action.target, is_control)}
    return "experiment" if "experiment" in sorts else "read" if sorts else None


def _probing(command: str, is_control: Callable[[str], bool]) -> list[Step]:
    found = [step for step in steps(command) if step.sort in ("read", "experiment")]
    reads = [step for step in found if step.sort == "read"]
    named = [word for step in reads for word in step.operands if re.search(r"\.[A-Za-z]|/", word)]
    if named and all(is_control(word) for word in named):
        return [step for step in found if step.sort == "experiment"]
    return found


class Novelty:
    """What has been shown so far. Times, ids, control-file text and a command's own echo do not count."""

    def __init__(self, seen: Iterable[int], control_text: str, is_control: Callable[[str], bool]) -> None:
        self._seen = dict.fromkeys(seen)
        self._control_text = control_text
        self._is_control = is_control
        self._typed = ""

    @property
    def seen(self) -> tuple[int, ...]:
        return tuple(self._seen)[-_REMEMBERED:]

    def take(self, action: Action) -> bool:
        """Remembers the action, and says whether it showed something new."""
        if action.kind == "shell":
            self._typed = f"{self._typed[-_OUTPUT_READ:]}\n{_steady(clip(action.target, _OUTPUT_READ))}"
        how = probe(action, self._is_control)
        if not how or action.denied or (action.kind == "read" and not action.ok):
            return False
        lines = self._lines(action, how)
        marks = [fingerprint(line) for line in lines]
        if how == "experiment" and 0 < len(lines) <= _SHORT_ANSWER:
            # "True" is an old line, but a new result when it answers a new question.
            marks.append(fingerprint("\n".join((self._question(action), *lines))))
        known = len(self._seen)
        self._seen.update(dict.fromkeys(marks))
        return len(self._seen) > known

    def _lines(self, action: Action, how: Probe) -> list[str]:
        echoes = _echoes(action.target) if action.kind == "shell" else []
        lines = []
        output = _FILE_DIFF.sub(
            lambda diff: "" if self._is_control(diff[1]) else diff[0], clip(action.output, _OUTPUT_READ)
        )
        for raw in _steady(output).splitlines():
            line = raw.strip()
            if how == "read":
                if _DIFF_FRAME.fullmatch(line) or any(map(self._is_control, _FILE_NAME.findall(line))):
                    continue
                line = _GUTTER.sub("", line).strip()
            if line and not self._is_own(line, echoes):
                lines.append(line)
        return lines

    def _is_own(self, line: str, echoes: list[list[str]]) -> bool:
        """Whether the line only gives back what the agent typed, or what the control files hold."""
        if any(all(part in line for part in echo) for echo in echoes):
            return True
        # One word can match by chance: a program may really print "True" or "42".
        return " " in line and (line in self._typed or line in self._control_text)

    def _question(self, action: Action) -> str:
        if action.kind != "shell" or "<<" in action.target:
            return _steady(action.target)
        return _steady(" ".join(word for step in _probing(action.target, self._is_control) for word in step.words))


def _steady(text: str) -> str:
    return patterns.VOLATILE.sub("", patterns.TIMESTAMP.sub("", text))


def _echoes(command: str) -> list[list[str]]:
    """For each `echo`, the fixed parts of what it prints. One that prints a result is left out."""
    echoes = []
    for step in steps(command):
        text = " ".join(step.operands)
        if step.program in ("echo", "printf") and all(inner.sort == "no_op" for inner in steps(f'echo "{text}"')):
            parts = [part.strip() for part in _VARIABLE.split(_steady(text)) if part.strip()]
            if sum(map(len, parts)) > 3:
                echoes.append(parts)
    return echoes
