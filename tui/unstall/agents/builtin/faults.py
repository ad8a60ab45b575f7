"""Turns a provider's error into a sentence, and into the kind of error that says what can help."""

import re
import time
from collections.abc import Mapping
from email.utils import parsedate_to_datetime

from unstall.agents.base import AgentError, Outage, Refused, UsageLimit
from unstall.agents.builtin.apis import Response, figure
from unstall.agents.builtin.conversation import Json
from unstall.agents.reset_times import reset_time
from unstall.text import one_line


class PassingFault(Outage):
    """It often passes within seconds, so the request is worth sending again inside the turn."""


class BrokenStream(PassingFault):
    """The connection ended after the server had begun its response."""


class BrokenOutput(PassingFault):
    """The connection ended after the model had begun to write, so the request was paid for."""


class Silence(Outage):
    """The server sent nothing for `silence_seconds`, which is too long to go through again inside the turn."""


class Rejected(AgentError):
    """The server found fault with the request itself, so sending the same one again cannot help."""

    def __init__(self, message: str, complaint: str) -> None:
        super().__init__(message)
        self.complaint = complaint  # the server's own words, with the parameter that it named
        self.speaks_of_size = bool(_SIZE_WORDS.search(complaint))


class NotFound(AgentError):
    """The server lacks the model, or the API."""

    def __init__(self, message: str) -> None:
        super().__init__(message, fatal=True)


class Overflow(AgentError):
    """The request is larger than the server will ever take."""

    def __init__(self, message: str, window: int | None) -> None:
        super().__init__(message)
        self.window = window  # in tokens, if the server said


class CutOff(AgentError):
    """The output cap ended a response before it made any call, which says nothing about the task."""

    def __init__(self, message: str, response: Response) -> None:
        super().__init__(message)
        self.response = response


def _words(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns), re.IGNORECASE)


_SAFETY_CODES = _words("_policy", "policy_?violation", "content_?filter", "invalid_prompt", "moderation", r"\brefusal")
_SAFETY_WORDS = _words(
    r"(was|been|is) flagged", r"(usage|content|content \w+) polic", "safety (system|reasons)", "content exists risk"
)
_ALLOWANCE_USED = _words("usage_limit_reached", r"reached your specified (\w+ )?API usage limit")
_BAD_KEY = _words("invalid_api_key", "API key (is )?not valid", "pass a valid API key")
_EMPTY_ACCOUNT = _words(
    "insufficient_quota", "credit.balance", "spend_limit_exceeded", "usage_limit_exceeded", "billing_hard_limit"
)
_NOT_IN_PLAN = _words("usage_not_included", "model is not supported when using")
_LARGER_THAN_THE_RATE = _words("(request|prompt|input) (is )?too large", "fewer tokens")
_LIMIT_AND_REQUEST = _words(r"limit:? (\d{4,10}), (?:used:? \d+, )?requested:? ~?(\d{4,10})")
_OVERFLOW = _words(
    "context.(length|size|window|limit)",
    "maximum (model|prompt|input|sequence) length",
    r"\b(prompt|input|request|conversation|messages?)( is| are|_)? ?too.(long|large)",
    r"too many (\w+ )?tokens",
    r"\b(input|prompt) token.{0,40}exceed",
    "token limit",
    "reduce the length",
)
_SIZE_WORDS = _words("token", "length", "long", "large", "big", "size", "exceed", "limit")
_STATED_WINDOW = re.compile(r"(?:limit|length|size|window|allowed|may use|>)(?: is| of)?[ :(]+(\d[\d,]{3,10})", re.I)
_LONGEST_WAIT = 24 * 3600
_MOST_READ = 4000  # characters of an error's message


