"""Follows a check through the scripts, make targets and package scripts that it runs."""

import json
import posixpath
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import pairwise

from unstall.judge import patterns
from unstall.judge.commands import make_step, steps

Read = Callable[[str], str | None]

_MOST_COMMANDS = 150  # well inside the limit on recursion
_PYTHON = re.compile(r"python[\d.]*|pypy3?")
_FOLDER_VARIABLE = re.compile(r"^(?:\$\(.*\)|\$\{[^}]*\}|\$\w+|`.*`)/")
_QUOTED_SCRIPT = re.compile(r"""["' ]([\w./-]+\.(?:sh|bash))\b""")
_MAKE_RULE = re.compile(r"^([^\s:=#][^:=#\n]*)::?(?!=)([^;\n]*);?(.*(?:\n+\t.*)*)", re.M)
_MAKE_VARIABLE = re.compile(r"^(?:export +)?([\w.]+) *[:?+!]*= *(.*)", re.M)
_MAKE_USE = re.compile(r"\$[({]([\w.]+)[)}]")
_MAKE_SETTING = re.compile(r"^(?:\.IGNORE|-?include|MAKEFLAGS|SHELL|\.SHELLFLAGS|export)\b.*", re.M)
_VALUE_OPTIONS = frozenset({"-C", "-f", "--directory", "--file", "--prefix", "--cwd", "--dir", "--filter", "--with"})


@dataclass(slots=True)
class Reach:
    """What a check runs through. Paths are relative to the folder in which it starts."""

    tools: set[str] = field(default_factory=set)  # programs, and modules run with `python -m`
    scripts: set[str] = field(default_factory=set)  # files that only run checks
    expected: set[str] = field(default_factory=set)  # files that it compares something with
    settings: set[str] = field(default_factory=set)  # files that it gives a tool as its configuration
    targets: dict[str, set[str]] = field(default_factory=dict)  # by Makefile or package.json
    runs_code: bool = False  # as opposed to only reading or linting it


def reach(check: str, read: Read) -> Reach:
    follower = _Follower(read)
    follower.command(check, "")
    return follower.reach


def recipe(path: str, text: str, target: str) -> str | None:
    """All of a Makefile, justfile or package.json that decides what the target does. None if it has no such target."""
    if path.endswith(".json"):
        return _package_recipe(text, target)
    rules = _make_rules(text, target)
    if not rules:
        return None
    return "\n".join((*_MAKE_SETTING.findall(text), *(f"{needs}\n{commands}" for needs, commands in rules)))


def _package_recipe(text: str, target: str) -> str | None:
    try:
        scripts = json.loads(text.removeprefix("\ufeff"))["scripts"]
        return "\n".join((scripts.get(f"pre{target}", ""), scripts[target], scripts.get(f"post{target}", "")))
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        return None


def _make_rules(text: str, target: str) -> list[tuple[str, str]]:
    """The prerequisites and the commands of each rule for the target, with variables filled in. "" is the first."""
    text = re.sub(r"^ +", "\t", text.replace("\r\n", "\n").replace("\\\n", " "), flags=re.M)
    values = {"MAKE": "make"}
    for name, value in _MAKE_VARIABLE.findall(text):
        values[name] = f"{values.get(name, '')} {_filled(value, values)}".strip()[:1000]
    rules = [(names.split(), needs, commands) for names, needs, commands in _MAKE_RULE.findall(text)]
    target = target or next((names[0] for names, _, _ in rules if not names[0].startswith(".")), "")
    return [(_filled(needs, values), _filled(commands, values)) for names, needs, commands in rules if target in names]


def _filled(text: str, values: dict[str, str]) -> str:
    return _MAKE_USE.sub(lambda use: values.get(use[1], use[0]), text)


