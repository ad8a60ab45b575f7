"""One `codex exec --json` a turn, inside Codex's own sandbox."""

import json
import re
from collections.abc import AsyncGenerator
from pathlib import Path

from unstall.agents.base import Agent, AgentError, Capabilities, Event, Refused, TurnRequest
from unstall.agents.codex.permissions import closed_files, permission_flags, without_closed_denial
from unstall.agents.codex.thread import Merger, Thread
from unstall.agents.escalation import effort_for, model_for
from unstall.agents.failures import ConversationTooLong
from unstall.agents.program import Program, find_program, running
from unstall.agents.registry import Setup

_QUIET_SECONDS = 0.5
_EXIT_SECONDS = 5  # after the end of its turn
_WRONG_USAGE = 2
_FIRST_SOUND_PROFILES = (0, 170)  # Earlier versions ignore a permission profile, or can lose it.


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
        closed = await self._closed_files(request)
        command = self._command(request, model, thread, closed)
        async with running(command, setup.layout.root, setup.folder, request.prompt) as program:
            while (line := await program.line_within(_EXIT_SECONDS if merger.ended else _QUIET_SECONDS)) != b"":
                if line is None and merger.ended:
                    break  # The turn is over, and the program hangs.
                # The rollout is read only when all that was printed is in, which is how repeats are known.
                events = merger.printed(thread.output.feed_line(line)) if line else merger.logged(thread.logged())
                for event in events:
                    yield without_closed_denial(event, closed)
            if not merger.ended:
                await program.wait()
        last = [*merger.logged(thread.logged()), *merger.unlogged_usage()]
        self._on_plan = self._on_plan or thread.rollout.on_plan
        self._model = thread.rollout.model or model or self._model
        for event in last:
            yield without_closed_denial(event, closed)
        error = merger.error if merger.ended else self._explain(program)
        # In these cases the thread itself may be the trouble, so it is not resumed.
        if not request.aside and (not merger.ended or isinstance(error, ConversationTooLong | Refused)):
            self.forget_all()
        if error:
            raise error

    def _command(self, request: TurnRequest, model: str, thread: Thread, closed: list[Path]) -> list[str]:
        effort = effort_for(request, self._setup.settings.effort or "medium")
        return [
            *(*self._argv, "exec", "--json"),
            *permission_flags(self._setup.layout, closed, read_only=request.tools != "all"),
            *(["--ephemeral"] if request.aside else []),
            *([f"--model={model}"] if model else []),
            *("-c", f"model_reasoning_effort={json.dumps(effort)}"),
            # Unlike `--disable`, this form is accepted by versions that do not have the feature.
            *("-c", "features.unbounded_connection_retries=false"),
            *(["-c", "features.shell_tool=false"] if request.tools == "none" else []),
            *(["resume", thread.id] if thread.id else []),
            "-",
        ]

    async def _closed_files(self, request: TurnRequest) -> list[Path]:
        if not request.work_only:
            return []
        async with running([*self._argv, "--version"], self._setup.layout.root, self._setup.folder) as program:
            version = re.search(rb"(\d+)\.(\d+)\.\d+", await program.line())
        has_profiles = version and (int(version[1]), int(version[2])) >= _FIRST_SOUND_PROFILES
        return closed_files(self._setup.layout, request.work_only) if has_profiles else []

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
