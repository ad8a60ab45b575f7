"""Reads what a reply reports: a claim, a question, and lines such as `BLOCKED: why`."""

import re
from dataclasses import dataclass
from functools import lru_cache

# Some servers put the opening tag in the prompt, so that the reply holds only the closing one.
_THOUGHT = r"(?:think|thinking|thought|reasoning|scratchpad)"
_REASONING = re.compile(rf"<{_THOUGHT}>.*?(?:</{_THOUGHT}>|\Z)|\A(?:(?!<{_THOUGHT}>).)*?</{_THOUGHT}>", re.I | re.S)
_FINAL_TAG = re.compile(r"</?final>", re.I)
_FENCED = re.compile(r"^ *(```|~~~)[^`\n]*\n.*?(?:^ *\1|\Z)", re.M | re.S)
_BLOCK_QUOTE = re.compile(r"^ *>.*", re.M)
_QUOTATION = re.compile(r'"[^"\n]*"|“[^“”\n]*”|«[^«»\n]*»|「[^「」\n]*」')
_CODE = re.compile(r"(?<=\S) +`[^`\n]+`")  # inside a sentence

_SENTENCE_END = re.compile(r"(?<=[.!?])[*_]*[ \t]+|(?<=[。！？؟])(?![*_])|\n")
_LIST_ITEM = re.compile(r"^[ \t]*(?:[-*+•|]|\w[.)]|\d+[.)]|\(\w\))[ \t].*", re.M)
_CLAIM = re.compile(r"[^\w\"'“‘]*_*(?:status\W+|all )?done_*[^\w?？:：…]*", re.I)
_CLAIM_WITH_SUMMARY = re.compile(r"[ \t*_`#]*(?:DONE[*_`]* *[:：,(]|(?i:done)[*_`]* *(?:[—–]|- )).*")
# These words only ever withhold a claim, which costs one more turn.
_UNFINISHED = re.compile(
    r"\b(?:still (?:open|to do|needs?|missing)|not (?:yet )?(?:done|finished|complete)|so far|yet to)\b"
    r"|^[^\w\n]*(?:to ?do|remaining|left to do|pending|in progress)[*_]*:(?!\W*(?:none|nothing))",
    re.I | re.M,
)

_GOES_ON = re.compile(
    r"\b(?:(?:next|now),? I(?:'ll|’ll| will| need)|let me (?!know)"
    r"|I(?:'ll|’ll| will) (?:now |next )?(?:start|begin|continue|implement|add|write|fix|finish))\b",
    re.I,
)

_KEYS = "BLOCKED|NEEDS_HUMAN|WAITING|FOUND|TASK|FIRST|CHECK"
_LINE = re.compile(rf"^[ \t*_`#-]*({_KEYS})[*_`]*[ \t]*(?:[:：](.*)|\r?$)", re.M)
_INLINE_CHECK = re.compile(r"[ \t,;(|—–-]{1,8}CHECK: ")
_EMPTY = re.compile(r"\W*(none|nothing|no|n/?a|<[^>]*>)\W*", re.I)
_UNSTATED = "no reason given"

_QUESTION_MARK = re.compile(r"(?:(?<=\S)\?|(?<=\w\s)\?(?! [a-z\d]))[*_`\"')\]”»」）]*(?=\s|$)|[？؟]")
_NEAR_THE_END = 300  # characters of prose that may follow a question, beside its options


@dataclass(frozen=True, slots=True)
class Report:
    claim: bool = False
    blocked: str = ""
    needs_human: str = ""
    waiting: str = ""
    question: str = ""
    found: tuple[str, ...] = ()
    tasks: tuple[str, ...] = ()
    first: tuple[str, ...] = ()
    goes_on: bool = False  # it says that work is left
    check: str = ""  # the agent's own test of this task
    task_checks: tuple[tuple[str, str], ...] = ()  # each of `tasks` and `first` that came with a check, and the check

    @property
    def gives_status(self) -> bool:
        """Whether it says where the task stands."""
        return bool(self.claim or self.blocked or self.needs_human or self.waiting or self.question or self.first)


