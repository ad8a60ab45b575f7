"""`unstall init`, `unstall tasks` and `unstall import`."""

from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

import click

from unstall.cli.options import as_json, given, print_json, tasks_flag, workspace
from unstall.errors import UnstallError
from unstall.text import count, one_line

if TYPE_CHECKING:
    from unstall.records import TaskRecord
    from unstall.tasks import TaskList

_tag_flag = click.option("--tag", default="", help="The list to take from a Task Master file that has several.")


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
@_tag_flag
@as_json
def show_tasks(path: Path, tasks: str | None, everything: bool, tag: str, as_json: bool) -> None:
    """Show what is read in a task file, or what `import` would take from another tool's."""
    from unstall.tasks import NOTHING_FOUND, TaskFile, parse
    from unstall.tasks.batch import add_batch
    from unstall.tasks.importing import is_foreign, read_foreign

    file = TaskFile(_task_path(path.resolve(), tasks) if path.is_dir() else path)
    title = one_line(str(file.path))
    if path.is_file() and is_foreign(path, text := _foreign_text(path)):
        tool, foreign = read_foreign(text, path.name, tag)
        found = parse(add_batch("", "Imported", foreign).source)
        title += f", from {tool}. `unstall import` would write:"
    else:
        found = file.read()
    records = _records(path.resolve() if path.is_dir() else path.resolve().parent, found)
    if as_json:
        print_json(
            {
                "project": found.project,
                "next_auto": found.next_auto.text if found.next_auto else None,
                "next_human": found.next_human,
                "tasks": [asdict(task) | _outcome_fields(records.get(task.text)) for task in found.tasks],
                "discoveries": found.discoveries,
                "left_out": [asdict(left) for left in found.left_out],
            }
        )
    else:
        click.echo(title)
        click.echo("\n".join(_report(found, records, everything)) if found.tasks else NOTHING_FOUND)
        if found.left_out:
            click.echo("\n".join(_left_out(found)))


@click.command("import")
@click.argument("path", metavar="FILE", type=click.Path(exists=True, dir_okay=False, allow_dash=True, path_type=Path))
@workspace
@tasks_flag
@_tag_flag
def import_tasks(path: Path, root: Path, tasks: str | None, tag: str) -> None:
    """Add the tasks of Ralph, Task Master, beads or `gh issue list --json`. A FILE of - is standard input."""
    from unstall.tasks import TaskFile
    from unstall.tasks.batch import Added, add_batch
    from unstall.tasks.importing import read_foreign

    tool, foreign = read_foreign(_foreign_text(path), "the input" if str(path) == "-" else path.name, tag)
    file = TaskFile(_task_path(root, tasks))
    added = Added("", (), (), ())

    def add(source: str) -> str:
        nonlocal added
        added = add_batch(source, f"Imported from {tool}", foreign)
        return added.source

    found = file.extend(add)
    known = f" It had {len(added.known):,} already." if added.known else ""
    click.echo(f"Added {count(len(added.new), 'task')} from {tool} to {one_line(file.path.name)}.{known}")
    for task in added.clashing:
        click.echo(f"Not added, as a task with other words has the ID {one_line(task.key)}: {one_line(task.text)}")
    click.echo(f"Next: {one_line(found.next_auto.text) if found.next_auto else 'none'}")


def _foreign_text(path: Path) -> str:
    from unstall.tasks.importing import LARGEST
    from unstall.workspace.files import decode

    with click.open_file(path, "rb") as file:
        data = file.read(LARGEST + 1)
    if len(data) > LARGEST:
        raise UnstallError(f"{path} is over {LARGEST // 10**6} MB. Export only the open tasks.")
    return decode(data)


def _records(root: Path, found: "TaskList") -> "dict[str, TaskRecord]":
    from unstall.journal.client import task_records
    from unstall.report import results_by_text

    return results_by_text(task_records(root), found)


def _outcome_fields(record: "TaskRecord | None") -> dict[str, object]:
    label = record.label if record else ""
    return {"proof": record and record.proof, "handed_over": label == "handed over", "shelved": label == "shelved"}


def _left_out(found: "TaskList") -> Iterator[str]:
    for why in dict.fromkeys(left.why for left in found.left_out):
        yield f"\nLeft out, as {why}:"
        yield from (f"{left.line:>5}  {one_line(left.text, 100)}" for left in found.left_out if left.why == why)


def _report(found: "TaskList", records: "dict[str, TaskRecord]", everything: bool) -> Iterator[str]:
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
        record = records.get(task.text)
        outcome = [("proof" if record.proof else "ended", record.label)] if record else []
        facts = [*outcome, ("check", task.check), *(("after", other) for other in task.after), ("why", task.note)]
        yield from (f"{'':18}{label}  {one_line(value, 400)}" for label, value in facts if value)
    finished = sum(not task.is_open for task in found.tasks)
    hint = " (--all lists them)" if finished and not everything else ""
    yield f"\n{count(len(found.tasks) - finished, 'open task')}, {finished:,} finished{hint}."
