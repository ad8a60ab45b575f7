"""`unstall overview` and `unstall list`: every workspace on this machine, live or once."""

import gc
from typing import TYPE_CHECKING

import click
import msgspec

from unstall.cli import lines, options
from unstall.text import one_line

if TYPE_CHECKING:
    from unstall.app.view import View


@click.command()
def overview() -> None:
    """Show every workspace live, and answer their questions."""
    gc.disable()  # until the first frame, which then comes a tenth sooner
    from unstall.app.main import open_overview

    open_overview()


@click.command("list")
@options.as_json
def list_workspaces(as_json: bool) -> None:
    """Print every workspace, with its state and what waits for you."""
    from unstall.app.workspaces import Workspaces

    views = list(Workspaces().read().values())
    if not views:
        click.echo("No worker has run on this machine yet.", err=True)
    elif as_json:
        for view in views:
            options.print_json(_as_json(view))
    else:
        _print_table(views)


def _as_json(view: "View") -> dict[str, object]:
    done, total = view.task_counts
    questions = [{"task": question.task, "text": question.text} for question in view.questions]
    return {**msgspec.to_builtins(view.status), "tasks_done": done, "tasks_total": total, "questions": questions}


def _print_table(views: list["View"]) -> None:
    paths = [one_line(view.status.workspace, 500) for view in views]
    row = f"{{:<{max(len('workspace'), *map(len, paths))}}}  {{:<11}}  {{:<5}}  {{:>7}}  {{:>7}}  {{}}"
    click.echo(row.format("workspace", "state", "meter", "done", "today", "task"))
    for path, view in zip(paths, views, strict=True):
        state, meter = view.status.state.replace("_", " "), lines.meter(view.status.meter)
        click.echo(row.format(path, state, meter, view.tasks_done, view.spend_today, one_line(view.task, 80)).rstrip())
        for question in view.questions:
            click.echo(f"  ! {one_line(str(question), 400)}")
