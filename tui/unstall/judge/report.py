"""Reads the report lines of a reply, such as `DONE` and `BLOCKED: why`."""

import re
from dataclasses import dataclass

_FENCED = re.compile(r"^ *(```|~~~)[^`\n]*\n.*?(?:^ *\1|\Z)", re.M | re.S)
# No bullet here: "- DONE: the parser" is a line of a status list, not a claim on the task.
_CLAIM = re.compile(r"^[ \t*_`#]*(?<!\* )DONE(?![^\W_]|_\w|[*_`]*[?？])", re.M)
_LINE = re.compile(r"^[ \t*_`#-]*(BLOCKED|NEEDS_HUMAN|WAITING|FOUND|TASK|FIRST)[*_`]*[ \t]*(?:[:：](.*)|\r?$)", re.M)
_EMPTY = re.compile(r"\W*(none|nothing|no|n/?a|<[^>]*>)\W*", re.I)
_QUESTION_MARKS = ("?", "？", "؟")
_CLOSERS = " \t\r\n*_`\"')]”»」）"
_UNSTATED = "no reason given"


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


def read_report(reply: str) -> Report:
    # A fence quotes something else, unless the reply is nothing but fences.
    text = _FENCED.sub("", reply).strip() or reply
    lines: dict[str, list[str]] = {}
    for match in _LINE.finditer(text):
        value = re.sub(r"^[*_`]+\s", "", match[2] or "").strip()
        if not _EMPTY.fullmatch(value):
            lines.setdefault(match[1], []).append(value)

    def why(key: str) -> str:
        return (lines[key][0] or _UNSTATED) if key in lines else ""

    def each(key: str) -> tuple[str, ...]:
        return tuple(dict.fromkeys(filter(None, lines.get(key, ()))))

    asks = text.rstrip(_CLOSERS).endswith(_QUESTION_MARKS)
    return Report(
        claim=bool(_CLAIM.search(text)),
        blocked=why("BLOCKED"),
        needs_human=why("NEEDS_HUMAN"),
        waiting=why("WAITING"),
        question=text.strip().rpartition("\n")[2].strip() if asks else "",
        found=each("FOUND"),
        tasks=each("TASK"),
        first=each("FIRST"),
    )
