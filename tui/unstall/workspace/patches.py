"""Works out what some revisions add up to, and how to put such a change on the files as they are now."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Literal

from unstall.records import Change, Version
from unstall.workspace.merge import merge
from unstall.workspace.store import Revision, Store

CONFLICT: Literal["conflict"] = "conflict"
LARGEST_TEXT = 2_000_000  # bytes of one file
_ALL_TEXT = 8_000_000


@dataclass(slots=True)
class Plan:
    versions: dict[str, Version | None] = field(default_factory=dict)  # what to write; None removes the file
    left: list[str] = field(default_factory=list)  # changed since in the same lines, or not kept


def net_changes(store: Store, revisions: Iterable[Revision]) -> list[Change]:
    """Each file as it would be without these revisions, and as it is now. Everyone else's edits are on both sides."""
    changes = []
    for name, runs in sorted(_runs(revisions).items()):
        now = store.current(name)
        if (earlier := _undone(store, now, runs)) != now:
            changes.append(Change(name, "work", earlier, now))
    return changes


def without(store: Store, version: Version | None, revisions: Iterable[Revision]) -> Version | None:
    """A version of one file, less these revisions of it."""
    return _undone(store, version, [run for runs in _runs(revisions).values() for run in runs])


def _undone(store: Store, version: Version | None, runs: list[Change]) -> Version | None:
    for run in reversed(runs):
        merged = merge_versions(store, run.after, version, run.before)
        if merged == CONFLICT:  # Someone has edited the same lines since, so going back stops at their version.
            break
        version = merged
    return version


def changed_by_others(store: Store, revisions: Iterable[Revision]) -> list[str]:
    """The files that someone else has changed since the last of these revisions, and has not simply put back."""
    last_runs = (runs[-1] for runs in _runs(revisions).values())
    changes = (run for run in last_runs if run.before != run.after)
    return [change.path for change in changes if store.current(change.path) not in (change.before, change.after)]


def _runs(revisions: Iterable[Revision]) -> dict[str, list[Change]]:
    """Each file's revisions, joined wherever nobody else came between them."""
    ends: dict[str, list[tuple[Version | None, Version | None]]] = {}
    for revision in revisions:
        runs = ends.setdefault(revision.name, [])
        goes_on = runs and runs[-1][1] == revision.before
        runs.append((runs.pop()[0] if goes_on else revision.before, revision.after))
    return {name: [Change(name, "work", *run) for run in runs] for name, runs in ends.items()}


def merge_versions(
    store: Store, base: Version | None, ours: Version | None, theirs: Version | None
) -> Version | Literal["conflict"] | None:
    if base == ours:
        return theirs
    if theirs in (base, ours):
        return ours
    if not (base and ours and theirs):
        return CONFLICT
    texts = [data for side in (base, ours, theirs) if (data := store.data(side)) is not None]
    merged = merge(*texts) if len(texts) == 3 else None
    if merged is None:
        return CONFLICT
    return Version(store.put(merged), None, theirs.mode if ours.mode == base.mode else ours.mode)


def reverse(changes: Iterable[Change]) -> list[Change]:
    return [replace(change, before=change.after, after=change.before) for change in changes]


def plan(store: Store, changes: Iterable[Change]) -> Plan:
    """How to make the changes, merged with what has happened since. Nothing that is not kept is overwritten."""
    result = Plan()
    misses_a_file = False
    for change in changes:
        now = store.current(change.path)
        merged = merge_versions(store, change.before, now, change.after)
        if merged == now:
            continue
        if merged != CONFLICT and is_kept(store, now) and is_kept(store, merged):
            result.versions[change.path] = merged
        else:
            result.left.append(change.path)
            misses_a_file |= now is None and merged != CONFLICT
    if misses_a_file:  # A file that would be removed may be that very one, moved.
        result.left += [name for name, version in result.versions.items() if not version]
        result.versions = {name: version for name, version in result.versions.items() if version}
    return result


def is_kept(store: Store, version: Version | None) -> bool:
    return version is None or store.has(version.digest)


def with_text(store: Store, changes: Iterable[Change]) -> list[Change]:
    """The changes with the text of each side that has one, up to a few megabytes in all."""
    room = _ALL_TEXT

    def read(version: Version | None) -> Version | None:
        nonlocal room
        if not version or room <= 0 or (store.size_of(version.digest) or 0) > LARGEST_TEXT:
            return version
        data = store.data(version)
        if data is None or b"\0" in data:
            return version
        room -= len(data)
        return replace(version, text=data.decode(errors="backslashreplace"))

    return [replace(change, before=read(change.before), after=read(change.after)) for change in changes]
