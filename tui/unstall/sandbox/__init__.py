"""Runs commands and checks: with a time limit, without the user's secrets, and by default in a sandbox."""

from unstall.sandbox.shell import Result, Shell
from unstall.sandbox.support import sandbox_gaps, sandbox_problem

__all__ = ["Result", "Shell", "sandbox_gaps", "sandbox_problem"]
