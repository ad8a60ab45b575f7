"""File changes as they happen, each marked work or control."""

import time
from collections.abc import Iterator
from functools import lru_cache

from textual.content import Content

from unstall.app import words
from unstall.app.styled_text import GOOD, MUTED, WARN, join, styled, wrap
from unstall.app.view import FileEvent, View


def files(view: View, width: int, height: int) -> Iterator[Content]:
    if view.watch_problem:
        yield from wrap(styled(view.watch_problem, WARN), width, max(height - 1, 1))
    elif not view.files:
        yield from wrap(styled("Changes show here as they happen.", MUTED), width)
    yield from (_row(event, width) for event in view.files)


@lru_cache(maxsize=64)  # In a storm of events the panel is drawn many times a second, and most rows only move.
def _row(event: FileEvent, width: int) -> Content:
    clock_format = "%H:%M:%S" if width >= 44 else "%H:%M" if width >= 34 else ""
    at = styled(time.strftime(clock_format, time.localtime(event.at)), MUTED)
    start = join([at, styled(f"{event.role:<8}", GOOD if event.role == "work" else WARN)], " ")
    name = join([styled(event.name), styled(event.remark, MUTED)], " ")
    return start + words.path_end(name, width - start.cell_length)
