"""Runs `unstall watch` as a user would."""

import json
import subprocess
import sys
import threading
from contextlib import contextmanager

from support.worker import wait_for
from unstall.journal.folder import StateFolder
from unstall.journal.status import read_status


class Watch:
    def __init__(self, root, process):
        self.process = process
        self.folder = StateFolder.of(root)
        self.turns = []

    def read(self):
        for line in self.process.stdout:
            print(line, end="")
            if (event := json.loads(line))["event"] == "turn":
                self.turns.append(event)

    def until(self, condition):
        def holds():
            assert self.process.poll() is None, "The watch has ended."
            return condition()

        return wait_for(holds, seconds=150)

    def verdicts(self, count):
        """Waits for so many turns, and gives the verdict and the meter of each so far."""
        self.until(lambda: len(self.turns) >= count)
        return [(turn["verdict"], turn["meter"]) for turn in self.turns]

    def status(self, state, note=""):
        """Waits for this state, with these words in its note."""
        return self.until(lambda: (now := read_status(self.folder)) and now.state == state and note in now.note and now)


@contextmanager
def watching(root, *flags, env=None):
    command = [sys.executable, "-m", "unstall", "watch", str(root), "--json", *map(str, flags)]
    with subprocess.Popen(command, env=env, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True) as process:
        watch = Watch(root, process)
        reading = threading.Thread(target=watch.read)
        reading.start()
        try:
            watch.until(
                lambda: (now := read_status(watch.folder)) and now.pid == process.pid and now.state != "starting"
            )
            yield watch
        finally:
            process.terminate()
            reading.join()
    assert process.returncode == 0
