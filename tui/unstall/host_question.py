"""The question that a refused host becomes. Its own words name the hosts, so a yes allows just what the person read."""

import re
from collections.abc import Sequence

MOST_HOSTS = 4

_HOST = r"[a-z0-9_.:\[\]-]+"
_QUESTION = re.compile(rf"May commands reach ({_HOST}(?:, {_HOST}){{0,{MOST_HOSTS - 1}}})\? Answer yes to allow")
_NO = re.compile(
    r"\b(no|nope|not|never|neither|nothing|none|dont|cannot|deny|denied|refuse|block|without|instead|only|except|but"
    r"|unless|if|later|wait|rather)\b|n['’]t\b|\?"
)
_YES = re.compile(r"(please\W+)?(yes|allow)\b.*", re.DOTALL)
# These also begin answers that go on to say something else, as in "OK, use the copy in vendor".
_ASSENT = re.compile(
    r"((y|yes|yep|yeah|ok|okay|sure|fine|allowed|approved?|go ahead|do it|allow( it| that)?)\b\W*)+(please|thanks)?\W*"
)


def question(hosts: Sequence[str]) -> str:
    return f"May commands reach {', '.join(hosts[:MOST_HOSTS])}? Answer yes to allow that in this workspace."


def asked_hosts(note: str) -> list[str]:
    """The hosts that a parked task's note asks for, if it does."""
    return match[1].split(", ") if (match := _QUESTION.match(note)) else []


def says_yes(answer: str) -> bool:
    """In doubt it does not."""
    words = re.sub(r"\S+\.[a-z]\S*|\bno problem\b", "", answer.lower()).strip(" \n\"'*")
    return not _NO.search(words) and bool(_YES.fullmatch(words) or _ASSENT.fullmatch(words))
