"""Tells which reads and commands showed something that had not been seen."""

import re
from collections.abc import Callable
from functools import lru_cache
from typing import Literal

from unstall.judge import patterns
from unstall.judge.commands import Step, make_step, steps
from unstall.judge.seen import Seen
from unstall.judge.texts import fingerprint, steady, stripped_lines
from unstall.records import Action
from unstall.text import clip

Probe = Literal["read", "experiment"]

_OUTPUT_READ = 20_000
_SHORT_ANSWER = 2
_ECHOES = 50
_LONGEST_ECHO = 300
_NO_STEP = make_step(())
# What viewers put before a line: its number, grep's file name, a diff's sign, or a commit's id.
_GUTTER = re.compile(r"^(?:[^\s:]+\.\w+[:-](?:\d+[:-])?|\d+[\t:|→]|[+-](?!-))")
_DIFF_FRAME = re.compile(r"@@ .*|index\b.*|diff --git .*|(?:---|\+\+\+) [ab/].*|total \d+|(?:commit|Author:|Date:) .*")
_FILE_DIFF = re.compile(r"^diff --git a/(\S+) .*(?:\n(?:[-+ @\\]|index |new file ).*)*", re.M)
_CHOICE = re.compile(r"\|\|\s*(?:echo|printf)\b|\belse\b")
_FILE_NAME = re.compile(r"(?<![\w./-])[\w./-]+\.(?:md|txt|json)\b", re.I)
_NOISE = re.compile(r"\$\([^()]*\)+|`[^`]*`|\$\{?(?:RANDOM|SECONDS|PPID|\$)\}?")
_PRINTED = re.compile(r"""\b(?:print(?:ln)?|log|puts)[( ]\\?(["'])([^"'\n]+?)\\?\1\s*(?:[);]|["']?$)""", re.M)


def probe(action: Action, is_control: Callable[[str], bool]) -> Probe | None:
    """How the action looked at something other than the control files, if it did."""
    if action.kind == "read":
        is_query = re.search("search|grep", action.tool, re.I)
        return None if is_control(action.target) and not is_query else "read"
    if action.kind == "other":
        return "experiment"
    if action.kind != "shell":
        return None
    probing = _probing(action.target, is_control)
    if "experiment" in probing.values():
        return "experiment"
    git_failed = not action.ok and any(step.program == "git" for step in steps(action.target))  # as a hook can make it
    return "read" if probing or git_failed else None


@lru_cache(maxsize=256)  # Several rules ask about each command.
def _probing(command: str, is_control: Callable[[str], bool]) -> dict[Step, Probe]:
    found: dict[Step, Probe] = {}
    source = _NO_STEP  # the first step of the pipeline
    runs_something = any(step.sort == "experiment" for step in steps(command))
    on_control = runs_something and _handles_control_file(command, is_control)
    for step in steps(command):
        source = source if step.piped else step
        if step.sort == "experiment":
            found[step] = "read" if on_control else "experiment"
        elif step.sort == "read" and source.program in ("echo", "printf"):
            found[source] = found[step] = "experiment"  # a filter, tried on a sample
        elif step.sort == "read":
            named = _paths(step) + (_paths(source) if source.sort == "read" else [])
            if not (named and all(map(is_control, named))):
                found[step] = "read"
    return found


def _handles_control_file(command: str, is_control: Callable[[str], bool]) -> bool:
    """Whether a script in the command names a control file, which makes it no experiment on the work."""
    if not (names := set(_FILE_NAME.findall(command[:_OUTPUT_READ]))):
        return False
    plain = {word for step in steps(command) if step.sort != "experiment" for word in (*step.words, *step.outputs)}
    return any(map(is_control, names - set(_FILE_NAME.findall(" ".join(plain)))))


def _paths(step: Step) -> list[str]:
    return [word for word in step.operands if step.program in ("ls", "tree") or re.search(r"\.[A-Za-z]|/", word)]


class _OwnText:
    """Words of the agent's own. Making them steady is slow, so that waits until a line is looked for in them."""

    def __init__(self, *texts: str) -> None:
        self._waiting = list(texts)
        self._steady = ""

    def add(self, text: str) -> None:
        """The end of what came before stays too."""
        self._waiting.append(text)

    def holds(self, line: str) -> bool:
        while self._waiting:
            self._steady = f"{self._steady[-_OUTPUT_READ:]}\n{steady(self._waiting.pop(0))}"
        return line in self._steady


