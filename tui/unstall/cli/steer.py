"""The commands that steer a running worker."""

from pathlib import Path

import click

from unstall.cli import options
from unstall.errors import UnstallError
from unstall.journal import client
from unstall.journal.folder import StateFolder
from unstall.journal.inbox import Command, send
from unstall.journal.status import Status, read_status
from unstall.text import one_line


def _status(root: Path) -> Status:
    return read_status(StateFolder.of(root)) or Status(str(root))


def _steer(root: Path, command: Command, done: str) -> None:
    click.echo(client.steer(root, command) or done)


@click.command()
@options.workspace
def pause(root: Path) -> None:
    """Pause the worker at once, even in the middle of a turn."""
    _steer(root, Command("pause"), "Paused.")


@click.command()
@options.workspace
def resume(root: Path) -> None:
    """Go on after a pause, or on top of half-done work."""
    is_running = StateFolder.of(root).has_worker()
    _steer(root, Command("keep" if _status(root).half_done and not is_running else "resume"), "Resumed.")


@click.command()
@options.workspace
def force(root: Path) -> None:
    """Start a turn now that must call a work tool."""
    now = _status(root)
    if now.state in ("finished", "needs_human", "limit"):
        raise UnstallError(f"There is nothing to force. {now.note}")
    _steer(root, Command("force"), "Forcing a turn.")


@click.command()
@click.argument("text")
@options.workspace
def say(text: str, root: Path) -> None:
    """Send the agent a message with its next turn."""
    if not text.strip():
        raise click.UsageError("The message is empty.")
    _steer(root, Command("say", text), "The agent gets that with its next turn.")


@click.command()
@click.argument("text")
@options.workspace
@click.option("--task", "words", metavar="WORDS", default="", help="Part of the task's text, if several are waiting.")
@click.option("--do", "is_order", is_flag=True, help="To a question of your own: have the agent carry it out.")
@options.tasks_flag
def answer(text: str, root: Path, words: str, is_order: bool, tasks: str | None) -> None:
    """Answer a parked task, so that it resumes. To a question that you wrote, the answer is a decision."""
    from unstall.settings import load_settings
    from unstall.tasks import DECIDED, TaskFile, find_task_file

    file = TaskFile(find_task_file(root, tasks or _status(root).task_file or load_settings(root).tasks))
    waiting = [task.text for task in file.read().waiting]
    chosen = [task for task in waiting if task == words] or [task for task in waiting if words.lower() in task.lower()]
    if not waiting:
        raise UnstallError(f"No task in {file.path.name} is waiting for an answer.")
    if len(chosen) != 1:
        raise UnstallError("\n  ".join(("Say which task with --task WORDS:", *map(one_line, chosen or waiting))))
    known = set(file.read().discoveries)
    text = f"Do it: {text}" if is_order else text
    if told := client.answer(root, file.path, chosen[0], text):
        click.echo(told)
    if any(DECIDED in fact for fact in set(file.read().discoveries) - known):
        click.echo(f"Decided: {one_line(chosen[0])}\nLater tasks are shown your answer. Nothing was ordered.")
    else:
        click.echo(f"Reopened: {one_line(chosen[0])}")


@click.command()
@options.workspace
@click.option("--yes", is_flag=True, help="Do not ask first.")
def rollback(root: Path, yes: bool) -> None:
    """Undo the half-done work of a parked task."""
    if not (record := client.to_roll_back(client.task_records(root))):
        raise UnstallError("No parked task has half-done work here.")
    if not yes:
        client.catch_up(root)
        files = [one_line(change.path) for change in client.task_changes(root, record)]
        question = "Drop the shelved work in these" if record.shelved else "Put these back as the task found them"
        click.confirm("\n  ".join((f"{question}, for “{one_line(record.text)}”?", *files)) + "\n", abort=True)
    _steer(root, Command("rollback", task_id=record.id), "Rolled back.")


@click.command()
@options.workspace
def stop(root: Path) -> None:
    """Stop the worker, and all that it started."""
    folder = StateFolder.of(root)
    send(folder, Command("stop"))
    client.wait_until(lambda: not folder.has_worker(), "The worker is still running")
    click.echo("Stopped.")
