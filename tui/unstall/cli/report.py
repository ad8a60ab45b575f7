"""`unstall report`, `diff` and `undo`: the morning after, on the command line."""

import os
import sys
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

import click

from unstall.cli import options
from unstall.errors import UnstallError
from unstall.journal.folder import StateFolder
from unstall.text import one_line, printable

if TYPE_CHECKING:
    from unstall.records import TaskRecord

_task_words = click.option("--task", "words", metavar="WORDS", required=True, help="Part of the task's text.")
_DIFF_COLOURS = {"+": "green", "-": "red", "@": "cyan"}


@click.command()
@options.workspace
@click.option("--all", "everything", is_flag=True, help="Every task, also those that you have seen or accepted.")
@options.as_json
def report(root: Path, everything: bool, as_json: bool) -> None:
    """Say what became of each task since you last looked."""
    from unstall.cli import report_text
    from unstall.journal.store import Journal
    from unstall.report import attempts_in, grouped

    folder = StateFolder.of(root)
    records = _current_records(root)
    if not records:
        click.echo("No task has run here yet. Start one with `unstall` or `unstall run`.", err=True)
        return
    shown = records if everything else _since_last_look(folder, records)
    with closing(Journal(folder)) as journal:
        attempts = {record.id: list(attempts_in(list(journal.turns_on(record.id)))) for record in shown}
    if as_json:
        for members in grouped(shown).values():
            for record in members:
                options.print_json(report_text.as_json(record, attempts[record.id]))
    else:
        click.echo(printable("\n".join(report_text.markdown(root.name, shown, attempts, len(records) - len(shown)))))


def _current_records(root: Path) -> "list[TaskRecord]":
    from unstall.app.task_reader import TaskReader
    from unstall.journal import client
    from unstall.journal.status import read_status
    from unstall.report import current_records

    status = read_status(StateFolder.of(root))
    reader = TaskReader(root / status.task_file if status and status.task_file else None)
    reader.read(optional=True)
    return current_records(client.task_records(root), reader.tasks)


def _since_last_look(folder: StateFolder, records: "list[TaskRecord]") -> "list[TaskRecord]":
    """Until another task ends, the same report comes again: a first look may only have been a glance."""
    from unstall.app.remembered import recall, remember

    last = recall(folder)
    since, newest = last.report_since, max(record.ended for record in records)
    if newest > last.report_until:
        since = last.report_until
        remember(folder, report_since=since, report_until=newest)
    return [each for each in records if each.outcome != "landed" or (each.ended > since and not each.accepted)]


@click.command()
@options.workspace
@_task_words
def diff(root: Path, words: str) -> None:
    """Print one task's whole diff, landed or shelved."""
    from unstall.journal import client

    record = client.find_record(client.task_records(root), words)
    text = client.task_diff(root, record)
    if not text:
        click.echo(client.why_no_diff(record), err=True)
    elif sys.stdout.isatty():
        lines = printable(text).removesuffix("\n").split("\n")
        colour = None if "NO_COLOR" not in os.environ else False
        click.echo("\n".join(click.style(line, fg=_DIFF_COLOURS.get(line[:1])) for line in lines), color=colour)
    else:
        sys.stdout.buffer.write(text.encode(errors="surrogateescape"))  # Exact, so that `git apply` takes it.
        if "[secret]" in text:
            click.echo(
                "A secret in this diff is masked as [secret]. Put it back by hand if you apply the diff.", err=True
            )


@click.command()
@options.workspace
@_task_words
@click.option("--why", metavar="TEXT", default="", help="Tell the agent what was wrong.")
@click.option("--yes", is_flag=True, help="Do not ask first.")
def undo(root: Path, words: str, why: str, yes: bool) -> None:
    """Take one landed task out, keep later work, and reopen it."""
    from unstall.journal import client
    from unstall.journal.inbox import Command

    record = client.find_record(client.task_records(root), words)
    name = f"“{one_line(record.text)}”"
    if record.outcome not in ("landed", "handed_over"):
        advice = " `unstall rollback` drops a parked task's work." if record.outcome == "parked" else ""
        raise UnstallError(f"{name} has not landed, so there is nothing to undo.{advice}")
    if not yes:
        files = [one_line(file.path) for file in record.files]
        click.confirm("\n  ".join((f"Take the work on {name} out, and reopen it?", *files)) + "\n", abort=True)
    click.echo(client.steer(root, Command("undo_task", why, task_id=record.id)))
