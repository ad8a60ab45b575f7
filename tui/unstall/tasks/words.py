"""What the words and signs of a task file mean. The words themselves are in words.toml."""

import re
import tomllib
import unicodedata
from functools import lru_cache
from pathlib import Path

from unstall.tasks.model import TaskState

# Importing importlib.resources would delay the monitor's first frame.
_LANGUAGES = tomllib.loads(Path(__file__).with_name("words.toml").read_text(encoding="utf-8"))
_ACCENTS = re.compile("[\u0300-\u036f]")
_WORD = re.compile(r"[^\W_]+")
_ASIDE = re.compile(r"[(（][^()（）]*[)）]")
_SECOND_NAME = re.compile(r"/|(?<=[A-Za-z]) (?=[\u4e00-\u9fff])")
_REASON = re.compile(r"[(（,，;:：|—–]| - |\. ")

QUOTE = "“"  # what follows it is only text
STATES: tuple[TaskState, ...] = ("ready", "active", "blocked", "dropped", "done")  # of two marks, the later one wins
_SIGNS: dict[TaskState, str] = {
    "ready": "⬜☐🔲⚪◻□",
    "active": "🔄🚧",
    "blocked": "⛔🚫🛑⏸",
    "done": "✅✔✓☑☒",
}
SIGNS = {sign: state for state, signs in _SIGNS.items() for sign in signs}
_BOXES: dict[TaskState, str] = {
    "ready": " _⏳",
    "active": "/~>*.",
    "blocked": "!?bBwW",
    "dropped": "-❌",
    "done": "xX√",
}
BOXES = SIGNS | {mark: state for state, marks in _BOXES.items() for mark in marks}


@lru_cache(maxsize=4096)
def name(text: str) -> str:
    """The bare words: "**À_faire:**" is "a faire"."""
    return " ".join(_WORD.findall(_ACCENTS.sub("", unicodedata.normalize("NFKD", text)).casefold()))


def _table(kind: str) -> dict[str, str]:
    tables = (language.get(kind, {}) for language in _LANGUAGES.values())
    return {name(word): meaning for table in tables for meaning, words in table.items() for word in words.split(",")}


def _states(kind: str) -> dict[str, TaskState]:
    return {word: state for word, meaning in _table(kind).items() for state in STATES if state == meaning}


def _other(meaning: str) -> set[str]:
    return {name(word) for language in _LANGUAGES.values() for word in language["other"].get(meaning, "").split(",")}


def _any_of(words: set[str] | dict[str, TaskState]) -> str:
    """A pattern for whole words. Chinese has no spaces between them."""
    return "|".join(rf"\b{word}\b" if word.isascii() else word for word in sorted(words, key=len)[::-1] if word)


_TAGS = _states("states")
_STATUSES = _states("statuses") | _TAGS
_OPENERS = _states("openers") | _states("headings")
_TAG_OPENER = re.compile(_any_of(_states("openers")))
_HEADING_OPENER = re.compile(_any_of(_OPENERS))
_SECTIONS = _table("sections") | _TAGS
_FIELDS = _table("fields")
_COLUMNS = _FIELDS | _table("columns")
_PRIORITIES = _table("priorities")
_NOTHING = _other("nothing")
_YES, _ORDERS = _other("yes") - {""}, _other("order") - {""}
_FILLER = re.compile(_any_of(_other("filler")))
LEADING = _other("leading") - {""}  # after these, a state word is part of the sentence: "Set it to DONE"


def _opened(opener: re.Pattern[str], words: str) -> TaskState | None:
    match = opener.match(words)
    return _OPENERS[match[0]] if match else None


def _core(words: str) -> str:
    return " ".join(_FILLER.sub("", words).split())


def before_reason(text: str) -> str:
    """The "Blocked " of "Blocked (ask Sam)"."""
    return _REASON.split(text, maxsplit=1)[0]


