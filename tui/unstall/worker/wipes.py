"""Flags a rewrite that drops most of a file."""

from collections.abc import Sequence

from unstall.records import Change
from unstall.workspace.store import Store

_WORTH_FLAGGING = 200  # characters
_MOST_WARNINGS = 8


def flag_wipes(store: Store, changes: Sequence[Change]) -> list[str]:
    """A warning for each such file, with the version to restore."""
    warnings = []
    for change in filter(_is_wiped, changes):
        if change.before and (number := store.number_of(change.path, change.before)):
            warnings.append(f"Most of {change.path} was wiped. `unstall restore {number}` brings it back.")
    return warnings[:_MOST_WARNINGS]


def _is_wiped(change: Change) -> bool:
    """A work file may be deleted, or rewritten at about its length. A control file may not."""
    before, after = ((side.text or "") if side else "" for side in (change.before, change.after))
    if change.role == "work" and (not change.after or len(after) > len(before) / 2):
        return False
    left = set(after.splitlines())
    lost = sum(len(line) + 1 for line in before.splitlines() if line not in left)
    return len(before) >= _WORTH_FLAGGING and lost > len(before) / 2
