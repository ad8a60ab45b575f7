"""Runs whole programs, and measures their time, CPU, memory and output."""

import os
import subprocess
import threading
import time
from contextlib import suppress

import pexpect
import psutil

PATIENCE = 120
_FRAME_ENDS = 0.06  # seconds with no output


def wait_until(happened, what):
    deadline = time.monotonic() + PATIENCE
    while not happened():
        if time.monotonic() > deadline:
            raise TimeoutError(f"Waited {PATIENCE} s for {what}.")
        time.sleep(0.02)


def timed(*command):
    """Seconds from start to exit. A command that fails has no time."""
    began = time.perf_counter()
    result = subprocess.run(command, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
    if result.returncode:
        raise RuntimeError(f"{command} ended with {result.returncode}: {result.stderr.decode()}")
    return time.perf_counter() - began


def family(pid):
    """The process and all that descend from it."""
    process = psutil.Process(pid)
    return [process, *process.children(recursive=True)]


def megabytes(processes):
    """Resident memory. A library that two of them share counts twice."""
    total = 0
    for process in processes:
        with suppress(psutil.NoSuchProcess):  # a command that has just ended
            total += process.memory_info().rss
    return total / 1e6


def cpu_seconds(processes):
    return sum(sum(process.cpu_times()[:4]) for process in processes)


class Screen:
    """A program on a 120x40 terminal that is always read. It emulates nothing, so as to delay nothing."""

    def __init__(self, *command, wrapper=(), cwd=None):
        # The shell holds the program back until the terminal and the wrapper are set up, which are not its time.
        program, *arguments = map(str, (*wrapper, "sh", "-c", 'echo held; read go; exec "$@"', "sh", *command))
        self._child = pexpect.spawn(program, arguments, cwd=cwd, dimensions=(40, 120))
        self._child.delaybeforesend = None
        self._child.expect("held")
        self.pid, self.type = self._child.pid, self._child.send
        self.bytes = 0
        self._chunks = []
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()
        self.began = time.perf_counter()
        self.type("\n")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        left = family(self.pid) if self._child.isalive() else []
        for process in left:
            with suppress(psutil.NoSuchProcess):
                process.terminate()
        self._reader.join(5)
        self._child.close(force=True)
        for process in psutil.wait_procs(left[1:], timeout=5)[1]:
            process.kill()

    def _read(self):
        with suppress(OSError):  # The terminal has closed.
            while data := os.read(self._child.child_fd, 1 << 16):
                self._chunks.append((time.perf_counter(), data))
                self.bytes += len(data)

    def first_showed(self, word):
        """When the word first reached the terminal, or None."""
        tail = b""
        for at, data in self._chunks:
            if word.encode() in (tail := tail[-len(word) :] + data):
                return at
        return None

    def time_key(self, key):
        """Seconds from the key until the last byte of the frame that it brings."""
        before, pressed = len(self._chunks), time.perf_counter()
        self.type(key)
        wait_until(lambda: len(self._chunks) > before, f"an answer to {key!r}")
        wait_until(lambda: time.perf_counter() - self._chunks[-1][0] > _FRAME_ENDS, "the frame to end")
        return self._chunks[-1][0] - pressed

    def wait_for(self, word):
        """Seconds from the program's start until it showed the word."""
        wait_until(lambda: not self._reader.is_alive() or self.first_showed(word), f"`{word}` on the screen")
        if not (at := self.first_showed(word)):
            raise RuntimeError(f"The program ended with: {b''.join(data for _, data in self._chunks)[-1000:]}")
        return at - self.began
