"""Runs commands and checks: with a time limit, without the user's secrets, and by default in a sandbox."""

from unstall.sandbox.choosing import sandbox_problem
from unstall.sandbox.session import Result
from unstall.sandbox.shell import Shell

__all__ = ["Result", "Shell", "sandbox_problem"]
