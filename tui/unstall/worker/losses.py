"""Finds what a turn's commands destroyed, as `git reset --hard` does a person's uncommitted edit."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import PurePath

from unstall.records import Version
from unstall.worker.git import Git, Head
from unstall.worker.open_turn import TurnStart
from unstall.worker.progress import OpenTask
from unstall.workspace.patches import without
from unstall.workspace.snapshots import Snapshots
from unstall.workspace.store import Revision, Store, digest_of


@dataclass(frozen=True, slots=True)
class Loss:
    revision: Revision  # the one that destroyed it
    found: Version | None  # the file before that, less the task's own edits. None: it had been deleted.
    base: Version | None  # what to merge against: any change from this to the file as it is now stays

    @property
    def name(self) -> str:
        return self.revision.name


@dataclass(slots=True)
class _GitsVersions:
    """What git has of some files, by name."""

    committed: dict[str, bytes] = field(default_factory=dict)  # when the turn began
    gone_to: dict[str, bytes] = field(default_factory=dict)  # in another commit, to which the turn has gone
    moved_on: set[str] = field(default_factory=set)  # in a repository that is at a later commit, or on another branch


async def find_losses(
    git: Git, snapshots: Snapshots, task: OpenTask, revisions: Sequence[Revision], start: TurnStart
) -> list[Loss]:
    """The states from before the task that the turn's commands deleted, or reset to git's version."""
    store = snapshots.store
    suspects = _suspects(store, task, revisions)
    gits = await _gits_versions(git, {suspect.name for suspect in suspects}, start)
    losses: dict[str, Loss] = {}
    for loss in suspects:
        if loss.name not in losses and _is_destroyed(loss, gits) and _is_precious(loss, snapshots, task, gits):
            losses[loss.name] = _with_base(loss, store, gits)
    new_files = _NewFiles(store, (r.name for r in revisions if not r.before and r.name not in losses))
    return [loss for loss in losses.values() if loss.revision.after or not new_files.include_moved(loss.revision)]


def _suspects(store: Store, task: OpenTask, revisions: Sequence[Revision]) -> list[Loss]:
    """Each change by a command that left a file other than the task found it."""
    own, in_turn = _by_name(store.of_task(task.id, task.progress.start)), _by_name(revisions)
    suspects = []
    for revision in revisions:
        name = revision.name
        # A file comes back with `git stash pop`.
        came_back = any(later.id > revision.id and later.after == revision.before for later in in_turn[name])
        if revision.credit.author not in ("command", "unsure") or came_back:
            continue
        earlier = [each for each in own.get(name, ()) if each.id < revision.id]
        if name in task.progress.committed:  # Going back to its own commit undoes only what it did since.
            committed = max((each.id for each in earlier if each.after == revision.after), default=0)
            earlier = [each for each in earlier if each.id > committed]
        found = without(store, revision.before, earlier)
        is_its_own_file = not found and bool(earlier or revision.before)
        if found != revision.after and not is_its_own_file:
            suspects.append(Loss(revision, found, revision.after))
    return suspects


def _by_name(revisions: Iterable[Revision]) -> Mapping[str, list[Revision]]:
    by_name: dict[str, list[Revision]] = {}
    for revision in revisions:
        by_name.setdefault(revision.name, []).append(revision)
    return by_name


async def _gits_versions(git: Git, names: Collection[str], start: TurnStart) -> _GitsVersions:
    versions = _GitsVersions()
    for repository, inner in git.by_repository(names).items():
        old, new = start.heads.get(repository, Head()), await git.head(repository)
        versions.committed |= await git.contents(repository, old.commit, inner)
        if old == new:
            continue
        if old.branch != new.branch or await git.descends(repository, new.commit, old.commit):
            versions.moved_on.update(inner)
        # A file that matches a commit made in this very turn was committed, not reset.
        went_back = await git.descends(repository, old.commit, new.commit)
        commit = new.commit if went_back else await git.last_commit_before(repository, start.at - 1)
        versions.gone_to |= await git.contents(repository, commit, inner)
    return versions


def _holds(version: Version | None, data: bytes | None) -> bool:
    return bool(version and data is not None and version.digest == digest_of(data))


def _is_destroyed(loss: Loss, gits: _GitsVersions) -> bool:
    after = loss.revision.after
    if not after:
        return True
    if loss.found and loss.found.digest == after.digest:  # Only its mode has changed.
        return False
    return _holds(after, gits.committed.get(loss.name)) or _holds(after, gits.gone_to.get(loss.name))


def _is_precious(loss: Loss, snapshots: Snapshots, task: OpenTask, gits: _GitsVersions) -> bool:
    """Whether it was uncommitted or an earlier task's result, and not just something that a build left."""
    name = loss.name
    if not loss.found:
        return name in gits.committed
    history = snapshots.store.of_file(name)
    makers = [revision.credit for revision in history if revision.after == loss.found]
    if _holds(loss.found, gits.committed.get(name)):
        return name not in gits.moved_on and any(maker.task and maker.author != "unstall" for maker in makers)
    creator = next((r.credit for r in reversed(history) if not r.before and r.id < loss.revision.id), None)
    if not creator or creator.task or any(maker.author == "person" for maker in makers):
        return True
    if creator.author == "check":  # The person may have saved it while the check ran.
        return not (name in task.progress.check_outputs or snapshots.scanner.ignores.leaves_out(name))
    return creator.author != "command"


def _with_base(loss: Loss, store: Store, gits: _GitsVersions) -> Loss:
    """What a later commit has changed in the file stays, and the lost edit goes on top of it."""
    after, committed = loss.revision.after, gits.committed.get(loss.name)
    if not after or loss.name not in gits.moved_on or _holds(after, committed):
        return loss
    return replace(loss, base=None if committed is None else Version(store.put(committed), None, after.mode))


class _NewFiles:
    def __init__(self, store: Store, names: Iterable[str]) -> None:
        self._store = store
        self._digests: set[str] = set()
        self._by_file_name: dict[str, list[Version]] = {}
        for name in names:
            if version := store.current(name):
                self._digests.add(version.digest)
                self._by_file_name.setdefault(PurePath(name).name, []).append(version)

    def include_moved(self, removal: Revision) -> bool:
        """Whether the removed file is among them: as it was, or under its own file name with most of its lines."""
        assert removal.before
        if removal.before.digest in self._digests:
            return True
        namesakes = self._by_file_name.get(PurePath(removal.name).name, [])
        lines = self._lines(removal.before) if namesakes else set()
        return any(len(lines & self._lines(namesake)) > len(lines) / 2 for namesake in namesakes)

    def _lines(self, version: Version) -> set[bytes]:
        return set((self._store.data(version) or b"").splitlines())
