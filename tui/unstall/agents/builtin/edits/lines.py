"""Small things that every kind of edit needs to know about lines."""

import re

# How models say that they left code out: dots alone, or a comment about the rest.
_ELISION = re.compile(
    r"\s*(\.\.\.|…)\s*$"
    r"|\s*(#|//|/\*|<!--|--|\.\.\.)\s*[(\[]?(\.\.\.|…|(the )?(rest of|remaining|existing|other|previous) "
    r"(the |your )?(code|file|function|method|class|logic|implementation)|unchanged|same as before)",
    re.IGNORECASE,
)


def split(text: str) -> list[str]:
    """Unlike `str.splitlines`, this leaves form feeds and their kin inside their lines, as parsers do."""
    return text.removesuffix("\n").split("\n") if text else []


def join(lines: list[str], like: str = "\n") -> str:
    """The last line has an end, unless the text `like` lacks one."""
    text = "".join(f"{line}\n" for line in lines)
    return text if like.endswith("\n") or not like else text.removesuffix("\n")


def indent_of(line: str) -> str:
    return line[: len(line) - len(line.lstrip())]


def moved(line: str, old_indent: str, new_indent: str) -> str:
    """The line with the start of its indentation exchanged."""
    if not line.strip() or not line.startswith(old_indent):
        return line
    return new_indent + line[len(old_indent) :]


def leaves_code_out(new: list[str], old: list[str]) -> bool:
    """Whether `new` has a placeholder for code, which `old` does not have."""
    known = {line.strip() for line in old}
    return any(_ELISION.match(line) and line.strip() not in known for line in new)
