"""Syntax colours for the lines of a diff, in the theme's own colours."""

import os
from collections.abc import Iterator, Sequence
from functools import cache

from pygments.lexer import Lexer
from pygments.lexers import find_lexer_class_for_filename
from pygments.token import Token
from textual.content import Content, Span

from unstall.app.diff.changed_words import changed_words
from unstall.app.diff.parsing import CODE, DiffLine
from unstall.app.styled_text import ACCENT, BOLD, MUTED, WARN

# Green and red are left to mean added and removed.
_STYLES = (
    (Token.Comment.Preproc, ACCENT),
    (Token.Comment, MUTED),
    (Token.String.Doc, MUTED),
    (Token.Literal, WARN),
    (Token.Keyword, ACCENT),
    (Token.Operator.Word, ACCENT),
    (Token.Name.Tag, ACCENT),
    (Token.Name.Decorator, ACCENT),
    (Token.Name.Function, BOLD),
    (Token.Name.Class, BOLD),
    (Token.Generic.Heading, BOLD),
    (Token.Generic.Subheading, BOLD),
)
# A passage is what is coloured in one go. Its size bounds the time that one key can take.
_SHORTEST_PASSAGE, _LONGEST_PASSAGE = 40, 100  # lines
_LONGEST_LINE = 400  # characters: a longer one is minified code or data


def passage_starts(lines: Sequence[DiffLine]) -> Iterator[int]:
    """Cuts a long hunk after a blank line where it can, as a string or a comment is least likely to be open there."""
    start = 0
    for index, line in enumerate(lines):
        size = index - start
        is_good_place = size >= _SHORTEST_PASSAGE and not lines[index - 1].text and _opens_a_block(line.text)
        if index == 0 or line.kind not in CODE or is_good_place or size >= _LONGEST_PASSAGE:
            start = index
            yield start


def _opens_a_block(code: str) -> bool:
    return code.rstrip().endswith(("{", "):")) or code.lstrip().startswith(("def ", "class ", "@"))


def coloured(passage: Sequence[DiffLine]) -> list[Content]:
    """The old and the new side are read apart, since only each by itself is valid code."""
    contents = [Content(line.text) for line in passage]
    if lexer := lexer_for(passage[0].path):
        has_removed = any(line.kind == "-" for line in passage)
        for sign in "-+" if has_removed else "+":
            side = [i for i, line in enumerate(passage) if line.kind in (sign, " ") and len(line.text) <= _LONGEST_LINE]
            for index, spans in zip(side, _spans([passage[i].text for i in side], lexer), strict=False):
                contents[index] = Content(passage[index].text, spans)
    for index, span in changed_words(passage):
        contents[index] = contents[index].stylize(span.style, span.start, span.end)
    return contents


def _spans(code: list[str], lexer: Lexer) -> Iterator[list[Span]]:
    """The coloured parts of each line."""
    text = "\n".join(code) + "\n"
    opening = '"""' if _starts_in_docstring(text) else ""
    closing = '"""' if (opening + text).count('"""') % 2 else ""
    spans: list[Span] = []
    column = -len(opening)
    for _, token, value in lexer.get_tokens_unprocessed(opening + text + closing):
        for number, part in enumerate(value.split("\n")):
            if number:
                yield spans
                spans, column = [], 0
            if part and (style := _style(token)):
                spans.append(Span(max(column, 0), column + len(part), style))
            column += len(part)


def _starts_in_docstring(text: str) -> bool:
    """A hunk often does, and its closing quotes would then turn all the code after them into a string."""
    before, quotes, after = text.partition('"""')
    if not (quotes and after.startswith("\n")):
        return False
    return not before.rstrip(" \nrfb").endswith((":", "=", "(")) and (bool(before.strip()) or text.count(quotes) == 1)


@cache
def _style(token: tuple[str, ...]) -> str:
    return next((style for kind, style in _STYLES if token[: len(kind)] == kind), "")


def lexer_for(path: str) -> Lexer | None:
    """The first call for a language is slow: it imports and compiles the lexer."""
    name = os.path.basename(path)
    suffix = os.path.splitext(name)[1]
    return _lexer(f"file{suffix}" if suffix else name)


@cache
def _lexer(name: str) -> Lexer | None:
    kind = find_lexer_class_for_filename(name)
    return kind() if kind else None
