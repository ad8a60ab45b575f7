"""The made-up workspaces and journals that the product is timed on."""

import os
import shutil
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass

from unstall.journal.folder import StateFolder
from unstall.journal.store import Journal
from unstall.records import Action, Detail, Turn, Usage
from unstall.workspace.starter import NAMES, write_starter

WORD = "slugify"  # seen on a screen, it shows that the task is there
TASK = f"Add {WORD} to text.py"
SIZES = (50, 5_000, 50_000)
IGNORED = 50_000
_PER_FOLDER = 20
_DETAILS = 5_000  # Older turns have lost theirs to pruning.


@dataclass(frozen=True)
class Shape:
    files: int
    git: bool = True
    ignored: bool = False
    turns: int = 0

    def __str__(self):
        parts = [f"{self.files:,} files", "" if self.git else "no git", f"{IGNORED:,} ignored" * self.ignored]
        return ", ".join(filter(None, [*parts, f"{self.turns:,} turns" * bool(self.turns)]))


SMALL = Shape(50, turns=10)
LARGE = Shape(50_000, ignored=True, turns=100_000)


def write_tasks(root, first=TASK):
    backlog = "".join(f"- [ ] Port module {n} to the new parser\n" for n in range(20))
    (root / "TASKS.md").write_text(f"ACTIVE_PROJECT: text utilities\n\n## Backlog\n- [ ] {first}\n{backlog}")


class Workspaces:
    """Each tree and journal is built once. Git and the ignored folder are moved in and out."""

    def __init__(self, scratch):
        self.scratch = scratch

    def get(self, shape, name="workspace"):
        """A workspace of that shape in which no worker has run, but for the turns in its journal."""
        root = self.scratch / f"{name}-{shape.files}"
        if not root.exists():
            _make_repository(root, shape.files)
        write_tasks(root)
        (root / "text.py").write_text("")
        _place(root / ".git", root.with_suffix(".git"), wanted=shape.git)
        for holder in self.scratch.glob("*/build"):
            holder.rename(self.scratch / "ignored")
        if shape.ignored:
            if not (self.scratch / "ignored").exists():
                _make_files(self.scratch / "ignored", IGNORED)
            (self.scratch / "ignored").rename(root / "build")
        folder = StateFolder.of(root)
        shutil.rmtree(folder.path, ignore_errors=True)
        if shape.turns:
            folder.create()
            shutil.copy(self._journal(shape.turns), folder.journal)
        return root

    def _journal(self, turns):
        folder = StateFolder(self.scratch / f"journal-{turns}")
        if not folder.journal.exists():
            with closing(Journal(folder)) as journal, journal.transaction():
                for number in range(1, turns + 1):
                    journal.record(*_old_turn(number, turns))
        return folder.journal


def remove_tree(top):
    """On a disk that discards each freed block, deleting one file at a time takes minutes."""
    with ThreadPoolExecutor(32) as pool:
        list(pool.map(shutil.rmtree, [folder for folder, inner, _ in os.walk(top) if not inner]))
    shutil.rmtree(top, ignore_errors=True)


def _place(inside, outside, *, wanted):
    if inside.exists() != wanted:
        outside.rename(inside) if wanted else inside.rename(outside)


def _make_files(top, count):
    for n in range(count):
        folder = top / f"package_{n // _PER_FOLDER**2}" / f"part_{n // _PER_FOLDER % _PER_FOLDER}"
        if n % _PER_FOLDER == 0:
            folder.mkdir(parents=True)
        (folder / f"module_{n}.py").write_text(f"def step_{n}(value):\n    return value + {n}\n\n\n" * 25)


def _make_repository(root, files):
    _make_files(root / "src", files - len(NAMES) - 3)
    write_starter(root, root / "TASKS.md")
    (root / "text.py").write_text("")
    (root / ".gitignore").write_text("/build/\n*.log\n")
    settings = ("-c", "user.name=Benchmark", "-c", "user.email=benchmark@example.invalid", "-c", "gc.auto=0")
    for arguments in (["init", "-q"], ["add", "."], ["commit", "-qm", "Start"]):
        subprocess.run(["git", *settings, *arguments], cwd=root, check=True, capture_output=True)


def _old_turn(number, turns):
    """One a minute up to now, and every fifth a stall."""
    started, stalled = time.time() - 60 * (turns - number + 1), number % 5 == 0
    turn = Turn(
        number,
        started,
        f"Tidy module {number // 8}",
        "heartbeat",
        "bookkeeping" if stalled else "progress",
        ended=started + 20,
        meter=int(stalled),
        reason="Only TASKS.md changed; the reply is 91% like the last." if stalled else "text.py changed (+6 -1).",
        changed=("TASKS.md",) if stalled else ("text.py",),
        usage=Usage(9000, 8000, 300, 0.01),
    )
    action = Action("shell", "shell", "python -m pytest", "tests/test_text.py ....\n" * 100)
    return turn, Detail("Do the task. " * 100, (action,), "Edited.") if number > turns - _DETAILS else None
