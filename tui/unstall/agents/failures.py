"""Tells from an outside agent's words what went wrong, and so whether to wait, to park the task or to stop."""

import re
import time

from unstall.agents.base import AgentError, Outage, Refused, UsageLimit
from unstall.agents.reset_times import reset_time
from unstall.text import one_line

_WORDS_READ = 4000  # characters
_LONGEST_NOTICE = 500  # characters
_BRIEF_WAIT = 600  # seconds; a rate limit that lasts longer is an allowance that is used up

_PERIOD = r"(?:usage|session|plan|subscription|message|daily|weekly|monthly|\d+[- ]hour)"
_ALLOWANCE_USED = (
    rf"(?:{_PERIOD}[ _]){{1,2}}(?:limit|quota|cap|allowance)s?[ _](?:has been |was |is )?"
    r"(?:reached|exceeded|exhausted|hit|used up)"
    r"|you(?:['’]ve| have)? (?:hit|reached|exhausted|exceeded|used(?: up| all(?: of)?)?) (?:your|the) "
    r"(?:[\w.()'-]+ ){0,4}(?:limit|quota|capacity|allowance)s?"
    r"|you(?:['’]re| are) out of (?:\w+ ){0,2}(?:usage|messages|requests)"
)
_SIGNED_OUT = (
    r"(?:sign|log)[ -]?in again|run /login|re-?authenticate|refresh_token_\w+"
    r"|(?:oauth|access|refresh|auth\w*) token (?:has |is |was )?(?:expired|revoked|refresh failed)"
    r"|(?:sign-in|login|credentials?) (?:has |have )?expired"
)


def _words(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.IGNORECASE)


def _status(codes: str) -> str:
    """A pattern for an HTTP status, where the text shows that the number is one."""
    return rf"(?:^|(?:status|code|http|error)\W{{1,3}})(?:{codes})\b"


_SAFETY_STOP = _words(
    r"misalignment|provider_refusal|(?:cyber|bio|content)_(?:policy|filter)|invalid.prompt"
    r"|violat\w+ (?:our|the) usage polic|flagged (?:for|as) (?:possible|potential)"
    r"|stopped for safety|for safety reasons"
)
_ALLOWANCE = _words(rf"{_ALLOWANCE_USED}|usage[ _]limit")
_NO_CREDIT = _words(
    rf"{_status('402')}|insufficient[ _](?:quota|credits?|balance|funds)|out of credits|credit balance|spend cap"
    r"|plan and billing|exceeded your current quota"
)
_RATE_LIMIT = _words(rf"{_status('429')}|rate[ _-]?limit|too many requests|quota|resource.exhausted|cooldown")
_OVERFLOW = _words(
    r"ran out of room|context[ _](?:length|window|overflow|is too)|prompt (?:is )?too (?:long|large)|request too large"
    r"|too many (?:input )?tokens"
)
_SIGN_IN = _words(rf"{_status('401')}|{_SIGNED_OUT}|(?:invalid|incorrect|no)[ _]api[ _]key|authentication_\w+")
_NOT_SET_UP = _words(
    rf"{_status('40[34]')}|^missing environment variable|usage_not_included|with your chatgpt plan, upgrade"
    r"|model_not_found|unknown model|model\b.{0,60}(?:not supported|does not exist|retired)"
    r"|unsupported[ _](?:model|parameter|value)|unknown[ _]parameter"
)
_UNREACHABLE = _words(
    r"timed out|stream disconnected|connection (?:error|failed|refused|reset)|econn\w+|enotfound|etimedout|dns lookup"
    r"|fetch failed|network|not reachable|gateway (?:closed|timeout)"
)
_DOWN = _words(rf"{_status('5[0-9][0-9]|408')}|overloaded|at capacity|high demand|server[ _]error|unavailable")
_BAD_REQUEST = _words(rf"{_status('400|422')}|invalid_request")

