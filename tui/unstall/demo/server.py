"""A scripted model on loopback, which streams Responses and Chat Completions."""

import itertools
import json
import socket
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Self

from unstall.demo.script import Answer, Call, Fault, Json, Request, Script
from unstall.demo.wire import chat_events, read_request, responses_events

__all__ = ["Answer", "Call", "Fault", "Request", "Script", "ScriptedServer"]


class ScriptedServer(ThreadingHTTPServer):
    """Answers each request with what `script` returns for it. It serves from entering the `with` block.

    A review goes to `review` instead, and is kept apart from the other requests.
    """

    def __init__(self, script: Script, port: int = 0, review: Script = lambda _: Answer("COMPLETE")) -> None:
        super().__init__(("127.0.0.1", port), _Handler)
        self.script = script
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.requests: list[Request] = []
        self.review = review
        self.reviews: list[Request] = []
        self.numbers = itertools.count(1)
        self.closing = threading.Event()

    def server_bind(self) -> None:
        # HTTPServer's own version looks up the host's name, which can take seconds with no network.
        self.socket.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        self.socket.bind(self.server_address)
        self.server_port = self.socket.getsockname()[1]

    def __enter__(self) -> Self:
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *exception: object) -> None:
        self.closing.set()
        self.shutdown()
        self.server_close()

    def handle_error(self, request: Any, client_address: Any) -> None:
        # A client hangs up whenever its turn is cut.
        if not isinstance(sys.exception(), ConnectionError):
            super().handle_error(request, client_address)


class _Handler(BaseHTTPRequestHandler):
    server: ScriptedServer
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self) -> None:
        self._send(200, json.dumps({"object": "list", "data": [{"id": "scripted", "object": "model"}]}), {})

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers["content-length"]))
        if self.server.closing.is_set() or len(body) < int(self.headers["content-length"]):  # or the client died
            self.close_connection = True
            return
        request = read_request(json.loads(body))
        is_review = "COMPLETE" in request.prompt and "MISSING:" in request.prompt
        (self.server.reviews if is_review else self.server.requests).append(request)
        answer = (self.server.review if is_review else self.server.script)(request)
        if isinstance(answer, Fault):
            error = {"error": {"message": answer.message, "type": answer.code, "code": answer.code or None}}
            self._send(answer.status, json.dumps(error) if answer.body is None else answer.body, dict(answer.headers))
        else:
            self._stream(answer, request.body.get("model", "scripted"))

    def _stream(self, answer: Answer, model: str) -> None:
        is_chat = self.path.endswith("/chat/completions")
        *events, last = (chat_events if is_chat else responses_events)(answer, next(self.server.numbers), model)
        self.server.closing.wait(answer.delay)
        self._begin(200, {"content-type": "text/event-stream", "transfer-encoding": "chunked"})
        for event in events:
            self._event(event)
            self.server.closing.wait(answer.pace)
        if answer.end == "silence":
            self.rfile.read(1)  # returns when the client gives up
        if answer.end in ("silence", "drop"):
            self.close_connection = True
            return
        if answer.end != "close":
            self._event(last)
            if is_chat:
                self._chunk("data: [DONE]\n\n")
        self._chunk("")

    def _event(self, event: Json) -> None:
        name = f"event: {event['type']}\n" if "type" in event else ""
        self._chunk(f"{name}data: {json.dumps(event)}\n\n")

    def _chunk(self, text: str) -> None:
        self.wfile.write(f"{len(text):x}\r\n{text}\r\n".encode("ascii"))

    def _send(self, status: int, text: str, headers: Json) -> None:
        data = text.encode()
        self._begin(status, {"content-type": "application/json", "content-length": len(data)} | headers)
        self.wfile.write(data)

    def _begin(self, status: int, headers: Json) -> None:
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, str(value))
        self.end_headers()

    def log_message(self, format: str, *args: Any) -> None:
        """Silent, as the monitor may own the terminal."""
