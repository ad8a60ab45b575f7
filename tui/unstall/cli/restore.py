"""`unstall restore`."""

from pathlib import Path

import click
import msgspec

from unstall.cli import lines, options
from unstall.journal import client
from unstall.journal.inbox import Command
from unstall.text import one_line, printable

_LISTED = 200


@click.command()
@click.argument("words", metavar="[VERSION] [DIR]", nargs=-1)
@click.option("--show", is_flag=True, help="Print the version instead of restoring it.")
@click.option("--file", "part", metavar="WORDS", default="", help="List only the files with this in their path.")
@options.as_json
@click.pass_context
def restore(context: click.Context, words: tuple[str, ...], show: bool, part: str, as_json: bool) -> None:
    """List the kept versions of files, or bring one back."""
    version = int(words[0]) if words and words[0].isdecimal() and len(words[0]) < 18 else None
    folders = words if version is None else words[1:]
    if len(folders) > 1 or (show and version is None):
        raise click.UsageError("Give a version's number, then the workspace if it is not this folder.")
    root = Path(options.FOLDER.convert(folders[0] if folders else ".", None, context))
    if version is None:
        client.catch_up(root)
        _list([each for each in client.kept_versions(root) if part in each.path], as_json=as_json)
        return
    name, content = client.kept_content(root, version)
    if show:
        text = content.decode(errors="replace")
        click.echo(printable(client.masked(root, text, [(name, text)])), nl=False)
    else:
        click.echo(client.steer(root, Command("restore", version=version)))


def _list(kept: list[client.KeptVersion], *, as_json: bool) -> None:
    for each in kept if as_json else kept[-_LISTED:]:
        if as_json:
            options.print_json(msgspec.to_builtins(each))
        else:
            when = f"{lines.clock(each.at):>16}  {f'turn {each.turn}' if each.turn else '':<10}"
            click.echo(f"{each.id:>5} {when} {one_line(each.path)}, {each.size:,} bytes ({each.why})")
    if not kept:
        click.echo("No earlier version of such a file is kept in this workspace.", err=True)
    elif len(kept) > _LISTED and not as_json:
        click.echo(f"These are the last {_LISTED} of {len(kept):,}. --file narrows the list.", err=True)
