"""`unstall plan`."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from unstall.cli import options
from unstall.errors import UnstallError
from unstall.text import count, one_line, printable

_LARGEST_GOAL = 1_000_000  # bytes


@click.command()
@click.argument("goal")
@options.workspace
@options.agent_flags
@click.option("--yes", is_flag=True, help="Add the draft without asking. Its checks then count as the agent's.")
def plan(goal: str, root: Path, yes: bool, **flags: Any) -> None:
    """Have the agent draft tasks with checks, for you to approve. GOAL is a sentence, or a file."""
    import asyncio

    from unstall.settings import load_settings
    from unstall.tasks import TaskFile, TaskList, find_task_file, parse
    from unstall.tasks.batch import add_batch, add_plan, as_lines
    from unstall.worker.planning import draft_plan

    root, flags = options.resolve_root(root, flags), options.given(flags)
    file = TaskFile(find_task_file(root, load_settings(root, flags).tasks))
    known = file.read() if os.path.lexists(file.path) else TaskList()
    summary, text = _read_goal(goal, root)
    try:
        drafted = asyncio.run(draft_plan(root, flags, text, known, lambda news: click.echo(printable(news), err=True)))
    except asyncio.CancelledError:
        raise click.Abort from None
    new = add_batch(known.source, "Plan", drafted).new
    if not new:
        click.echo(f"{file.path.name} has every task that the agent drafted.")
        return
    # A check that the person has read and approved is theirs.
    draft = "\n".join(as_lines([replace(task, check_is_agents=yes) for task in new])) + "\n"
    click.echo(printable(draft))
    draft = draft if yes else _approved(draft, file.path.name)
    found = file.extend(lambda source: add_plan(source, summary, draft))
    click.echo(f"Added {count(len(parse(draft).tasks), 'task')} to {one_line(file.path.name)}.")
    click.echo(f"Next: {one_line(found.next_auto.text) if found.next_auto else 'none'}")


def _read_goal(goal: str, root: Path) -> tuple[str, str]:
    """The goal in one line, for the task file, and in full."""
    from unstall.workspace.files import decode

    if not goal.strip():
        raise click.UsageError("The goal is empty.")
    places = (os.path.expanduser(goal), os.path.join(root, goal))
    path = next((Path(place).resolve() for place in places if os.path.isfile(place)), None)
    if not path and len(goal.split()) == 1 and Path(goal).suffix:
        raise UnstallError(f"There is no file {goal}. Give a file that exists, or a sentence.")
    if not path:
        return goal, goal
    with path.open("rb") as file:
        data = file.read(_LARGEST_GOAL + 1)
    text = decode(data)
    if len(data) > _LARGEST_GOAL or "\0" in text or not text.strip():
        raise UnstallError(f"{path} must be a text file with a goal in it, of at most {_LARGEST_GOAL // 10**6} MB.")
    name = path.relative_to(root) if path.is_relative_to(root) else path
    return f"What {name} asks for", f"What {name} asks for:\n{text}"


def _approved(draft: str, name: str) -> str:
    """The draft as the person wants it. Ends the command if they do not."""
    from unstall.tasks import parse

    while True:
        choices = click.Choice(["y", "yes", "e", "edit", "n", "no"], case_sensitive=False)
        choice = click.prompt(f"Add these to {name}? (y)es, (e)dit, (n)o", type=choices, show_choices=False)[0]
        if choice == "n":
            raise click.ClickException("Nothing was added.")
        if choice == "y" and parse(draft).tasks:
            return draft
        if choice == "e":
            try:
                draft = click.edit(draft, extension=".md") or draft
            except click.ClickException as error:  # The draft was paid for, so it is not given up.
                click.echo(f"{error.message}. Set EDITOR to an editor that works.", err=True)
        click.echo(printable(draft) if parse(draft).tasks else "The draft has no task. Start each with `- [ ]`.")
