"""What one line says: its box, its tags, or the `Label: value` that it holds."""

import json
import re
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal, NamedTuple

from unstall.tasks import words
from unstall.tasks.blocks import Node, Span
from unstall.tasks.model import TaskState

KEYS = ("project", "auto", "human")

_SIGN = f"[{''.join(words.SIGNS)}]\ufe0f?"
_BOX = re.compile(r"(?:`|\*\*)?\[(?P<mark> *[^\]\s]?\ufe0f? *)\](?![(\[:])(?:`|\*\*)?\*?(?:\s+|$|(?=\w))")
_SIGN_BOX = re.compile(rf"(?P<mark>{_SIGN})\s*")
_LITERAL = re.compile(r"`[^`]*`|“[^“”]*”|\"[^\"]*\"")
_COULD_BE_TAGGED = re.compile(rf"[*\[(（【#@:：—–|~`_]|- |[A-Z]{{3}}|{_SIGN}")
_TAG = re.compile(
    rf"""(?<!\S)(?: \*{{0,2}}\[(?P<square>[^\[\]]{{1,300}})\](?![(\[])\*{{0,2}}
                  | [*_]{{0,2}}\((?P<round>[^()]{{1,300}})\)[*_]{{0,2}}
                  | (?P<emphasis>\*\*|__|\*|_|`)(?P<bold>[^*\s][^*]{{0,300}}?)(?P=emphasis)(?!\w):?
                  | [#@](?P<hash>[\w-]+) )
        | [（【](?P<wide>[^（）【】]{{1,300}})[）】]
        | (?P<sign>{_SIGN})
        | ^(?P<label>\w[\w -]{{0,24}}?)\s*[:：](?=\s|[^\x00-\x7f])
        | (?<!\S)(?:[—–|]|--?)\s+(?P<dash>[^\W\d](?:(?!\s[—–|-]\s)[^*\[]){{1,300}})$
        | (?<!\S)(?P<caps>[A-Z][A-Z_]{{2,30}}(?:[ ][A-Z]{{2,12}})?(?::\s[^*\[]{{1,300}}$)?)(?!\S)""",
    re.VERBOSE,
)
_TAG_GROUPS = ("square", "round", "bold", "hash", "wide", "sign", "label", "dash", "caps")
_ENDS_A_TAG = re.compile(rf"\s*(?:$|[-—–|:,;.(\[*#@（]|\d{{4}}-|{_SIGN})")
_FIELD = re.compile(r"(?P<label>[^:：=→“\"]{1,48}?)\s*(?:[:：=→]|->)")
_LOOSE_KEY = re.compile(r"(?P<label>\*\*[^*]{1,40}\*\*|\[[^\]]{1,40}\]|[\w ]{1,40}?(?= [-—–] ))(?: [-—–])?(?= )")
_LABEL = re.compile(r"(?:\*\*|__)[^*]{1,60}(?:\*\*|__)\s*[:：]?|.{1,200}[:：]")
_LABELLED = re.compile(r"[*_`]*\w[\w -]{0,30}[*_`]*\s*(?:[:：][*_`]*(?:\s|$)|=)")
_EMPHASIS = re.compile(r"(?<!\w)(?:\*+|_+|`)")
_STRUCK = re.compile(r"~~.+~~")
_IDENTIFIER = re.compile(r"[*\[`]*((?:[A-Za-z]{1,10}-?|#|[Tt]ask )\d+[a-z]?|\d+(?:\.\d+)*)\b")
_PHASE = re.compile(r"\W*(?i:phase|stage|step|milestone|task|chunk|[ée]tape|阶段)(?: ?\d| [A-Z]\b)")
_PLAN_STEP = re.compile(r"\W*T\d{3}\b")
_COMPLETE = re.compile(r"\s*(?:[-—–:(\[*✅]+\s*|\s(?=COMPLETE))((?i:complete))\W*$")


class Mark(NamedTuple):
    """A place that gives a task a state."""

    kind: Literal["box", "tag", "status"]
    state: TaskState
    word: Span  # what to replace to change the state
    whole: Span  # what to delete to remove it
    reason: str = ""


