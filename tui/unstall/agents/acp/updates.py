"""Turns a session's updates into events."""

from collections.abc import Iterator
from dataclasses import replace

import msgspec

from unstall.agents.acp.calls import Call, Update
from unstall.agents.base import Event, Reply, Said, Spent, Started
from unstall.agents.transcripts.base import Record, Unknown, text_of
from unstall.records import Action, Usage

_SILENT_KINDS = (
    *("user_message_chunk", "agent_thought_chunk", "available_commands_update", "current_mode_update"),
    *("config_option_update", "session_info_update", "plan_update", "plan_removed", "notice", "token_usage"),
    *("compaction_update", "compaction_summary_chunk", "cursor_update", "prompt_suggestions_update"),
)


class Tokens(msgspec.Struct, rename="camel"):
    total_tokens: int = 0
    input_tokens: int | None = None
    output_tokens: int | None = None
    cached_read_tokens: int | None = None

    def usage(self) -> Usage:
        output = self.output_tokens or 0
        # Some agents leave cached tokens out of the input, but none out of the total.
        return Usage(max(self.input_tokens or 0, self.total_tokens - output), self.cached_read_tokens or 0, output)


class _Cost(msgspec.Struct):
    amount: float
    currency: str


class _Totals(msgspec.Struct, rename="camel"):
    cost: _Cost | None = None
    cumulative_usage: Tokens | None = None


class _Step(msgspec.Struct):
    content: str = ""


class Updates:
    def __init__(self) -> None:
        self.model = ""
        self._calls: dict[str, Call] = {}
        self._pieces: list[str] = []
        self._message_id: object = None
        self._total = Usage()  # the session's, as far as the agent reports one

    def call(self, update: Update) -> Call:
        call = self._calls.setdefault(update.tool_call_id, Call())
        call.merge(update)
        return call

    def read(self, update: Record) -> Iterator[Event]:
        match update.get("sessionUpdate"):
            case "agent_message_chunk":
                if update.get("messageId") != self._message_id:
                    yield from self._reply()
                self._message_id = update.get("messageId")
                self._pieces.append(text_of([update.get("content")]))
                yield Said(self._pieces[-1])
            case "tool_call":
                yield from self._reply()
                yield from self._progress(msgspec.convert(update, Update))
            case "tool_call_update":
                yield from self._progress(msgspec.convert(update, Update))
            case "plan":
                steps = msgspec.convert(update.get("entries"), list[_Step])
                yield Action("plan", "plan", "; ".join(step.content for step in steps))
            case "usage_update":
                yield from self._spent(msgspec.convert(update, _Totals))
            case kind if kind not in _SILENT_KINDS:
                raise Unknown(str(kind))

    @property
    def reply_so_far(self) -> str:
        return "".join(self._pieces)

    def end_turn(self, tokens: Tokens | None) -> Iterator[Event]:
        for call in self._calls.values():
            if not call.is_over:
                yield replace(call.action(), ok=False)
        self._calls.clear()
        yield from self._reply()
        if tokens and not self._total.input:
            # A cost that the agent reports is already counted, so these tokens must not be priced again.
            yield Spent(replace(tokens.usage(), cost=0.0 if self._total.cost else None), self.model)

    def _progress(self, update: Update) -> Iterator[Event]:
        known = self._calls.get(update.tool_call_id)
        if known and known.is_over:
            if update.status not in ("pending", "in_progress"):
                return
            del self._calls[update.tool_call_id]  # some models use an id again
        call = self.call(update)
        # A pending call often has no arguments yet.
        if not call.announced and call.status != "pending":
            call.announced = True
            yield Started(call.action())
        if call.is_over:
            yield call.action()

    def _reply(self) -> Iterator[Reply]:
        text, self._pieces = self.reply_so_far, []
        if text.strip():
            yield Reply(text)

    def _spent(self, totals: _Totals) -> Iterator[Spent]:
        old = self._total
        new = totals.cumulative_usage.usage() if totals.cumulative_usage else old
        cost = totals.cost.amount if totals.cost and totals.cost.currency == "USD" else old.cost
        self._total = replace(new, cost=cost)
        if self._total != old:
            grown = (max(0, new.input - old.input), max(0, new.cached - old.cached), max(0, new.output - old.output))
            yield Spent(Usage(*grown, max(0, cost - (old.cost or 0)) if cost else None), self.model)
