"""Helpers for tests about processes and the sandbox."""

import psutil
import pytest

from support.worker import wait_for
from unstall.sandbox import sandbox_problem

needs_sandbox = pytest.mark.skipif(bool(sandbox_problem()), reason=sandbox_problem())


def is_alive(pid):
    try:
        return psutil.Process(int(pid)).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def pid_in(path):
    """Waits for a command to write a pid to the file."""
    return int(wait_for(lambda: path.exists() and path.read_text().strip()))
