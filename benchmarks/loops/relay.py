"""Stands between one trial and the model's server. It caps the output, seeds the sampling, and counts the tokens."""

import json
import os
import threading
import urllib.error
import urllib.request
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from socketserver import ThreadingUnixStreamServer
from typing import Any, Self

from benchmarks.meter import Cost, Json, PrefixCache, prompt_text


@dataclass(frozen=True, slots=True)
class Server:
    """An OpenAI-compatible server that speaks Chat Completions."""

    base_url: str
    model: str
    output_cap: int

    def complete(self, body: Json) -> Json:
        """The whole response to a request. There is no time limit, since a busy server is not a failure."""
        asked = body.get("max_tokens") or body.get("max_completion_tokens") or self.output_cap
        dropped = ("stream", "stream_options", "max_completion_tokens")
        body = {key: value for key, value in body.items() if key not in dropped}
        body |= {"model": self.model, "max_tokens": min(asked, self.output_cap)}
        return self._ask("/chat/completions", json.dumps(body).encode())

    def models(self) -> Json:
        return self._ask("/models", None)

    def _ask(self, path: str, data: bytes | None) -> Json:
        headers = {"content-type": "application/json", "authorization": f"Bearer {os.getenv('BENCH_API_KEY', 'none')}"}
        request = urllib.request.Request(self.base_url.rstrip("/") + path, data, headers)
        with urllib.request.urlopen(request) as response:
            return json.load(response)


def seed_for(task: str, request_number: int = 0) -> int:
    return zlib.crc32(f"{task} {request_number}".encode()) // 2


class Relay(ThreadingUnixStreamServer):
    """Serves on a Unix socket, from entering the `with` block. The first replies are `scripted`, and cost nothing."""

    def __init__(self, socket_path: Path, server: Server, task: str, scripted: Sequence[str] = ()) -> None:
        super().__init__(str(socket_path), _Handler)
        self.costs: list[Cost] = []
        self.transcript: list[Json] = []
        self.outage: OSError | None = None
        self.upstream = server
        self._task = task
        self._scripted = list(scripted)
        self._cache = PrefixCache()

    def __enter__(self) -> Self:
        threading.Thread(target=self.serve_forever, daemon=True).start()
        return self

    def __exit__(self, *exception: object) -> None:
        self.shutdown()
        self.server_close()

    def answer(self, body: Json) -> Json:
        if self._scripted:
            return _scripted_response(self._scripted.pop(0))
        seed = seed_for(self._task, len(self.transcript))
        self.transcript.append({"request": body})
        response = self.upstream.complete(body | {"seed": seed})
        self.transcript[-1]["response"] = response
        sent, written = response["usage"]["prompt_tokens"], response["usage"]["completion_tokens"]
        self.costs.append(Cost(sent, self._cache.cached_tokens(prompt_text(body), sent), written))
        return response


class _Handler(BaseHTTPRequestHandler):
    server: Relay

    def do_POST(self) -> None:
        if not self.path.endswith("/chat/completions"):
            self._send(404, "application/json", "{}")
            return
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        try:
            response = self.server.answer(body)
        except urllib.error.HTTPError as refusal:
            # A prompt that is too long, or a call that cannot be parsed, is the program's to deal with.
            if refusal.code not in (400, 500):
                self.server.outage = refusal
            self._send(refusal.code, "application/json", refusal.read().decode())
        except OSError as error:
            self.server.outage = error
            self._send(401, "application/json", "{}")  # no program retries this status, so the trial ends quickly
        else:
            if body.get("stream"):
                self._send(200, "text/event-stream", _as_stream(response))
            else:
                self._send(200, "application/json", json.dumps(response))

    def do_GET(self) -> None:
        """The list of models tells a program the server's window."""
        try:
            listing = self.server.upstream.models() if self.path.endswith("/models") else None
        except OSError:
            listing = None  # not every server has one
        self._send(200 if listing else 404, "application/json", json.dumps(listing or {}))

    def _send(self, status: int, content_type: str, text: str) -> None:
        data = text.encode()
        self.send_response(status)
        self.send_header("content-type", content_type)
        self.send_header("content-length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, format: str, *args: Any) -> None:
        """Silent: the transcript holds every request."""


def _as_stream(response: Json) -> str:
    choice = response["choices"][0]
    delta = dict(choice["message"])
    if delta.get("tool_calls"):
        delta["tool_calls"] = [call | {"index": index} for index, call in enumerate(delta["tool_calls"])]
    chunks = [
        {"choices": [{"index": 0, "delta": delta, "finish_reason": None}]},
        {"choices": [{"index": 0, "delta": {}, "finish_reason": choice["finish_reason"]}]},
        {"choices": [], "usage": response["usage"]},
    ]
    return "".join(f"data: {json.dumps(chunk)}\n\n" for chunk in chunks) + "data: [DONE]\n\n"


def _scripted_response(text: str) -> Json:
    choice = {"index": 0, "message": {"role": "assistant", "content": text}, "finish_reason": "stop"}
    return {"choices": [choice], "usage": {"prompt_tokens": 0, "completion_tokens": 0, "total_tokens": 0}}
