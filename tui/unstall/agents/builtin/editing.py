"""Reading and changing text files. The model sees plain `\\n`, and each file keeps its own line ends and mark."""

import re
from pathlib import Path

from unstall.agents.builtin.disk import Disk, Refused
from unstall.text import clip, count

_MARK = "\ufeff"


def read_text(disk: Disk, path: Path) -> str:
    """The file as the model sees it."""
    return _text_bytes(disk, path).decode("utf-8-sig", "replace").replace("\r\n", "\n")


def read_file(disk: Disk, path: Path, first: int, limit: int) -> str:
    """The lines from number `first` that fit in `limit` characters."""
    first = max(first, 1)
    pieces = read_text(disk, path).split("\n", first - 1)
    if len(pieces) < first:
        raise Refused(f"The file ends before line {first}.")
    text = pieces[-1]
    if len(text) <= limit:
        return text
    # A line that is too long for one page loses its middle.
    page = text[: text.rfind("\n", 0, limit) + 1] or clip(text.partition("\n")[0], limit) + "\n"
    shown = max(text.count("\n", 0, limit), 1)
    return page + (f"[More follows: read it with line={first + shown}.]" if "\n" in text.rstrip("\n") else "")


def write_file(disk: Disk, path: Path, content: str) -> str:
    try:
        before = disk.read(path).decode(errors="replace")
    except FileNotFoundError:
        before = ""
    mark = _MARK if before.startswith(_MARK) and not content.startswith(_MARK) else ""
    disk.write(path, (mark + _with_line_ends_of(before, content)).encode())
    return f"Wrote {disk.layout.name(path)}."


def edit_file(disk: Disk, path: Path, old: str, new: str) -> str:
    name = disk.layout.name(path)
    # Bytes that are not UTF-8 pass through untouched.
    text = _text_bytes(disk, path).decode(errors="surrogateescape")
    if not old and text:
        raise Refused("`old` is empty. Give the text to replace, or use write_file.")
    pattern = re.compile("\r?\n".join(map(re.escape, re.split("\r?\n", old))))
    matches = sum(1 for _ in pattern.finditer(text))
    if not matches:
        raise Refused(f"`old` is not in {name}. Copy it exactly from the file, or use write_file.")
    if matches > 1:
        raise Refused(f"`old` is in {name} {count(matches, 'time')}. Include more of the text around it.")
    edited = pattern.sub(lambda _: _with_line_ends_of(text, new), text)
    disk.write(path, edited.encode(errors="surrogateescape"))
    return f"Edited {name}."


def _text_bytes(disk: Disk, path: Path) -> bytes:
    data = disk.read(path)
    if b"\0" in data:
        raise Refused(f"{disk.layout.name(path)} is binary, or not UTF-8. Use the shell for it.")
    return data


def _with_line_ends_of(original: str, text: str) -> str:
    return re.sub("\r?\n", "\r\n", text) if 2 * original.count("\r\n") > original.count("\n") else text
