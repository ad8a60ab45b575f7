"""Turns a task and its rung into a request to the agent. The words are in prompts.toml."""

import re
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from importlib import resources

from unstall.agents.base import Agent, Capabilities, TurnRequest
from unstall.errors import UnstallError
from unstall.judge.check_files import is_test
from unstall.judge.gate import Ruling
from unstall.judge.ladder import Standing
from unstall.judge.scores import what_failed
from unstall.records import UNMOVED_WORTH_SAYING, Change, CheckResult, Rung, TaskRecord
from unstall.settings import PromptName, config_file
from unstall.tasks import DECIDED, Task, TaskList
from unstall.text import clip, one_line, some
from unstall.turns import TurnLog
from unstall.worker.live_settings import LiveSettings
from unstall.worker.named_files import named_files, texts_of
from unstall.worker.progress import OpenTask, task_words
from unstall.workspace.context import briefing, heartbeat_rules, load_context
from unstall.workspace.diffs import unified_diff
from unstall.workspace.layout import Layout
from unstall.workspace.project_check import find_check

TEXTS = tomllib.loads(resources.files(__package__).joinpath("prompts.toml").read_text(encoding="utf-8"))
EXPLORING_BEFORE_HYPOTHESIS = 3

_PLACEHOLDER = re.compile(r"\{(\w+)\}")
_TURN_FIELDS = {"task", "details", "messages", "learned", "files", "check", "failure", "blocker", "act", "rules"}
_SYSTEM_FIELDS = {"report", "context"}
_QUOTATION = re.compile(r"(?:, only words)?: “.*”|; the reply is .*")
_DEBUGGING = re.compile(r"\b(debug|diagnos|investigat|why\b|flaky|find (out|the cause)|root cause|intermittent)", re.I)
_FILES_SHOWN, _TESTS_SHOWN = 5, 2
_REPLY_REVIEWED = 1_000


def fill(template: str, **values: str) -> str:
    """Fills placeholders in one pass, so that braces in a task or a file stay text."""
    lines = (line for line in template.strip().split("\n") if values.get(line.strip()[1:-1]) != "")
    return _PLACEHOLDER.sub(lambda match: values.get(match[1], match[0]), "\n".join(lines))


def _part(part: str, **values: str) -> str:
    return fill(TEXTS["parts"][part], **values) if all(values.values()) else ""


def _lines(*lines: str) -> str:
    return "\n".join(filter(None, lines))


def _shown(texts: dict[str, str]) -> str:
    return _lines(*(_part("file", name=path, text=text) for path, text in texts.items()))


