"""OpenClaw's token counts."""

import logging
import math
from dataclasses import replace

import msgspec

from unstall.agents.transcripts.base import Record
from unstall.records import Usage

log = logging.getLogger(__name__)

_MOST_REQUESTS = 1000


class _Context(msgspec.Struct, rename="camel"):
    prompt_tokens: int = 0  # of the last request


class _Tokens(msgspec.Struct, rename="camel"):
    input: int = 0  # less the cached ones
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0
    cost: Record = {}
    context_usage: _Context = msgspec.field(default_factory=_Context)


def read_usage(counts: object) -> list[Usage]:
    """One for each request, as far as can be told. Counts that cannot be read must not cost a response its calls."""
    try:
        tokens = msgspec.convert(counts or {}, _Tokens, strict=False)
    except msgspec.ValidationError as error:
        log.warning("OpenClaw's token counts cannot be read: %s", error)
        return []
    sent = tokens.input + tokens.cache_read + tokens.cache_write
    usage = Usage(sent, tokens.cache_read, tokens.output, cache_written=tokens.cache_write)
    cost, last_prompt = tokens.cost.get("total"), tokens.context_usage.prompt_tokens
    if isinstance(cost, int | float) and cost > 0:  # It writes 0 for a model whose price it does not know.
        return [replace(usage, cost=float(cost))]
    # The Codex harness gives a whole turn's sum, which as one request would get the higher price of a long prompt.
    if 0 < last_prompt < sent <= last_prompt * _MOST_REQUESTS:
        return _shares(usage, math.ceil(sent / last_prompt))
    return [usage] if sent or tokens.output else []


def _shares(usage: Usage, count: int) -> list[Usage]:
    def share(index: int) -> Usage:
        totals = usage.input, usage.cached, usage.output, usage.cache_written
        sent, cached, output, written = ((total + index) // count for total in totals)
        return Usage(sent, cached, output, cache_written=written)

    return [share(index) for index in range(count)]
