"""Turns a task and its rung into the agent's order. The words are in prompts.toml."""

import os
import re
import tomllib
from collections.abc import Sequence
from datetime import date
from importlib import resources

from unstall.agents.base import Capabilities, TurnRequest
from unstall.errors import UnstallError
from unstall.records import Rung
from unstall.settings import PromptName, Settings, config_file
from unstall.tasks import Task
from unstall.text import clip
from unstall.worker.state import TaskState
from unstall.workspace.context import heartbeat_rules, load_context
from unstall.workspace.layout import Layout

TEXTS = tomllib.loads(resources.files(__package__).joinpath("prompts.toml").read_text(encoding="utf-8"))
EXPLORING_BEFORE_HYPOTHESIS = 3

_PLACEHOLDER = re.compile(r"\{(\w+)\}")
_TURN_FIELDS = {"task", "details", "messages", "learned", "files", "check", "failure", "blocker", "act", "rules"}
_SYSTEM_FIELDS = {"report", "context"}
_QUOTATION = re.compile(r"(?:, only words)?: “.*”|; the reply is .*")
_FILES_SHOWN = 5
# A task may name one of these, as in "load .env", without meaning it to be sent to the provider.
_HOLDS_KEYS = re.compile(r"(^|/)(\.env[^/]*|\.\w*rc|id_\w+|(credentials|secrets?)(\.\w+)?)$|\.(env|pem|key)$", re.I)


def fill(template: str, **values: str) -> str:
    """Fills placeholders in one pass, so that braces in a task or a file stay text."""
    lines = (line for line in template.strip().split("\n") if values.get(line.strip()[1:-1]) != "")
    return _PLACEHOLDER.sub(lambda match: values.get(match[1], match[0]), "\n".join(lines))


def _part(part: str, **values: str) -> str:
    return fill(TEXTS["parts"][part], **values) if all(values.values()) else ""


def task_words(task: Task) -> str:
    return f"{task.text}\n{task.details}"


def prompt_name(rung: Rung, state: TaskState) -> PromptName:
    if rung in ("redirect", "force", "shrink"):
        return rung
    if state.verdict == "blocked" and state.blocker:
        return "another_way"
    return "hypothesis" if state.memory.exploring >= EXPLORING_BEFORE_HYPOTHESIS else "heartbeat"


class Prompts:
    def __init__(self, settings: Settings, layout: Layout, capabilities: Capabilities) -> None:
        self._templates: dict[str, str] = TEXTS["prompts"] | settings.prompts
        self._layout = layout
        self._capabilities = capabilities
        # Characters for each of the context files, the named files and the lessons: an eighth of the window.
        self._room = min(capabilities.window // 2, 40_000)
        for name, template in settings.prompts.items():
            known = _SYSTEM_FIELDS if name == "system" else _TURN_FIELDS
            if unknown := set(_PLACEHOLDER.findall(template)) - known:
                raise UnstallError(
                    f"{config_file()}: `prompts.{name}` has the unknown placeholder {{{min(unknown)}}}. "
                    f"It may use: {', '.join(sorted(known))}."
                )

    def order(
        self, task: Task, rung: Rung, state: TaskState, discoveries: Sequence[str], *, has_context: bool
    ) -> TurnRequest:
        """`discoveries`, the task's lessons and its files are included where the agent has no context to hold them."""
        words, layout = task_words(task), self._layout
        template = self._templates[prompt_name(rung, state)]
        forced = rung in ("force", "shrink")
        known = () if has_context else (*(f"- {fact}" for fact in discoveries[-20:]), *state.learned)
        prompt = fill(
            template,
            task=task.text,
            details=clip(task.details, self._room),
            messages=_part("messages", messages="\n".join(state.told)),
            learned=_part("learned", learned="\n".join(known)[-self._room :]),
            files=self._files(words) if "{files}" in template and (forced or not has_context) else "",
            check=self._check(task, state),
            failure=self._failure(state),
            blocker=state.blocker,
            act=_part("act_builtin" if self._capabilities.takes_instructions else "act"),
            rules=self._rules(state, rung, has_context=has_context),
        )
        return TurnRequest(
            prompt,
            self._instructions(),
            # A required call would push the agent past its own question.
            force=forced and not state.memory.asked,
            work_only=(lambda path: layout.role(path, f"{words}\n{task.check}") == "work") if forced else None,
            harder=rung == "shrink",
        )

    def _instructions(self) -> str:
        if not self._capabilities.takes_instructions:
            return ""
        context = load_context(self._layout.root, self._room, date.today())
        return fill(self._templates["system"], report=_part("report"), context=context)

    def _rules(self, state: TaskState, rung: Rung, *, has_context: bool) -> str:
        lines = []
        if state.memory.asked and prompt_name(rung, state) != "another_way":
            lines.append(_part("unanswered"))
        if not has_context:
            lines.append(_part("folders", folders=", ".join(map(str, self._layout.projects))))
        if not self._capabilities.takes_instructions:
            lines += [_part("report"), heartbeat_rules(self._layout.root, self._room)]
        return "\n".join(filter(None, lines))

    def _check(self, task: Task, state: TaskState) -> str:
        last = state.last_check
        # That the task's check fails before the first turn is no news, and a small model copies paths out of it.
        if state.turns and last and not last.passed and last.output.strip():
            output = last.output.replace(f"{self._layout.root}/", "").strip()
            return _part("check_failed", command=last.command, output=output[-self._room // 8 :])
        return _part("check", command=task.check)

    def _failure(self, state: TaskState) -> str:
        # The stalled reply is left out, since a model copies what it is shown.
        evidence = _QUOTATION.sub(".", state.reason).replace("..", ".")
        return fill(TEXTS["failures"].get(state.verdict, ""), evidence=evidence)

    def _files(self, words: str) -> str:
        layout = self._layout
        names = [n for n in layout.named_in(words) if (layout.root / n).is_file() and layout.role(n, words) == "work"]
        names = [name for name in names if os.access(layout.root / name, os.R_OK) and not _HOLDS_KEYS.search(name)]
        shown = []
        for name in names[:_FILES_SHOWN]:
            with (layout.root / name).open(encoding="utf-8-sig", errors="replace") as file:
                text = file.read(1_000_000)
            if "\0" not in text:
                shown.append(
                    _part("file", name=name, text=clip(text.rstrip(), self._room // len(names[:_FILES_SHOWN])))
                )
        return "\n".join(filter(None, shown))
