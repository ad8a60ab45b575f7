"""`unstall status` and `history`."""

from contextlib import closing
from pathlib import Path

import click
import msgspec

from unstall.cli import lines, options
from unstall.journal.folder import StateFolder
from unstall.journal.status import Status, read_status
from unstall.text import count, dollars, one_line

_NEVER_RAN = "No worker has run here yet. Start one with `unstall` or `unstall run`."


@click.command()
@options.workspace
@options.as_json
def status(root: Path, as_json: bool) -> None:
    """Show what the worker is doing now."""
    now = read_status(StateFolder.of(root)) or Status(str(root), note=_NEVER_RAN)
    if as_json:
        options.print_json(msgspec.to_builtins(now))
        return
    limit = f" of {dollars(now.day_usd)}" if now.day_usd and now.today.cost is not None else ""
    spent = f"{count(now.today_turns, 'turn')}, {now.today.uncached:,} uncached tokens, {lines.money(now.today)}{limit}"
    rows = {
        "state": lines.state_line(now),
        "agent": now.agent,
        "task": now.task,
        "check": now.check or "",
        "meter": f"{lines.meter(now.meter)}, {now.rung}. {now.reason}" if now.task else "",
        "asks": now.permission,
        "today": spent if now.agent else "",
    }
    for label, value in rows.items():
        if value:
            click.echo(f"{label:<6} {one_line(value, 1000)}")


@click.command()
@options.workspace
@click.option("--last", "-n", type=click.IntRange(min=1), metavar="N", help="Only the last N turns.")
@options.as_json
def history(root: Path, last: int | None, as_json: bool) -> None:
    """Show past turns, oldest first."""
    from unstall.journal.store import Journal

    folder, task = StateFolder.of(root), ""
    if not folder.journal.exists():
        click.echo(_NEVER_RAN, err=True)
        return
    with closing(Journal(folder)) as journal:
        for turn in journal.turns(journal.last_number() - last + 1 if last else 1):
            if not as_json:
                print(lines.turn_lines(turn, task))
            elif turn.verdict:
                options.print_json(turn.event())
            task = turn.task
    if folder.snapshots.exists():
        from unstall.workspace.store import Store

        Store(folder.snapshots).close()  # It names a store that is too damaged to open.
