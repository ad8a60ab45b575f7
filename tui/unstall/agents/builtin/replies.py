"""Finds what a reply asks for in plain text: fenced blocks, READ and RUN lines, and calls that came as text.

What a reply only quotes, or only thinks, is never among them.
"""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from markdown_it import MarkdownIt

_MARKDOWN = MarkdownIt("commonmark").disable(["html_block", "inline"])
_THOUGHT = re.compile(r"\A(\s*<think>)?.*?</think>[ \t]*$|\A\s*<think>.*?(</think>|\Z)", re.DOTALL | re.MULTILINE)
_ORDER = re.compile(r"(READ|RUN): *(\S.*)")
_PATH = re.compile(r"[\w./@+\[\]-]*(\.[A-Za-z]\w*|/[\w-]+|[A-Z]\w+file)")
_LABEL_MARKUP = re.compile(r"^[\s#*`/<!-]*?(?:(?:file(?:name)?|path)\W*[:=])?[\s*`\"']*(?=[\w.])|[\s*`\"':>/-]+$", re.I)
_INTRODUCES_QUOTE = re.compile(
    r"\b(original|current(ly)?|existing|old|buggy|wrong|examples?|usage|e\.g|log|quot\w+|not|never|\w+n't)\b", re.I
)
_POINTS_AT_BLOCK = re.compile(r"\b(here|this (is|was)|below|follow(s|ing)|examples?|usage|log|quot\w+)\b", re.I)
_INTRODUCES_WORK = re.compile(r"\b(correct(ed)?|fix(ed)?|updated?|revised|modified|new|replace)\b", re.I)
_CALL_OPENING = re.compile(r"^[ \t]*(<tool_call>|\[TOOL_CALLS\]|<\|python_tag\|>|<function=)", re.MULTILINE)
_BETWEEN_CALLS = re.compile(r"(\s|[,;]|</?tool_call>|\[TOOL_CALLS\]|<\|python_tag\|>)*")
_XML_CALL = re.compile(r"<function=(\w+)>(.*?)</function>", re.DOTALL)
_XML_PARAMETER = re.compile(r"<parameter=(\w+)>\n?(.*?)\n?</parameter>", re.DOTALL)
_LIKE_A_CALL = re.compile(r"\{\s*\"name\"\s*:\s*\"\w+\"\s*,\s*\"(arguments|parameters)\"")

TextCall = tuple[str, str]  # the tool's name, and its arguments as JSON


@dataclass(frozen=True, slots=True)
class Block:
    code: str
    language: str  # the fence's label
    path: str  # if the reply gives one for it
    lead_in: str  # the line above it


def blocks(reply: str) -> list[Block]:
    """The fenced blocks that are whole, and that the reply does not introduce as a quotation or an example."""
    reply = _with_longer_outer_fences(_spoken(reply))
    lines, found, quotes, previous_end = reply.split("\n"), [], 0, 0
    for token in _MARKDOWN.parse(reply):
        quotes += (token.type == "blockquote_open") - (token.type == "blockquote_close")
        if token.type != "fence" or not token.map:
            continue
        start, end = token.map
        lead_in = next((line.strip() for line in reversed(lines[previous_end:start]) if line.strip()), "")
        previous_end = end
        is_closed = end - start == token.content.count("\n") + 2 and lines[end - 1].strip().startswith(token.markup)
        if is_closed and not quotes and token.content.strip() and not _introduces_quote(lead_in):
            found.append(_block(token.content, token.info, lead_in))
    return found


def _with_longer_outer_fences(reply: str) -> str:
    """Models put a README with its own blocks inside a plain fence, which the first of those would close."""
    if "````" in reply:
        return reply
    lines = reply.split("\n")
    openings: list[int] = []
    for at, line in enumerate(lines):
        if re.fullmatch(r"``` ?[^`\s][^`]*", line) or (line.rstrip() == "```" and not openings):
            openings.append(at)
        elif line.rstrip() == "```":
            opening = openings.pop()
            if not openings:
                lines[opening], lines[at] = f"`{lines[opening]}", "````"
    if openings:
        lines[openings[0]] = f"`{lines[openings[0]]}"  # it is unfinished, and must not pass for whole
    return "\n".join(lines)


def _block(code: str, info: str, lead_in: str) -> Block:
    """Models put the path above the block, on its fence, or in its first line."""
    words = re.split(r"[\s:]+", info.strip())
    first_line, _, rest = code.partition("\n")
    path = next(filter(None, map(_path_in, (*words, lead_in))), "")
    inside = _path_in(first_line)
    is_comment = first_line.lstrip().startswith(("# ", "// ", "<!--", "/* ", "-- "))
    if inside and rest.strip() and (inside == path or (not path and is_comment)):
        path, code = inside, rest
    return Block(code, "" if _path_in(words[0]) else words[0].lower(), path, lead_in)


