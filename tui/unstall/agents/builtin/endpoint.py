"""The connection to the server, through the OpenAI SDK."""

import asyncio
import json
import os
from collections.abc import AsyncGenerator
from urllib.parse import urlsplit

import openai

from unstall.agents.base import AgentError
from unstall.agents.builtin.conversation import Json
from unstall.agents.builtin.faults import explain, retry_after, was_refused
from unstall.errors import UnstallError
from unstall.settings import Settings
from unstall.text import one_line

_OPENAI = "https://api.openai.com/v1"
_CONNECT_SECONDS = 20


class Endpoint:
    def __init__(self, settings: Settings) -> None:
        url = settings.base_url or _OPENAI
        self.name = _host(url)  # for messages, so without any password in the address
        self.is_openai = self.name.endswith("api.openai.com")
        self._silence = settings.silence_seconds or None
        self._has_answered = False
        self.client = openai.AsyncOpenAI(
            api_key=_key(required=self.is_openai),
            base_url=url,
            max_retries=0,  # the worker backs off, where the person can see it
            timeout=openai.Timeout(None, connect=_CONNECT_SECONDS),
            # llama.cpp closes a connection after a stream without saying so, which fails a request that reuses it.
            default_headers=None if self.is_openai else {"Connection": "close"},
        )

    async def stream(self, path: str, body: Json) -> AsyncGenerator[Json, None]:
        """The events of one response, or AgentError."""
        try:
            # The limit is on events, not bytes: a gateway's keep-alive comments are still silence.
            async with asyncio.timeout(self._silence):
                events = await self._post(path, body)
            self._has_answered = True
            async with events:
                while True:
                    async with asyncio.timeout(self._silence):
                        event = await anext(events, None)
                    if event is None:
                        return
                    if isinstance(event, dict):
                        yield event
        except TimeoutError:
            raise AgentError(f"{self.name} sent nothing for {self._silence:g} seconds (silence_seconds).") from None
        except openai.APIStatusError as error:
            raise self._refusal(error, body["model"]) from error
        except openai.APIConnectionError as error:
            raise self._unreachable(error) from error
        except openai.APIError as error:
            raise explain(self.name, body["model"], error.body) from error

    async def _post(self, path: str, body: Json) -> openai.AsyncStream[object]:
        # `create` would walk the whole conversation against its type hints on every request, and build a model for
        # every event. "replace" is for lone surrogates, which come with file names that are not UTF-8.
        content = json.dumps(body, ensure_ascii=False).encode(errors="replace")
        return await self.client.post(
            path, cast_to=object, content=content, stream=True, stream_cls=openai.AsyncStream[object]
        )

    def _refusal(self, error: openai.APIStatusError, model: str) -> AgentError:
        status = error.status_code
        # A tunnel or proxy shows a page of its own while the server behind it restarts.
        if self._has_answered and status in (403, 404) and not isinstance(error.body, dict):
            return AgentError(f"{self.name} answered with an error page (HTTP {status}) in place of the API.")
        self._has_answered = True
        return explain(self.name, model, error.body, status, retry_after(error.response.headers))

    def _unreachable(self, error: openai.APIConnectionError) -> AgentError:
        if was_refused(error):
            advice = "Start the server, or correct --base-url"
            return AgentError(f"Nothing is listening at {self.name}. {advice}.", fatal=not self._has_answered)
        cause = one_line(str(error.__cause__ or "") or error.message).rstrip(".")
        return AgentError(f"The connection to {self.name} failed: {cause}.")

    async def close(self) -> None:
        await self.client.close()


def _host(url: str) -> str:
    try:
        parts = urlsplit(url)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and url.isprintable():
            return parts.netloc.rpartition("@")[2]
    except ValueError:
        pass
    raise UnstallError("The base URL is not an address. Give one such as http://localhost:8080/v1.")


def _key(*, required: bool) -> str:
    key = os.environ.get("OPENAI_API_KEY", "").strip()
    if required and not key:
        raise UnstallError(
            "There is no API key. Set OPENAI_API_KEY, name a server with --base-url, or try `unstall demo`."
        )
    if not (key.isascii() and key.isprintable()):
        raise UnstallError("OPENAI_API_KEY holds characters that no key has. Copy it again.")
    return key or "none"  # the SDK insists on one, and local servers ignore it
