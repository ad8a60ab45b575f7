"""`unstall init` and `unstall tasks`."""

from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

import click

from unstall.cli.options import as_json, given, print_json, tasks_flag
from unstall.text import count, one_line

if TYPE_CHECKING:
    from unstall.tasks import TaskList


def _task_path(root: Path, name: str | None) -> Path:
    from unstall.settings import load_settings
    from unstall.tasks import find_task_file

    return find_task_file(root, load_settings(root, given({"tasks": name})).tasks)


@click.command("init")
@click.argument(
    "root", metavar="[DIR]", type=click.Path(file_okay=False, resolve_path=True, path_type=Path), default="."
)
@tasks_flag
@click.option("--persona", is_flag=True, help="In a code repository, write the persona and memory files too.")
def init(root: Path, tasks: str | None, persona: bool) -> None:
    """Write TASKS.md, and in an agent's workspace its persona and memory files. Overwrites nothing."""
    from unstall.workspace.starter import is_code_repository, write_starter

    task_file = _task_path(root, tasks)
    for path, is_new in write_starter(root, task_file, persona=persona or not is_code_repository(root)).items():
        shown = path.relative_to(root) if path.is_relative_to(root) else path
        click.echo(f"{'wrote' if is_new else 'kept '}  {one_line(str(shown))}")
    click.echo(f"\nPut your tasks in {one_line(task_file.name)}. `unstall tasks` shows how they are read.")


@click.command("tasks")
@click.argument("path", metavar="[DIR or FILE]", type=click.Path(exists=True, path_type=Path), default=".")
@tasks_flag
@click.option("--all", "everything", is_flag=True, help="List finished tasks too.")
@as_json
def show_tasks(path: Path, tasks: str | None, everything: bool, as_json: bool) -> None:
    """Show what is read in a task file."""
    from unstall.tasks import NOTHING_FOUND, TaskFile

    file = TaskFile(_task_path(path.resolve(), tasks) if path.is_dir() else path)
    found = file.read()
    if as_json:
        print_json(
            {
                "project": found.project,
                "next_auto": found.next_auto.text if found.next_auto else None,
                "next_human": found.next_human,
                "tasks": [asdict(task) for task in found.tasks],
                "discoveries": found.discoveries,
                "left_out": [asdict(left) for left in found.left_out],
            }
        )
    else:
        click.echo(one_line(str(file.path)))
        click.echo("\n".join(_report(found, everything)) if found.tasks else NOTHING_FOUND)
        if found.left_out:
            click.echo("\n".join(_left_out(found)))


def _left_out(found: "TaskList") -> Iterator[str]:
    for why in dict.fromkeys(left.why for left in found.left_out):
        yield f"\nLeft out, as {why}:"
        yield from (f"{left.line:>5}  {one_line(left.text, 100)}" for left in found.left_out if left.why == why)


def _report(found: "TaskList", everything: bool) -> Iterator[str]:
    if found.project:
        yield f"ACTIVE_PROJECT  {one_line(found.project)}"
    task = found.next_auto
    yield f"NEXT_AUTO       {f'{one_line(task.text)}  (line {task.line})' if task else 'none'}"
    for line in (found.next_human or "none").split("\n"):
        yield f"NEXT_HUMAN      {one_line(line, 400)}"
    shown = [task for task in found.tasks if task.is_open or everything]
    if shown:
        yield "\n line  state    task"
    for task in shown:
        priority = "" if task.priority is None else f"P{task.priority}  "
        yield f"{task.line:>5}  {task.state:<8} {priority}{one_line(task.text)}"
        facts = [("check", task.check), *(("after", other) for other in task.after), ("why", task.note)]
        yield from (f"{'':18}{label}  {one_line(value, 400)}" for label, value in facts if value)
    finished = sum(not task.is_open for task in found.tasks)
    hint = " (--all lists them)" if finished and not everything else ""
    yield f"\n{count(len(found.tasks) - finished, 'open task')}, {finished:,} finished{hint}."
