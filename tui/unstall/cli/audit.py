"""`unstall audit`."""

import time
from pathlib import Path
from typing import TYPE_CHECKING

import click

from unstall.cli import options
from unstall.errors import UnstallError
from unstall.text import count, one_line

if TYPE_CHECKING:
    from unstall.audit.auditor import Auditor
    from unstall.audit.summary import Summary


@click.command()
@click.argument("files", metavar="[FILE]...", nargs=-1, type=click.Path(dir_okay=False, path_type=Path))
@options.as_json
def audit(files: tuple[Path, ...], as_json: bool) -> None:
    """Judge recorded transcripts: what did the agent do all night?

    With no FILE, it reads the last day's turns of OpenClaw, Codex and Claude Code on this machine. It also reads
    saved output of `codex exec --json` and of Claude Code's `stream-json`. Give the files oldest first.
    """
    from unstall.audit.auditor import Auditor
    from unstall.audit.recent import DAY, recent_transcripts
    from unstall.audit.summary import Summary
    from unstall.cli.audit_lines import summary_lines
    from unstall.masking import Masker

    since = 0 if files else time.time() - DAY
    files = files or tuple(recent_transcripts(since))
    if not files:
        raise UnstallError("OpenClaw, Codex and Claude Code have left no transcript here in the last day. Name a file.")
    auditor, summary, unread = Auditor(Masker.from_environment()), Summary(), 0
    for path in files:
        try:
            _audit_file(path, since, auditor, summary, as_json=as_json)
        except BrokenPipeError:
            raise
        except (UnstallError, OSError) as error:
            problem = f"Cannot read {path}: {error.strerror}." if isinstance(error, OSError) else str(error)
            click.echo(f"Error: {one_line(problem, 1000)}", err=True)
            unread += 1
    if unread < len(files):
        click.echo("\n".join(summary_lines(summary)), err=as_json)
    if unread:
        raise click.exceptions.Exit(1)


def _audit_file(path: Path, since: float, auditor: "Auditor", summary: "Summary", *, as_json: bool) -> None:
    from unstall.audit.formats import conversations
    from unstall.cli.audit_lines import turn_line

    name, skipped = one_line(str(path), 1000), 0
    for number, (reader, items) in enumerate(conversations(path, since)):
        if not (number or as_json):
            click.echo(f"{name} ({reader.format})")
        for turn in auditor.turns(reader, items):
            summary.add(turn)
            if as_json:
                options.print_json(turn.event() | {"file": name})
            else:
                print(turn_line(turn))  # Unlike `click.echo`, it does not flush each of a night's lines.
        skipped += reader.skipped
    if skipped:
        click.echo(f"{name}: skipped {count(skipped, 'unknown or damaged record')}.", err=as_json)
