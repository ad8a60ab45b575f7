"""Separates the tests that live inside a source file from the rest of it."""

import re

_DOCTEST = re.compile(r"""^[ \t]*>>>.*(?:\n(?![ \t]*(?:$|\"\"\"|'''|```)).*)*""", re.M)
_PYTHON_TEST = re.compile(
    r"""^(?:@.*\n){0,8} (?: (?:async\ )?def\ _?(?:self_?)?test | class\ \w+\(.*TestCase\) ) .* (?:\n+[ \t].*)*
    | ^(?:if\ __name__.*\n(?:\n*[ \t].*\n)*?\n*[ \t]+)? assert\b.* (?:\n+[ \t].*)*
    | ^(?:(?:sys\.|os\._)?exit\(0?\)|raise\ SystemExit(?:\(0?\))?|__test__\ =.*)[ \t]*$  # ways to run none of them
    """,
    re.M | re.X,
)
_RUST_DOCTEST = re.compile(r"^[ \t]*//[/!] *```.*\n(?:[ \t]*//[/!].*\n)*?[ \t]*//[/!] *```", re.M)
_RUST_TEST = re.compile(r"(?:#\[[^\]\n]*\]\s*){0,5}#\[(?:cfg\((?:all\()?test\b|(?:\w+::)?test\b)")
_VITEST_BLOCK = re.compile(r"if \(import\.meta\.vitest\)")
# Strings and comments are matched so that a brace inside one is passed over.
_BRACE = re.compile(r""""(?:\\.|[^"\\])*"|'\\?.'|//.*|[{};]""")


def split_tests(path: str, text: str) -> tuple[str, list[str]]:
    """The text without its inline tests, and those tests."""
    text = text.replace("\r\n", "\n")
    if path.endswith(".rs"):
        spans = [match.span() for match in _RUST_DOCTEST.finditer(text)] + blocks(_RUST_TEST, text)
    elif path.endswith((".js", ".ts", ".jsx", ".tsx")):
        spans = blocks(_VITEST_BLOCK, text)
    elif path.endswith(".py"):
        spans = [match.span() for pattern in (_DOCTEST, _PYTHON_TEST) for match in pattern.finditer(text)]
    else:
        spans = [match.span() for match in _DOCTEST.finditer(text)]
    rest, position = [], 0
    for start, end in sorted(spans):
        rest.append(text[position:start])
        position = max(position, end)
    return "".join((*rest, text[position:])), [text[start:end] for start, end in spans]


def blocks(opening: re.Pattern[str], text: str) -> list[tuple[int, int]]:
    """The span from each match of `opening` to the end of the braces or the statement that follows it."""
    spans: list[tuple[int, int]] = []
    position = 0
    while match := opening.search(text, position):
        position = _block_end(text, match.end())
        spans.append((match.start(), position))
    return spans


def _block_end(text: str, start: int) -> int:
    depth = 0
    for token in _BRACE.finditer(text, start):
        depth += {"{": 1, "}": -1}.get(token[0], 0)
        if depth <= 0 and token[0] in ("}", ";"):
            return token.end()
    return len(text)
