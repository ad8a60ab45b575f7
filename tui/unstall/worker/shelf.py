"""Moves a task's work off the tree and back: between attempts, when it is parked, and when it is answered."""

from collections.abc import Sequence
from dataclasses import dataclass

from unstall.agents.base import Agent
from unstall.judge import ladder
from unstall.text import one_line, some
from unstall.worker.backlog import Backlog
from unstall.worker.git import GitError
from unstall.worker.jobs import Jobs
from unstall.worker.progress import OpenTask
from unstall.worker.task_commits import TaskCommits
from unstall.worker.task_work import bring_back, take_out, why_it_must_stay, work_since
from unstall.workspace.diffs import unified_diff
from unstall.workspace.patches import changed_by_others, with_text
from unstall.workspace.snapshots import Snapshots
from unstall.workspace.store import Credit

_DIFF_SHOWN = 4_000


@dataclass(frozen=True, slots=True)
class Shelf:
    snapshots: Snapshots
    commits: TaskCommits
    backlog: Backlog
    jobs: Jobs
    agent: Agent

    async def clear_away(self) -> None:
        """An attempt's conversation and background jobs end with it."""
        self.agent.forget_all()
        await self.jobs.end()

    async def start_again(self, task: OpenTask) -> None:
        """A short attempt that beat nothing has its files put back. Any other keeps them."""
        progress, store = task.progress, self.snapshots.store
        attempt = progress.standing.attempt
        await self.clear_away()
        self.snapshots.take()
        is_safe = not (task.has_new_commits or why_it_must_stay(store, task, progress.attempt_start))
        goes_back = is_safe and ladder.is_short(attempt) and not attempt.improved
        if goes_back:
            credit = Credit("unstall", task.id, task.record.last_turn, f"attempt {attempt.number}, put aside")
            await self.commits.unstage(work_since(store, task.id, progress.attempt_start))
            take_out(self.snapshots, task.id, progress.attempt_start, credit, asked=False)
            is_clean = not work_since(store, task.id, progress.start)
            progress.last_check = progress.first_checks.get(task.task.check) if is_clean else None
        progress.standing = ladder.next_attempt(progress.standing, files_went_back=goes_back)
        progress.attempt_start, progress.refused = store.latest, None

    async def shelve(self, task: OpenTask, *, hold: bool) -> str:
        """Takes the task's work off the tree, or holds the run if that is not safe. Returns what to tell the person."""
        store, start = self.snapshots.store, task.progress.start
        self.snapshots.take()
        if not (store.patch(task.id) or task.has_new_commits or task.progress.left_under_way):
            return _left_alone(changed_by_others(store, store.of_task(task.id, start)))
        obstacle = '`on_park` is "hold"' if hold else why_it_must_stay(store, task, start)
        obstacle = obstacle or await self._revert_commits(task)
        if obstacle:
            self.backlog.update(task.id, holding=True)
            return f"Its half-done work stays in place, since {obstacle}. No other task starts on top of it."
        await self.commits.unstage(work_since(store, task.id, start))
        credit = Credit("unstall", task.id, task.record.last_turn, "shelved")
        moved = take_out(self.snapshots, task.id, start, credit, asked=False)
        self.backlog.update(task.id, shelved=True)
        told = f"Its work in {some(moved.touched)} is shelved: `unstall diff` shows it, and an answer brings it back."
        return f"{told if moved.touched else ''} {_left_alone(moved.left)}".strip()

    async def _revert_commits(self, task: OpenTask) -> str:
        """Returns why that could not be done, if it could not."""
        try:
            await self.commits.revert(task, "Shelve", keeping=task.progress.landed_commits)
        except GitError as error:
            return f"its commits could not be reverted ({one_line(str(error), 120)})"
        return ""

    def resume(self, task: OpenTask) -> list[str]:
        """Opens a task that the person has let go on, with its shelved work. Returns warnings."""
        store, progress, warnings = self.snapshots.store, task.progress, []
        self.agent.forget_all()
        if task.record.shelved:
            moved = bring_back(self.snapshots, task.id, Credit("unstall", task.id, why="before shelved work came back"))
            progress.last_check, progress.best = None, 0
            if moved.touched:
                progress.news += (f"Your earlier work on this task is in place again: {some(moved.touched)}.",)
            if moved.left:
                unfit = with_text(store, (change for change in store.patch(task.id) if change.path in moved.left))
                diff = unified_diff(unfit, _DIFF_SHOWN)[:_DIFF_SHOWN]
                progress.news += (f"This earlier change of yours no longer fits, and is not in place:\n{diff}",)
                warnings.append(
                    f"Its shelved work in {some(moved.left)} no longer fits. The agent was shown it instead."
                )
        progress.attempt_start = store.latest
        self.backlog.save(task)
        self.backlog.update(task.id, outcome="open", shelved=False, holding=False, waits_for=(), why="", flags=())
        return warnings


def _left_alone(names: Sequence[str]) -> str:
    why = "since someone else has changed them, git ignores them, or they cannot be written"
    return f"Left as they are, {why}: {some(names)}." if names else ""
