"""Sends one request, reads its stream, and counts what it used however it ends."""

import json
from collections import Counter
from collections.abc import AsyncGenerator
from contextlib import aclosing
from dataclasses import replace

from unstall.agents.base import AgentError, Said, Spending, Spent
from unstall.agents.builtin.apis import Reader, Response
from unstall.agents.builtin.conversation import Json
from unstall.agents.builtin.endpoint import Endpoint
from unstall.agents.builtin.faults import BrokenOutput, BrokenStream, Overflow, PassingFault, Silence, explain
from unstall.agents.builtin.window import Window
from unstall.records import Usage

_ESTIMATE_EVERY = 4000  # characters of output
_LONGEST_OUTPUT = 2_000_000  # characters: several times what any model can write in one response
_SHORTEST_ECHO, _LONGEST_LINE = 20, 2000  # characters
_MOST_ECHOES = 8
_NONSENSE = (ValueError, LookupError, TypeError, AttributeError, RecursionError)


class _Echoes:
    """Counts a reply's lines as they come. Code may well repeat a line, so fenced ones are left out."""

    def __init__(self) -> None:
        self._counts: Counter[str] = Counter()
        self._unfinished = ""
        self._in_fence = False

    def goes_in_circles(self, text: str) -> bool:
        *lines, self._unfinished = (self._unfinished[-_LONGEST_LINE:] + text).split("\n")
        for line in map(str.strip, lines):
            self._in_fence ^= line.startswith("```")
            if not self._in_fence and len(line) >= _SHORTEST_ECHO and " " in line and line[0].isalpha():
                self._counts[line] += 1
                if self._counts[line] == _MOST_ECHOES:
                    return True
        return False


async def read_stream(
    endpoint: Endpoint, path: str, body: Json, reader: Reader, window: Window, sent: int
) -> AsyncGenerator[Said | Spending | Spent, None]:
    """Fills in `reader.response`, or raises AgentError. `sent` is the request's size in characters."""
    response, model = reader.response, body["model"]
    failure: AgentError | None = None
    has_begun, next_estimate, echoes = False, 0, _Echoes()
    try:
        async with aclosing(_events(endpoint, path, body, response)) as events:
            async for event in events:
                has_begun = True
                if text := reader.read(event):
                    yield Said(text)
                    if echoes.goes_in_circles(text):  # It would go on until the cap, and has said all that it will.
                        break
                if response.written > _LONGEST_OUTPUT:
                    raise AgentError(f"The response from {endpoint.name} went on without end, and was cut.")
                if response.written >= next_estimate and not response.ended:
                    next_estimate = response.written + _ESTIMATE_EVERY
                    yield Spending(Usage(window.tokens(sent), 0, window.tokens(response.written)), model)
        reader.finish()
    except _NONSENSE as error:
        failure = AgentError(f"{endpoint.name} sent a stream that cannot be read ({error!r}). Check --api.")
    except AgentError as error:
        failure = error
    if response.error:
        failure = explain(endpoint.name, model, response.error)
    if isinstance(failure, Overflow) and not failure.window and window.has_ample_room(sent + response.written):
        failure = PassingFault(str(failure))  # llama.cpp's slots can share one window, which other clients have filled

    # A request that the server itself calls failed, before it wrote anything, is not billed.
    may_be_billed = response.written or not failure or isinstance(failure, BrokenStream | Silence)
    if has_begun and (may_be_billed or (response.usage and response.usage.input)):
        yield Spent(_usage(response, window, sent), model)
    elif has_begun:
        yield Spending(Usage(), model)
    if response.written and isinstance(failure, BrokenStream):
        raise BrokenOutput(str(failure)) from failure
    if response.written and isinstance(failure, Silence):
        raise AgentError(str(failure)) from failure
    if failure:
        raise failure


async def _events(endpoint: Endpoint, path: str, body: Json, response: Response) -> AsyncGenerator[Json, None]:
    """A stream is whole if its last event came, whatever then becomes of the connection."""
    try:
        async with aclosing(endpoint.stream(path, body)) as events:
            async for event in events:
                yield event
    except (BrokenStream, Silence):
        if not response.ended:
            raise
    if not response.ended:
        raise BrokenStream(f"The stream from {endpoint.name} ended before the response did.")


def _usage(response: Response, window: Window, sent: int) -> Usage:
    """What the server reports, or else an estimate, so that the day's limits hold everywhere."""
    reported = response.usage or Usage()
    if reported.input:
        window.calibrate(sent, reported.input)
        return reported
    written = response.written or len(json.dumps(response.items, default=str))
    return replace(reported, input=window.tokens(sent), output=reported.output or window.tokens(written))
