"""A task's own change to the files: what it is, and taking it out or putting it back."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from unstall.judge.ladder import score
from unstall.records import Change
from unstall.text import some
from unstall.worker.progress import OpenTask
from unstall.workspace import patches
from unstall.workspace.snapshots import Snapshots
from unstall.workspace.store import Credit, Revision, Store

# After a change to one of these, installed packages or a database have changed too.
_REACHES_OUTSIDE = re.compile(
    r"(^|/)(migrations?|migrate|alembic)/|\.lock$|-lock\.(json|yaml)$|(^|/)(go\.sum|bun\.lockb|npm-shrinkwrap\.json)$"
)


@dataclass(frozen=True, slots=True)
class Moved:
    touched: Sequence[str]
    left: Sequence[str]  # changed by someone else since, ignored by git, or not kept


def work_since(store: Store, task_id: int, snapshot: int) -> list[Change]:
    return patches.net_changes(store, store.of_task(task_id, snapshot))


def revisions_with_parts(store: Store, task: OpenTask) -> list[Revision]:
    """The task's own, and those of the tasks that it is made of, oldest first."""
    own = store.of_task(task.id, task.progress.start)
    of_parts = [revision for part in task.progress.parts or () for revision in store.of_task(part, 0)]
    return sorted((*own, *of_parts), key=lambda revision: revision.id)


def best_work(store: Store, task: OpenTask) -> list[Change]:
    """The task's work as it was when its check scored best, if it scores worse now."""
    progress = task.progress
    if not progress.best or score(progress.last_check) >= progress.standing.best_score:
        return work_since(store, task.id, progress.start)
    changes = {change.path: change for change in work_since(store, task.id, progress.start)}
    for later in patches.reverse(work_since(store, task.id, progress.best)):
        changes[later.path] = replace(changes.get(later.path, later), after=later.after)
    return [change for change in changes.values() if change.before != change.after]


def why_it_must_stay(store: Store, task: OpenTask, snapshot: int) -> str:
    """Why the task's files may not go back to the snapshot without a person's word, if they may not."""
    changes = work_since(store, task.id, snapshot)
    if task.progress.lasting or task.progress.left_under_way:
        return task.progress.lasting or f"it left a {task.progress.left_under_way} under way"
    if changes and any(revision.credit.author == "unsure" for revision in store.of_task(task.id, snapshot)):
        return "the agent's edits cannot be told from yours"
    if names := [change.path for change in changes if _REACHES_OUTSIDE.search(change.path)]:
        return f"it changed {some(names)}, and the world outside would no longer match"
    if names := [c.path for c in changes if not (patches.is_kept(store, c.before) and patches.is_kept(store, c.after))]:
        return f"{some(names)} could not be kept"
    return ""


def take_out(snapshots: Snapshots, task_id: int, snapshot: int, credit: Credit, *, asked: bool) -> Moved:
    """Puts the task's files back as they were at the snapshot. Unless a person `asked`, ignored files stay."""
    store = snapshots.store
    revisions = store.of_task(task_id, snapshot)
    left = patches.changed_by_others(store, revisions)
    changes = patches.net_changes(store, revisions)
    if not asked:
        left += [c.path for c in changes if c.after and snapshots.scanner.ignores.leaves_out(c.path)]
    plan = patches.plan(store, patches.reverse(change for change in changes if change.path not in left))
    return _carry_out(snapshots, plan, credit, left)


def bring_back(snapshots: Snapshots, task_id: int, credit: Credit) -> Moved:
    """Puts shelved work back, merged with what has landed since."""
    return _carry_out(snapshots, patches.plan(snapshots.store, snapshots.store.patch(task_id)), credit, [])


def _carry_out(snapshots: Snapshots, plan: patches.Plan, credit: Credit, left: list[str]) -> Moved:
    left = list(dict.fromkeys((*left, *plan.left, *snapshots.restore(plan.versions, credit))))
    return Moved([name for name in plan.versions if name not in left], left)
