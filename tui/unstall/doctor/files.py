"""Checks the task file, the journal and the calls for help."""

from collections.abc import AsyncIterator
from contextlib import closing
from pathlib import Path

from unstall.doctor.finding import Finding
from unstall.journal.folder import StateFolder
from unstall.journal.store import Journal
from unstall.settings import Settings, config_file
from unstall.text import count, one_line
from unstall.workspace.layout import Layout
from unstall.workspace.tasks import TaskFile

_TURNS_LOOKED_AT = 3


async def check_tasks(settings: Settings, layout: Layout) -> AsyncIterator[Finding]:
    tasks, name = TaskFile(layout.task_file).read(), layout.task_name
    if not (task := tasks.next_auto):
        if tasks.next_human:
            text, fix = f"It waits for you: {one_line(tasks.next_human)}", f"Use `unstall answer`, or edit {name}."
        else:
            text, fix = f"No task in {name} is ready.", "Add a line such as `- [ ] Add slugify() to text.py`."
        yield Finding("tasks", "warn", text, fix)
        return
    yield Finding("tasks", "ok", f"{count(len(tasks.tasks), 'task')} in {name}. Next: {one_line(task.text)}")
    if not (task.check or settings.check):
        text = "The next task has no check, so a claim that it is done cannot be verified."
        yield Finding("tasks", "warn", text, "Add a `CHECK: command` line under it, or use `--check`.")


async def check_journal(root: Path) -> AsyncIterator[Finding]:
    folder = StateFolder.of(root)
    if not folder.journal.exists():
        return
    with closing(Journal(folder)) as journal:
        last = journal.last_number()
        recent = [turn.verdict for turn in journal.turns(last - _TURNS_LOOKED_AT + 1)]
        details = [journal.detail(last - back) for back in range(_TURNS_LOOKED_AT)]
    yield Finding("journal", "ok", f"{count(last, 'turn')} in {folder.journal}.")
    if recent == ["talk"] * _TURNS_LOOKED_AT and not any(detail and detail.actions for detail in details):
        yield Finding(
            "journal",
            "warn",
            f"No tool call was seen in the last {_TURNS_LOOKED_AT} turns, so the agent's tools may be switched off.",
            "Turn them on in the agent's own settings. For the built-in agent, `unstall doctor --call` tries them.",
        )


async def check_notify(settings: Settings) -> AsyncIterator[Finding]:
    if not (settings.notify or settings.notify_command):
        fix = f"To be called for help, set `notify` or `notify_command` in {config_file()}."
        yield Finding("notify", "ok", "Not set up.", fix)
        return
    import apprise

    bad = [number for number, url in enumerate(settings.notify, 1) if not apprise.Apprise().add(url)]
    for number in bad:
        fix = 'Write it as apprise does, such as "ntfy://host/topic".'
        yield Finding("notify", "fail", f"apprise does not understand URL {number} of `notify`.", fix)
    if not bad:
        yield Finding("notify", "ok", "Set up. Nothing was sent.")
