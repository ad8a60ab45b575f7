"""Looks at what a turn did to the files and to git, also after a crash, and mends what it should not have done."""

import re
import time
from collections.abc import Sequence

from unstall.judge.commands import steps
from unstall.judge.paperwork import is_paperwork
from unstall.records import Action, Commit
from unstall.sandbox.bytecode import drop_bytecode
from unstall.text import some
from unstall.worker import collateral
from unstall.worker.backlog import Backlog
from unstall.worker.git import Git, Head
from unstall.worker.losses import find_losses
from unstall.worker.open_turn import TurnStart
from unstall.worker.progress import OpenTask
from unstall.worker.turn_edits import TurnEdits
from unstall.workspace.snapshots import Snapshots

_SWITCHES = re.compile(r"\b(checkout|switch|rebase|bisect|worktree|gh)\b")
_BEGINS_A_MERGE = re.compile(r"\b(merge|rebase|pull|cherry-pick|revert|am)\b")
_NAMES_KEPT = 200


class Aftermath:
    def __init__(self, snapshots: Snapshots, git: Git, backlog: Backlog) -> None:
        self._snapshots = snapshots
        self._git = git
        self._backlog = backlog

    async def settle(self, task: OpenTask, start: TurnStart, edits: TurnEdits, actions: Sequence[Action]) -> list[str]:
        """Returns warnings for the person."""
        snapshots = self._snapshots
        edits.catch_up()
        await self._git.pin()
        commands = "\n".join(action.target for action in actions if action.kind == "shell")
        if edits.authorship.ran_commands or edits.authorship.calls_hidden:
            await self._follow_git(task, start, edits, commands)
        edits.claim_moves()
        losses = await find_losses(self._git, snapshots, task, edits.revisions(), start)
        warnings = collateral.put_back(snapshots, task, losses, edits, actions)
        drop_bytecode(snapshots.layout.root / revision.name for revision in edits.revisions())
        if not_kept := list(dict.fromkeys(snapshots.not_kept)):
            snapshots.not_kept.clear()
            warnings.append(f"Too large to keep in the snapshots (`snapshots_mb`): {some(not_kept)}.")
        return warnings

    async def _follow_git(self, task: OpenTask, start: TurnStart, edits: TurnEdits, commands: str) -> None:
        progress = task.progress
        if any(step.program == "git" and "push" in step.operands for step in steps(commands)):
            progress.lasting = "it pushed commits"
        heads = await self._git.heads()
        under_way = next((head.under_way for head in heads.values() if head.under_way), "")
        is_its_own = progress.left_under_way or edits.authorship.calls_hidden or _BEGINS_A_MERGE.search(commands)
        progress.left_under_way = under_way if is_its_own else ""
        for repository, new in heads.items():
            old = start.heads.get(repository, Head())
            if old.commit == new.commit and old.branch == new.branch:
                continue
            if old.branch and old.branch != new.branch:
                progress.lasting = "the branch changed"
                if not _SWITCHES.search(commands):
                    await self._disown_switch(repository, old, start, edits)
            if await self._git.descends(repository, new.commit, old.commit):
                await self._note_commits(task, repository, old, new, start, edits)
            else:
                progress.lasting = progress.lasting or "git's history was rewritten"

    async def _disown_switch(self, repository: str, old: Head, start: TurnStart, edits: TurnEdits) -> None:
        """No call that is known changed the branch, so the files that came with the other branch are not work."""
        other = await self._git.last_commit_before(repository, start.at)
        names = await self._git.differing_files(repository, old.commit, other)
        switched = (r for r in edits.revisions() if r.name in names and r.credit.author != "tool")
        self._snapshots.store.give_to_person(switched)

    async def _note_commits(
        self, task: OpenTask, repository: str, old: Head, new: Head, start: TurnStart, edits: TurnEdits
    ) -> None:
        """A commit is the agent's if it was made while one of its commands ran."""
        progress, layout = task.progress, self._snapshots.layout
        by_commands = {revision.name for revision in edits.revisions() if revision.credit.author == "command"}
        commits, files = [], []
        for entry in await self._git.log(repository, old.commit, new.commit):
            is_in_turn = int(start.at) <= entry.second <= time.time()
            if is_in_turn and edits.authorship.ran_between(entry.second, entry.second + 1):
                commits.append(Commit(repository, entry.commit))
                files += entry.names
            elif not by_commands.isdisjoint(entry.names):  # Shelving would take those commits' changes out too.
                progress.lasting = progress.lasting or "it brought in commits that are not its own"
        work = (n for n in files if layout.contains(n) and not (edits.is_control(n) or is_paperwork(n, task.words)))
        committed = dict.fromkeys((*progress.committed, *filter(str.isprintable, work)))
        progress.committed = tuple(committed)[:_NAMES_KEPT]
        self._backlog.update(task.id, commits=(*task.record.commits, *commits))