def _path_in(label: str) -> str:
    """The path, if the label is that and nothing else."""
    bare = label.strip(" \t*`\"':")
    if not _PATH.fullmatch(bare):
        bare = _LABEL_MARKUP.sub("", label[:300])
    return bare if len(bare) < 300 and _PATH.fullmatch(bare) else ""


def _introduces_quote(lead_in: str) -> bool:
    """Only the last sentence introduces the block, and names in it say nothing."""
    sentence = re.split(r"[.!?]\s+", re.sub(r"`[^`]*`|\S+[./_]\w{2,}", "", lead_in))[-1]
    if re.search(r"(\bnot|never|n't) (\w+ )?(apply|run|use|change|write|make|do)\b", sentence, re.I):
        return True
    if sentence.endswith(".") and not _POINTS_AT_BLOCK.search(sentence):
        return False  # It explains the fault, as in "The old loop does not stop.", and introduces nothing.
    return bool(_INTRODUCES_QUOTE.search(sentence)) and not _INTRODUCES_WORK.search(sentence)


def orders(reply: str) -> list[tuple[str, str]]:
    """Each `READ: path` and `RUN: command` that is a line of its own, outside any block or quotation."""
    reply = _spoken(reply)
    lines, found = reply.split("\n"), []
    for token in _MARKDOWN.parse(reply):
        if token.type == "paragraph_open" and token.level == 0 and token.map:
            for at in range(*token.map):
                above = next((line for line in reversed(lines[:at]) if line.strip()), "")
                is_quoted = above.rstrip().endswith(":") and _introduces_quote(above)
                if (order := _ORDER.fullmatch(_unticked(lines[at]))) and not is_quoted:
                    found.append((order[1], _unticked(order[2])))
    return list(dict.fromkeys(found))


def _unticked(text: str) -> str:
    text = text.strip()
    return text[1:-1] if text.count("`") == 2 and text[0] == text[-1] == "`" else text


def text_calls(reply: str) -> list[TextCall]:
    """The calls that make up the reply, or that end it under a server's own tag. All are whole, or none counts."""
    reply = _spoken(reply).strip()
    if fenced := re.fullmatch(r"```(?:json|tool_call|xml)?\n(.*)\n```", reply, re.DOTALL):
        reply = fenced[1]
    elif (opening := _CALL_OPENING.search(reply)) and not reply.startswith(("{", "[{")):
        before = reply[: opening.start()].rstrip()
        is_in_block = len(re.findall(r"^\s*(```|~~~)", before, re.MULTILINE)) % 2
        if is_in_block or (before.endswith(":") and _introduces_quote(before.rpartition("\n")[2])):
            return []
        reply = reply[opening.start() :]
    try:
        return list(_calls(reply))
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return []  # it is prose, or other JSON


def _calls(text: str) -> Iterator[TextCall]:
    at = 0
    while gap := _BETWEEN_CALLS.match(text, at):
        at = gap.end()
        if at == len(text):
            return
        if xml := _XML_CALL.match(text, at):
            yield xml[1], json.dumps(dict(_XML_PARAMETER.findall(xml[2])) or json.loads(xml[2].strip() or "{}"))
            at = xml.end()
        else:
            value, at = json.JSONDecoder(strict=False).raw_decode(text, at)
            yield from map(_call, value if isinstance(value, list) else [value])


def _call(value: dict[str, Any]) -> TextCall:
    value = value.get("function", value)
    arguments = value["arguments"] if "arguments" in value else value["parameters"]
    return str(value["name"]), arguments if isinstance(arguments, str) else json.dumps(arguments)


def has_broken_call(reply: str) -> bool:
    """Whether a reply in which no call was found has tried to make one."""
    unquoted = "\n".join(line for line in _spoken(reply).split("\n") if not line.lstrip().startswith(">"))
    return bool(_CALL_OPENING.search(unquoted) or _LIKE_A_CALL.search(unquoted))


def _spoken(reply: str) -> str:
    """The reply without the reasoning that some servers leave in it."""
    reply = reply.replace("\r\n", "\n").replace("\r", "\n")
    head = reply.partition("</think>")[0]
    return reply if "```" in head and "<think>" not in head[:20] else _THOUGHT.sub("", reply, count=1)
