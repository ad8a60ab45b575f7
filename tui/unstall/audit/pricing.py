"""Prices a response from rates that are looked up once, as `priced` is too slow to ask about every one."""

from functools import lru_cache

from unstall.prices import priced
from unstall.records import Usage

_SIZE_STEP = 1000  # tokens


def quickly_priced(usage: Usage, model: str) -> Usage:
    size = (max(usage.input - 1, 0) // _SIZE_STEP + 1) * _SIZE_STEP  # rounded up
    if usage.cost is not None or not (rates := _rates(model, size)):
        return usage
    fresh_rate, cached_rate, output_rate = rates
    cached = min(usage.cached, usage.input)
    cost = (usage.input - cached) * fresh_rate + cached * cached_rate + usage.output * output_rate
    return Usage(usage.input, usage.cached, usage.output, cost)


@lru_cache(maxsize=4096)
def _rates(model: str, size: int) -> tuple[float, float, float] | None:
    """USD for an input, a cached and an output token. They depend on the prompt's size."""
    fresh = priced(Usage(size), model).cost
    cached = priced(Usage(size, cached=size), model).cost
    with_output = priced(Usage(size, output=size), model).cost
    if fresh is None or cached is None or with_output is None:
        return None
    return fresh / size, cached / size, (with_output - fresh) / size
