"""`unstall restore`."""

from contextlib import closing
from pathlib import Path

import click
import msgspec

from unstall.cli import lines, options
from unstall.cli.steer import deliver
from unstall.journal.folder import StateFolder
from unstall.journal.inbox import Command
from unstall.text import one_line, printable


@click.command()
@click.argument("words", metavar="[VERSION] [DIR]", nargs=-1)
@click.option("--show", is_flag=True, help="Print the version instead of restoring it.")
@options.as_json
@click.pass_context
def restore(context: click.Context, words: tuple[str, ...], show: bool, as_json: bool) -> None:
    """List kept versions of control files, or bring one back."""
    from unstall.journal.store import Journal

    version = int(words[0]) if words and words[0].isdecimal() and len(words[0]) < 18 else None
    folders = words if version is None else words[1:]
    if len(folders) > 1 or (show and version is None):
        raise click.UsageError("Give a version's number, then the workspace if it is not this folder.")
    root = Path(options.FOLDER.convert(folders[0] if folders else ".", None, context))
    folder = StateFolder.of(root)
    if version is not None and folder.journal.exists():
        _bring_back(root, version, show=show)
        return
    kept = []
    if folder.journal.exists():
        with closing(Journal(folder)) as journal:
            kept = journal.versions()
    for each in kept:
        if as_json:
            options.print_json(msgspec.to_builtins(each))
        else:
            when = f"{lines.clock(each.at):>16}  turn {each.turn:<5}"
            click.echo(f"{each.id:>5} {when} {one_line(each.path)}, {each.size:,} bytes ({each.why})")
    if not kept:
        click.echo("No turn has replaced a control file in this workspace.", err=True)
        context.exit(0 if version is None else 1)


def _bring_back(root: Path, version: int, *, show: bool) -> None:
    from unstall.journal.status import read_status
    from unstall.journal.store import Journal
    from unstall.settings import load_settings
    from unstall.worker import versions
    from unstall.workspace.layout import Layout

    folder = StateFolder.of(root)
    status = read_status(folder)
    with closing(Journal(folder)) as journal:
        name, content = versions.kept(journal, version)
        if show:
            click.echo(printable(content.decode(errors="replace")), nl=False)
            return
        if status and not status.watching and folder.has_worker():
            # The worker writes it, and so does not take it for the agent's edit.
            deliver(folder, Command("restore", version=version))
        else:
            layout = Layout(root, root / (status.task_file if status else "TASKS.md"), load_settings(root))
            versions.restore(journal, layout, version)
    click.echo(f"Restored {one_line(name)}. What it replaced is kept too.")
