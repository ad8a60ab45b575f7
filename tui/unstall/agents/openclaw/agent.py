"""One run of OpenClaw's command line a turn. What the agent does is read from its transcript as it goes."""

import asyncio
import re
import time
import uuid
from collections.abc import AsyncGenerator, Iterator
from contextlib import aclosing, suppress
from typing import Self

import psutil

from unstall.agents.base import AgentError, Capabilities, Event, TurnRequest
from unstall.agents.harder import model_for
from unstall.agents.openclaw.command_lines import CommandLines, Request
from unstall.agents.openclaw.config import AgentConfig
from unstall.agents.openclaw.sessions import find_log
from unstall.agents.program import Program, find_program, running
from unstall.agents.transcripts.base import Began, Ended, parse
from unstall.agents.transcripts.following import Followed
from unstall.agents.transcripts.openclaw import OpenClawReader
from unstall.errors import UnstallError
from unstall.journal.folder import StateFolder
from unstall.processes import end_tree
from unstall.settings import Settings
from unstall.text import one_line

_POLL_SECONDS = 0.1
_ANSWER_SECONDS = 120
_OWN_LIMIT_LATER = 60  # Its time limit only matters if unstall dies, so ours must come first.
_LONGEST_LIMIT = 2_000_000  # seconds; Node's timers overflow a little later
_SAME_START = 5  # seconds between OpenClaw's clock and the kernel's
_TRUSTING_VERSIONS = ("2026.1.", "2026.2.", "2026.3.")
_HIGHEST_THINKING = ("xhigh", "max", "ultra")
_BAD_THINKING = re.compile(r'Thinking level "\w+" is (?:not|only) supported|Invalid thinking level')
_HOPELESS = re.compile(r"unknown option|[Ii]nvalid config|Config invalid|Unknown (?:agent|model)|No API key found")


class _ThinkingRefused(AgentError):
    """The model does not have this thinking level, so the turn never began."""


class _Turn:
    """What the transcript has said of one run."""

    def __init__(self, config: AgentConfig, conversation: str) -> None:
        self.ended: Ended | None = None
        self.has_begun = False
        self.followed: Followed[OpenClawReader] | None = None
        self._config = config
        self.conversation = conversation
        self._since = time.time()

    def news(self, *, last: bool = False) -> Iterator[Event]:
        try:
            # Until the prompt shows, OpenClaw may yet move the conversation to a new transcript, as it does each night.
            if not self.has_begun and (log := find_log(self._config, self.conversation)):
                self.followed = Followed(log, OpenClawReader, self._since)
            for item in self.followed.news() if self.followed else ():
                if isinstance(item, Began):
                    self.has_begun, self.ended = True, None
                elif isinstance(item, Ended):
                    self.ended = item
                else:
                    yield item
        except (UnstallError, OSError) as error:
            if last:  # Before that, the database may be only half made.
                raise AgentError(str(error)) from error