@lru_cache(maxsize=8)  # The worker asks several times about each reply, and a stalled agent repeats its own.
def read_report(reply: str) -> Report:
    text = own_words(reply)
    lines: dict[str, list[str]] = {}
    task_checks = {}
    task, task_end = "", 0
    for match in _LINE.finditer(_INLINE_CHECK.sub(_own_line, text)):
        key, value = match[1], re.sub(r"^[*_`]+\s", "", match[2] or "").strip()
        if _EMPTY.fullmatch(value):
            continue
        if key == "CHECK" and task and match.start() <= task_end + 1:
            task_checks[task] = _command(value)
        else:
            lines.setdefault(key, []).append(value)
        task, task_end = value if key in ("TASK", "FIRST") else "", match.end()

    def why(key: str) -> str:
        return (lines[key][0] or _UNSTATED) if key in lines else ""

    def each(key: str) -> tuple[str, ...]:
        return tuple(dict.fromkeys(filter(None, lines[key]))) if key in lines else ()

    prose, checks = _LINE.sub("", text), each("CHECK")
    return Report(
        claim=_claims(prose),
        blocked=why("BLOCKED"),
        needs_human=why("NEEDS_HUMAN"),
        waiting=why("WAITING"),
        question=_question(prose),
        found=each("FOUND"),
        tasks=each("TASK"),
        first=each("FIRST"),
        goes_on=bool(_GOES_ON.search(prose) or _UNFINISHED.search(prose.replace("so far", ""))),
        check=_command(checks[-1]) if checks else "",
        task_checks=tuple(task_checks.items()),
    )


def without_reasoning(reply: str) -> str:
    text = reply.replace("\r\n", "\n")
    return _FINAL_TAG.sub("", _REASONING.sub("", text)) if "<" in text else text


def own_words(reply: str) -> str:
    """The reply without its reasoning, and without what it quotes in fences or with `>`."""
    text = without_reasoning(reply)
    # A fence quotes something else, unless the reply is nothing but fences.
    return _BLOCK_QUOTE.sub("", _FENCED.sub("", text).strip() or text).strip()


def sentences(text: str) -> list[str]:
    return [sentence.strip() for sentence in _SENTENCE_END.split(text) if sentence.strip()]


def _own_line(check: re.Match[str]) -> str:
    """Moves the check of `TASK: text CHECK: command` to a line of its own."""
    before = check.string[check.string.rfind("\n", 0, check.start()) + 1 : check.start()]
    return "\nCHECK: " if _LINE.match(before) else check[0]


def _command(value: str) -> str:
    """Models put the command in a code span, and often a remark after it: "`pytest -q` should pass"."""
    span = re.match(r"(?:[Rr]un )?(`+) ?(.+?) ?\1(?!`)", value)
    return span[2] if span else value


def _claims(prose: str) -> bool:
    if "done" not in prose.lower():
        return False
    # "- DONE: the parser" is a line of a status list, not a claim on the task.
    parts = sentences(_QUOTATION.sub("“”", _LIST_ITEM.sub("", prose)))
    for index, sentence in reversed(list(enumerate(parts))):
        if _CLAIM.fullmatch(sentence):
            return sentence.isupper() or not _UNFINISHED.search("\n".join(parts[index:]))
        if _CLAIM_WITH_SUMMARY.fullmatch(sentence):
            return not _UNFINISHED.search(prose)
    return False


def _question(prose: str) -> str:
    """The last question, if little but its options follows it."""
    unquoted = _CODE.sub(_blank, prose)
    for mark in reversed(list(_QUESTION_MARK.finditer(unquoted))):
        if len(_LIST_ITEM.sub("", prose[mark.end() :]).strip()) > _NEAR_THE_END:
            break
        line = prose[: mark.end()].rpartition("\n")[2]
        if any(character.isalpha() for character in line):
            return line.strip()
    return ""


def _blank(match: re.Match[str]) -> str:
    return " " * len(match[0])
