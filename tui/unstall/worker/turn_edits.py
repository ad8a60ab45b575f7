"""Takes the snapshots of one turn, and gives each change to whoever made it."""

from collections.abc import Iterable
from dataclasses import replace

from unstall.judge.commands import steps, written_paths
from unstall.records import Action, Change
from unstall.workspace.authorship import AGENT, Authorship
from unstall.workspace.layout import mentions
from unstall.workspace.patches import net_changes, with_text
from unstall.workspace.snapshots import Snapshots
from unstall.workspace.store import Credit, Revision

_WORDS_FOLLOWED = 200


class TurnEdits:
    def __init__(self, snapshots: Snapshots, turn: int, task_id: int, task: str, *, lockstep: bool) -> None:
        """`task` is the task's words with its check, since a file that they name is work wherever it is."""
        self.authorship = Authorship(lockstep=lockstep)
        self.start = snapshots.store.latest
        self.named: set[str] = set()  # what its calls named, other than to read it
        self._snapshots = snapshots
        self._layout = snapshots.layout
        self.turn = turn
        self._task_id = task_id
        self.task = task
        self.lockstep = lockstep
        self._in_task = tuple(self._layout.names_for(mentions(task)))

    def is_control(self, path: str) -> bool:
        return self._layout.role(path, self.task) == "control"

    def before_call(self, action: Action) -> None:
        """What the person saved while the model was thinking is stored before a call can destroy it."""
        files = self._files_of(action)
        if self.lockstep and action.kind != "read":
            if action.kind != "write" and self._snapshots.is_due:
                self.snapshot()
            self._snapshots.take_files(files, self._credit)

    def after_call(self, action: Action) -> None:
        files = self._files_of(action)
        self.authorship.add(action)
        if not self.lockstep:
            self._snapshots.scanner.follow(files)
        elif action.kind == "write":
            self._snapshots.take_files(files, self._credit)
        elif action.kind != "read":
            self.snapshot()

    def _files_of(self, action: Action) -> list[str]:
        if action.kind == "read":
            return []
        words: Iterable[str] = [edit.path for edit in action.edits] or [action.target[:1000]]
        if action.kind == "shell":
            doing = (word for step in steps(action.target) if step.sort != "read" for word in step.words[1:])
            words = (*written_paths(action.target), *mentions(" ".join(doing)[:4000]))[:_WORDS_FOLLOWED]
        names = self._layout.names_for(words)
        self.named.update(names)
        return [name for name in names if not (self._layout.root / name).is_dir()]

    def snapshot(self) -> None:
        self._snapshots.take(self._credit)
        self.authorship.settle()

    def catch_up(self) -> None:
        """Takes a snapshot, unless the last one is recent and holds all that the agent can have done."""
        if self._snapshots.is_due or not self.authorship.is_settled:
            self.snapshot()

    def _credit(self, name: str, at: float | None) -> Credit:
        author = self.authorship.author(name, at)
        if author == "unsure" and not self.authorship.calls_hidden and self.is_control(name):
            author = "person"
        is_work = author in AGENT and not self.is_control(name) and self._counts(name)
        return Credit(author, self._task_id if is_work else 0, self.turn, "replaced")

    def _counts(self, name: str) -> bool:
        """A file that git ignores is work only if it is named."""
        if name in self.named or any(f"{name}/".startswith(f"{folder}/") for folder in self._in_task):
            return True
        return not self._snapshots.scanner.ignores.leaves_out(name)

    def claim_moves(self) -> None:
        """Moving an ignored or a control file among the work is work at both ends, so that it can be moved back."""
        revisions = self.revisions()
        arrived = {r.after.digest for r in revisions if r.credit.task and r.after and not r.before}
        removals = (r for r in revisions if not (r.credit.task or r.after) and r.name != self._layout.task_name)
        moved = [r for r in removals if r.before and r.before.digest in arrived]
        self._snapshots.store.give_to_task(moved, self._task_id)

    def revisions(self) -> list[Revision]:
        """The agent's, with what unstall put back for it."""
        found = self._snapshots.store.since(self.start)
        return [revision for revision in found if revision.credit.author in (*AGENT, "unstall")]

    def changes(self) -> list[Change]:
        """What the agent has changed in this turn, to work and control files."""
        counted = (r for r in self.revisions() if self.is_control(r.name) or self._counts(r.name))
        changes = with_text(self._snapshots.store, net_changes(self._snapshots.store, counted))
        return [replace(change, role=self._layout.role(change.path, self.task)) for change in changes]
