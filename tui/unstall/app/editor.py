"""Lends the terminal to the person's editor."""

import signal

import click
from textual.app import App, SuspendNotSupported

from unstall.app.widgets import tell


def open_editor(app: App[None], path: str) -> None:
    problem = ""
    before = signal.signal(signal.SIGINT, lambda *_: None)  # Ctrl+C is meant for the editor.
    try:
        with app.suspend():
            try:
                click.edit(filename=path)
            except (click.ClickException, ValueError) as error:  # Past `suspend`, it would leave the screen off.
                problem = f"{error}. Set EDITOR to an editor that works."
    except SuspendNotSupported:
        problem = "An editor cannot be opened on this terminal."
    finally:
        signal.signal(signal.SIGINT, before)
    if problem:
        tell(app, problem, "error")
