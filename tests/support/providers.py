"""Scripted stand-ins for what particular servers send, built from their documentation and source."""

import json
from contextlib import aclosing

import pytest

from support.scripts import Fault, ScriptedServer
from unstall.agents.base import AgentError, TurnRequest


def stream(*events):
    """An answer made of exactly these events."""
    body = "".join(f"data: {json.dumps(event)}\n\n" for event in events)
    return Fault(200, headers={"content-type": "text/event-stream"}, body=body)


def chunk(delta, finish=None, **more):
    return {"choices": [{"index": 0, "delta": delta, "finish_reason": finish}], **more}


def failed(code, message="It failed.", **more):
    """A response that fails inside its stream."""
    response = {"status": "failed", "error": {"code": code, "message": message, **more}, "output": [], "usage": None}
    return stream({"type": "response.created", "response": {}}, {"type": "response.failed", "response": response})


def error(status, message, **more):
    return Fault(status, body=json.dumps({"error": {"message": message, **more}}))


def in_order(*answers):
    """A script that gives one answer to each request, whatever it holds."""
    left = list(answers)
    return lambda _: left.pop(0)


async def events_until_failure(agent, prompt="Do the task."):
    events = []
    with pytest.raises(AgentError) as caught:
        async with aclosing(agent.run(TurnRequest(prompt))) as running:
            async for event in running:
                events.append(event)
    return events, caught.value


class ServerWithPages(ScriptedServer):
    """Also answers each path in `pages` with that JSON, or with what that function returns."""

    def __init__(self, script, pages):
        super().__init__(script)

        class Handler(self.RequestHandlerClass):
            def do_GET(self):
                page = pages.get(self.path)
                self._send(404 if page is None else 200, json.dumps(page() if callable(page) else page), {})

            def do_POST(self):
                if self.path not in pages:
                    return super().do_POST()
                self.rfile.read(int(self.headers["content-length"]))
                return self.do_GET()

        self.RequestHandlerClass = Handler
