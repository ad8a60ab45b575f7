"""A real terminal: a program on a pseudo-terminal, and an emulator that reads what it draws."""

import os
import time
from contextlib import contextmanager, suppress

import pexpect
import pyte

from support.processes import is_alive
from support.worker import wait_for
from unstall.errors import UnstallError
from unstall.journal.folder import StateFolder
from unstall.journal.inbox import Command, send
from unstall.journal.status import read_status


class Terminal:
    def __init__(self, program, *arguments, size=(100, 30), **environment):
        self.screen = pyte.Screen(*size)
        self._stream = pyte.ByteStream(self.screen)
        self.output = b""
        inherited = {name: value for name, value in os.environ.items() if name not in ("COLUMNS", "LINES")}
        environment = inherited | {"TERM": "xterm-256color", "PYTHONUTF8": "1"} | environment
        self.child = pexpect.spawn(program, list(map(str, arguments)), env=environment, dimensions=size[::-1])
        self.child.delaybeforesend = None
        self.type = self.child.send

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.child.close(force=True)

    @property
    def text(self):
        return "\n".join(line.rstrip() for line in self.screen.display)

    def read(self, seconds=0.05):
        """False once the program has closed the terminal."""
        try:
            data = self.child.read_nonblocking(1 << 16, seconds)
        except pexpect.TIMEOUT:
            return True
        except pexpect.EOF:
            return False
        self.output += data
        self._stream.feed(data)
        return True

    def until(self, condition):
        deadline = time.monotonic() + 60
        while not condition():
            assert (self.read() or condition()) and time.monotonic() < deadline, f"It never happened:\n{self.text}"

    def see(self, *texts):
        self.until(lambda: all(text in self.text for text in texts))

    def exit_code(self):
        self.until(lambda: not self.read())
        return self.child.wait()


@contextmanager
def no_worker_left(root):
    """Stops a worker that a test leaves behind."""
    try:
        yield
    finally:
        folder = StateFolder.of(root)
        status = read_status(folder)
        with suppress(UnstallError):
            send(folder, Command("stop"))
            wait_for(lambda: not (status and is_alive(status.pid) and folder.has_worker()))
