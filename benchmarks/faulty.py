"""What the crash and soak runs share: a throwaway workspace, and a scripted model that also stalls and fails."""

import os
import random
import re
import subprocess
import sys
import tempfile
from collections import Counter
from contextlib import contextmanager
from pathlib import Path

from unstall.demo.server import Answer, Call, Fault
from unstall.sandbox import sandbox_problem
from unstall.settings import config_file

SANDBOX = "off" if sandbox_problem() else "on"
LAST_LINE = "# end\n"  # of every file that the model writes
NO_LIMITS = "day_turns = 1_000_000\nday_tokens = 1_000_000_000_000\nday_usd = 1e9\ntask_turns = 1000\n"


@contextmanager
def workspace(tasks, config=""):
    """A workspace with that many tasks, and a home of its own."""
    with tempfile.TemporaryDirectory() as scratch:
        root, home = Path(scratch, "workspace").resolve(), Path(scratch, "home")
        for name in [name for name in os.environ if name.startswith(("XDG_", "OPENAI_"))]:
            del os.environ[name]
        os.environ.update(HOME=str(home), OPENAI_API_KEY="scripted-key")
        config_file().parent.mkdir(parents=True)
        config_file().write_text(NO_LIMITS + config)
        root.mkdir()
        lines = (f"- [ ] Build item {n}\n  - CHECK: grep -qx 'item = {n}' built/item{n}.py\n" for n in range(tasks))
        (root / "TASKS.md").write_text("## Backlog\n" + "".join(lines))
        yield root


def start_worker(root, url, *flags):
    options = f"--base-url {url} --model gpt-5.4 --interval 0 --sandbox {SANDBOX} --json".split()
    command = [sys.executable, "-P", "-m", "unstall", "run", root, *options, *flags]
    return subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True)


def shell(command):
    return Answer(calls=(Call("shell", {"command": command}),))


def write(path, text):
    return Answer(calls=(Call("write_file", {"path": path, "content": text + LAST_LINE}),))


class FaultyModel:
    """Plays a random kind of turn for each prompt. `weights` says how often, by the names in `_turns`."""

    def __init__(self, weights, seed):
        self.played = Counter()
        self._weights = weights
        self._random = random.Random(seed)
        self._steps = []

    def __call__(self, request):
        if request.starts_turn:
            kinds = self._random.choices(list(self._weights), list(self._weights.values()))
            kind = "solve" if request.forced else kinds[0]
            self.played[kind] += 1
            item = re.search(r"Build item (\d+)", request.prompt)[1]
            self._steps = self._turns(item, self.played.total())[kind]
        return self._steps.pop(0) if self._steps else Answer("Going on.")

    @staticmethod
    def _turns(item, n):
        edit = write(f"part{n % 20}.py", "".join(f"value_{line} = {n * line}\n" for line in range(60)))
        now = {"retry-after": "0"}
        return {
            "edit": [edit],
            "command": [shell(f"echo {n} >> ran.txt; seq {n} {n + 300}"), edit],
            "solve": [write(f"built/item{item}.py", f"item = {item}\n"), Answer("DONE")],
            "talk": [Answer("I will build it next.")],
            "note": [write("MEMORY.md", f"Confirmed the plan, pass {n}.\n")],
            "question": [Answer("NEEDS_HUMAN: which colour?")],
            "background job": [shell("setsid sleep 20 > /dev/null & sleep 0.05"), edit],
            "flood": [shell("head -c 20000000 /dev/zero | tr '\\0' x"), edit],
            "hung command": [shell("sleep 600"), edit],
            "runner killed": [shell("kill -9 $PPID"), edit],
            "denied": [shell("touch ../outside"), edit],
            "malformed call": [Answer(calls=(Call("write_file", '{"path": "par'),)), edit],
            "overflow": [edit, Fault(400, "context_length_exceeded")],
            "rate limit": [Fault(429, headers=now)],
            "outage": [Fault(503, headers=now)],
            "cut stream": [edit, Answer("Half a", end="drop")],
            "silent stream": [Answer("Half a", end="silence")],
        }
