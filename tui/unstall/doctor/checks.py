"""Examines the checks: the project's, and how many tasks have none of their own."""

from collections.abc import AsyncIterator

from unstall.doctor.finding import Finding
from unstall.settings import Settings
from unstall.tasks import TaskFile
from unstall.text import count, one_line
from unstall.workspace.layout import Layout
from unstall.workspace.project_check import find_check


async def examine_checks(settings: Settings, layout: Layout) -> AsyncIterator[Finding]:
    if settings.check:
        yield Finding("checks", "ok", f"The project's check is `{one_line(settings.check)}`.")
    elif found := find_check(layout.code_folder):
        yield Finding("checks", "ok", f"Found the project's check: `{one_line(found)}`. `--check` sets another.")
    else:
        text = "The project has no check, so a task may break other code unseen."
        yield Finding("checks", "warn", text, "Name the command that runs its tests with `--check`.")

    open_tasks = [task for task in TaskFile(layout.task_file).read().tasks if task.is_open]
    if unchecked := [task for task in open_tasks if not task.check]:
        has = "has" if len(unchecked) == 1 else "have"
        text = f"{len(unchecked)} of {count(len(open_tasks), 'open task')} {has} no check, and cannot be verified."
        yield Finding("checks", "warn", text, "Add a `CHECK: command` line under a task.")
    elif open_tasks:
        yield Finding("checks", "ok", "Every open task has a check.")
