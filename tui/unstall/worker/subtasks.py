"""A task whose subtasks have done all its work is judged on that work."""

from unstall.journal.store import Journal
from unstall.worker.checks import Checks
from unstall.worker.progress import OpenTask
from unstall.worker.prompts import TEXTS
from unstall.worker.task_work import revisions_with_parts
from unstall.workspace.patches import net_changes
from unstall.workspace.store import Store


async def count_work_of_subtasks(task: OpenTask, journal: Journal, store: Store, checks: Checks) -> None:
    """Call it once the task's check has first run. While that fails, the task has work of its own to do."""
    progress, check = task.progress, task.task.check
    was_tried_before = progress.parts is not None or task.record.last_turn
    if not task.task.subtasks or was_tried_before or progress.check_label == "failing":
        return
    landed = {record.text: record.id for record in journal.task_records("landed")}  # the latest with each text
    if not (parts := tuple(landed[text] for text in task.task.subtasks if text in landed)):
        return
    progress.parts = parts
    progress.news += (TEXTS["parts"]["subtasks"],)
    if not check:
        return
    # The check's result before the work is not known, so it is taken from a copy, if the check works in one.
    before = await checks.run_without(check, net_changes(store, revisions_with_parts(store, task)))
    if before and not before.passed and (whole := await checks.run_without(check, ())) and whole.passed:
        progress.first_checks[check] = before
