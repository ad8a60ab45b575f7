"""What tokens cost, from the price list that genai-prices ships."""

import logging
from dataclasses import replace

from unstall.records import Usage

log = logging.getLogger(__name__)


def priced(usage: Usage, model: str) -> Usage:
    """The usage with its cost, which stays None for a model with no known price."""
    if usage.cost is not None or not model:
        return usage
    if model.endswith(":free"):  # OpenRouter's name for a model that it does not bill
        return replace(usage, cost=0.0)
    import genai_prices  # slow to import, and the first request goes out without it

    cached = min(usage.cached, usage.input)
    tokens = genai_prices.Usage(
        input_tokens=usage.input,
        cache_read_tokens=cached,
        cache_write_tokens=min(usage.cache_written, usage.input - cached),
        output_tokens=usage.output,
    )
    try:
        # Routers write "openai/gpt-5.4".
        price = genai_prices.calc_price(tokens, model.rpartition("/")[2])
    except (LookupError, ValueError) as error:  # ValueError: an agent reported a count that makes no sense
        log.debug("No price is known for %s: %s", model, error)
        return usage
    return replace(usage, cost=float(price.total_price))