class OpenClawAgent:
    def __init__(self, commands: CommandLines, version: str, settings: Settings, folder: StateFolder) -> None:
        self._commands = commands
        self._config = commands.config
        self._version = version
        self._settings = settings
        self._folder = folder
        self._in_flight = folder.path / "openclaw-run"  # names the conversation while a gateway runs its turn
        self._background: dict[int, float] = {}
        self._refused_levels: set[str] = set()
        self._conversation = ""

    @classmethod
    async def open(cls, config: AgentConfig, settings: Settings, folder: StateFolder) -> Self:
        advice = "install it with `npm install -g openclaw`, or name it with `--command`"
        program = find_program(settings.command or "openclaw", advice)
        version = re.search(r"\d{4}\.[\d.]+", await _ask([*program, "--version"], config, folder))
        usage = await _ask([*program, "agent", "--help"], config, folder)
        commands = CommandLines(program, usage, config, folder.path / "openclaw-prompt")
        if (settings.model or settings.fallback_model) and not commands.picks_model:
            raise UnstallError(
                "This OpenClaw cannot be told which model to use. Leave out `model` and `fallback_model`, "
                "and choose one with `openclaw models set`."
            )
        agent = cls(commands, version[0] if version else "", settings, folder)
        await agent._end_gateway_run()  # that of a worker that was killed
        return agent

    @property
    def capabilities(self) -> Capabilities:
        on_plan = self._config.is_on_plan(self._settings.model)
        # Later versions stop loading these for good, once their agent writes on top of anyone else's edit.
        guarded = () if self._version.startswith(_TRUSTING_VERSIONS) else ("memory.md", "user.md")
        return Capabilities(
            f"openclaw {self._version}".strip(), rereads_memory=True, guarded=guarded, billed=not on_plan
        )

    @property
    def has_context(self) -> bool:
        return bool(self._conversation)

    async def run(self, order: TurnRequest) -> AsyncGenerator[Event, None]:
        settings = self._settings
        await self._end_gateway_run()
        conversation = f"unstall-{uuid.uuid4()}"
        if not order.aside:
            conversation = self._conversation = self._conversation or conversation
        model = model_for(order, settings)
        seconds = min(int(settings.turn_seconds) + _OWN_LIMIT_LATER, _LONGEST_LIMIT)
        for level in self._thinking(order):
            request = Request(conversation, order.prompt, seconds, model, level)
            try:
                async with aclosing(self._attempt(request)) as events:
                    async for event in events:
                        yield event
                return
            except _ThinkingRefused:
                self._refused_levels.add(level)

    def _thinking(self, order: TurnRequest) -> list[str]:
        """The levels to try in turn. The last is OpenClaw's own choice, and none is below that."""
        own = self._config.thinking
        if own in _HIGHEST_THINKING or not (order.force or order.harder):
            wanted = []
        elif own == "high":
            wanted = ["xhigh"]
        else:
            wanted = ["xhigh", "high"] if order.harder else ["high"]
        return [*(level for level in wanted if level not in self._refused_levels), ""]

    async def _attempt(self, request: Request) -> AsyncGenerator[Event, None]:
        gateway = await self._has_gateway()
        command = self._commands.turn(request, gateway=gateway)
        turn, is_over = _Turn(self._config, request.conversation), False
        try:
            if gateway:
                self._in_flight.write_text(request.conversation)
            async with running(command, self._config.workspace, self._folder) as program:
                printing = asyncio.create_task(_printed(program))
                try:
                    while not (await asyncio.wait([printing], timeout=_POLL_SECONDS))[0]:
                        for event in turn.news():
                            yield event
                finally:
                    printing.cancel()
            for event in turn.news(last=True):
                yield event
            # If the command failed and the transcript has no end, it may have lost a gateway that is still at work.
            is_over = program.exit_code == 0 or turn.ended is not None
            if failure := self._failure(turn, program, printing.result(), request):
                is_over = is_over or isinstance(failure, _ThinkingRefused)
                raise failure
        finally:
            self._commands.prompt_file.unlink(missing_ok=True)
            self._note_background(turn)
            if is_over:
                self._in_flight.unlink(missing_ok=True)
            else:
                await self._break_off(turn)

    def _failure(self, turn: _Turn, program: Program, printed: str, request: Request) -> AgentError | None:
        if turn.ended and turn.ended.error:
            return turn.ended.error
        if program.exit_code:
            said = (parse(printed) or {}).get("error")
            message = str(said.get("message")) if isinstance(said, dict) else ""
            if request.thinking and not turn.has_begun and _BAD_THINKING.search(message or program.stderr):
                return _ThinkingRefused(message)
            text = f"OpenClaw failed: {one_line(message, 400)}" if message else str(program.failure())
            return AgentError(text, fatal=not turn.has_begun and bool(_HOPELESS.search(message or program.stderr)))
        if not turn.has_begun:
            return AgentError(
                f"OpenClaw ran, but left no transcript in {self._config.database.parents[1]}, so its calls cannot be "
                "seen. If it keeps its state elsewhere, set OPENCLAW_STATE_DIR."
            )
        return None

    async def _break_off(self, turn: _Turn) -> None:
        if turn.conversation == self._conversation:
            self.forget_all()
        # Its jobs go first: the end of one wakes the session, which is then ended too.
        for step in (self._end_background, self._end_gateway_run, self._end_background):
            self._note_background(turn)
            await step()

    def _note_background(self, turn: _Turn) -> None:
        for _ in turn.news():
            pass
        self._background |= turn.followed.reader.background if turn.followed else {}

    async def _end_background(self) -> None:
        """Ends the commands that OpenClaw put in the background, which even an abort leaves running."""
        while self._background:
            pid, started = self._background.popitem()
            with suppress(psutil.Error, ValueError, OverflowError):
                process = psutil.Process(pid)
                # The pid may be one from inside a container, or have passed to another process.
                if abs(process.create_time() - started) < _SAME_START and "OPENCLAW_SHELL" in process.environ():
                    await asyncio.to_thread(end_tree, pid)

    async def _end_gateway_run(self) -> None:
        """A gateway goes on with a turn after the command that asked for it is gone."""
        if not self._in_flight.exists():
            return
        if (conversation := self._in_flight.read_text()) and await self._has_gateway():
            try:
                await _ask(self._commands.end_session(conversation), self._config, self._folder)
            except AgentError as error:
                raise AgentError(f"OpenClaw's gateway may still be running the last turn. {error}") from error
        self._in_flight.unlink()

    async def _has_gateway(self) -> bool:
        try:
            _, connection = await asyncio.wait_for(asyncio.open_connection(*self._config.gateway), 5)
        except (OSError, OverflowError):
            return False
        connection.close()
        return True

    def forget_turn(self) -> None:
        self.forget_all()

    def forget_all(self) -> None:
        self._conversation = ""

    async def close(self) -> None:
        await self._end_background()
        await self._end_gateway_run()


async def _printed(program: Program) -> str:
    lines = [line async for line in program.lines()]
    await program.wait()
    return b"".join(lines).decode(errors="replace")


async def _ask(command: list[str], config: AgentConfig, folder: StateFolder) -> str:
    """What a short command prints."""
    try:
        async with asyncio.timeout(_ANSWER_SECONDS), running(command, config.workspace, folder) as program:
            printed = await _printed(program)
    except TimeoutError:
        raise AgentError(f"OpenClaw gave no answer in {_ANSWER_SECONDS} s. See `openclaw doctor`.") from None
    if program.exit_code:
        raise program.failure()
    return printed