class Novelty:
    """What has been shown so far. Times, ids, control-file text and a command's own echo do not count."""

    def __init__(self, seen: Seen, control_text: str, is_control: Callable[[str], bool]) -> None:
        self._before = seen
        self._marks: set[int] = set()  # those of this turn
        self._is_control = is_control
        self._control_text = _OwnText(control_text)
        self._typed = _OwnText()

    @property
    def seen(self) -> Seen:
        return self._before.plus(self._marks)

    def take(self, action: Action) -> bool:
        """Remembers the action, and says whether it showed something new."""
        if action.kind == "shell":
            self._typed.add(clip(action.target, _OUTPUT_READ))
        if action.kind == "write" and action.ok:
            unseen = [edit for edit in action.edits if patterns.DEPENDENCY_FOLDER.search(edit.path)]
            return self._are_new([fingerprint(repr(edit)) for edit in unseen])
        how = probe(action, self._is_control)
        if not how or action.denied or (action.kind != "shell" and not action.ok):
            return False
        shown = self._lines(action, how)
        echoes = _echoes(action.target) if action.kind == "shell" and shown else []
        lines = [line for line in shown if not self._is_own(line, echoes)]
        marks = list(map(fingerprint, lines))
        # An answer may also be only a time or a number, or one of several that the command itself spells out.
        answered = lines or (action.output.strip() and (not shown or _CHOICE.search(action.target)))
        question = self._question(action)
        if how == "experiment" and answered and len(lines) <= _SHORT_ANSWER:
            # "True" is an old line, but a new result when it answers a new question.
            marks.append(fingerprint("\n".join((question, *lines))))
        # Whether a program succeeds is a result too, even if it prints nothing, or only words that it was given.
        outcome = fingerprint(f"{_PRINTED.sub('', question)} {action.ok}")
        if action.kind == "shell" and how == "experiment" and not lines and not _only_prints(action):
            marks.append(outcome)
        is_new = self._are_new(marks)
        self._marks.add(outcome)
        if len(lines) < len(shown):
            self._marks.update(map(fingerprint, shown))
        return is_new

    def _are_new(self, marks: list[int]) -> bool:
        """Remembers the marks, and says whether any of them was new."""
        is_new = self._before.lacks_any(set(marks) - self._marks)
        self._marks.update(marks)
        return is_new

    def _lines(self, action: Action, how: Probe) -> list[str]:
        output = clip(action.output, _OUTPUT_READ)
        if "diff --git " in output:
            output = _FILE_DIFF.sub(lambda diff: "" if self._is_control(diff[1]) else diff[0], output)
        lines = stripped_lines(steady(output))
        if how == "experiment":
            return lines
        content = (line for line in lines if not (_DIFF_FRAME.fullmatch(line) or self._names_control_file(line)))
        return [bare for line in content if (bare := _GUTTER.sub("", line).strip())]

    def _names_control_file(self, line: str) -> bool:
        return "." in line and any(map(self._is_control, _FILE_NAME.findall(line)))

    def _is_own(self, line: str, echoes: list[re.Pattern[str]]) -> bool:
        """Whether the line only gives back what the agent typed, or what the control files hold."""
        for echo in echoes:
            if echo.fullmatch(line[:_LONGEST_ECHO]):
                echoes.remove(echo)
                return True
        # One word can match by chance: a program may really print "True" or "42".
        return " " in line and (self._typed.holds(line) or self._control_text.holds(line))

    def _question(self, action: Action) -> str:
        if action.kind != "shell" or "<<" in action.target:
            return steady(action.target)
        return steady(" ".join(word for step in _probing(action.target, self._is_control) for word in step.words))


def _only_prints(action: Action) -> bool:
    """Whether each program that it runs is an inline one that does nothing but print given words."""
    programs = [step.words[-1] for step in steps(action.target) if step.sort == "experiment"]
    return bool(programs) and not any(
        re.search(r"\w", _PRINTED.sub("", code).replace("console.", "")) for code in programs
    )


def _echoes(command: str) -> list[re.Pattern[str]]:
    """A pattern for each line that the command prints from its own text, whatever the state of the work."""
    texts = [match[2] for match in _PRINTED.finditer(command[:_OUTPUT_READ])]
    echoes = []
    for step in steps(command):
        text = " ".join(step.operands)
        if step.program in ("echo", "printf") and all(inner.sort == "no_op" for inner in steps(f'echo "{text}"')):
            texts += text.split("\\n")
        elif step.program == "git" and step.sort == "write" and len(step.operands) > 1 and "commit" in step.operands:
            echoes += [re.compile(f".*{re.escape(steady(step.operands[-1]))}")] * 2  # the commit, and its log
    for text in filter(str.strip, texts[:_ECHOES]):
        parts = [re.escape(part.strip()) for part in _NOISE.split(steady(text), maxsplit=2)]
        if any(parts) or "$(" not in text:
            echoes.append(re.compile(".*".join(parts) if any(parts) else r"\d+"))
    return echoes
