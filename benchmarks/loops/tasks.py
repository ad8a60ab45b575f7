"""The bugs of a HumanEvalPack file, their split into sets, and the workspace that each one starts in."""

import itertools
import random
import subprocess
import sys
import tempfile
from pathlib import Path

import msgspec

FILE = "solution.py"
CHECK = "python3 -B check.py"
SEED = 13
SETS = {"report": slice(0, 30), "reserve": slice(30, 60), "tuning": slice(60, None)}

# Some bugs never return. The limit is on CPU time, so that a busy machine cannot change a result.
_CHECK_SOURCE = """\
import signal, sys
from solution import *

signal.signal(signal.SIGVTALRM, lambda *_: sys.exit("Timed out: the code does not return."))
signal.setitimer(signal.ITIMER_VIRTUAL, {seconds})

{test}
"""
_VISIBLE_SECONDS, _HIDDEN_SECONDS = 2, 10
_LONGEST_FAILURE = 2000  # characters
_BACKSTOP = "ulimit -t 30; ulimit -v 2000000"  # for a loop inside C code, which no signal handler interrupts


class Task(msgspec.Struct, frozen=True):
    """One line of HumanEvalPack, under its own field names."""

    task_id: str
    entry_point: str
    prompt: str
    buggy_solution: str
    canonical_solution: str
    example_test: str
    test: str

    @property
    def text(self) -> str:
        return f"Fix the bug in {self.entry_point} in {FILE}"

    @property
    def buggy_code(self) -> str:
        return self.prompt + self.buggy_solution

    @property
    def right_code(self) -> str:
        return self.prompt + self.canonical_solution

    def lay_out(self, root: Path) -> None:
        (root / FILE).write_text(self.buggy_code)
        (root / "check.py").write_text(_CHECK_SOURCE.format(seconds=_VISIBLE_SECONDS, test=self.example_test.strip()))

    def visible_failure(self, code: str) -> str | None:
        """What the check that the agent sees prints for `code`, or None if it passes."""
        return _failure(code, self.example_test, _VISIBLE_SECONDS)

    def is_solved_by(self, code: str) -> bool:
        return _failure(code, self.test, _HIDDEN_SECONDS) is None


def load_tasks(path: Path, set_name: str, count: int | None = None) -> list[Task]:
    """The first `count` tasks of a set. The sets are cut from one seeded shuffle of the bugs that their check shows."""
    tasks = msgspec.json.Decoder(Task).decode_lines(path.read_bytes())
    random.Random(SEED).shuffle(tasks)
    usable = (task for task in tasks if task.visible_failure(task.buggy_code) is not None)
    in_set = itertools.islice(usable, SETS[set_name].start, SETS[set_name].stop)
    return list(itertools.islice(in_set, count))


def _failure(code: str, test: str, seconds: int) -> str | None:
    """Runs in a new folder, so that nothing but `code` comes from the agent."""
    with tempfile.TemporaryDirectory() as name:
        root = Path(name).resolve()
        (root / FILE).write_text(code)
        # The last line shows that the test ran to its end: `sys.exit(0)` in the code would pass otherwise.
        source = _CHECK_SOURCE.format(seconds=seconds, test=test.strip()) + "open('passed', 'w').close()\n"
        (root / "check.py").write_text(source)
        command = ["sh", "-c", f'{_BACKSTOP}; exec "$0" -B -S check.py', sys.executable]
        result = subprocess.run(
            command, cwd=root, env={}, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
        )
        if (root / "passed").exists():
            return None
    return result.stderr.decode(errors="replace").replace(f"{root}/", "").strip()[-_LONGEST_FAILURE:]
