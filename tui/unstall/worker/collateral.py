"""Puts back the losses that nobody asked for, and says which others stand."""

import re
import stat
from collections.abc import Collection, Sequence
from functools import lru_cache
from pathlib import PurePath

from unstall.judge.commands import Step, steps
from unstall.records import Action, Version
from unstall.text import some
from unstall.worker.losses import Loss
from unstall.worker.progress import OpenTask
from unstall.worker.turn_edits import TurnEdits
from unstall.workspace.layout import is_named, mentions
from unstall.workspace.patches import CONFLICT, is_kept, merge_versions
from unstall.workspace.snapshots import Snapshots
from unstall.workspace.store import Credit, Revision, Store

_BUILD_OUTPUT = re.compile(r"(^|/)(build|dist|out|target|obj|coverage|_build)/|\.(o|a|d|lo|so|dylib|class|jar)$")
_GIT_DISCARDS = frozenset({"reset", "clean", "stash", "checkout", "restore", "switch", "rm", "mv"})
_REMOVERS = frozenset({"rm", "unlink", "mv", "find"})
_NAMES_REMEMBERED = 2_000


def put_back(
    snapshots: Snapshots, task: OpenTask, losses: Sequence[Loss], edits: TurnEdits, actions: Sequence[Action]
) -> list[str]:
    """Restores what nobody asked to have destroyed, and tells the agent. Returns warnings for the person."""
    store, progress = snapshots.store, task.progress
    restored, standing = [], []
    for loss in losses:
        name, revision = loss.name, loss.revision
        named = _named_by_its_call(revision, edits, actions)
        is_meant = _is_meant(name, named, task.words) or _is_build_output(snapshots, loss)
        merged = merge_versions(store, loss.base, store.current(name), loss.found)
        if (is_meant and not revision.after) or name == snapshots.layout.task_name or merged == store.current(name):
            continue
        is_in_task = _names_file(task.words, name)
        may_undo = revision.credit.author == "command" and not (is_meant or is_in_task or name in progress.put_back)
        credit = Credit("unstall", revision.credit.task, edits.turn, "before it was put back")
        if may_undo and merged != CONFLICT and _restore(snapshots, name, merged, credit):
            restored.append(name)
        else:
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


def _restore(snapshots: Snapshots, name: str, version: Version | None, credit: Credit) -> bool:
    store = snapshots.store
    are_kept = is_kept(store, version) and is_kept(store, store.current(name))
    return are_kept and not snapshots.restore({name: version}, credit)


def _named_by_its_call(revision: Revision, edits: TurnEdits, actions: Sequence[Action]) -> set[str]:
    """Which of the file and its folders the call that destroyed it named. An outside agent's may be any so far."""
    calls = [action for action in actions if action.kind in ("shell", "other") and action.started <= revision.at]
    words = _words_aimed_at(tuple(call.target for call in (calls[-1:] if edits.lockstep else calls)))
    paths = (PurePath(revision.name), *PurePath(revision.name).parents)
    return {str(path) for path in paths if str(path) in words or (path.name in words and str(path) in edits.named)}


@lru_cache(maxsize=4)
def _words_aimed_at(commands: tuple[str, ...]) -> frozenset[str]:
    """Each path, and its last part. In `python draft.py; git clean`, it is not the cleaning that names draft.py."""
    doing = [step for command in commands for step in steps(command) if step.sort != "read"]
    if any(map(_discards, doing)):
        doing = [step for step in doing if _discards(step) or step.program in _REMOVERS]
    paths = [PurePath(word) for step in doing for word in (*step.operands, *mentions(" ".join(step.words)))]
    return frozenset(word for path in paths for word in (str(path), path.name))


def _discards(step: Step) -> bool:
    return step.program == "git" and not _GIT_DISCARDS.isdisjoint(step.operands[:2])


def _is_meant(name: str, named: Collection[str], task: str) -> bool:
    """The call names that very file, or both the call and the task name a folder that holds it."""
    folders = [folder for folder in PurePath(name).parents if folder.name and str(folder) in named]
    return name in named or any(folder.name in mentions(task) or is_named(name, task) for folder in folders)


def _names_file(task: str, name: str) -> bool:
    return any(f"/{name}".lower().endswith(f"/{word}") for word in mentions(task.lower()))


def _is_build_output(snapshots: Snapshots, loss: Loss) -> bool:
    """Put back, it would look newer than its sources, and a build would keep it."""
    mode = loss.found.mode if loss.found else 0
    is_program = stat.S_ISREG(mode) and mode & stat.S_IXUSR and not PurePath(loss.name).suffix
    looks_built = bool(is_program or _BUILD_OUTPUT.search(loss.name))
    return looks_built and snapshots.scanner.ignores.leaves_out(loss.name)


def _way_back(store: Store, revision: Revision) -> str:
    if not revision.before:
        return "it had been deleted"
    return f"`unstall restore {revision.id}`" if is_kept(store, revision.before) else "too large to keep"
