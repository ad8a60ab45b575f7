"""`make bench`."""

import os
import tempfile
from pathlib import Path

import click

from benchmarks.speed import commands, monitor, review, table, turns
from benchmarks.speed.product import CONFIG, Product
from benchmarks.speed.workspaces import Workspaces, remove_tree
from unstall.settings import config_file

_PAGE = Path(__file__).parents[2] / "docs/speed.md"
_PARTS = {
    part.__name__: part
    for part in (
        monitor.frame,
        monitor.idle,
        monitor.save,
        turns.memory,
        turns.turn,
        turns.size,
        commands.commands,
        review.review,
        review.overview,
    )
}


def _move_home(home):
    """Leaves nothing of the user's for the product to find: no settings, journals, transcripts or keys."""
    path = os.environ["PATH"]
    os.environ.clear()
    os.environ.update(PATH=path, HOME=str(home), TERM="xterm-256color", LANG="C.UTF-8", OPENAI_API_KEY="scripted-key")
    config_file().parent.mkdir(parents=True)
    config_file().write_text(CONFIG)
    (home / ".codex/sessions").mkdir(parents=True)


@click.command()
@click.argument("environment", type=click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path))
@click.argument("only", nargs=-1, type=click.Choice(list(_PARTS)))
@click.option("--write", is_flag=True, help="Put the results into docs/speed.md.")
def main(environment, only, write):
    """Time the unstall that is installed in the virtual ENVIRONMENT. The model is scripted."""
    if only and write:
        raise click.UsageError("Only a whole run can be written into the docs.")
    lines = []

    def say(line):
        lines.append(str(line))
        click.echo(line)

    say(table.machine())
    scratch = Path(tempfile.mkdtemp(prefix="unstall-speed-")).resolve()
    try:
        _move_home(scratch / "home")
        for part in map(_PARTS.get, only or _PARTS):
            say(f"\n### {part.__doc__}\n\n{table.HEAD}")
            for row in part(Product(environment), Workspaces(scratch)):
                say(row)
        if write:
            table.write_into(_PAGE, "\n".join(lines))
    finally:
        remove_tree(scratch)


if __name__ == "__main__":
    main()
