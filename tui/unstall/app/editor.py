"""Lends the terminal to the person's editor, or to `unstall plan`."""

import signal
import subprocess
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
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
        if goal := _ask("The goal, as a sentence or a file (empty goes back): "):
            own_flags = {name: value for name, value in flags.items() if name in _PLAN_FLAGS}
            if subprocess.call([*command_line("plan", own_flags), "--", goal, str(root)], cwd=root):
                _ask("Press Enter to go back.")
        return ""

    _lend_terminal(app, plan, "This terminal cannot be lent. Run `unstall plan GOAL` instead.")


def _ask(prompt: str) -> str:
    """The line that the person types. Ctrl+C and Ctrl+D give an empty one."""
    try:
        with _on_interrupt(signal.default_int_handler):
            return input(prompt).strip()
    except (KeyboardInterrupt, EOFError):
        return ""


@contextmanager
def _on_interrupt(handler: Callable[..., object]) -> Iterator[None]:
    before = signal.signal(signal.SIGINT, handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, before)


def _lend_terminal(app: App[None], borrower: Callable[[], str], if_impossible: str) -> None:
    """`borrower` returns its problem, if it had one: an exception would leave the screen off."""
    try:
        with _on_interrupt(lambda *_: None), app.suspend():  # Ctrl+C is meant for the borrower.
            problem = borrower()
    except SuspendNotSupported:
        problem = if_impossible
    if problem:
        tell(app, problem, "error")
