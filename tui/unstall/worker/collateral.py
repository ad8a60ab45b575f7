"""Puts back what a command destroyed in passing, as `git reset --hard` does a person's uncommitted edit."""

import re
import stat
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import PurePath

from unstall.records import Change, Version
from unstall.text import some
from unstall.worker.git import Git, Head
from unstall.worker.progress import OpenTask
from unstall.workspace.layout import is_named, mentions
from unstall.workspace.patches import CONFLICT, is_kept, merge_versions, without
from unstall.workspace.snapshots import Snapshots
from unstall.workspace.store import Credit, Revision, Store, digest_of

_BUILD_OUTPUT = re.compile(r"(^|/)(build|dist|out|target|obj|coverage|_build)/|\.(o|a|d|lo|so|dylib|class|jar)$")
_WORTH_FLAGGING = 200  # characters
_NAMES_SHOWN = 8
_NAMES_REMEMBERED = 2_000


@dataclass(frozen=True, slots=True)
class Loss:
    revision: Revision  # the one that destroyed it
    found: Version  # the file before that, less the task's own edits


@dataclass(slots=True)
class _GitsVersions:
    """Digests of some files' contents, by name."""

    committed: dict[str, str] = field(default_factory=dict)  # when the turn began
    reset_to: dict[str, str] = field(default_factory=dict)
    moved_on: set[str] = field(default_factory=set)  # in a repository that has gone to a later commit, or a branch


async def find_losses(
    git: Git, store: Store, task: OpenTask, revisions: Sequence[Revision], heads: Mapping[str, Head]
) -> list[Loss]:
    """The states from before the task that the turn's commands deleted, or reset to git's version."""
    losses = {}
    own = store.of_task(task.id, task.progress.start)
    arrived = [revision for revision in revisions if revision.after and not revision.before]
    moved = {mark for r in arrived if r.after for mark in (r.after.digest, PurePath(r.name).name)}
    for revision in revisions:
        if revision.credit.author not in ("command", "unsure") or not revision.before or revision.name in losses:
            continue
        found = without(store, revision.before, (r for r in own if r.name == revision.name and r.id < revision.id))
        is_moved = not revision.after and not moved.isdisjoint((revision.before.digest, PurePath(revision.name).name))
        if found and found != revision.after and not is_moved and not _came_back(revision, revisions):
            losses[revision.name] = Loss(revision, found)
    gits = await _gits_versions(git, losses, heads)
    return [loss for loss in losses.values() if _is_destroyed(loss, gits) and _is_precious(loss, store, gits)]


def _came_back(revision: Revision, revisions: Sequence[Revision]) -> bool:
    """As after `git stash pop`."""
    return any(r.id > revision.id and (r.name, r.after) == (revision.name, revision.before) for r in revisions)


async def _gits_versions(git: Git, names: Collection[str], heads: Mapping[str, Head]) -> _GitsVersions:
    versions = _GitsVersions()
    for repository, inner in git.by_repository(names).items():
        old, new = heads.get(repository, Head()), await git.head(repository)
        moved_on = old != new and (old.branch != new.branch or await git.descends(repository, new.commit, old.commit))
        committed = await git.contents(repository, old.commit, inner)
        reset_to = committed if moved_on or old == new else await git.contents(repository, new.commit, inner)
        versions.committed |= {name: digest_of(data) for name, data in committed.items()}
        versions.reset_to |= {name: digest_of(data) for name, data in reset_to.items()}
        versions.moved_on.update(inner if moved_on else ())
    return versions


def _is_destroyed(loss: Loss, gits: _GitsVersions) -> bool:
    after = loss.revision.after
    return not after or (after.digest != loss.found.digest and after.digest == gits.reset_to.get(loss.revision.name))