def plan_request(layout: Layout, capabilities: Capabilities, goal: str, known: TaskList) -> TurnRequest:
    room = min(capabilities.window // 2, 40_000)
    if len(goal) > 2 * capabilities.window:  # half the window, at four characters a token
        raise UnstallError("The goal is too long for the model's window. Plan a part of it at a time.")
    listed = "\n".join(f"- {one_line(task.text)}" for task in known.tasks if task.is_open)
    context = _lines(
        briefing(layout, room // 4),
        _part("folders", folders=", ".join(map(str, layout.projects))),
        _part("project_check", command=find_check(layout.code_folder)),
    )
    prompt = fill(TEXTS["plan"], context=context, known=_part("planned", tasks=clip(listed, room // 4)), goal=goal)
    instructions = load_context(layout.root, room, date.today()) if capabilities.takes_instructions else ""
    return TurnRequest(prompt, instructions, aside=True, tools="read")


def _network(open_hosts: Sequence[str] | None) -> str:
    if open_hosts is None:
        return ""
    return _part("some_network", hosts=", ".join(open_hosts)) or _part("no_network")


def prompt_name(rung: Rung, standing: Standing) -> PromptName:
    if rung in ("redirect", "force", "shrink"):
        return rung
    if standing.verdict == "blocked" and standing.blocker:
        return "another_way"
    return "hypothesis" if standing.history.exploring >= EXPLORING_BEFORE_HYPOTHESIS else "heartbeat"


@dataclass(frozen=True, slots=True)
class Known:
    """What a prompt may tell, beyond the task and its standing."""

    has_context: bool = False  # The agent's conversation goes on, and holds what it was told before.
    discoveries: Sequence[str] = ()
    told: Sequence[str] = ()  # by the person
    news: Sequence[str] = ()  # from unstall
    last_check: CheckResult | None = None
    is_failure_known: bool = False
    refused: Ruling | None = None
    project_check: str = ""
    open_hosts: Sequence[str] | None = None  # None: the whole network
    followed: Sequence[TaskRecord] = ()  # the landed tasks that this one comes after
    shelved: Sequence[TaskRecord] = ()


class Prompts:
    def __init__(self, settings: LiveSettings, layout: Layout, agent: Agent) -> None:
        self._settings = settings
        self._layout = layout
        self._agent = agent
        self._template("system")

    @property
    def _room(self) -> int:
        """Characters for each of the context files, the named files and the lessons: an eighth of the window."""
        return min(self._agent.capabilities.window // 2, 40_000)

    def _template(self, wanted: PromptName) -> str:
        own = self._settings.now.prompts
        for name, template in own.items():
            known = _SYSTEM_FIELDS if name == "system" else _TURN_FIELDS
            if unknown := set(_PLACEHOLDER.findall(template)) - known:
                raise UnstallError(
                    f"{config_file()}: `prompts.{name}` has the unknown placeholder {{{min(unknown)}}}. "
                    f"It may use: {', '.join(sorted(known))}."
                )
        return own.get(wanted) or str(TEXTS["prompts"][wanted])

    def request(self, task: Task, rung: Rung, standing: Standing, known: Known) -> TurnRequest:
        words, layout = task_words(task), self._layout
        template = self._template(prompt_name(rung, standing))
        forced = rung in ("force", "shrink")
        has_fallback = bool(self._settings.now.fallback_model)
        is_escalated = rung == "shrink" or (standing.attempt.number > 1 and has_fallback)
        as_text = self._agent.capabilities.edits_as_text and not (is_escalated and has_fallback)
        shows_files = "{files}" in template and (forced or not known.has_context)
        files = self._task_files(words) if shows_files else ""
        # A model with tools would spend a request on reading these. One without never asks for them.
        tests = self._tests(task.check, words) if shows_files and not as_text else ""
        prompt = fill(
            template,
            task=task.text,
            details=clip(task.details, self._room),
            messages=_lines(_part("messages", messages="\n".join(known.told)), *known.news),
            learned="" if known.has_context else self._learned(standing, known),
            files=_lines(files, tests),
            check=self._check(task, known),
            failure=self._failure(standing),
            blocker=standing.blocker,
            act=self._act(task, rung, standing, shows_files=bool(files)),
            rules=self._rules(standing, rung, known),
        )
        return TurnRequest(
            prompt,
            self._instructions(known, as_text=as_text),
            # A required call would push the agent past its own question.
            force=forced and not standing.history.asked,
            work_only=(lambda path: layout.role(path, f"{words}\n{task.check}") == "work") if forced else None,
            asks_for_report=rung == "heartbeat" and standing.unreported,
            escalated=is_escalated,
        )

    def review(self, task: OpenTask, work: Sequence[Change], log: TurnLog) -> TurnRequest:
        commands = [f"$ {action.target}\n{action.output}" for action in log.actions if action.kind == "shell"]
        prompt = fill(
            TEXTS["review"],
            task=clip(_lines(task.words.strip(), *task.progress.told), self._room),
            diff=clip(unified_diff(work, self._room) or "\n".join(commands[-3:]), self._room),
            reply=clip(log.reply.strip(), _REPLY_REVIEWED),
        )
        return TurnRequest(prompt, aside=True, tools="none")

    def check_result(self, result: CheckResult, *, is_known: bool) -> str:
        if result.passed:
            return _part("check_passes", command=result.command)
        output = what_failed(result.output.replace(f"{self._layout.code_folder}/", ""), self._room // 8)
        if is_known:
            return _part("check_unchanged", command=result.command)
        return _part("check_failed", command=result.command, output=output) or _part("check", command=result.command)

    def _instructions(self, known: Known, *, as_text: bool) -> str:
        """The same from task to task wherever it can be, so that the provider's cache holds."""
        if not self._agent.capabilities.takes_instructions:
            return ""
        project = (briefing(self._layout, self._room // 4), _part("project_check", command=known.project_check))
        context = _lines(*project, load_context(self._layout.root, self._room, date.today()))
        report = (
            _part("report_text") if as_text else _lines(_part("tools"), _network(known.open_hosts), _part("report"))
        )
        return fill(self._template("system"), report=report, context=context)

    def _learned(self, standing: Standing, known: Known) -> str:
        followed = (
            _part(
                "followed",
                task=r.text,
                files=some([f.path for f in r.files]) or "no file",
                summary=one_line(r.summary, 300) or "-",
            )
            for r in known.followed[-_FILES_SHOWN:]
        )
        # The person's decisions hold however many discoveries have come since.
        decided = [fact for fact in known.discoveries[:-20] if DECIDED in fact]
        facts = (*(f"- {fact}" for fact in (*decided, *known.discoveries[-20:])), *followed, *standing.learned)
        return _part("learned", learned="\n".join(facts)[-self._room :])

    def _act(self, task: Task, rung: Rung, standing: Standing, *, shows_files: bool) -> str:
        capabilities = self._agent.capabilities
        if rung == "heartbeat" and standing.unreported:
            return _part("finished")
        if capabilities.edits_as_text:
            return _part("anew") if shows_files and standing.attempt.number > 1 else ""
        looks_first = rung == "heartbeat" and (_DEBUGGING.search(task.text) or not (standing.turns or shows_files))
        return _part("act_builtin" if capabilities.takes_instructions and not looks_first else "act")

    def _rules(self, standing: Standing, rung: Rung, known: Known) -> str:
        lines = []
        if standing.history.asked and prompt_name(rung, standing) != "another_way":
            lines.append(_part("unanswered"))
        if standing.history.unmoved >= UNMOVED_WORTH_SAYING:
            lines.append(_part("unmoved", turns=str(standing.history.unmoved)))
        if not known.has_context:
            lines.append(
                _part("shelved", tasks="; ".join(one_line(r.text, 100) for r in known.shelved[-_FILES_SHOWN:]))
            )
        if not self._agent.capabilities.takes_instructions:
            lines += [] if known.has_context else [_part("folders", folders=", ".join(map(str, self._layout.projects)))]
            lines += [_part("report"), heartbeat_rules(self._layout.root, self._room)]
        return _lines(*lines)

    def _check(self, task: Task, known: Known) -> str:
        if refused := known.refused:
            return _lines(_part("refused", why=refused.refusal), what_failed(refused.output, self._room // 8))
        if (last := known.last_check) and not last.passed and last.command == task.check:
            return self.check_result(last, is_known=known.is_failure_known)
        if task.check or known.project_check or self._agent.capabilities.edits_as_text:
            return _part("check", command=task.check)
        return _part("own_check")

    def _failure(self, standing: Standing) -> str:
        # The stalled reply is left out, since a model copies what it is shown.
        evidence = _QUOTATION.sub(".", standing.reason).replace("..", ".")
        return fill(TEXTS["failures"].get(standing.verdict, ""), evidence=evidence)

    def _task_files(self, words: str) -> str:
        texts = texts_of(self._layout, named_files(self._layout, words)[:_FILES_SHOWN])
        return _shown({path: clip(text, self._room // len(texts)) for path, text in texts.items()})

    def _tests(self, check: str, words: str) -> str:
        """The short test files that the check names and the task does not."""
        if not (check and self._agent.capabilities.takes_instructions):
            return ""
        in_task = named_files(self._layout, words)
        tests = [name for name in named_files(self._layout, check) if is_test(name) and name not in in_task]
        texts = texts_of(self._layout, tests[:_TESTS_SHOWN])
        return _shown({path: text for path, text in texts.items() if len(text) <= self._room // 8})
