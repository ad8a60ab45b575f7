"""The installed product, and the scripted model that it talks to."""

import subprocess
import time
from contextlib import contextmanager

from benchmarks.speed.programs import Screen, family, timed, wait_until
from unstall.demo.server import Answer, Call, ScriptedServer
from unstall.journal.folder import StateFolder
from unstall.journal.status import Status, read_status
from unstall.sandbox import sandbox_problem

SANDBOX = "off" if sandbox_problem() else "on"
CONFIG = f"""
model = "gpt-5.4"
api = "responses"
sandbox = "{SANDBOX}"
on_park = "hold"  # so that `rollback` has work to put back
task_turns = 1_000_000
day_turns = 1_000_000
day_usd = 1_000_000
"""


def edit(turn):
    """Each turn adds new lines, since rewriting the same ones turn after turn is busywork."""
    lines = "".join(f"value_{turn}_{line} = {line * turn}\n" for line in range(20 if turn == 1 else 2)) + "# more\n"
    if turn == 1:
        return Answer(calls=(Call("write_file", {"path": "text.py", "content": lines}),))
    return Answer(calls=(Call("edit_file", {"path": "text.py", "old": "# more\n", "new": lines}),))


def editing(turn):
    return [edit(turn), Answer("Edited.")]


def editing_by_shell(turn):
    return [Answer(calls=(Call("shell", {"command": f"echo 'value_{turn} = {turn}' >> text.py"}),)), Answer("Edited.")]


def silent(turn):
    return [Answer(delay=3600)]


class Model(ScriptedServer):
    """Answers at once with what `play(turn)` lists, and notes when each turn starts and ends."""

    def __init__(self, play):
        super().__init__(self._answer)
        self.play = play
        self.starts, self.ends = [], []

    def _answer(self, request):
        self.requests.clear()
        if request.starts_turn:
            self.starts.append(time.perf_counter())
            self._answers = self.play(len(self.starts))
        if len(self._answers) == 1:
            self.ends.append(time.perf_counter())
        return self._answers.pop(0)

    def wait_for_turn(self, number):
        wait_until(lambda: len(self.starts) >= number, f"turn {number}")


def status(root):
    return read_status(StateFolder.of(root)) or Status(str(root))


class Product:
    def __init__(self, environment):
        self.python, self.program = environment / "bin/python", environment / "bin/unstall"

    def time(self, *arguments):
        return timed(self.program, *arguments)

    @contextmanager
    def monitor(self, root, model, interval=0):
        with Screen(self.program, root, "--start", "--base-url", model.url, "--interval", interval) as screen:
            yield screen
            # A worker that began after the screen's processes were listed would outlive the benchmark.
            wait_until(lambda: family(screen.pid)[1:], "the worker to start")

    @contextmanager
    def worker(self, root, model):
        command = [self.program, "run", root, "--base-url", model.url, "--interval", "0"]
        with subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL) as process:
            try:
                yield process
            finally:
                process.terminate()
