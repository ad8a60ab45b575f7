"""Gets one whole response out of the model, through outages, overflows and a server's own ways."""

import json
import logging
from asyncio import sleep
from collections.abc import AsyncGenerator, Iterator, Sequence
from contextlib import aclosing
from dataclasses import replace

from unstall.agents.base import AgentError, Notice, Outage, Refused, Said, Spending, Spent, TurnRequest
from unstall.agents.builtin import replies
from unstall.agents.builtin.apis import Request, Response
from unstall.agents.builtin.conversation import Call, Conversation, Exchange, Json
from unstall.agents.builtin.dialect import Dialect
from unstall.agents.builtin.endpoint import Endpoint
from unstall.agents.builtin.faults import BrokenOutput, CutOff, NotFound, Overflow, PassingFault, Rejected
from unstall.agents.builtin.listing import Listing, ask_about
from unstall.agents.builtin.streaming import read_stream
from unstall.agents.builtin.window import Window
from unstall.agents.escalation import effort_for, model_for
from unstall.records import Usage
from unstall.settings import DEFAULT_MODEL, Settings

log = logging.getLogger(__name__)

_RETRY_SECONDS = (0.5, 1.0, 2.0, 4.0)  # inside the turn; after these the worker waits, where the person can see it
_LONGEST_BRIEF_WAIT = 60
_HARMLESS_PROMPT = "Answer with the one word: ready."

ModelEvent = Said | Spending | Spent | Notice | Response


