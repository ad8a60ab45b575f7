"""Drives the Codex CLI, one `codex exec --json` a turn, inside Codex's own sandbox."""

import glob
import json
from collections.abc import AsyncGenerator, Iterator
from dataclasses import dataclass, field

from unstall.agents.base import (
    Agent,
    AgentError,
    Capabilities,
    Event,
    Refused,
    Reply,
    Said,
    Spent,
    Started,
    TurnRequest,
)
from unstall.agents.failures import ConversationTooLong
from unstall.agents.harder import effort_for, model_for
from unstall.agents.program import Program, find_program, running
from unstall.agents.registry import Setup
from unstall.agents.transcripts.base import Began, Ended, Item
from unstall.agents.transcripts.codex_exec import CodexExecReader
from unstall.agents.transcripts.codex_rollout import CodexRolloutReader, sessions_folder
from unstall.agents.transcripts.following import LineFile
from unstall.records import Action

_QUIET_SECONDS = 0.5
_EXIT_SECONDS = 5  # after the end of its turn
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
        self._logged_error: AgentError | None = None
        self._model = model
        self._printed: set[tuple[str, bool]] = set()
        self._printed_usage: list[Spent] = []
        self._logs_usage = False

    @property
    def error(self) -> AgentError | None:
        """Only the rollout has the error's code, and the second at which a limit lifts."""
        printed = self.ended.error if self.ended else None
        return printed and (self._logged_error or printed)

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
            elif isinstance(item, Ended):
                self._logged_error = item.error
            elif isinstance(item, Action) and not item.ok and _gist(item) not in self._printed:
                yield Started(item)
                yield item

    def unlogged_usage(self) -> list[Spent]:
        return [] if self._logs_usage else self._printed_usage


def _gist(action: Action) -> tuple[str, bool]:
    """A refused patch is printed as one that merely failed, so its denial is still news."""
    return action.target, bool(action.denied)


@dataclass(frozen=True, slots=True)
class Thread:
    """One conversation, as Codex prints it and as it logs it."""

    output: CodexExecReader = field(default_factory=CodexExecReader)
    rollout: Rollout = field(default_factory=Rollout)

    @property
    def id(self) -> str:
        return self.output.thread

    def logged(self) -> Iterator[Item]:
        return self.rollout.news(self.id)

    def left_over(self) -> list[Spent]:
        """What a cut turn left behind is not the next turn's, but it was paid for."""
        self.output.finish()
        return [item for item in [*self.logged(), *self.rollout.reader.finish()] if isinstance(item, Spent)]


class CodexAgent:
    def __init__(self, argv: list[str], setup: Setup) -> None:
        self._argv = argv
        self._setup = setup
        self._on_plan = setup.settings.subscription
        self._model = setup.settings.model
        self._thread = Thread()

    @property
    def capabilities(self) -> Capabilities:
        return Capabilities(f"codex {self._model}".strip(), billed=not self._on_plan)

    @property
    def has_context(self) -> bool:
        return bool(self._thread.id)

    async def run(self, request: TurnRequest) -> AsyncGenerator[Event, None]:
        setup, thread = self._setup, Thread() if request.aside else self._thread
        model = model_for(request, setup.settings)
        merger = Merger(model or self._model)
        for spent in thread.left_over():
            yield spent
        command = self._command(request, model, thread)
        async with running(command, setup.layout.root, setup.folder, request.prompt) as program:
            while (line := await program.line_within(_EXIT_SECONDS if merger.ended else _QUIET_SECONDS)) != b"":
                if line is None and merger.ended:
                    break  # The turn is over, and the program hangs.
                # The rollout is read only when all that was printed is in, which is how repeats are known.
                events = merger.printed(thread.output.feed_line(line)) if line else merger.logged(thread.logged())
                for event in events:
                    yield event
            if not merger.ended:
                await program.wait()
        last = [*merger.logged(thread.logged()), *merger.unlogged_usage()]
        self._on_plan = self._on_plan or thread.rollout.reader.on_plan
        self._model = thread.rollout.reader.model or model or self._model
        for event in last:
            yield event
        error = merger.error if merger.ended else self._explain(program)
        # In these cases the thread itself may be the trouble, so it is not resumed.
        if not request.aside and (not merger.ended or isinstance(error, ConversationTooLong | Refused)):
            self.forget_all()
        if error:
            raise error

    def _command(self, request: TurnRequest, model: str, thread: Thread) -> list[str]:
        effort = effort_for(request, self._setup.settings.effort or "medium")
        return [
            *(*self._argv, "exec", "--json", *self._permissions(request)),
            *(["--ephemeral"] if request.aside else []),
            *([f"--model={model}"] if model else []),
            *("-c", f"model_reasoning_effort={json.dumps(effort)}"),
            # Unlike `--disable`, this form is accepted by versions that do not have the feature.
            *("-c", "features.unbounded_connection_retries=false"),
            *(["-c", "features.shell_tool=false"] if request.tools == "none" else []),
            *(["resume", thread.id] if thread.id else []),
            "-",
        ]

    def _permissions(self, request: TurnRequest) -> list[str]:
        if request.tools != "all":
            return ["-s", "read-only"]
        return ["-s", "workspace-write", *(f"--add-dir={folder}" for folder in self._setup.layout.projects)]

    def _explain(self, program: Program) -> AgentError:
        if "--skip-git-repo-check" in program.stderr and program.exit_code != _WRONG_USAGE:
            root = self._setup.layout.root
            return AgentError(f"Codex works only in a git repository. Run `git init` in {root}.", fatal=True)
        hopeless = program.exit_code == _WRONG_USAGE or "Error loading config" in program.stderr
        return AgentError(str(program.failure()), fatal=True) if hopeless else program.failure()

    def forget_turn(self) -> None:
        self.forget_all()

    def forget_all(self) -> None:
        self._thread = Thread()

    async def close(self) -> None:
        """No process outlives its turn."""


async def open_agent(setup: Setup) -> Agent:
    advice = "install it with `npm install -g @openai/codex`, or name it with `--command`"
    return CodexAgent(find_program(setup.settings.command or "codex", advice), setup)
