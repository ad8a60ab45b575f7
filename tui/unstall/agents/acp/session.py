"""The requests of one conversation with an ACP agent's process."""

import asyncio
import logging
from contextlib import suppress
from typing import TypeVar

import msgspec
from acp import PROTOCOL_VERSION, RequestError
from acp.connection import Connection, MethodHandler

from unstall import __version__
from unstall.agents.acp.updates import Tokens
from unstall.agents.base import AgentError
from unstall.agents.failures import failure
from unstall.agents.program import Program
from unstall.agents.transcripts.base import Record, parse
from unstall.text import one_line
from unstall.workspace.layout import Layout

T = TypeVar("T")
log = logging.getLogger(__name__)

_START_SECONDS = 120
_CANCEL_SECONDS = 1
_SIGN_IN = -32000
_HOPELESS = (_SIGN_IN, -32022, -32601, -32602)  # and: wrong version, unknown method, bad parameters


class _Choice(msgspec.Struct):
    value: str = ""
    options: "list[_Choice]" = []  # if it is a group


class _Option(msgspec.Struct, rename="camel"):
    id: str
    category: str | None = None
    current_value: object = None
    options: list[_Choice] = []


class _Options(msgspec.Struct, rename="camel"):
    config_options: list[_Option] | None = None


class _Opened(_Options, kw_only=True):
    session_id: str


class _Abilities(msgspec.Struct, rename="camel"):
    session_capabilities: Record = {}


class _Greeting(msgspec.Struct, rename="camel"):
    agent_capabilities: _Abilities = msgspec.field(default_factory=_Abilities)


class Stop(msgspec.Struct, rename="camel"):
    stop_reason: str
    usage: Tokens | None = None


class _Pipes:
    """The library's transport, over a program whose processes we can end."""

    def __init__(self, program: Program) -> None:
        self._program = program

    async def send(self, message: Record) -> None:
        self._program.send(msgspec.json.encode(message) + b"\n")

    async def receive(self) -> Record | None:
        async for line in self._program.lines():
            if message := parse(line):  # some agents print a banner
                return message
        return None

    async def close(self) -> None:
        self._program.close_input()


class Session:
    def __init__(self, program: Program, handler: MethodHandler) -> None:
        self.program = program
        self.id = ""
        self.defaults: dict[str, str] = {}  # the agent's own choice in each category of option
        self._choices: dict[str, str] = {}
        self._options: dict[str, _Option] = {}
        self._connection = Connection(handler, _Pipes(program))

    async def open(self, layout: Layout) -> None:
        client = {"name": "unstall", "version": __version__}
        hello = {"protocolVersion": PROTOCOL_VERSION, "clientCapabilities": {}, "clientInfo": client}
        place: Record = {"cwd": str(layout.root), "mcpServers": []}
        try:
            async with asyncio.timeout(_START_SECONDS):
                abilities = (await self._request("initialize", hello, _Greeting)).agent_capabilities
                if abilities.session_capabilities.get("additionalDirectories") is not None:
                    place["additionalDirectories"] = [str(folder) for folder in layout.projects]
                opened = await self._request("session/new", place, _Opened)
        except TimeoutError:
            raise AgentError(
                f"{self.program.name} did not answer in {_START_SECONDS} s. Check that it is started in ACP mode."
            ) from None
        self.id = opened.session_id
        self._take_options(opened.config_options or [])

    def note_options(self, message: object) -> None:
        """Takes the whole new list of options that an answer or an update may hold. A new model has its own levels."""
        try:
            options = msgspec.convert(message or {}, _Options).config_options
        except msgspec.ValidationError as error:
            log.warning("%s listed options that cannot be read: %s", self.program.name, error)
            return
        if options is not None:
            self._take_options(options)

    def _take_options(self, options: list[_Option]) -> None:
        # Reversed, since the first option of a category is the one that counts.
        self._options = {option.category or option.id: option for option in reversed(options)}
        self._choices = {category: str(option.current_value) for category, option in self._options.items()}
        for category, value in self._choices.items():
            if self.defaults.get(category) not in self.offered(category):
                self.defaults[category] = value

    def offered(self, category: str) -> list[str]:
        groups = self._options[category].options if category in self._options else []
        return [choice.value for group in groups for choice in group.options or [group]]

    async def choose(self, category: str, value: str) -> None:
        if value != self._choices.get(category):
            choice = {"sessionId": self.id, "configId": self._options[category].id, "value": value}
            answer = await self._request("session/set_config_option", choice, object)
            self._choices[category] = value
            self.note_options(answer)

    async def prompt(self, text: str) -> Stop:
        content = [{"type": "text", "text": text.encode(errors="replace").decode()}]
        return await self._request("session/prompt", {"sessionId": self.id, "prompt": content}, Stop)

    async def cancel(self, prompt: asyncio.Task[Stop]) -> None:
        """Gives the agent a moment to stop, as some are only a bridge to a server that we cannot end."""
        try:
            await self._connection.send_notification("session/cancel", {"sessionId": self.id})
            await asyncio.wait([prompt], timeout=_CANCEL_SECONDS)
        except ConnectionError as error:
            log.info("%s could not be asked to stop: %s", self.program.name, error)

    async def close(self) -> None:
        await self._connection.close()

    async def _request(self, method: str, params: Record, answer: type[T]) -> T:
        name = self.program.name
        try:
            return msgspec.convert(await self._connection.send_request(method, params), answer)
        except RequestError as error:
            details = f" {msgspec.json.encode(error.data).decode()}" if error.data else ""
            advice = f" Sign in with {name} itself, then start again." if error.code == _SIGN_IN else ""
            if error.code not in _HOPELESS:
                raise failure(name, f"{error}{details}") from error
            said = one_line(f"{error}{details}", 400)
            raise AgentError(f"{name} failed: {said}{advice}", fatal=True) from error
        except msgspec.ValidationError as error:
            raise AgentError(f"{name} gave an answer to `{method}` that is not ACP: {error}.", fatal=True) from error
        except ConnectionError:
            with suppress(TimeoutError):
                await asyncio.wait_for(self.program.wait(), 2 * _CANCEL_SECONDS)
            raise self.program.failure() from None
