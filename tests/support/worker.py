"""Runs the installed `unstall` as a user would, against a scripted model."""

import json
import queue
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from pathlib import Path

from support.scripts import ScriptedServer, play
from unstall.journal.folder import StateFolder
from unstall.journal.status import read_status
from unstall.settings import config_file

UNSTALL = str(Path(sys.executable).with_name("unstall"))
PATIENCE = 90

TASK = "Make total() in cart.py add up the prices"
CHECK = "sh check_cart.sh"
BROKEN = "def total(prices):\n    return 0\n"
FIXED = "def total(prices):\n    return sum(prices)\n"
TASK_FILE = f"ACTIVE_PROJECT: shop\nNEXT_AUTO: {TASK}\nCHECK: {CHECK}\nNEXT_HUMAN: none\n\n## Backlog\n- [ ] {TASK}\n"


def put(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(text if isinstance(text, bytes) else text.encode())


def shop(root, tracker=TASK_FILE, **more):
    """A workspace with one task, whose check fails until cart.py is FIXED."""
    check = "grep -q 'sum(prices)' cart.py || { echo 'total([1, 2]) is not 3'; exit 1; }\n"
    put(root, {"TASKS.md": tracker, "cart.py": BROKEN, "check_cart.sh": check, **more})


def configure(text):
    config_file().parent.mkdir(parents=True, exist_ok=True)
    config_file().write_text(text)


def unstall(*arguments, cwd=None, **options):
    command = [UNSTALL, *map(str, arguments)]
    return subprocess.run(command, cwd=cwd, capture_output=True, text=True, timeout=PATIENCE, check=False, **options)


def wait_for(condition, seconds=PATIENCE):
    """The condition's value, once it has one."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "It never happened."
        time.sleep(0.01)
    return value


class Worker:
    """A running `unstall run --json`. Later flags override the defaults."""

    def __init__(self, root, url, *flags, **options):
        self.root = root
        self.folder = StateFolder.of(root)
        self.turns = []
        defaults = ["--base-url", url, "--model", "scripted", "--interval", "0", "--sandbox", "off", "--json"]
        command = [UNSTALL, "run", str(root), *defaults, *map(str, flags)]
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        self.process = subprocess.Popen(command, text=True, **pipes | options)
        self._events = queue.SimpleQueue()
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    def _read(self):
        for line in self.process.stdout:
            event = json.loads(line)
            if event["event"] == "turn":
                self.turns.append(event)
            self._events.put(event)
        self._events.put(None)

    def next(self, **wanted):
        """The next event with these values."""
        while event := self._events.get(timeout=PATIENCE):
            if wanted.items() <= event.items():
                return event
        raise AssertionError(f"The worker ended before {wanted}: {self.verdicts} {self.process.stderr.read()}")

    def next_turn(self):
        return self.next(event="turn")

    @property
    def verdicts(self):
        return [turn["verdict"] for turn in self.turns]

    @property
    def status(self):
        return read_status(self.folder)

    def wait(self):
        """Its exit code. What it printed on standard error is then in `errors`."""
        code = self.process.wait(PATIENCE)
        self._reader.join(PATIENCE)
        if not self.process.stderr.closed:
            with self.process.stdout, self.process.stderr:
                self.errors = self.process.stderr.read()
        assert "Traceback" not in self.errors, self.errors
        return code

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.terminate()
        try:
            self.wait()
        finally:
            self.process.kill()


@contextmanager
def working(root, *turns, flags=(), then=None):
    """A worker on a model that plays these turns. The model's server is its `server`."""
    with ScriptedServer(play(*turns, then=then)) as server, Worker(root, server.url, *flags) as worker:
        worker.server = server
        yield worker


def run(root, *turns, flags=()):
    """Runs until nothing is left to do or the turns are played. Returns the worker, with its `code`."""
    with working(root, *turns, flags=("--until-done", "--max-turns", len(turns), *flags)) as worker:
        worker.code = worker.wait()
    return worker


def sh(root, command):
    return subprocess.run(command, shell=True, cwd=root, capture_output=True, text=True, check=True).stdout


def commit_all(root):
    sh(root, "git init -q -b main . && git add -A && git commit -qm start")