@lru_cache(maxsize=1024)
def tag_state(text: str) -> TaskState | None:
    """The state that a tag such as "blocked: no key" or "done 2026-01-05" gives."""
    first, *others = map(name, _REASON.split(text))
    state = _TAGS.get(first.rstrip("0123456789 ")) or _opened(_TAG_OPENER, first)
    if state in ("ready", "active") and any(_TAGS.get(other) == "done" for other in others):
        return None  # "(To do, Blocked, Done)" only lists states
    waits = any(_opened(_TAG_OPENER, other) == "blocked" for other in others)  # "(frontend, awaiting Sam)"
    return "blocked" if waits and state in ("ready", "active", None) else state


def is_state(text: str) -> bool:
    return len(text) < 30 and not text.startswith(QUOTE) and name(text) in _TAGS


def is_order(answer: str) -> bool:
    """Whether a person's answer starts by telling the agent to do the thing, as "Yes, do it" does."""
    first, second, *_ = (*map(name, _REASON.split(answer)), "")
    return (second if first in _YES else first) in _ORDERS


@lru_cache(maxsize=1024)
def status_state(text: str) -> TaskState | None:
    """The state that the value of a status field gives."""
    head = before_reason(text)
    sign = next((SIGNS[sign] for sign in head if sign in SIGNS), None)
    said = _STATUSES.get(name(head)) or tag_state(head) or _opened(_HEADING_OPENER, name(head))
    return said or sign or BOXES.get(head.strip("[]`*\ufe0f"))


def state_word(state: TaskState, like: str = "") -> str:
    """The word for a state, in the language and the letter case of `like`."""
    speakers = (
        language
        for language in _LANGUAGES.values()
        for words in (*language["states"].values(), *language.get("statuses", {}).values())
        if name(like) in map(name, words.split(","))
    )
    word: str = next(speakers, _LANGUAGES["en"])["states"][state].partition(",")[0]
    if like.isupper():
        return word.upper()
    return word if like == like.lower() else word.capitalize()


@lru_cache(maxsize=1024)
def section(title: str) -> str:
    """What a heading opens: a state, backlog, discoveries, prose, example or criteria. Else empty."""
    if len(title) > 60 or title.startswith(QUOTE):
        return ""
    words = name(_ASIDE.sub("", title)).strip("0123456789 ")
    found = _SECTIONS.get(words) or _SECTIONS.get(_core(words)) or _opened(_HEADING_OPENER, words)
    if words.endswith(" criteria"):
        return "criteria"
    if found == "example" and title.rstrip()[-1].isdigit():  # "Example 2" is one of several things to build
        return ""
    head = _SECOND_NAME.split(before_reason(title), maxsplit=1)[0]  # "Done: March", "Blocked / waiting", "Done 完成"
    return found or (section(head) if head != title else "")


@lru_cache(maxsize=1024)
def field(label: str) -> str:
    return "" if label.startswith(QUOTE) else _FIELDS.get(name(_ASIDE.sub("", label)), "")


def column(header: str) -> str:
    return "id" if header == "#" else _COLUMNS.get(name(header), "")


@lru_cache(maxsize=1024)
def priority(text: str) -> int | None:
    """0 is the most urgent."""
    if len(text) > 60 or text.startswith(QUOTE):
        return None
    if match := re.match(r"(?:priority |priorite )?p ?(\d)\b|priorit[ye] (\d)\b", name(text)):
        return int(match[1] or match[2])
    words = _core(name(before_reason(text)))
    return int(_PRIORITIES[words]) if words in _PRIORITIES else None


def is_nothing(text: str) -> bool:
    """Whether it is a way to write "none", or a placeholder such as `<task>`."""
    if text.startswith(QUOTE):
        return False
    bare = text.strip("*_`()（）[] ")
    words = name(before_reason(bare)[:60])
    if words in _NOTHING or not _WORD.search(bare) or re.fullmatch(r"<[^<>]*>", bare):
        return True
    first, _, rest = words.partition(" ")
    if first in _NOTHING or words[:2] in _NOTHING:  # "none yet", "aucune tâche en cours", "暂无任务"
        return _core(words) in _NOTHING or _core(rest) in _SECTIONS
    return first == "no" and _core(rest) in _SECTIONS
