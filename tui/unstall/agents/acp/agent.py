"""The ACP adapter. A conversation is one process, which a cancel, an error or a new conversation ends."""

import asyncio
import os
from collections.abc import AsyncGenerator, Iterator
from contextlib import AsyncExitStack, aclosing
from dataclasses import dataclass, replace

import msgspec
from acp import RequestError

from unstall.agents.acp.calls import Update
from unstall.agents.acp.permissions import KINDS, is_closed, refusal
from unstall.agents.acp.presets import PRESETS
from unstall.agents.acp.session import Session
from unstall.agents.acp.updates import Updates
from unstall.agents.base import Agent, AgentError, Capabilities, Event, Refused, Reply, Started, TurnRequest
from unstall.agents.escalation import effort_for, model_for
from unstall.agents.failures import failure_in_reply
from unstall.agents.program import find_program, running
from unstall.agents.registry import Setup
from unstall.agents.transcripts.base import Record, Unknown, not_understood
from unstall.errors import UnstallError
from unstall.text import one_line

_NO_ANSWER = {"outcome": {"outcome": "cancelled"}}
_READ_ONLY_MODES = ("read-only", "plan")
_QUIET_SECONDS = 0.5


class _Option(msgspec.Struct, rename="camel"):
    option_id: str
    kind: str


class _Request(msgspec.Struct, rename="camel"):
    tool_call: Update
    options: list[_Option]


class _Notification(msgspec.Struct, rename="camel"):
    session_id: str
    update: Record


@dataclass(slots=True)
class _Turn:
    request: TurnRequest
    events: asyncio.Queue[Event | None]  # None: the agent has answered the prompt
    told: str = ""  # the unfinished reply that was last passed on


