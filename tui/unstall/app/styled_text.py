"""The one way that text reaches the screen: secrets masked, control codes shown, and markup never parsed."""

import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from textual.content import Content

from unstall.journal.masker import masker_for
from unstall.masking import Masker
from unstall.text import printable

MUTED, ACCENT, GOOD, WARN, BAD, BOLD = "$muted", "$accent", "$good", "$warn", "$bad", "bold"
BLANK = Content()
_CODE = re.compile(r"(?<!`)`([^`]+)`(?!`)")
_RULE = "$border"
_LONGEST_LINE = 20_000  # More than fills any screen.
_FOLDERS_SEARCHED = 50


_masker = Masker.from_environment()


def mask_secrets_of(root: Path) -> None:
    """The worker masks all that it reports. This is for the task file, so a quick look near the top will do."""
    global _masker
    _masker = masker_for(root, _FOLDERS_SEARCHED)


def safe(text: str) -> str:
    return printable(_masker.mask(text))


def styled(text: str, style: str = "") -> Content:
    """The text on one line."""
    line = safe(text)[:_LONGEST_LINE].replace("\n", " ").replace("\t", " ")
    return Content.styled(line, style) if style else Content(line)


def join(parts: Iterable[Content], gap: str = "  ") -> Content:
    return Content(gap).join([part for part in parts if part])


def spread(left: Content, right: Content, width: int) -> Content:
    """Both ends of a line. The left one gives way."""
    if not right:
        return left
    return left.truncate(max(width - right.cell_length - 1, 0), ellipsis=True, pad=True) + " " + right


def column(cell: Content, width: int, *, right: bool = False) -> Content:
    """The cell at exactly that width."""
    if right:
        cell = cell.pad_left(max(width - cell.cell_length, 0))
    return cell.truncate(width, ellipsis=True, pad=True)


def fitting(parts: Iterable[Content], width: int, gap: str = "  ") -> Content:
    """The parts that fit whole. Earlier ones come first."""
    line = BLANK
    for part in parts:
        if (longer := join([line, part], gap)).cell_length <= width:
            line = longer
    return line


def wrap(line: Content, width: int, most: int | None = None) -> list[Content]:
    """The line broken between words, ending in an ellipsis if it takes more than `most` lines."""
    width = max(width, 2)
    if line.cell_length <= width:
        return [line]
    if most is None:
        return line.wrap(width)
    most = max(most, 1)
    lines = line[: (most + 1) * width].wrap(width)
    if len(lines) > most:
        lines[most - 1 :] = [lines[most - 1].rstrip().truncate(width - 1) + "…"]
    return lines


def labelled(label: Content, line: Content, width: int, most: int | None = None) -> list[Content]:
    """The line wrapped to the right of its label."""
    first, *rest = wrap(line, width - label.cell_length, most)
    return [label + first, *(more.pad_left(label.cell_length) for more in rest)]


def block(text: str, width: int, style: str | Callable[[str], str] = "", indent: int = 0) -> Iterator[Content]:
    """Text of many lines, wrapped only as far as it is read. `style` may depend on the line."""
    for line in safe(text).expandtabs(4).strip("\n").split("\n"):
        for start in range(0, len(line) or 1, _LONGEST_LINE):
            piece = Content.styled(line[start : start + _LONGEST_LINE], style(line) if callable(style) else style)
            yield from (part.pad_left(indent) for part in wrap(piece, width - indent))


def prose(text: str, width: int, style: str = "") -> list[Content]:
    """As `block`, for a short text in which what stands between backticks is code."""
    lines = []
    for line in safe(text).expandtabs(4).strip("\n").split("\n") if text else ():
        parts = _CODE.split(line[:_LONGEST_LINE])
        whole = Content.assemble(*((part, ACCENT if number % 2 else style) for number, part in enumerate(parts)))
        lines += wrap(whole, width)
    return lines


def heading(title: str, width: int, style: str = ACCENT) -> Content:
    return styled(f"{title} ", f"{style} {BOLD}") + styled("─" * (width - len(title) - 1), _RULE)


def is_heading(line: Content) -> bool:
    return any(span.style == _RULE for span in line.spans)
