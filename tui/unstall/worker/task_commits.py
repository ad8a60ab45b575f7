"""A task's commits: the one that `--commit` makes when it lands, and those that revert its work."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

from unstall.journal.store import Journal
from unstall.records import Change, Version
from unstall.text import one_line
from unstall.worker import commits
from unstall.worker.backlog import Backlog
from unstall.worker.git import Git, GitError
from unstall.worker.progress import OpenTask
from unstall.workspace.patches import without
from unstall.workspace.store import Store

_OWED = "commits_owed"  # the journal's key for the handed-over tasks that get a commit once they are accepted


@dataclass(frozen=True, slots=True)
class TaskCommits:
    git: Git
    store: Store
    journal: Journal
    backlog: Backlog
    clean: Callable[[str], str]

    async def commit(self, task: OpenTask) -> str:
        """Commits a landed task, once in each repository. If that fails, it flags the task and returns why."""
        record = task.record
        lines = (one_line(record.text, 200), "", *record.evidence, *record.flags, "", f"Proof: {record.proof}")
        changes = {change.path: change for change in self.store.patch(task.id)}
        try:
            for repository, names in self.git.by_repository(changes).items():
                tracked = [changes[name] for name in await commits.not_ignored(self.git, repository, names)]
                versions = await self._versions_to_commit(task, repository, tracked)
                if draft := await commits.draft(self.git, self.store, repository, versions, "\n".join(lines)):
                    # Recorded first, so that no crash leaves a commit that an undo does not know of.
                    recorded = self.backlog.update(task.id, commits=(*record.commits, draft.commit))
                    await commits.put_on_branch(self.git, draft)
                    record = recorded
        except GitError as error:
            problem = self.clean(f"It was not committed: {one_line(str(error), 300)}")
            self.backlog.update(task.id, commits=record.commits, flags=(*record.flags, problem))
            return problem
        return ""

    async def _versions_to_commit(self, task: OpenTask, repository: str, changes: list[Change]) -> commits.Versions:
        head = (await self.git.head(repository)).commit
        versions = await commits.versions_in(self.git, self.store, repository, head, [c.path for c in changes])
        for change in changes:
            committed = versions[change.path]
            versions[change.path] = commits.applied(self.store, self._rest_of(change, task, committed), committed)
        return versions

    def _rest_of(self, change: Change, task: OpenTask, committed: Version | None) -> Change:
        """The change less what is committed already: by the agent, or before the task was sent back."""
        progress = task.progress
        own = [each for each in self.store.of_file(change.path, task.record.base) if each.credit.task == task.id]
        matching = [each.id for each in own if committed and each.after and each.after.digest == committed.digest]
        last_landed = max((each.id for each in own if each.id <= progress.start), default=0)
        done = last_landed if progress.landed_commits or last_landed in matching else 0
        if matching and change.path in progress.committed:
            done = max(done, matching[0])
        if not done:
            return change
        return replace(change, before=without(self.store, change.after, (each for each in own if each.id > done)))

    def commit_once_accepted(self, task_id: int) -> None:
        self.journal.save(_OWED, sorted({*self._owed(), task_id}))

    async def commit_accepted(self) -> None:
        """Call this between turns only: a commit that is made during one of its commands passes for the agent's."""
        for task_id in self._owed():
            self.backlog.read()  # The person may have ticked it in the file.
            record = self.journal.task_record(task_id)
            if record and record.outcome == "handed_over":
                continue
            if record and record.outcome == "landed":
                await self.commit(self.backlog.get(task_id))
            self.journal.save(_OWED, [other for other in self._owed() if other != task_id])

    def _owed(self) -> list[int]:
        return self.journal.load(_OWED, list[int]) or []

    async def revert(self, task: OpenTask, verb: str, *, keeping: int) -> None:
        """Reverts all but its first few commits. Raises GitError, having changed nothing, on a conflict."""
        record = task.record
        await commits.revert(self.git, self.store, record.commits[keeping:], f"{verb}: {one_line(record.text)}")
        self.backlog.update(task.id, commits=record.commits[:keeping])
        task.progress.committed = ()

    async def unstage(self, changes: Iterable[Change]) -> None:
        """For work that is about to leave the files, and would otherwise get into the next commit."""
        await commits.unstage(self.git, [change.path for change in changes])
