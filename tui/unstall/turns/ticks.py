"""An agent that ticks its task claims that it is done."""

from unstall.records import Change
from unstall.tasks import parse


def ticks_task(change: Change, task: str | None) -> bool:
    """Whether the change to a task file ticks this task. With None, as when the task is not known, any will do."""
    before, after = (side.text if side else None for side in (change.before, change.after))
    if change.role != "control" or not before or not after:
        return False
    if task is None:  # A transcript may show only a piece of the file.
        return after.count("[ ]") < before.count("[ ]") and after.lower().count("[x]") > before.lower().count("[x]")
    old, new = parse(before).find(task), parse(after).find(task)
    return bool(old and old.is_open and new and new.state == "done")