# A reply counts only if a line opens with these words, and they are a whole clause: "Usage limit reached for Pro."
_NOTICE = _words(
    r"(?m)^[^\w\n\"'“`*>-]*(?:(?:\w+ )?error:? )?(?:\d{3}:? )?"
    r"(?:(?:your|claude|codex|chatgpt|openai|gemini|copilot|opus|sonnet|code|ai|api|pro|free|tier) ){0,3}"
    rf"(?:{_ALLOWANCE_USED}|(?:rate limit|limit|quota) (?:reached|exceeded))"
    r"(?: ?[.!,;:|(·∙•—–-]| (?:for|on|until|of) |\s*$)"
    r"|^[^\w\n]*api error:? (?:\(?[45]\d\d|connection error|request timed out|overloaded)"
    r"|^[^\w\n]*(?:invalid api key|not logged in|oauth token has expired|login expired)\b.*/login"
    r"|^[^\w\n]*(?:error: )?(?:your )?(?:session|sign-in|login|access token) (?:has expired|could not be refreshed)\b"
    r"|^credit balance is too low"
)
_QUOTE_FOLLOWS = re.compile(r"(?::|```\w*)\Z")
_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_CLAIM = re.compile(r"^[^\w\n]*DONE\b", re.MULTILINE)


class ConversationTooLong(AgentError):
    """The conversation has outgrown the model's window, so it must not be continued."""


def failure(agent: str, said: str, code: str = "") -> AgentError:
    """The error for a turn that is known to have failed. `code` is the provider's name for it, if that was kept."""
    return known_failure(agent, said, code) or AgentError(f"{agent} failed: {one_line(said, 400)}")


def known_failure(agent: str, said: str, code: str = "") -> AgentError | None:
    """None if the words show no fault of the provider or the account."""
    words, quoted = f"{said[:_WORDS_READ]}\n{code}", one_line(said, 400)
    failed = f"{agent} failed: {quoted}"
    if _SAFETY_STOP.search(words):
        return Refused(f"{agent}'s provider refused the task: {quoted}")
    if _OVERFLOW.search(words):
        return ConversationTooLong(failed)
    if limit := _limit(agent, words, quoted):
        return limit
    if _SIGN_IN.search(words) and not _UNREACHABLE.search(words):  # A sign-in cannot be renewed while offline.
        return AgentError(f"{failed.rstrip('.')}. Renew its sign-in or its key, then start again.", fatal=True)
    if _NOT_SET_UP.search(words):
        return AgentError(failed, fatal=True)
    if _UNREACHABLE.search(words) or _DOWN.search(words):
        return Outage(failed)
    if _BAD_REQUEST.search(words):
        return Refused(f"{agent}'s provider refused the request: {quoted}")
    return None


def _limit(agent: str, words: str, quoted: str) -> AgentError | None:
    no_credit, rate_limit = _NO_CREDIT.search(words), _RATE_LIMIT.search(words)
    allowance = not no_credit and _ALLOWANCE.search(words)
    if not (allowance or no_credit or rate_limit or "limit" in words.lower()):
        return None
    now = time.time()
    resets_at = reset_time(words, now)
    if allowance or (resets_at and resets_at - now > _BRIEF_WAIT):
        return UsageLimit(f"{agent} has reached its usage limit: {quoted}", resets_at)
    if no_credit and not resets_at:
        return AgentError(f"{agent}'s account is out of credit: {quoted}", fatal=True)
    if rate_limit or resets_at:
        return Outage(f"{agent} is being rate-limited: {quoted}", retry_after=resets_at and resets_at - now)
    return None


def failure_in_reply(agent: str, reply: str) -> AgentError | None:
    """Some programs print a notice, such as a usage limit, in place of the model's reply, and exit with code 0.

    A reply that only speaks of such things is no failure, and neither is one that claims the task.
    """
    # What follows a notice is at most a little advice, so only the end of a reply can hold one.
    text = _COLOUR.sub("", reply.rstrip()[-_WORDS_READ:])
    notice = _NOTICE.search(text, max(0, len(text) - _LONGEST_NOTICE))
    if not notice or _CLAIM.search(reply) or _QUOTE_FOLLOWS.search(text[: notice.start()].rstrip()):
        return None
    said = text[notice.start() :]
    return known_failure(agent, said) or Outage(f"{agent} failed: {one_line(said, 400)}")
