"""Reads the files that a task or its check names, for a prompt."""

import os
import re
from collections.abc import Iterable

from unstall.workspace.files import decode, read_up_to
from unstall.workspace.layout import Layout

_LARGEST = 1_000_000  # bytes read of one file
# A task may name one of these, as in "load .env", without meaning it to be sent to the provider.
_HOLDS_KEYS = re.compile(r"(^|/)(\.env[^/]*|\.\w*rc|id_\w+|(credentials|secrets?)(\.\w+)?)$|\.(env|pem|key)$", re.I)


def named_files(layout: Layout, words: str) -> list[str]:
    """The work files that the words name, and that a model may be shown."""
    return [name for name in layout.named_in(words) if _may_be_shown(layout, name, words)]


def texts_of(layout: Layout, names: Iterable[str]) -> dict[str, str]:
    """The text of those that are not binary, by their paths from the code folder."""
    texts = {}
    for name in names:
        path = layout.root / name
        with path.open("rb") as file:
            text = decode(read_up_to(file, _LARGEST)).replace("\r\n", "\n")
        if "\0" not in text:
            texts[os.path.relpath(path, layout.code_folder)] = text.rstrip()
    return texts


def _may_be_shown(layout: Layout, name: str, words: str) -> bool:
    path = layout.root / name
    is_readable = path.is_file() and os.access(path, os.R_OK)
    return is_readable and layout.role(name, words) == "work" and not _HOLDS_KEYS.search(name)