@dataclass(slots=True)
class Title:
    text: str
    span: Span  # all that follows the box
    marks: list[Mark]
    priority: int | None = None


class Field(NamedTuple):
    name: str
    value: str
    span: Span  # of the value
    node: Node


def box(node: Node) -> tuple[Mark, int] | None:
    """The box that opens the node, and where the words after it start."""
    match = _BOX.match(node.text) or ((node.kind == "item" or node.text[:1] in "☐☑☒") and _SIGN_BOX.match(node.text))
    if not match:
        return None
    mark = match["mark"].strip(" \ufe0f") or " "
    if mark.isdigit() or mark == "P":  # a footnote, or Spec Kit's "parallel"
        return None
    span = Span(node.line, node.start + match.start("mark"), node.start + match.end("mark"))
    if mark not in words.BOXES:
        return Mark("box", "blocked", span, span, f"its mark [{mark}] is not a known one"), match.end()
    return Mark("box", words.BOXES[mark], span, span), match.end()


def title(node: Node) -> Title:
    """The node's words, apart from its box and from the tags that give it a state."""
    mark, skip = box(node) or (None, 0)
    text, start = node.text[skip:], node.start + skip
    found = Title(text, Span(node.line, start, start + len(text)), [mark] if mark else [])
    if node.kind == "heading" and (said := _COMPLETE.search(text[:200])):  # elsewhere, the word is mostly a verb
        word = Span(node.line, start + said.start(1), start + said.end(1))
        found.text = text[: said.start()]
        found.marks.append(Mark("tag", "done", word, word))
    if _COULD_BE_TAGGED.search(found.text):
        _take_tags(found)
    return found


@lru_cache(maxsize=16)
def _tags(text: str) -> list[tuple[re.Match[str], str]]:
    """Each bracket, emphasis or sign at either end of the text that names a state or a priority, with its kind."""
    masked = _LITERAL.sub(_masked, text)
    found, position, opening = [], 0, 0
    while match := _TAG.search(masked, position):
        kind = next(group for group in _TAG_GROUPS if match[group])
        is_first = match.start() - opening < 4 and not masked[opening : match.start()].strip()
        said = match[kind]
        has_meaning = kind == "sign" or words.tag_state(said) or (kind != "dash" and words.priority(said) is not None)
        if has_meaning and (is_first or _ENDS_A_TAG.match(masked, match.end())) and not _is_prose(masked, match, kind):
            found.append((match, kind))
            position = match.end()
        else:
            position = match.start() + 1  # a tag may stand inside it
        if is_first and (has_meaning or kind == "square"):
            opening = match.end()
    return found


def _take_tags(found: Title) -> None:
    text, (line, start, _) = found.text, found.span
    tags, kept, position = [], [], 0
    for match, kind in _tags(text):
        said = text[match.start(kind) : match.end(kind)]
        state = words.SIGNS[said[0]] if kind == "sign" else words.tag_state(match[kind])
        if not state:
            found.priority = words.priority(match[kind]) if found.priority is None else found.priority
            continue
        head = text[position : match.start()].rstrip()
        begin = position + len(head[:-2].rstrip() if head.endswith((" -", " —", " –")) else head)
        end = match.end() if begin else len(text) - len(text[match.end() :].lstrip())
        at = start + match.start(kind)
        word = Span(line, at, at + len(words.before_reason(said).rstrip()))
        reason = said if state == "blocked" and kind != "sign" else ""
        tags.append(Mark("tag", state, word, Span(line, start + begin, start + end), reason))
        kept.append(text[position:begin])
        position = end
    if tags and (rest := "".join([*kept, text[position:]]).strip().lstrip("-—–: ")):
        found.text = rest
        found.marks += tags
    if struck := _STRUCK.match(found.text):
        for at in (start + text.index("~~"), start + text.rindex("~~")):
            found.marks.append(Mark("tag", "dropped", Span(line, at, at + 2), Span(line, at, at + 2)))
        found.text = struck[0][2:-2]


