"""Examines the task file: what is left out of it, and whether a task is ready."""

from collections.abc import AsyncIterator

from unstall.doctor.finding import Finding
from unstall.settings import Settings
from unstall.tasks import TaskFile
from unstall.text import count, one_line
from unstall.workspace.layout import Layout


async def examine_tasks(settings: Settings, layout: Layout) -> AsyncIterator[Finding]:
    tasks, name = TaskFile(layout.task_file).read(), layout.task_name
    for sentence in tasks.left_out_summary():
        yield Finding("tasks", "warn", f"Left out of {name}, {sentence}.", "`unstall tasks` shows the lines.")
    if not (task := tasks.next_auto):
        if tasks.next_human:
            text, fix = f"It waits for you: {one_line(tasks.next_human)}", f"Use `unstall answer`, or edit {name}."
        else:
            text, fix = f"No task in {name} is ready.", "Add a line such as `- [ ] Add slugify() to text.py`."
        yield Finding("tasks", "warn", text, fix)
        return
    yield Finding("tasks", "ok", f"{count(len(tasks.tasks), 'task')} in {name}. Next: {one_line(task.text)}")
