"""File changes as they happen, each marked work or control."""

import time
from collections.abc import Iterator

from textual.content import Content

from unstall.app import words
from unstall.app.styled_text import GOOD, MUTED, WARN, join, styled, wrap
from unstall.app.view import View


def files(view: View, width: int, height: int) -> Iterator[Content]:
    if view.watch_problem:
        yield from wrap(styled(view.watch_problem, WARN), width, max(height - 1, 1))
    elif not view.files:
        yield from wrap(styled("Changes show here as they happen.", MUTED), width)
    for event in view.files:
        at = time.strftime("%H:%M:%S" if width >= 44 else "%H:%M" if width >= 34 else "", time.localtime(event.at))
        start = join([styled(at, MUTED), styled(f"{event.role:<8}", GOOD if event.role == "work" else WARN)], " ")
        name = join([styled(event.name), styled(event.remark, MUTED)], " ")
        yield start + words.path_end(name, width - start.cell_length)
