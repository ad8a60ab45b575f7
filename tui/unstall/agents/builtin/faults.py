"""Turns a provider's errors into what the worker needs: a sentence, and whether waiting can help."""

import re
import time
from collections.abc import Mapping
from email.utils import parsedate_to_datetime
from typing import Any

from unstall.agents.base import AgentError
from unstall.text import one_line

_EMPTY_ACCOUNT = re.compile("insufficient_quota|credit_balance_exhausted|spend_limit_exceeded|usage_limit_exceeded")
_OVERFLOW_CODES = re.compile("context_length_exceeded|exceed_context_size_error")
# vLLM, LM Studio and most gateways have no code for an overflow.
_OVERFLOW_WORDS = re.compile(r"context.(length|size|window)|prompt is too long|maximum model length", re.IGNORECASE)
_LONGEST_WAIT = 24 * 3600


class Rejected(AgentError):
    """The server found fault with the request itself, so sending it again cannot help."""


class Overflow(AgentError):
    """The conversation is larger than the model's window."""

    def __init__(self, message: str, window: int | None) -> None:
        super().__init__(message)
        self.window = window  # in tokens, if the server said


def explain(server: str, model: str, body: object, status: int = 0, wait: float | None = None) -> AgentError:
    """The error for a response's body and HTTP status. An error inside a stream has no status of its own."""
    fields: Mapping[str, Any] = body if isinstance(body, dict) else {"message": body}
    codes = f"{fields.get('code')} {fields.get('type')}"
    said = one_line(str(fields.get("message") or fields.get("detail") or fields.get("code") or "no reason given"), 300)
    said = said.rstrip(".")
    if not status and isinstance(fields.get("code"), int):
        status = fields["code"]
    if status == 401 or "invalid_api_key" in codes:
        return AgentError(f"{server} refused the key ({said}). Set OPENAI_API_KEY to a valid one.", fatal=True)
    if status == 402 or _EMPTY_ACCOUNT.search(codes):
        return AgentError(f"The account at {server} is out of credit ({said}). Add some, or lift its cap.", fatal=True)
    if status == 404 or "model_not_found" in codes:
        advice = "Check --model, --api and --base-url, which usually ends in /v1"
        return AgentError(f"{server} does not serve the model {model} ({said}). {advice}.", fatal=True)
    if status == 403:
        return AgentError(f"{server} refused access ({said}). Check what the key may use.", fatal=True)
    if status == 429 or "rate_limit" in codes:
        return AgentError(f"{server} is limiting the rate of requests: {said}.", retry_after=wait)
    if status == 413 or _OVERFLOW_CODES.search(codes) or _OVERFLOW_WORDS.search(said):
        window = fields.get("n_ctx")
        return Overflow(f"{server} said: {said}.", window if isinstance(window, int) and window > 0 else None)
    if status in (400, 405, 415, 422):
        advice = 'Check --model and --api. A model that does not reason needs the setting `effort = ""`'
        return Rejected(f"{server} rejected the request ({said}). {advice}.")
    return AgentError(f"{server} failed{f' with HTTP {status}' if status else ''}: {said}.", retry_after=wait)


def retry_after(headers: Mapping[str, str]) -> float | None:
    """The seconds that the server asks us to wait."""
    text = headers.get("retry-after", "")
    try:
        seconds = float(text) if text[:1].isdigit() else parsedate_to_datetime(text).timestamp() - time.time()
    except ValueError:
        return None
    return min(max(seconds, 0), _LONGEST_WAIT)


def was_refused(error: BaseException | None) -> bool:
    """Whether nothing listens at the address, as against a network that is down."""
    if isinstance(error, BaseExceptionGroup):
        return any(map(was_refused, error.exceptions))
    if error is None:
        return False
    return isinstance(error, ConnectionRefusedError) or was_refused(error.__cause__ or error.__context__)
