"""Lends the terminal to the person's editor, or to `unstall plan`."""

import signal
import subprocess
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path

import click
from textual.app import App, SuspendNotSupported

from unstall.app.widgets import tell
from unstall.journal.launch import command_line
from unstall.text import one_line

_PLAN_FLAGS = ("agent", "command", "model", "base_url", "api", "project", "tasks", "sandbox")


def open_editor(app: App[None], path: str) -> None:
    def edit() -> str:
        try:
            click.edit(filename=path)
        except (click.ClickException, ValueError) as error:
            return f"{error}. Set EDITOR to an editor that works."
        return ""

    _lend_terminal(app, edit, "An editor cannot be opened on this terminal.")


def open_planner(app: App[None], root: Path, flags: Mapping[str, object], agent: str) -> None:
    """`agent` is named before anything is sent, since a worker that was started elsewhere may use another."""

    def plan() -> str:
        click.echo(f"\nThe agent ({one_line(agent)}) will draft tasks for you to approve.")
        with suppress(EOFError):
            if goal := input("The goal, as a sentence or a file (empty goes back): ").strip():
                own_flags = {name: value for name, value in flags.items() if name in _PLAN_FLAGS}
                if subprocess.call([*command_line("plan", own_flags), "--", goal, str(root)], cwd=root):
                    input("Press Enter to go back.")
        return ""

    _lend_terminal(app, plan, "This terminal cannot be lent. Run `unstall plan GOAL` instead.")


def _lend_terminal(app: App[None], borrower: Callable[[], str], if_impossible: str) -> None:
    """`borrower` returns its problem, if it had one: an exception would leave the screen off."""
    before = signal.signal(signal.SIGINT, lambda *_: None)  # Ctrl+C is meant for the borrower.
    try:
        with app.suspend():
            problem = borrower()
    except SuspendNotSupported:
        problem = if_impossible
    finally:
        signal.signal(signal.SIGINT, before)
    if problem:
        tell(app, problem, "error")
