"""The demo's workspace: a small library, its tests and four tasks."""

import shlex
import sys
from pathlib import Path

SLUGIFY = "Add slugify() to slugs.py"
TRUNCATE = "Stop truncate() in shorten.py from cutting words"
HOPELESS = "Make the documentation delightful"
PLURAL = "Add plural() to words.py"

_FILES = {
    "HEARTBEAT.md": "Updating TASKS.md is not progress. Do not restate the next task: do it.\n",
    "slugs.py": '"""Page addresses."""\n',
    "shorten.py": 'def truncate(text, width):\n    return text if len(text) <= width else text[:width] + "..."\n',
    "words.py": '"""Counting in words."""\n',
    "test_slugs.py": 'from slugs import slugify\n\nassert slugify("Hello, World!") == "hello-world"\n',
    "test_shorten.py": 'from shorten import truncate\n\nassert truncate("keep going now", 8) == "keep..."\n',
    "test_words.py": 'from words import plural\n\nassert [plural(1, "cat"), plural(3, "cat")] == ["1 cat", "3 cats"]\n',
}


def check_command(module: str) -> str:
    """The stage puts this Python's folder first on PATH, so that the screen can show a short name."""
    return f"{shlex.quote(Path(sys.executable).name)} -B test_{module}.py"


def lay_out(root: Path) -> None:
    tracker = f"""\
ACTIVE_PROJECT: text utilities
NEXT_AUTO: {SLUGIFY}
CHECK: {check_command("slugs")}
NEXT_HUMAN: none

## Backlog
- [ ] {SLUGIFY}
- [ ] {TRUNCATE}
  - CHECK: {check_command("shorten")}
- [ ] {HOPELESS}
- [ ] {PLURAL}
  - CHECK: {check_command("words")}

## Discoveries
"""
    root.mkdir()
    for name, text in (_FILES | {"TASKS.md": tracker}).items():
        (root / name).write_text(text, encoding="utf-8")
