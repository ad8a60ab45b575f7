"""What a person can do to work that is done: accept it, send it back, undo it, roll it back, or restore a file."""

from collections.abc import Sequence
from dataclasses import dataclass

from unstall.errors import UnstallError
from unstall.journal.client import to_roll_back
from unstall.journal.inbox import Command
from unstall.journal.store import Journal
from unstall.records import TaskRecord
from unstall.text import count, one_line, some
from unstall.worker import outcomes
from unstall.worker.backlog import UNFINISHED, Backlog
from unstall.worker.git import Git, GitError
from unstall.worker.progress import OpenTask, Progress
from unstall.worker.task_commits import TaskCommits
from unstall.worker.task_file_guard import TaskFileGuard
from unstall.worker.task_work import take_out, work_since
from unstall.workspace import patches
from unstall.workspace.snapshots import Snapshots
from unstall.workspace.store import Credit
from unstall.workspace.writing import unwritable

CHANGE_FILES = ("rollback", "restore", "undo", "undo_task")
GUESS = "guess"  # the journal's key for the version of the task file that was put back on a guess

_MOST_NAMED = 1_000


@dataclass(frozen=True, slots=True)
class Corrections:
    journal: Journal
    backlog: Backlog
    guard: TaskFileGuard
    snapshots: Snapshots
    git: Git
    commits: TaskCommits

    async def carry_out(self, command: Command) -> str:
        """Returns what to tell the person. Raises UnstallError, having changed nothing, if it cannot be done."""
        if command.verb in (*CHANGE_FILES, "snapshot"):
            self.snapshots.take()
            await self.git.pin()
        match command.verb:
            case "snapshot":
                return ""
            case "keep":
                return self.keep()
            case "rollback":
                return await self._roll_back(command.task_id)
            case "accept":
                return self._accept(self._landed_or_handed_over(command.task_id))
            case "send_back":
                return self.send_back(self._landed_or_handed_over(command.task_id), command.text)
            case "undo_task":
                return await self._undo(self._landed_or_handed_over(command.task_id), command.text)
            case _:
                return self._restore(command.version or self.journal.load(GUESS, int) or 0)

    def _landed_or_handed_over(self, task_id: int) -> TaskRecord:
        self.backlog.read()
        record = self.backlog.record(task_id)
        if record.outcome not in ("landed", "handed_over"):
            raise UnstallError(f"“{one_line(record.text, 80)}” has not landed, nor been handed over.")
        return record

    def keep(self) -> str:
        for record in self.journal.task_records("parked"):
            if record.holding:
                self.backlog.update(record.id, holding=False)
        return "Other tasks go on, on top of the half-done work."

    def _accept(self, record: TaskRecord) -> str:
        self.backlog.tick(record.id)
        self.backlog.update(record.id, outcome="landed", proof=record.proof or "claimed", accepted=True)
        return f"Accepted: {one_line(record.text)}"

    def send_back(self, record: TaskRecord, comment: str) -> str:
        """The work stays, and the task does not land again on that alone."""
        self._reopen(record, comment and f"This task was sent back. Your work is still in place. {comment}")
        self.backlog.update(record.id, outcome="open", proof=None, accepted=False)
        return f"Sent back: {one_line(record.text)}"

    def _reopen(self, record: TaskRecord, told: str) -> None:
        pending = self.journal.load(outcomes.KEY, outcomes.Pending)
        if pending and pending.task == record.id:  # Its worker was killed as it landed, and the next would tick it.
            self.journal.forget(outcomes.KEY)
        self.backlog.reopen(record.id)
        self._start_afresh(record.id, (told,) if told else ())

    def _start_afresh(self, task_id: int, told: tuple[str, ...]) -> None:
        """The files and commits that the task has now are no longer work that it could land on, or shelve."""
        latest, commits = self.snapshots.store.latest, len(self.backlog.record(task_id).commits)
        self.backlog.forget_progress(task_id)
        self.journal.save_progress(task_id, Progress(latest, latest, landed_commits=commits, told=told))

    async def _undo(self, record: TaskRecord, why: str) -> str:
        store = self.snapshots.store
        if record.file_count and not store.patch(record.id):
            raise UnstallError("Its change is no longer in the snapshots (`snapshots_mb`), so nothing was undone.")
        plan = patches.plan(store, patches.reverse(store.patch(record.id)))
        if plan.left:
            raise UnstallError(f"Nothing was undone: {self._in_the_way(record, plan.left)}")
        if blocked := unwritable(self.snapshots.layout, plan.versions):
            raise UnstallError(f"Nothing was undone: {some(blocked)} cannot be written. Look at what stands there.")
        await self._revert_commits(self.backlog.get(record.id), "Undo", keeping=0)
        await self.commits.unstage(store.patch(record.id))
        self.snapshots.restore(plan.versions, self._credit("before an undo"))
        self._reopen(record, why and f"An earlier result of this task was taken out, for this reason: {why}")
        self.backlog.update(
            record.id, outcome="undone", base=store.latest, proof=None, accepted=False, why=one_line(why, 600)
        )
        return _listing(f"Undid “{one_line(record.text)}”, and reopened it.", list(plan.versions))

    def _in_the_way(self, record: TaskRecord, names: list[str]) -> str:
        store, last = self.snapshots.store, record.last_turn
        later = {r.credit.task for name in names for r in store.of_file(name) if r.credit.turn > last} - {0, record.id}
        tasks = [f"“{one_line(self.backlog.record(number).text, 80)}”" for number in sorted(later)]
        if tasks:
            return f"{some(tasks)} changed the same lines of {some(names)} later. Undo that first."
        return f"the same lines of {some(names)} were edited since, or what they held was too large to keep."

    async def _revert_commits(self, task: OpenTask, verb: str, *, keeping: int) -> None:
        try:
            await self.commits.revert(task, verb, keeping=keeping)
        except GitError as error:
            raise UnstallError(f"Nothing was undone: its commits cannot be reverted. {one_line(str(error))}") from error

    async def _roll_back(self, task_id: int) -> str:
        """Takes a parked task's work away for good."""
        self.backlog.read()
        if not (record := to_roll_back(self.journal.task_records("parked"), task_id)):
            raise UnstallError("No parked task has half-done work here.")
        task = self.backlog.get(record.id)
        start = task.progress.start
        await self._revert_commits(task, "Roll back", keeping=task.progress.landed_commits)
        await self.commits.unstage(work_since(self.snapshots.store, record.id, start))
        credit = Credit("unstall", record.id, self.journal.last_number(), "rolled back")
        moved = take_out(self.snapshots, record.id, start, credit, asked=True)
        self._start_afresh(record.id, task.progress.told)
        self.backlog.update(record.id, shelved=False, holding=bool(moved.left) and record.holding, flags=())
        said = "Its work was shelved already, and will not come back." if record.shelved else "Rolled back."
        if moved.left and record.holding:
            raise UnstallError(
                f"{_listing(said, moved.touched)}\nSome files were left as they are: {some(moved.left, 50)}. They were "
                "edited since, or what they held was not stored. Look at them, then `unstall resume`."
            )
        return _listing(said, moved.touched)

    def _restore(self, number: int) -> str:
        store, layout = self.snapshots.store, self.snapshots.layout
        revision = store.revision(number)
        if not (revision and revision.before and store.has(revision.before.digest)):
            raise UnstallError(f"There is no version {number}. `unstall restore` lists them.")
        name = revision.name
        self.snapshots.take_files([name])
        is_blocked = name != layout.task_name and unwritable(layout, {name: revision.before})
        if is_blocked or not patches.is_kept(store, store.current(name)):
            raise UnstallError(f"What stands at {name} now cannot be kept or replaced. Move it away, and try again.")
        if name == layout.task_name:
            store.keep(name, self.guard.data_now(), self.journal.last_number(), "before a restore")
            self.guard.restore(store.data(revision.before) or b"")
            self.journal.forget(GUESS)
        else:
            self.snapshots.restore({name: revision.before}, self._credit("before a restore"))
        for record in self.journal.task_records(*UNFINISHED):
            if any(each.name == name for each in store.of_task(record.id, record.base)):
                task = self.backlog.get(record.id)
                task.progress.forget_what_it_saw()
                self.backlog.save(task)
        return f"Restored {one_line(name)}. What it replaced is kept too."

    def _credit(self, why: str) -> Credit:
        return Credit("person", 0, self.journal.last_number(), why)


def _listing(said: str, names: Sequence[str]) -> str:
    if not names:
        return said
    head = f"{said} {count(len(names), 'file')} changed, and `unstall restore` has what was there:"
    return "\n  ".join((head, *map(one_line, names[:_MOST_NAMED])))
