"""The connection to the server, through the OpenAI SDK."""

import asyncio
import ipaddress
import json
import logging
import os
from collections.abc import AsyncGenerator
from urllib.parse import SplitResult, urlsplit

import msgspec
import openai

from unstall.agents.base import AgentError, Outage
from unstall.agents.builtin.conversation import Json
from unstall.agents.builtin.faults import BrokenStream, PassingFault, Silence, explain, retry_after
from unstall.errors import UnstallError
from unstall.settings import Settings
from unstall.text import one_line

log = logging.getLogger(__name__)

_OPENAI = "https://api.openai.com/v1"
_AZURE_DOMAINS = (".openai.azure.com", ".cognitiveservices.azure.com", ".services.ai.azure.com")
_PRIVATE_DOMAINS = (".localhost", ".local", ".lan", ".internal", ".home.arpa")
_CONNECT_SECONDS = 20


class Endpoint:
    def __init__(self, settings: Settings) -> None:
        url = settings.base_url or _OPENAI
        address = _parse(url)
        host = address.hostname or ""
        self.name = address.netloc.rpartition("@")[2]  # for messages, so without any password in the address
        self.is_openai = f".{host}".endswith(".api.openai.com")
        self.has_openai_api = self.is_openai or host.endswith(_AZURE_DOMAINS)  # all of it, not a compatible part
        self.is_private = _is_private(host)
        self.root = url.rstrip("/").removesuffix("/v1")  # where a server keeps an API of its own
        self._silence = settings.silence_seconds or None
        self._has_answered = False
        self._headers: dict[str, str] = {}
        self.client = openai.AsyncOpenAI(
            api_key=_key(required=self.is_openai),
            base_url=url,
            max_retries=0,  # the SDK would also retry an empty account, and misses errors inside a stream
            timeout=openai.Timeout(None, connect=_CONNECT_SECONDS),
        )

    async def stream(self, path: str, body: Json) -> AsyncGenerator[Json, None]:
        """The events of one response, or AgentError."""
        has_begun = False
        try:
            # The limit is on events, not bytes: a gateway's keep-alive comments are still silence.
            async with asyncio.timeout(self._silence):
                events = await self._post(path, body)
            self._has_answered = has_begun = True
            async with events:
                if events.response.headers.get("content-type", "").startswith("application/json"):
                    async with asyncio.timeout(self._silence):
                        raise self._unstreamed(await events.response.aread(), body["model"])
                while True:
                    async with asyncio.timeout(self._silence):
                        event = await anext(events, None)
                    if event is None:
                        return
                    if isinstance(event, dict):
                        yield event
        except TimeoutError:
            raise Silence(f"{self.name} sent nothing for {self._silence:g} seconds (`silence_seconds`).") from None
        except openai.APIStatusError as error:
            raise self._refusal(error, body["model"]) from error
        except openai.APIConnectionError as error:
            raise self._unreachable(error, has_begun) from error
        except openai.APIError as error:
            raise explain(self.name, body["model"], error.body) from error

    async def _post(self, path: str, body: Json) -> openai.AsyncStream[object]:
        # `create` would walk the whole conversation against its type hints on every request, and build a model for
        # every event.
        return await self.client.post(
            path,
            cast_to=object,
            content=_encoded(body),
            options={"headers": self._headers},
            stream=True,
            stream_cls=openai.AsyncStream[object],
        )

    async def ask(self, path: str, seconds: float, body: Json | None = None) -> Json | None:
        """Puts a question that the server need not know. Empty if it does not, and None if it is down."""
        options: openai.RequestOptions = {"timeout": seconds}
        try:
            async with asyncio.timeout(seconds):
                if body is None:
                    answer = await self.client.get(path, cast_to=object, options=options)
                else:
                    answer = await self.client.post(path, cast_to=object, body=body, options=options)
        except (openai.APIError, TimeoutError, ValueError, RecursionError) as error:
            log.debug("%s did not answer a question about its models: %s", self.name, type(error).__name__)
            is_starting = isinstance(error, openai.APIStatusError) and error.status_code in (502, 503)
            return None if is_starting or _was_refused(error) else {}
        return answer if isinstance(answer, dict) else {}

    def _refusal(self, error: openai.APIStatusError, model: str) -> AgentError:
        status = error.status_code
        # A tunnel or proxy shows a page of its own while the server behind it restarts.
        if self._has_answered and status in (403, 404) and not isinstance(error.body, dict | list):
            return PassingFault(f"{self.name} answered with an error page (HTTP {status}) in place of the API.")
        self._has_answered = self._has_answered or isinstance(error.body, dict | list)
        return explain(self.name, model, error.body, status, retry_after(error.response.headers))

    def _unstreamed(self, content: bytes, model: str) -> AgentError:
        """A gateway may send its error with the status 200."""
        answer = json.loads(content)
        if isinstance(answer, dict) and answer.get("error"):
            return explain(self.name, model, answer)
        return AgentError(f"{self.name} sent a whole answer in place of a stream. Check --api and --base-url.")

    def _unreachable(self, error: openai.APIConnectionError, has_begun: bool) -> AgentError:
        if _was_refused(error):
            # A server that was never up may be starting, as after a boot. The worker waits for it, and shows why.
            kind = PassingFault if self._has_answered else Outage
            return kind(f"Nothing is listening at {self.name}. Start the server, or correct --base-url.")
        if not has_begun and not self.is_openai:
            # llama.cpp closes a connection after a stream without saying so, which fails a request that reuses it.
            self._headers = {"Connection": "close"}
        cause = one_line(str(error.__cause__ or "") or error.message).rstrip(".")
        return (BrokenStream if has_begun else PassingFault)(f"The connection to {self.name} failed: {cause}.")

    async def close(self) -> None:
        await self.client.close()


def _encoded(body: Json) -> bytes:
    try:
        return msgspec.json.encode(body)
    except UnicodeEncodeError:  # A lone surrogate comes with a file name that is not UTF-8.
        return json.dumps(body, ensure_ascii=False).encode(errors="replace")


def _parse(url: str) -> SplitResult:
    problem = UnstallError("The base URL is not an address. Give one such as http://localhost:8080/v1.")
    try:
        parts = urlsplit(url)
        is_valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and url.isprintable()
    except ValueError:
        raise problem from None
    if not is_valid:
        raise problem
    return parts


def _is_private(host: str) -> bool:
    """Whether the host is this machine, or one on the person's own network."""
    try:
        return not ipaddress.ip_address(host).is_global
    except ValueError:
        return "." not in host or host.endswith(_PRIVATE_DOMAINS)


def _was_refused(error: BaseException | None) -> bool:
    """Whether nothing listens at the address, as against a network that is down."""
    if isinstance(error, BaseExceptionGroup):
        return any(map(_was_refused, error.exceptions))
    if error is None:
        return False
    return isinstance(error, ConnectionRefusedError) or _was_refused(error.__cause__ or error.__context__)


def _key(*, required: bool) -> str:
    key = os.environ.get("OPENAI_API_KEY", "").strip()
    if required and not key:
        raise UnstallError(
            "There is no API key. Set OPENAI_API_KEY, name a server with --base-url, or try `unstall demo`."
        )
    if not (key.isascii() and key.isprintable()):
        raise UnstallError("OPENAI_API_KEY holds characters that no key has. Copy it again.")
    return key or "none"  # the SDK insists on one, and local servers ignore it