def _masked(match: re.Match[str]) -> str:
    """Code and quotations hold no tags, but `AWAITING_APPROVAL` is one: to miss it would do harm."""
    is_tag = re.fullmatch("`[A-Z_ ]+`", match[0]) and words.tag_state(match[0]) == "blocked"
    return match[0] if is_tag else "\x01" * len(match[0])


def _is_prose(text: str, match: re.Match[str], kind: str) -> bool:
    before = text[max(0, match.start() - 12) : match.start()].split()
    if kind == "caps" and not before:  # "TODO list is slow" has no tag, "BLOCKED Ship it" has one
        return not text[match.end() :].lstrip(" -—–")[:1].isupper()
    return kind in ("bold", "caps", "hash", "sign") and bool(before) and words.name(before[-1]) in words.LEADING


def field(node: Node, *, yaml: bool = False) -> Field | None:
    """The node as `Label: value`, however decorated, if the label is a known one."""
    if not (parts := _field_parts(node.text)):
        return None
    name, start, end = parts
    value = node.text[start:end]
    return Field(name, unquoted(value) if yaml else value, Span(node.line, node.start + start, node.start + end), node)


@lru_cache(maxsize=1024)
def _field_parts(text: str) -> tuple[str, int, int] | None:
    """The field's name, and where its value starts and ends."""
    match = _FIELD.match(text)
    name = words.field(match["label"]) if match else ""
    boxed = _BOX.match(text)
    if not name or boxed:  # Only the two main keys may lack a colon, or follow an open box.
        match = match if name else _LOOSE_KEY.match(text)
        name = words.field(match["label"]) if match else ""
        if name not in ("auto", "human") or (boxed and boxed["mark"].strip()):
            return None
    assert match
    start, end = match.end(), len(text)
    opener = _EMPHASIS.search(match["label"])
    if opener and opener[0] not in match["label"][opener.end() :][-3:]:  # it closes after the colon, or at the end
        if text.startswith(opener[0], start):
            start += len(opener[0])
        elif text.endswith(opener[0]):
            end -= len(opener[0])
    value = text[start:end].lstrip()
    return name, end - len(value), end - len(value) + len(value.rstrip())


def unquoted(value: str) -> str:
    """A value of the front matter without YAML's quotes."""
    if value.startswith('"'):
        with suppress(ValueError):
            return str(json.loads(value))
    if len(value) > 1 and value[0] == value[-1] == "'":
        return value[1:-1].replace("''", "'")
    return "" if value in ("|", ">", "|-", ">-") else value


def status(found: Field) -> Mark | None:
    """The mark that a status field makes. None if its value is no known state."""
    state = words.status_state(found.value) if found.value.strip("-—– ") else "ready"
    if not state:
        return None
    line, start, _ = found.span
    head = words.before_reason(found.value)
    word = head.strip("*_` ")
    start += head.find(word)
    reason = found.value if state == "blocked" else ""
    return Mark("status", state, Span(line, start, start + len(word)), found.span, reason)


def is_label(node: Node) -> bool:
    """Whether the line only announces what follows, as "Done:" and "**Done**" do."""
    return node.text[-1:] in ":：*_" and bool(_LABEL.fullmatch(node.text))


def is_labelled(node: Node) -> bool:
    return bool(_LABELLED.match(node.text))


def identifier(text: str) -> str:
    """The "T-2" of "T-2 Fix the total"."""
    match = _IDENTIFIER.match(text)
    return match[1] if match else ""


def is_phase(heading: Node) -> bool:
    """Whether it opens a part of a plan: "Phase 2", "2. Models" above a task 2.1, or any topic above a task T004."""
    if _PHASE.match(heading.text):
        return True
    number, step = identifier(heading.text), _first_step(heading)
    if number.isdigit() and step.startswith(f"{number}."):
        return True
    return bool(_PLAN_STEP.match(step)) and not words.section(heading.text) and words.priority(heading.text) is None


def _first_step(heading: Node) -> str:
    for node in heading.children:
        if box(node):
            return title(node).text
        if node.kind == "heading" and (step := _first_step(node)):
            return step
    return ""
