"""Gets the ground ready for a task's turn: a snapshot, its shelved work, and the checks as it finds them."""

import asyncio
import logging
import shutil
import sqlite3
from dataclasses import dataclass, field

from unstall.database import Damaged
from unstall.errors import UnstallError
from unstall.journal.store import Journal
from unstall.sandbox import Shell
from unstall.tasks import Task
from unstall.worker.checks import Checks
from unstall.worker.git import Git, Head
from unstall.worker.jobs import Jobs
from unstall.worker.progress import OpenTask, task_words
from unstall.worker.regressions import ProjectCheckStopped, Regressions
from unstall.worker.shelf import Shelf
from unstall.worker.subtasks import count_work_of_subtasks
from unstall.workspace.layout import Layout, mentions
from unstall.workspace.snapshots import Snapshots

log = logging.getLogger(__name__)

_FREE_BYTES = 1_000_000
_READ_AT_ONCE = 500  # files
_PINNING_PAUSE = 0.05


@dataclass(frozen=True, slots=True)
class Prepared:
    warnings: list[str] = field(default_factory=list)
    project_check: str = ""
    denied: str = ""  # why the sandbox stopped a check that the task needs


def require_space(layout: Layout) -> None:
    """On a full disk the agent's writes fail, which would look like a stall."""
    for folder in layout.folders:
        if shutil.disk_usage(folder).free < _FREE_BYTES:
            raise UnstallError(f"The disk that holds {folder} is full. Free some space, and work goes on.")


class Preparation:
    def __init__(
        self,
        snapshots: Snapshots,
        shell: Shell,
        jobs: Jobs,
        git: Git,
        journal: Journal,
        shelf: Shelf,
        checks: Checks,
        regressions: Regressions,
    ) -> None:
        self._snapshots = snapshots
        self._shell = shell
        self._jobs = jobs
        self._git = git
        self._journal = journal
        self._shelf = shelf
        self._checks = checks
        self._regressions = regressions
        self._seen = snapshots.store.latest
        self._pinning: asyncio.Task[None] | None = None

    async def take_snapshot(self, task: Task) -> dict[str, Head]:
        """Stores what the person has changed, and returns where each repository stands."""
        snapshots, store = self._snapshots, self._snapshots.store
        require_space(snapshots.layout)
        named = snapshots.layout.names_for(mentions(f"{task_words(task)}\n{task.check}"))
        is_new = snapshots.scanner.follow(named)
        if snapshots.is_first:
            found = snapshots.scan()
            is_large = snapshots.scanner.file_count > _READ_AT_ONCE
            snapshots.take_first(found, await self._git.unchanged_files() if is_large else {})
        elif snapshots.is_due or is_new:
            snapshots.take(self._jobs.credit)
        await self._git.pin()
        if not self._pinning:
            snapshots.remove_drafts()
            self._pinning = asyncio.create_task(self._pin_the_rest())
        snapshots.renew_ignores(revision.name for revision in store.since(self._seen))
        self._seen = store.latest
        snapshots.prune(lambda: [record.id for record in self._journal.task_records() if record.needs_person])
        return await self._git.heads()

    async def _pin_the_rest(self) -> None:
        """What git has is kept too, a little at a time, in case git loses it."""
        name = "\0"
        try:
            while name := self._snapshots.pin_some(name):
                await asyncio.sleep(_PINNING_PAUSE)
                while self._shell.is_busy:  # The guard of .git runs in a thread, which this work would slow.
                    await asyncio.sleep(_PINNING_PAUSE)
        except (OSError, sqlite3.Error, Damaged) as error:
            log.warning("Files that git has are not all in the snapshots: %s", error)

    def close(self) -> None:
        if self._pinning:
            self._pinning.cancel()

    async def prepare(self, task: OpenTask) -> Prepared:
        progress, check, warnings = task.progress, task.task.check, []
        await self._jobs.end(unless_of=task.id)
        if task.record.outcome != "open":
            warnings += self._shelf.resume(task)
        has_work = self._snapshots.store.has_revisions(task.id, progress.start)
        if check and check not in progress.first_checks and (denied := (await self._checks.run_first(task)).denied):
            return Prepared(denied=f"The sandbox stopped the check `{check}`: {denied}")
        await count_work_of_subtasks(task, self._journal, self._snapshots.store, self._checks)
        try:
            warnings += await self._regressions.prepare(task, has_work=has_work)
        except ProjectCheckStopped as error:
            if not self._checks.lacked_a_host:
                raise
            return Prepared(denied=str(error))
        return Prepared(warnings, self._regressions.project_check)