class AcpAgent:
    def __init__(self, argv: list[str], label: str, setup: Setup) -> None:
        self._argv = argv
        self._label = label
        self._setup = setup
        self._stack = AsyncExitStack()
        self._session: Session | None = None
        self._updates = Updates()
        self._turn: _Turn | None = None
        self._reports_calls = False

    @property
    def capabilities(self) -> Capabilities:
        return Capabilities(
            self._label,
            calls="reported" if self._reports_calls else "hidden",
            billed=not self._setup.settings.subscription,
        )

    @property
    def has_context(self) -> bool:
        return self._session is not None and self._session.program.exit_code is None

    def run(self, request: TurnRequest) -> AsyncGenerator[Event, None]:
        return self._run_aside(request) if request.aside else self._run(request)

    async def _run_aside(self, request: TurnRequest) -> AsyncGenerator[Event, None]:
        other = AcpAgent(self._argv, self._label, self._setup)
        try:
            async with aclosing(other.run(replace(request, aside=False))) as events:
                async for event in events:
                    yield event
        finally:
            await other.close()

    async def _run(self, request: TurnRequest) -> AsyncGenerator[Event, None]:
        reply = ""
        async with AsyncExitStack() as unless_finished:
            unless_finished.push_async_callback(self.close)
            session = self._session if self._session and self.has_context else await self._open()
            await self._configure(session, request)
            turn = self._turn = _Turn(request, asyncio.Queue())
            prompt = asyncio.create_task(session.prompt(request.prompt))
            prompt.add_done_callback(lambda _: turn.events.put_nowait(None))
            try:
                while event := await self._next_event(turn):
                    reply = event.text if isinstance(event, Reply) else reply
                    self._reports_calls = self._reports_calls or isinstance(event, Started)
                    yield event
            finally:
                self._turn = None
                if not prompt.done():
                    await session.cancel(prompt)
                prompt.cancel()
                await asyncio.gather(prompt, return_exceptions=True)
            stop = prompt.result()
            for event in list(self._updates.end_turn(stop.usage)):
                reply = event.text if isinstance(event, Reply) else reply
                yield event
            if failure := self._failure(stop.stop_reason, reply):
                raise failure
            unless_finished.pop_all()

    async def _next_event(self, turn: _Turn) -> Event | None:
        """ACP marks no end of a message, so a quiet agent's words so far are told, in case it hangs after them."""
        said = self._updates.reply_so_far if turn.events.empty() else ""
        if not said.strip() or said == turn.told:
            return await turn.events.get()
        try:
            async with asyncio.timeout(_QUIET_SECONDS):
                return await turn.events.get()
        except TimeoutError:
            turn.told = said
            return Reply(said)

    def _failure(self, stop_reason: str, reply: str) -> AgentError | None:
        if stop_reason == "refusal":
            return Refused(
                f"{self._label} ended the turn with a refusal: {one_line(reply, 400) or 'it gave no reason.'}"
            )
        if stop_reason == "cancelled":
            return AgentError(f"{self._label} cancelled the turn.")
        # Some agents end a turn as usual after a limit, with the provider's error as their text.
        return failure_in_reply(self._label, reply)

    async def _open(self) -> Session:
        await self.close()
        layout = self._setup.layout
        program = await self._stack.enter_async_context(running(self._argv, layout.root, self._setup.folder, None))
        session = Session(program, self._handle)
        self._stack.push_async_callback(session.close)
        await session.open(layout)
        self._session, self._updates = session, Updates()
        return session

    async def _configure(self, session: Session, request: TurnRequest) -> None:
        models = session.offered("model")
        wanted = model_for(request, self._setup.settings)
        if wanted and wanted not in models:
            advice = f"It offers {one_line(', '.join(models), 400)}" if models else "Set the model in its own settings"
            raise AgentError(f"{self._label} does not let unstall choose `{wanted}`. {advice}.", fatal=True)
        if models:
            self._updates.model = wanted or session.defaults["model"]
            await session.choose("model", self._updates.model)
        if levels := session.offered("thought_level"):
            usual = session.defaults["thought_level"]
            higher = (effort_for(request, usual), "high") if request.escalated else ()
            await session.choose("thought_level", next((level for level in higher if level in levels), usual))
        if modes := session.offered("mode"):
            limited = _READ_ONLY_MODES if request.tools != "all" else ()
            await session.choose("mode", next((mode for mode in limited if mode in modes), session.defaults["mode"]))

    async def _handle(self, method: str, params: object, is_notification: bool) -> object:
        if method == "session/request_permission":
            return await self._permit(msgspec.convert(params, _Request))
        if not is_notification:
            raise RequestError.method_not_found(method)
        if method == "session/update" and self._session:
            for event in self._read(params, self._session):
                if self._turn:
                    self._turn.events.put_nowait(event)
        return None

    def _read(self, params: object, session: Session) -> Iterator[Event]:
        try:
            notification = msgspec.convert(params, _Notification)
            if notification.session_id == session.id:
                session.note_options(notification.update)
                yield from self._updates.read(notification.update) if self._turn else ()
        except (Unknown, msgspec.ValidationError) as error:
            yield not_understood(self._label, str(error))

    async def _permit(self, request: _Request) -> object:
        if (turn := self._turn) is None:
            return _NO_ANSWER
        call = self._updates.call(request.tool_call)
        # Writing a control file is a stall and no blocker, so this refusal is not recorded as a denial.
        closed = is_closed(call, turn.request)
        call.denied = "" if closed else await refusal(call, self._setup)
        # Never `allow_always`, which would outlast this run in the agent's own settings.
        wanted = "reject_once" if closed or call.denied else "allow_once"
        option = next((option for option in request.options if option.kind == wanted), None)
        if option is None or self._turn is not turn:
            return _NO_ANSWER
        return {"outcome": {"outcome": "selected", "optionId": option.option_id}}

    def forget_turn(self) -> None:
        self.forget_all()

    def forget_all(self) -> None:
        self._session = None

    async def close(self) -> None:
        self._session = None
        await self._stack.aclose()


async def open_agent(setup: Setup) -> Agent:
    name = setup.settings.command
    if unknown := [kind for kind in setup.settings.acp_allow if kind not in KINDS]:
        raise UnstallError(f"The setting `acp_allow` has no kind `{unknown[0]}`. The kinds are {', '.join(KINDS)}.")
    if preset := PRESETS.get(name):
        return AcpAgent(find_program(preset.command, f"install it with `{preset.install}`"), name, setup)
    argv = find_program(name, f"give `--command` one of {', '.join(PRESETS)}, or the command line of an ACP agent")
    return AcpAgent(argv, os.path.basename(argv[0]), setup)
