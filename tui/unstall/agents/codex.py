"""Drives the Codex CLI, one `codex exec --json` a turn, inside Codex's own sandbox."""

import asyncio
import glob
import json
from collections.abc import AsyncGenerator, Iterator

from unstall.agents.base import Agent, AgentError, Capabilities, Event, Reply, Said, Spent, Started, TurnRequest
from unstall.agents.harder import effort_for, model_for
from unstall.agents.program import Program, find_program, running
from unstall.agents.registry import Setup
from unstall.agents.transcripts.base import Began, Ended, Item
from unstall.agents.transcripts.codex_exec import CodexExecReader
from unstall.agents.transcripts.codex_rollout import CodexRolloutReader, sessions_folder
from unstall.agents.transcripts.following import LineFile
from unstall.records import Action

_QUIET_SECONDS = 0.5
_WRONG_USAGE = 2


class Rollout:
    """Follows a thread's rollout for what `exec --json` leaves out: denied calls, the model, and usage as it grows."""

    def __init__(self) -> None:
        self.reader = CodexRolloutReader()
        self._file: LineFile | None = None

    def news(self, thread: str) -> Iterator[Item]:
        if thread and not self._file:
            paths = sessions_folder().glob(f"*/*/*/rollout-*{glob.escape(thread)}.jsonl")
            self._file = next(map(LineFile, paths), None)
        for record in self._file.records() if self._file else ():
            yield from self.reader.feed(record)


class Merger:
    """Merges one turn's printed events with its rollout, so that nothing is told twice."""

    def __init__(self, model: str) -> None:
        self.ended: Ended | None = None
        self._model = model
        self._printed: set[tuple[str, bool]] = set()
        self._printed_usage: list[Spent] = []
        self._logs_usage = False

    def printed(self, items: list[Item]) -> Iterator[Event]:
        for item in items:
            if isinstance(item, Ended):
                self.ended = item
            elif isinstance(item, Spent):
                self._printed_usage.append(Spent(item.usage, self._model))
            elif not isinstance(item, Began):
                if isinstance(item, Started | Action):
                    self._printed.add(_gist(item.action if isinstance(item, Started) else item))
                if isinstance(item, Reply):
                    yield Said(f"{item.text}\n")
                yield item

    def logged(self, items: Iterator[Item]) -> Iterator[Event]:
        for item in items:
            if isinstance(item, Spent):
                self._logs_usage = True
                yield item
            elif isinstance(item, Action) and not item.ok and _gist(item) not in self._printed:
                yield Started(item)
                yield item

    def unlogged_usage(self) -> list[Spent]:
        return [] if self._logs_usage else self._printed_usage


def _gist(action: Action) -> tuple[str, bool]:
    """A refused patch is printed as one that merely failed, so its denial is still news."""
    return action.target, bool(action.denied)


class CodexAgent:
    def __init__(self, argv: list[str], setup: Setup) -> None:
        self._argv = argv
        self._setup = setup
        self._on_plan = setup.settings.subscription
        self._model = setup.settings.model
        self.forget_all()

    @property
    def capabilities(self) -> Capabilities:
        return Capabilities(f"codex {self._model}".strip(), billed=not self._on_plan)

    @property
    def has_context(self) -> bool:
        return bool(self._reader.thread)

    async def run(self, request: TurnRequest) -> AsyncGenerator[Event, None]:
        model = model_for(request, self._setup.settings)
        reader, rollout, merger = self._reader, self._rollout, Merger(model)
        # What a cut turn left behind is not this turn's, but it was paid for.
        reader.finish()
        for item in [*rollout.news(reader.thread), *rollout.reader.finish()]:
            if isinstance(item, Spent):
                yield item

        async with running(
            self._command(request, model), self._setup.layout.root, self._setup.folder, request.prompt
        ) as program:
            while (line := await _line_or_quiet(program)) != b"":
                # The rollout is read only when all that was printed is in, which is how repeats are known.
                events = merger.printed(reader.feed_line(line)) if line else merger.logged(rollout.news(reader.thread))
                for event in events:
                    yield event
            await program.wait()
        last = [*merger.logged(rollout.news(reader.thread)), *merger.unlogged_usage()]
        self._on_plan = self._on_plan or rollout.reader.on_plan
        self._model = rollout.reader.model or model
        for event in last:
            yield event
        if merger.ended is None:
            self.forget_all()  # the thread may be what it cannot open
            raise self._explain(program)
        if merger.ended.error:
            raise merger.ended.error

    def _command(self, request: TurnRequest, model: str) -> list[str]:
        effort = effort_for(request, self._setup.settings.effort or "medium")
        return [
            *(*self._argv, "exec", "--json", "-s", "workspace-write"),
            *(f"--add-dir={folder}" for folder in self._setup.layout.projects),
            *([f"--model={model}"] if model else []),
            *("-c", f"model_reasoning_effort={json.dumps(effort)}"),
            # Unlike `--disable`, this form is accepted by versions that do not have the feature.
            *("-c", "features.unbounded_connection_retries=false"),
            *(["resume", self._reader.thread] if self.has_context else []),
            "-",
        ]

    def _explain(self, program: Program) -> AgentError:
        if "--skip-git-repo-check" in program.stderr and program.exit_code != _WRONG_USAGE:
            root = self._setup.layout.root
            return AgentError(f"Codex works only in a git repository. Run `git init` in {root}.", fatal=True)
        hopeless = program.exit_code == _WRONG_USAGE or "Error loading config" in program.stderr
        return AgentError(str(program.failure()), fatal=hopeless)

    def forget_turn(self) -> None:
        self.forget_all()

    def forget_all(self) -> None:
        self._reader = CodexExecReader()
        self._rollout = Rollout()

    async def close(self) -> None:
        """No process outlives its turn."""


async def _line_or_quiet(program: Program) -> bytes | None:
    """The next line, None if the program is quiet, or nothing at the end."""
    try:
        async with asyncio.timeout(_QUIET_SECONDS):
            return await program.line()
    except TimeoutError:
        return None


async def open_agent(setup: Setup) -> Agent:
    advice = "install it with `npm install -g @openai/codex`, or name it with `--command`"
    return CodexAgent(find_program(setup.settings.command or "codex", advice), setup)
