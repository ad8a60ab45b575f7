"""Looks at what a turn did to the files and to git, also after a crash, and mends what it should not have done."""

import re
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from unstall.judge.changes import is_paperwork
from unstall.judge.commands import steps
from unstall.records import Action, Commit
from unstall.sandbox.bytecode import drop_bytecode
from unstall.text import some
from unstall.worker import collateral
from unstall.worker.backlog import Backlog
from unstall.worker.git import Git, Head
from unstall.worker.progress import OpenTask
from unstall.worker.turn_edits import TurnEdits
from unstall.workspace.snapshots import Snapshots

_SWITCHES = re.compile(r"\b(checkout|switch|rebase|bisect|worktree|gh)\b")
_COMMITS_KEPT = 100
_NAMES_KEPT = 200


@dataclass(frozen=True, slots=True)
class TurnStart:
    number: int
    at: float
    heads: Mapping[str, Head]


class Aftermath:
    def __init__(self, snapshots: Snapshots, git: Git, backlog: Backlog) -> None:
        self._snapshots = snapshots
        self._git = git
        self._backlog = backlog

    async def settle(self, task: OpenTask, start: TurnStart, edits: TurnEdits, actions: Sequence[Action]) -> list[str]:
        """Returns warnings for the person."""
        snapshots, store = self._snapshots, self._snapshots.store
        edits.catch_up()
        await self._git.pin()
        commands = "\n".join(action.target for action in actions if action.kind == "shell")
        if edits.authorship.ran_commands or edits.authorship.calls_hidden:
            await self._follow_git(task, start, edits, commands)
        losses = await collateral.find_losses(self._git, store, task, edits.revisions(), start.heads)
        warnings = collateral.put_back(snapshots, task, losses, edits.named, start.number)
        drop_bytecode(snapshots.layout.root / revision.name for revision in edits.revisions())
        if not_kept := list(dict.fromkeys(snapshots.not_kept)):
            snapshots.not_kept.clear()
            warnings.append(f"Too large to keep in the snapshots (`snapshots_mb`): {some(not_kept)}.")
        return warnings

    async def _follow_git(self, task: OpenTask, start: TurnStart, edits: TurnEdits, commands: str) -> None:
        progress = task.progress
        if any(step.program == "git" and "push" in step.operands for step in steps(commands)):
            progress.lasting = "it pushed commits"
        for repository, new in (await self._git.heads()).items():
            old = start.heads.get(repository, Head())
            progress.left_under_way = new.under_way
            if old.commit == new.commit and old.branch == new.branch:
                continue
            if old.branch and old.branch != new.branch:
                progress.lasting = "the branch changed"
                if not _SWITCHES.search(commands):
                    await self._disown_switch(repository, old, new, start, edits)
            if await self._git.descends(repository, new.commit, old.commit):
                await self._note_commits(task, repository, old, new, start, edits)
            else:
                progress.lasting = progress.lasting or "git's history was rewritten"

    async def _disown_switch(self, repository: str, old: Head, new: Head, start: TurnStart, edits: TurnEdits) -> None:
        """No call that is known changed the branch, so the files that came with the other branch are not work."""
        script = f"git diff --name-only --no-renames -z {old.commit} $(git rev-list -1 --before=@{start.at:.0f} HEAD)"
        names = {
            self._git.name(repository, path) for path in (await self._git.ask(repository, script)).split("\0") if path
        }
        switched = (r for r in edits.revisions() if r.name in names and r.credit.author != "tool")
        self._snapshots.store.give_to_person(switched)

    async def _note_commits(
        self, task: OpenTask, repository: str, old: Head, new: Head, start: TurnStart, edits: TurnEdits
    ) -> None:
        """A commit is the agent's if it was made while one of its commands ran."""
        span = f"{old.commit}..{new.commit}" if old.commit else new.commit
        script = (
            f"git log --reverse --first-parent --no-renames --name-only -z -n {_COMMITS_KEPT} --format=//%H,%ct {span}"
        )
        layout, commits, files = self._snapshots.layout, [], []
        for entry in (await self._git.ask(repository, script)).split("//")[1:]:
            facts, *paths = entry.replace("\0\n", "\0").split("\0")
            commit, _, second = facts.partition(",")
            # A commit's time is in whole seconds.
            if int(start.at) <= int(second) <= time.time() and edits.authorship.ran_between(
                int(second), int(second) + 1
            ):
                commits.append(Commit(repository, commit))
                files += [self._git.name(repository, path) for path in paths if path]
        work = (n for n in files if layout.contains(n) and not (edits.is_control(n) or is_paperwork(n, task.words)))
        task.progress.committed = tuple(filter(str.isprintable, dict.fromkeys((*task.progress.committed, *work))))[
            :_NAMES_KEPT
        ]
        self._backlog.update(task.id, commits=(*task.record.commits, *commits))