def _is_precious(loss: Loss, store: Store, gits: _GitsVersions) -> bool:
    """Whether it was uncommitted or an earlier task's result, and not just something that a build left."""
    name = loss.revision.name
    history = store.of_file(name)
    if gits.committed.get(name) == loss.found.digest:
        return name not in gits.moved_on and any(r.credit.task and r.after == loss.found for r in history)
    created = next((r.credit for r in reversed(history) if not r.before and r.id < loss.revision.id), None)
    is_byproduct = created and created.author in ("command", "check") and not created.task
    return not is_byproduct or any(r.credit.author == "person" and r.after == loss.found for r in history)


def put_back(
    snapshots: Snapshots, task: OpenTask, losses: Sequence[Loss], named: Collection[str], turn: int
) -> list[str]:
    """Restores what nobody asked to have destroyed, and tells the agent. Returns warnings for the person."""
    store, progress = snapshots.store, task.progress
    restored, standing = [], []
    for loss in losses:
        name, revision = loss.revision.name, loss.revision
        is_meant = _is_meant(name, named, task.words) or _is_build_output(snapshots, loss)
        if (is_meant and not revision.after) or name == snapshots.layout.task_name:
            continue
        merged = merge_versions(store, revision.after, store.current(name), loss.found)
        may_undo = revision.credit.author == "command" and not is_meant and name not in progress.put_back
        if may_undo and merged != CONFLICT and is_kept(store, merged) and not snapshots.unwritable({name: merged}):
            snapshots.restore({name: merged}, Credit("unstall", revision.credit.task, turn, "before it was put back"))
            restored.append(name)
        elif merged != store.current(name):
            standing.append(f"{name} ({_way_back(store, revision)})")
    warnings = []
    if restored:
        progress.put_back = (*progress.put_back, *restored)[-_NAMES_REMEMBERED:]
        progress.news += (
            f"Your commands deleted or reset work that is not part of this task: {some(restored)}. "
            "That was put back. Leave it as it is, unless the task needs it gone.",
        )
        warnings.append(
            f"Its commands deleted or reset {some(restored)}, which it was not asked to. That was put back."
        )
    if standing:
        warnings.append(f"Work from before this task was deleted or reset, and stays so: {some(standing)}.")
    return warnings


def _is_meant(name: str, named: Collection[str], task: str) -> bool:
    """The task or a call names that very file, or both name a folder that holds it."""
    folders = (folder for folder in PurePath(name).parents if str(folder) in named)
    return name in named or is_named(name, task) or any(folder.name in mentions(task) for folder in folders)


def _is_build_output(snapshots: Snapshots, loss: Loss) -> bool:
    """Put back, it would look newer than its sources, and a build would keep it."""
    is_program = (
        stat.S_ISREG(loss.found.mode) and loss.found.mode & stat.S_IXUSR and not PurePath(loss.revision.name).suffix
    )
    looks_built = is_program or _BUILD_OUTPUT.search(loss.revision.name)
    return bool(looks_built) and snapshots.scanner.ignores.leaves_out(loss.revision.name)


def flag_wipes(store: Store, changes: Sequence[Change]) -> list[str]:
    """A warning for each file of which a rewrite dropped most. A control file that is deleted counts too."""
    wiped = [change for change in changes if (change.after or change.role == "control") and _is_wiped(change)]
    numbers = ((change.path, change.before and store.number_of(change.path, change.before)) for change in wiped)
    return [f"Most of {name} was wiped. `unstall restore {n}` brings it back." for name, n in numbers if n][
        :_NAMES_SHOWN
    ]


def _is_wiped(change: Change) -> bool:
    before, after = ((side.text or "") if side else "" for side in (change.before, change.after))
    if change.role == "work" and len(after) > len(before) / 2:  # It was rewritten, and is as long as it was.
        return False
    left = set(after.splitlines())
    lost = sum(len(line) + 1 for line in before.splitlines() if line not in left)
    return len(before) >= _WORTH_FLAGGING and lost > len(before) / 2


def _way_back(store: Store, revision: Revision) -> str:
    return f"`unstall restore {revision.id}`" if is_kept(store, revision.before) else "too large to keep"
