"""The demo's workspace: a small library, its tests and five tasks."""

import shlex
import sys
from pathlib import Path

SLUGIFY = "Add slugify() to slugs.py"
TRUNCATE = "Make truncate() keep whole words"
PLURAL = "Add plural() to words.py"
HOPELESS = "Show each function in README.md"
INITIALS = "Add initials() to words.py"

_SHORTEN = """\
def truncate(text, width):
    if len(text) <= width:
        return text
    return text[:width] + "..."
"""
_TEST = """\
import unittest

from {module} import {function}


class Test(unittest.TestCase):
    def test_{function}(self):
        self.assertEqual({call}, "{result}")
"""
_FILES = {
    "HEARTBEAT.md": "Updating TASKS.md is not progress. Do not restate the next task: do it.\n",
    "README.md": "# Text utilities\n",
    "slugs.py": '"""Page addresses."""\n',
    "shorten.py": _SHORTEN,
    "words.py": '"""Counting in words."""\n',
    "test_slugs.py": _TEST.format(module="slugs", function="slugify", call='slugify("Hi, all!")', result="hi-all"),
    "test_shorten.py": _TEST.format(module="shorten", function="truncate", call='truncate("go on", 4)', result="go..."),
    "test_words.py": _TEST.format(module="words", function="plural", call='plural(3, "fox")', result="3 foxes"),
}


def check_command(module: str) -> str:
    """The stage puts this Python's folder first on PATH, so that the screen can show a short name."""
    return f"{shlex.quote(Path(sys.executable).name)} -m unittest test_{module}"


def lay_out(root: Path) -> None:
    tasks = f"""\
ACTIVE_PROJECT: text utilities
NEXT_AUTO: {SLUGIFY}
CHECK: {check_command("slugs")}
NEXT_HUMAN: none

## Backlog
- [ ] {SLUGIFY}
- [ ] {TRUNCATE}
  - CHECK: {check_command("shorten")}
- [ ] {PLURAL}
  - CHECK: {check_command("words")}
- [ ] {HOPELESS}
  - CHECK: grep -q slugify README.md
- [ ] {INITIALS}

## Discoveries
"""
    root.mkdir()
    for name, text in (_FILES | {"TASKS.md": tasks}).items():
        (root / name).write_text(text, encoding="utf-8")
