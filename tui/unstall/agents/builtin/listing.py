"""What a server says of a model: its window, its size, and whether it runs the weights itself."""

import re
from dataclasses import dataclass

from unstall.agents.builtin.apis import figure
from unstall.agents.builtin.conversation import Json
from unstall.agents.builtin.endpoint import Endpoint

_WINDOW_FIELDS = ("max_model_len", "context_length", "context_window", "max_context_length", "max_input_tokens")
_ENGINES = ("llamacpp", "vllm", "sglang", "organization_owner")  # `owned_by`; the last is LM Studio's
_SIZE_IN_WORDS = re.compile(r"(\d+(?:\.\d+)?)([MB])")
_ASK_SECONDS, _LOAD_SECONDS = 5, 300


@dataclass(frozen=True, slots=True)
class Listing:
    window: int | None = None  # tokens
    # An address alone proves nothing: a gateway on this machine may bill, and so may a hosted vLLM. So a local model
    # is one at a private address, whose server also says that it runs the weights.
    is_local: bool = False
    parameters: float | None = None


async def ask_about(endpoint: Endpoint, model: str, *, may_load: bool) -> Listing | None:
    """None if it is too early to tell: the server is down, or would have to load the model."""
    if endpoint.has_openai_api:
        return Listing()  # their lists hold only names
    answer = await endpoint.ask("/models", _ASK_SECONDS)
    if answer is None:
        return None
    entries = _entries(answer, "data")
    entry = _named(entries, "id", model)
    if not entry and len(entries) == 1 and entries[0].get("owned_by") == "llamacpp":
        entry = entries[0]  # llama.cpp serves its one model under any name
    window = _window(entry)
    if window or entry.get("owned_by") in _ENGINES:
        is_local = endpoint.is_private and entry.get("owned_by") in _ENGINES
        return Listing(window, is_local, _parameters(entry))
    return await _ask_ollama(endpoint, model, may_load=may_load) if entry else Listing()


async def _ask_ollama(endpoint: Endpoint, model: str, *, may_load: bool) -> Listing | None:
    """Ollama cuts a prompt to its window with no error, and settles that window only as it loads the model."""
    running = await endpoint.ask(f"{endpoint.root}/api/ps", _ASK_SECONDS)
    if not running or "models" not in running:
        return Listing()
    if not _named(_entries(running, "models"), "name", model):
        if not may_load:
            return None
        await endpoint.ask(f"{endpoint.root}/api/generate", _LOAD_SECONDS, {"model": model, "stream": False})
        running = await endpoint.ask(f"{endpoint.root}/api/ps", _ASK_SECONDS) or {}
    # A cloud model, which Ollama only relays, is never among those that it runs.
    entry = _named(_entries(running, "models"), "name", model)
    return Listing(_window(entry), endpoint.is_private and bool(entry), _parameters(entry))


def _entries(answer: Json, field: str) -> list[Json]:
    entries = answer.get(field)
    return [entry for entry in entries if isinstance(entry, dict)] if isinstance(entries, list) else []


def _named(entries: list[Json], field: str, model: str) -> Json:
    names = (model.lower(), f"{model.lower()}:latest")
    return next((entry for entry in entries if str(entry.get(field)).lower() in names), {})


def _window(entry: Json) -> int | None:
    sizes = [figure(entry.get("meta"), "n_ctx"), *(figure(entry, field) for field in _WINDOW_FIELDS)]
    return next((int(size) for size in sizes if size and size >= 256), None)


def _parameters(entry: Json) -> float | None:
    """llama.cpp gives a number, and Ollama words such as "4.3B"."""
    details = entry.get("details")
    if isinstance(details, dict) and (size := _SIZE_IN_WORDS.fullmatch(str(details.get("parameter_size")))):
        return float(size[1]) * (1e9 if size[2] == "B" else 1e6)
    return figure(entry.get("meta"), "n_params") or None
