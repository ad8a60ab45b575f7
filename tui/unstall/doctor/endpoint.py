"""Examines the built-in agent's server. Listing its models is free; the tool calls are paid for."""

from collections.abc import AsyncIterator

import openai

from unstall.agents.builtin.endpoint import Endpoint
from unstall.agents.builtin.faults import explain
from unstall.agents.builtin.listing import Listing, ask_about
from unstall.doctor.finding import Finding
from unstall.doctor.tool_calls import try_tool_calls
from unstall.prices import priced
from unstall.records import Usage
from unstall.settings import DEFAULT_MODEL, Settings
from unstall.text import one_line

_SECONDS = 10
_SMALL_WINDOW = 8000


async def examine_endpoint(settings: Settings, *, call: bool) -> AsyncIterator[Finding]:
    model = settings.model or DEFAULT_MODEL
    endpoint = Endpoint(settings)
    async with endpoint.client:
        reached = await _list_models(endpoint, model)
        listing = await ask_about(endpoint, model, may_load=call) if reached.level != "fail" else Listing()
    yield reached
    if listing != Listing():
        yield _describe(model, listing)
    if settings.api == "chat" and endpoint.has_openai_api:
        text = "Over Chat Completions, OpenAI's models cannot reason while they have tools."
        yield Finding("endpoint", "warn", text, "Use `--api responses`.")
    may_be_billed = listing and not listing.is_local and not settings.subscription
    if may_be_billed and priced(Usage(input=1), model).cost is None:
        text = f"{model} has no known price, so `day_usd` cannot stop it unless the server reports each cost."
        yield Finding("endpoint", "warn", text, "If it costs money, set `day_tokens` to what you can afford.")
    if reached.level == "fail":
        return
    if call:
        yield await try_tool_calls(settings)
    else:
        yield Finding("endpoint", "ok", "Tool calls were not tried.", "`--call` tries them, with two small paid calls.")


def _describe(model: str, listing: Listing | None) -> Finding:
    if not listing:
        return Finding("endpoint", "ok", f"{model} is not loaded, so its window is not known.", "`--call` loads it.")
    facts = ["runs locally, so it costs nothing"] if listing.is_local else []
    if listing.window:
        facts.insert(0, f"has a window of {listing.window:,} tokens")
    text = f"{model} {' and '.join(facts)}."
    if listing.window and listing.window < _SMALL_WINDOW:
        advice = "That holds little code. Raise it in the server (Ollama: OLLAMA_CONTEXT_LENGTH; llama.cpp: -c)."
        return Finding("endpoint", "warn", text, advice)
    return Finding("endpoint", "ok", text)


async def _list_models(endpoint: Endpoint, model: str) -> Finding:
    server = endpoint.name
    try:
        names = [str(entry.id) for entry in (await endpoint.client.models.list(timeout=_SECONDS)).data]
    except openai.APIConnectionError as error:
        text = f"Cannot reach {server}: {one_line(str(error.__cause__ or '') or error.message).rstrip('.')}."
        return Finding("endpoint", "fail", text, "Start the server, or correct --base-url.")
    except (openai.APIError, ValueError, TypeError, AttributeError) as error:
        if isinstance(error, openai.APIStatusError) and error.status_code in (401, 402):
            return Finding.of("endpoint", explain(server, model, error.body, error.status_code))
        text = f"{server} answers, but does not list its models ({one_line(str(error), 100)})."
        return Finding("endpoint", "warn", text, "Check --base-url, which usually ends in /v1, or try `--call`.")
    if model in names or f"{model}:latest" in names or f"models/{model}" in names:
        return Finding("endpoint", "ok", f"{server} serves {model}.")
    return Finding(
        "endpoint", "warn", f"{server} does not list {model}.", f"Give --model one of: {one_line(', '.join(names))}"
    )