class _Follower:
    def __init__(self, read: Read) -> None:
        self.reach = Reach()
        self._read = read
        self._followed: set[tuple[str, str]] = set()
        self._checks_met = 0  # A script that leads to a test runner is a part of the check.

    def command(self, command: str, folder: str, script_folder: str = "") -> None:
        if (command, folder) in self._followed or len(self._followed) > _MOST_COMMANDS:
            return
        self._followed.add((command, folder))
        found = steps(command)
        for index, step in enumerate(found):
            words = [_FOLDER_VARIABLE.sub("./", word) for word in step.words]
            if step.program == "cd" and step.operands:
                folder = folder if "$" in step.operands[0] else _join(folder, step.operands[0])
            elif step.program in ("diff", "cmp"):
                self.reach.expected.update(_join(folder, word) for word in step.operands)
            elif step.program == "for":
                self.reach.scripts.update(_join(folder, word) for word in words if word.endswith(".sh"))
            elif step.sort == "experiment":
                is_judged = bool(step.outputs) or any(later.sort == "read" for later in found[index + 1 : index + 2])
                self._run(_without_launchers(words), folder, script_folder, is_judged=is_judged)

    def _run(self, words: list[str], folder: str, script_folder: str, *, is_judged: bool) -> None:
        """`is_judged`: another command looks at what this one printed or made."""
        step = make_step(words)
        self.reach.tools.add(step.program)
        self._checks_met += step.program in patterns.TEST_RUNNERS or "test" in step.operands[:1]
        self.reach.settings.update(_join(folder, name) for name in _values(words, "-c", "--config", "--rcfile"))
        if step.program in patterns.MAKE_FILES:
            self._make(words, folder)
        elif step.program in patterns.PACKAGE_MANAGERS:
            self._package_script(words, folder)
        elif step.program not in patterns.LINTERS:
            self.reach.runs_code = True
            is_interpreter = step.program in patterns.INTERPRETERS or _PYTHON.fullmatch(step.program)
            names = step.operands[:1] if is_interpreter else [word for word in words[:1] if "/" in word]
            for name in names:
                paths = _join(folder, name), _join(script_folder, name)
                path = next((path for path in paths if self._read(path) is not None), paths[0])
                self._file(path, folder, decides=not is_judged and words[-1] == name)

    def _file(self, path: str, folder: str, *, decides: bool) -> None:
        """`decides`: it is run with no arguments, and its exit code is the answer."""
        text = self._read(path)
        is_shell = path.endswith((".sh", ".bash")) or bool(re.match(r"#!.*\b(?:ba|z|da)?sh\b", text or ""))
        if is_shell:
            checks_before = self._checks_met
            self.command(text or "", folder, posixpath.dirname(path))
            only_checks = text is not None and (decides or self._checks_met > checks_before)
        else:
            for name in _QUOTED_SCRIPT.findall(text or ""):
                self.command(f"sh {name}", folder, posixpath.dirname(path))
            only_checks = self._checks_other_code(path, text or "") and decides
        self._checks_met += bool(patterns.CHECK_SCRIPT.search(path))
        if only_checks or patterns.CHECK_SCRIPT.search(path):
            self.reach.scripts.add(path)

    def _checks_other_code(self, path: str, text: str) -> bool:
        """Whether the program imports the project's code and asserts something."""
        modules = [f"{name.replace('.', '/')}.py" for name in re.findall(r"^(?:from|import) ([\w.]+)", text, re.M)]
        is_local = (self._read(_join(posixpath.dirname(path), module)) is not None for module in modules)
        imports = re.search(r"""(?:require\(|from )["']\.""", text) or any(is_local)
        return bool(imports and re.search(r"^assert\b", text, re.M))

    def _make(self, words: list[str], folder: str) -> None:
        folder = _join(folder, *_values(words, "-C", "--directory"))
        paths = [_join(folder, name) for name in _values(words, "-f", "--file") or patterns.MAKE_FILES[_name(words)]]
        text = next(filter(None, map(self._read, paths)), "")
        targets = [word for word in _operands(words) if "=" not in word] or [""]
        for target in targets:
            for needs, commands in _make_rules(text, target):
                targets += [need for need in needs.split() if need not in targets]
                for line in commands.splitlines():
                    self.command(line.lstrip("\t@-+ "), folder)
        for path in paths:
            self.reach.targets.setdefault(path, set()).update(targets)
        self.reach.runs_code |= not _make_rules(text, targets[0])  # What cannot be followed may run anything.

    def _package_script(self, words: list[str], folder: str) -> None:
        folder = _join(folder, *_values(words, "-C", "--prefix", "--cwd", "--dir"))
        path = _join(folder, "package.json")
        names = [word for word in _operands(words) if word not in ("run", "run-script")]
        target = "test" if names[:1] == ["t"] else "".join(names[:1])
        self.reach.targets.setdefault(path, set()).add(target)
        script = recipe(path, self._read(path) or "", target)
        self.command(script or " ".join(names), folder)  # `yarn jest` runs the program of that name.


def _without_launchers(words: list[str]) -> list[str]:
    """The command that `npx`, `uv run`, `python -m` and the like go on to run."""
    while words:
        if _name(words) in ("npx", "bunx", "uvx", "cross-env", "c8", "nyc"):
            rest = words[1:]
        elif " ".join((_name(words), *words[1:2])) in patterns.LAUNCHERS:
            rest = words[2:]
        elif _PYTHON.fullmatch(_name(words)) and "-m" in words[:4]:
            rest = words[words.index("-m") + 1 :]
        else:
            break
        while rest and (rest[0].startswith("-") or "=" in rest[0]):
            rest = rest[2:] if rest[0] in _VALUE_OPTIONS else rest[1:]
        words = rest
    return words


def _name(words: list[str]) -> str:
    return words[0].rpartition("/")[2]


def _values(words: list[str], *options: str) -> list[str]:
    apart = [value for option, value in pairwise(words) if option in options]
    return apart + [word.partition("=")[2] for word in words if "=" in word and word.partition("=")[0] in options]


def _operands(words: list[str]) -> list[str]:
    pairs = pairwise(words)
    return [word for before, word in pairs if not word.startswith("-") and before not in _VALUE_OPTIONS]


def _join(folder: str, *names: str) -> str:
    return posixpath.normpath(posixpath.join(folder, *names))