def explain(server: str, model: str, body: object, status: int = 0, wait: float | None = None) -> AgentError:
    """The error for a response's body and HTTP status. An error inside a stream has no status of its own."""
    fields = _error_fields(body)
    codes = f"{fields.get('code')} {fields.get('type')}"
    message = _message(fields)
    said = one_line(message, 300).rstrip(".")
    everything = f"{codes} {message}"
    status = status or int(figure(fields, "code") or 0)
    wait = _wait_in(message) if wait is None else wait

    if _SAFETY_CODES.search(codes) or (status in (0, 400, 403) and _SAFETY_WORDS.search(message)):
        return Refused(f"{server} refused this task: {_explanation(fields, said)}")
    if _ALLOWANCE_USED.search(everything):
        return UsageLimit(f"The usage limit at {server} is reached ({said}).", _reset_time(fields, wait))
    if status == 401 or _BAD_KEY.search(everything):
        return AgentError(f"{server} refused the key ({said}). Set OPENAI_API_KEY to a valid one.", fatal=True)
    if status == 402 or _EMPTY_ACCOUNT.search(everything):
        return AgentError(f"The account at {server} is out of credit ({said}). Add some, or lift its cap.", fatal=True)
    if _NOT_IN_PLAN.search(everything):
        return AgentError(f"Your plan at {server} lacks {model} ({said}). Name another with --model.", fatal=True)
    if status in (404, 405, 501) or "model_not_found" in codes:
        advice = "Check --model, --api and --base-url, which usually ends in /v1"
        return NotFound(f"{server} does not serve the model {model} ({said}). {advice}.")
    if status == 403:
        return AgentError(f"{server} refused access ({said}). Check what the key may use.", fatal=True)
    is_rate_limit = status == 429 or bool(re.search("rate_limit|too_many_requests|429", codes))
    if status == 413 or (_is_larger_than_the_rate(message) if is_rate_limit else _OVERFLOW.search(everything)):
        return Overflow(f"{server} said: {said}.", _stated_window(fields, message))
    if is_rate_limit:
        return PassingFault(f"{server} is limiting the rate of requests: {said}.", retry_after=wait)
    if (400 <= status < 500 and status not in (408, 409, 424, 425, 499)) or (not status and "invalid_" in codes):
        complaint = f"{fields.get('param') or ''} {message}"
        return Rejected(f"{server} rejected the request ({said}).", complaint)
    return PassingFault(f"{server} failed{f' with HTTP {status}' if status else ''}: {said}.", retry_after=wait)


def _error_fields(body: object) -> Json:
    """Gemini wraps its error in a list, and a gateway may wrap it once more."""
    while True:
        if isinstance(body, list) and body:
            body = body[0]
        elif isinstance(body, dict) and isinstance(body.get("error"), dict):
            body = body["error"]
        else:
            return body if isinstance(body, dict) else {"message": body}


def _message(fields: Json) -> str:
    message = next(filter(None, map(fields.get, ("message", "detail", "error", "code"))), "no reason given")
    # OpenRouter says only "Provider returned error", and keeps that provider's words apart.
    metadata = fields.get("metadata")
    upstream = metadata.get("raw") if isinstance(metadata, dict) else None
    return (f"{message}: {upstream}" if upstream else str(message))[:_MOST_READ]


def _explanation(fields: Json, said: str) -> str:
    details = fields.get("misalignment")
    more = details.get("detailed_explanation") if isinstance(details, dict) else None
    return f"{said}. {one_line(str(more), 1000)}" if more else f"{said}."


def _is_larger_than_the_rate(message: str) -> bool:
    """No wait lets in a request that needs more than a whole minute's allowance."""
    figures = _LIMIT_AND_REQUEST.search(message)
    return bool(_LARGER_THAN_THE_RATE.search(message) or (figures and int(figures[2]) > int(figures[1])))


def _stated_window(fields: Json, message: str) -> int | None:
    if window := figure(fields, "n_ctx"):
        return int(window)
    stated = _STATED_WINDOW.search(message)
    window = int(stated[1].replace(",", "")) if stated else 0
    return window if window >= 1000 else None


def _reset_time(fields: Json, wait: float | None) -> float | None:
    seconds = figure(fields, "resets_in_seconds") or wait
    return figure(fields, "resets_at") or (time.time() + seconds if seconds else None)


def _wait_in(message: str) -> float | None:
    """A limit inside a stream has no header, and gives its wait in words: "Please try again in 1m2.5s"."""
    now = time.time()
    lifts_at = reset_time(message, now)
    return lifts_at - now if lifts_at else None


def retry_after(headers: Mapping[str, str]) -> float | None:
    """The seconds that the server asks us to wait."""
    text = headers.get("retry-after", "")
    try:
        seconds = float(text) if text[:1].isdigit() else parsedate_to_datetime(text).timestamp() - time.time()
    except (ValueError, OverflowError):
        return None
    return min(max(seconds, 0), _LONGEST_WAIT)
