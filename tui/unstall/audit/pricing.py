"""Prices a response from rates that are looked up once, as `priced` is too slow to ask about every one."""

from functools import lru_cache
from typing import NamedTuple

from unstall.prices import priced
from unstall.records import Usage

_SIZE_STEP = 1000  # tokens; every provider's rates change at a multiple of this


class _Rates(NamedTuple):
    """USD a token."""

    fresh: float
    cached: float
    cache_written: float
    output: float


def quickly_priced(usage: Usage, model: str) -> Usage:
    size = (max(usage.input - 1, 0) // _SIZE_STEP + 1) * _SIZE_STEP  # rounded up
    if usage.cost is not None or not (rates := _rates(model, size)):
        return usage
    cached = min(usage.cached, usage.input)
    written = min(usage.cache_written, usage.input - cached)
    fresh = usage.input - cached - written
    cost = fresh * rates.fresh + cached * rates.cached + written * rates.cache_written + usage.output * rates.output
    return Usage(usage.input, usage.cached, usage.output, cost, usage.cache_written)


@lru_cache(maxsize=4096)
def _rates(model: str, size: int) -> _Rates | None:
    """They depend on the prompt's size."""
    samples = (Usage(size), Usage(size, cached=size), Usage(size, cache_written=size), Usage(size, output=size))
    costs = [cost / size for sample in samples if (cost := priced(sample, model).cost) is not None]
    if len(costs) < len(samples):
        return None
    fresh, cached, cache_written, with_output = costs
    return _Rates(fresh, cached, cache_written, with_output - fresh)
