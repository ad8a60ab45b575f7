"""One run of OpenClaw's command line a turn. What the agent does is read from its transcript as it goes."""

import asyncio
import logging
import re
import uuid
from collections.abc import AsyncGenerator
from contextlib import aclosing
from dataclasses import replace
from typing import Self

from unstall.agents.base import AgentError, Capabilities, Event, Refused, Spent, TurnRequest, UsageLimit
from unstall.agents.escalation import model_for
from unstall.agents.failures import ConversationTooLong
from unstall.agents.openclaw.command_lines import CommandLines, Request
from unstall.agents.openclaw.config import PLAN_PROVIDERS, AgentConfig
from unstall.agents.openclaw.heartbeat_rules import moved_rules
from unstall.agents.openclaw.jobs import end_jobs
from unstall.agents.openclaw.output import Output, read_output
from unstall.agents.openclaw.run_log import RunLog, ThinkingRefused
from unstall.agents.program import Program, find_program, running
from unstall.agents.transcripts.openclaw import OpenClawReader
from unstall.errors import UnstallError
from unstall.journal.folder import StateFolder
from unstall.settings import Settings

log = logging.getLogger(__name__)

_POLL_SECONDS = 0.2
_ANSWER_SECONDS = 120
_OWN_LIMIT_LATER = 60  # Its time limit only matters if unstall dies, so ours must come first.
_LONGEST_LIMIT = 2_000_000  # seconds; Node's timers overflow a little later
_TRUSTING_VERSIONS = ("2026.1.", "2026.2.", "2026.3.")
_HIGHEST_THINKING = ("xhigh", "max", "ultra")
_CHATGPT_APIS = ("openai-chatgpt-responses", "openai-codex-responses")


class OpenClawAgent:
    def __init__(self, commands: CommandLines, version: str, settings: Settings, folder: StateFolder) -> None:
        self._commands = commands
        self._config = commands.config
        self._version = version
        self._settings = settings
        self._folder = folder
        self._in_flight = folder.path / "openclaw-run"  # names the conversation while a gateway runs its turn
        self._jobs: dict[int, float] = {}
        self._refused_levels: set[str] = set()
        self._conversation = ""
        self._on_plan = settings.subscription or self._config.is_on_plan(settings.model)
        self._hides_calls = self._config.hides_calls(settings.model)
        self._credential = ""  # the kind that the last run used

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
        # Later versions stop loading these for good, once their agent writes on top of anyone else's edit.
        guarded = () if self._version.startswith(_TRUSTING_VERSIONS) else ("memory.md", "user.md")
        return Capabilities(
            f"openclaw {self._version}".strip(),
            calls="hidden" if self._hides_calls else "reported",
            rereads_memory=True,
            guarded=guarded,
            billed=not self._on_plan,
        )

    @property
    def has_context(self) -> bool:
        return bool(self._conversation)

    async def run(self, request: TurnRequest) -> AsyncGenerator[Event, None]:
        await self._end_gateway_run()
        conversation, prompt = f"unstall-{uuid.uuid4()}", request.prompt
        if not request.aside:
            if not self._conversation:
                prompt = "\n".join(filter(None, (prompt, moved_rules(self._config))))
            conversation = self._conversation = self._conversation or conversation
        # A conversation that is limited to reading cannot read a project that lies outside the workspace.
        elif request.tools == "none" or (request.tools == "read" and not self._settings.project):
            await self._limit_to_reading(conversation)
        model = model_for(request, self._settings)
        seconds = min(int(self._settings.turn_seconds) + _OWN_LIMIT_LATER, _LONGEST_LIMIT)
        for level in self._thinking(request):
            try:
                async with aclosing(self._run_once(Request(conversation, prompt, seconds, model, level))) as events:
                    async for event in events:
                        yield event
                return
            except ThinkingRefused:
                if not level:
                    raise
                self._refused_levels.add(level)
            except (ConversationTooLong, Refused):
                self._forget(conversation)
                raise

    async def _limit_to_reading(self, conversation: str) -> None:
        if not self._version.startswith(_TRUSTING_VERSIONS) and await self._has_gateway():
            try:
                await _ask(self._commands.start_read_only(conversation), self._config, self._folder)
            except AgentError as error:
                log.warning("This OpenClaw cannot limit a conversation to reading: %s", error)

    def _thinking(self, request: TurnRequest) -> list[str]:
        """The levels to try in turn. The last is OpenClaw's own choice, and none is below that."""
        own = self._config.thinking
        if own in _HIGHEST_THINKING or not (request.force or request.escalated):
            wanted = []
        elif own == "high":
            wanted = ["xhigh"]
        else:
            wanted = ["xhigh", "high"] if request.escalated else ["high"]
        return [*(level for level in wanted if level not in self._refused_levels), ""]

    async def _run_once(self, request: Request) -> AsyncGenerator[Event, None]:
        gateway = await self._has_gateway()
        command = self._commands.turn(request, gateway=gateway)
        run, is_over = RunLog(self._config, request.conversation), False
        try:
            if gateway:
                self._in_flight.write_text(request.conversation)
            async with running(command, self._config.workspace, self._folder) as program:
                printing = asyncio.create_task(_printed(program))
                try:
                    while not (await asyncio.wait([printing], timeout=_POLL_SECONDS))[0] and not run.is_hanging:
                        for event in run.news():
                            yield self._priced(event, run.reader)
                    output = read_output(printing.result()) if printing.done() else Output()
                finally:
                    printing.cancel()
            self._credential = output.credential or self._credential
            for event in run.last_news(output):
                yield self._priced(event, run.reader)
            # If the command failed and the transcript has no end, it may have lost a gateway that is still at work.
            is_over = program.exit_code == 0 or run.ended is not None
            if failure := run.failure(program, output):
                is_over = is_over or isinstance(failure, ThinkingRefused | UsageLimit)
                raise failure
        finally:
            self._commands.prompt_file.unlink(missing_ok=True)
            self._note_jobs(run)
            if is_over:
                self._in_flight.unlink(missing_ok=True)
            else:
                await self._break_off(run)

    def _priced(self, event: Event, reader: OpenClawReader) -> Event:
        """Learns how each response was run and paid for, since OpenClaw may fall back to another model or to a key."""
        if not isinstance(event, Spent):
            return event
        if reader.provider:
            self._hides_calls = reader.api == "cli"
            self._on_plan = self._settings.subscription or self._is_paid_by_plan(reader.provider, reader.api)
        return replace(event, usage=replace(event.usage, cost=0.0)) if self._on_plan else event

    def _is_paid_by_plan(self, provider: str, api: str) -> bool:
        is_signed_in = provider in self._config.subscriptions
        if provider == "openai":
            # The Codex harness also names the ChatGPT API when its key comes from the environment.
            return api in _CHATGPT_APIS and (self._credential == "profile" if self._credential else is_signed_in)
        return is_signed_in or provider in PLAN_PROVIDERS

    async def _break_off(self, run: RunLog) -> None:
        self._forget(run.conversation)
        # Its jobs go first: the end of one wakes the session, which is then ended too.
        await end_jobs(self._jobs)
        await self._end_gateway_run()
        self._note_jobs(run)
        await end_jobs(self._jobs)

    def _note_jobs(self, run: RunLog) -> None:
        for _ in run.news():
            pass
        self._jobs |= run.reader.background

    def _forget(self, conversation: str) -> None:
        if conversation == self._conversation:
            self.forget_all()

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
        await end_jobs(self._jobs)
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