class Model:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._endpoint = Endpoint(settings)
        self._dialect = Dialect(self._endpoint, settings.api)
        self.name = settings.model or DEFAULT_MODEL
        self.server = self._endpoint.name
        names = (self.name, settings.fallback_model)
        self._windows = {name: Window(settings, self._endpoint, Listing()) for name in names if name}
        self._looked_up: set[str] = set()
        self._dollars_per_token: dict[str, float] = {}  # by a gateway's last figure

    def name_for(self, turn: TurnRequest) -> str:
        return model_for(turn, self._settings) or self.name

    @property
    def window(self) -> int:
        return self._windows[self.name].size

    @property
    def is_local(self) -> bool:
        return self._windows[self.name].listing.is_local

    def parameters_of(self, name: str) -> float | None:
        return self._windows[name].listing.parameters

    @property
    def is_free(self) -> bool:
        return all(window.listing.is_local for window in self._windows.values())

    @property
    def result_limit(self) -> int:
        """The characters that one tool result may take: about a sixth of the window."""
        return min(self.window // 2, 40_000)

    def items_for(self, calls: Sequence[Call]) -> list[Json]:
        """What to replay for calls that were found in a reply's text."""
        return self._dialect.items_for(calls)

    async def look_up(self, name: str, *, may_load: bool = False) -> None:
        """Asks the server about a model, unless it has said already."""
        if name in self._looked_up or not (listing := await ask_about(self._endpoint, name, may_load=may_load)):
            return
        self._looked_up.add(name)
        if listing not in (Listing(), self._windows[name].listing):
            self._windows[name] = Window(self._settings, self._endpoint, listing)
        self._dialect.choose_api(self.name, is_local=self.is_local)

    async def respond(
        self, conversation: Conversation, turn: TurnRequest, tools: list[Json], *, must_call: Sequence[str] = ()
    ) -> AsyncGenerator[ModelEvent, None]:
        """Streams a response. The last event is the whole of it. `must_call` names tools of which one is required."""
        name, effort = self.name_for(turn), effort_for(turn, self._settings.effort)
        request = Request(name, turn.instructions, tools, must_call, effort, self._settings.temperature)
        fixed = len(turn.instructions) + len(json.dumps(tools))
        waits, is_cap_raised = iter(_RETRY_SECONDS), False
        while True:
            await self.look_up(name, may_load=True)
            window = self._windows[name]
            window.fit(conversation, fixed)
            size = fixed + conversation.size
            cap = window.output_cap(size, raised=is_cap_raised)
            request = replace(request, turns=conversation.turns, output_cap=cap)
            try:
                async with aclosing(self._send(request, size)) as events:
                    async for event in events:
                        if not isinstance(event, Response):
                            yield event
                        elif not _needs_more_room(event) or window.output_cap(size, raised=True) == cap:
                            for last in _conclude(event, window, cap, size):
                                yield last
                            return
                is_cap_raised = True
            except Overflow as overflow:
                if not window.shrink(conversation, fixed, overflow):
                    advice = "Shorten the persona and memory files, or give the server a larger context"
                    raise _give_up(conversation, f"The prompt does not fit. {overflow} {advice}.") from overflow
            except Rejected as rejected:
                if request.must_call:
                    request = replace(request, must_call=())  # some servers do not know `required`
                elif not _send_less(conversation, rejected):
                    yield await self._try_harmless_prompt(conversation, request, rejected)
                    conversation.turns.clear()
                    raise Refused(f"{rejected} It takes other prompts.") from rejected
            except Refused:
                conversation.turns.clear()
                raise
            except Outage as outage:
                if self._endpoint.is_private:
                    self._looked_up.clear()  # a server that is restarted may have another window
                await _wait_out(outage, waits)
            yield Spending(Usage(), name)  # the day's limits apply before the request is made again

    async def _send(self, request: Request, size: int) -> AsyncGenerator[ModelEvent, None]:
        """One response. A request is put in another form for as long as the server says what it cannot take."""
        dialect, window = self._dialect, self._windows[request.model]
        while True:
            body, reader = dialect.body(request), dialect.reader()
            try:
                async with aclosing(read_stream(self._endpoint, dialect.path, body, reader, window, size)) as events:
                    async for event in events:
                        yield event if isinstance(event, Said) else replace(event, usage=self._with_cost(event))
            except NotFound:
                if not dialect.fall_back_to_chat():
                    raise
            except Rejected as rejected:
                if not (unwanted := dialect.learn(body, rejected.complaint)):
                    raise
                if unwanted in ("reasoning", "reasoning_effort"):
                    yield Notice(f"{request.model} runs without the setting `effort`, as {rejected}")
            else:
                dialect.keep_api()
                yield reader.response
                return

    def _with_cost(self, spent: Spending | Spent) -> Usage:
        """Where the cost stays unknown, the worker takes the list price."""
        usage, tokens = spent.usage, spent.usage.input + spent.usage.output
        if usage.cost is not None:
            self._dollars_per_token[spent.model] = usage.cost / max(tokens, 1)
            return usage
        is_free = self._windows[spent.model].listing.is_local
        rate = self._dollars_per_token.get(spent.model, 0.0 if is_free else None)
        return usage if rate is None else replace(usage, cost=rate * tokens)

    async def _try_harmless_prompt(self, conversation: Conversation, request: Request, rejected: Rejected) -> Spent:
        """Returns only if the server takes it, which shows that the task's prompt is the cause of the rejection."""
        if conversation.has_answers:
            raise _give_up(conversation, str(rejected)) from rejected
        harmless = replace(request, turns=[Exchange(_HARMLESS_PROMPT)])
        size = len(request.instructions) + len(json.dumps(request.tools))
        try:
            return [event async for event in self._send(harmless, size) if isinstance(event, Spent)][-1]
        except Rejected:
            if self._dialect.fall_back_to_chat():
                raise Outage(f"{rejected} Chat Completions is tried next.") from rejected
            raise _give_up(conversation, f"{rejected} Check --model and --api.") from rejected

    async def close(self) -> None:
        await self._endpoint.close()


def _needs_more_room(response: Response) -> bool:
    """A reply that was cut off after a whole block of code was only talking on."""
    return response.truncated and bool(response.calls or not replies.blocks(response.text))


def _conclude(response: Response, window: Window, cap: int | None, size: int) -> Iterator[Notice | Response]:
    if window.listing.is_local and not window.holds(size):
        yield Notice(f"The prompt is larger than the server's window of {window.size:,} tokens, so it may be cut.")
    if response.truncated:
        cut_off = f"The reply was cut off by the output cap{f' of {cap:,} tokens' if cap else ''}."
        if not response.calls:
            raise CutOff(f"{cut_off} Raise `max_output_tokens`, or the model's window.", response)
        yield Notice(cut_off)
    else:
        window.keep_cap(cap)
    yield response


async def _wait_out(outage: Outage, waits: Iterator[float]) -> None:
    """Returns when the request may be sent again, or raises the error that ends the turn."""
    wait, asked = next(waits, None), outage.retry_after or 0
    if isinstance(outage, PassingFault) and wait is not None and asked <= _LONGEST_BRIEF_WAIT:
        log.info("A request failed (%s), and is sent again in %g s.", type(outage).__name__, max(wait, asked))
        await sleep(max(wait, asked))
    elif isinstance(outage, BrokenOutput):
        # The server is up and each try is paid for, so this must not go on for ever, as an outage may.
        raise AgentError(str(outage)) from outage
    else:
        raise outage


def _send_less(conversation: Conversation, rejected: Rejected) -> bool:
    """The rejection may be an overflow in words that are new to us. Returns whether there was anything to cut."""
    size = conversation.size
    if conversation.has_answers or rejected.speaks_of_size:
        conversation.fit(size // 2)
    return conversation.size < size


def _give_up(conversation: Conversation, message: str) -> AgentError:
    """A new conversation may cure it. If this one was new already, nothing will."""
    was_new = not conversation.has_answers
    conversation.turns.clear()
    return AgentError(message, fatal=was_new)
