"""Helpers for tests about processes and the sandbox."""

import time

import psutil
import pytest

from unstall.shell import sandbox_problem

needs_sandbox = pytest.mark.skipif(bool(sandbox_problem()), reason=sandbox_problem())


def is_alive(pid):
    try:
        return psutil.Process(int(pid)).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def eventually(condition, seconds=60):
    """Waits until the condition gives something true, and returns that."""
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)
    return found


def pid_in(path):
    """Waits for a command to write a pid to the file."""
    return int(eventually(lambda: path.exists() and path.read_text().strip()))
