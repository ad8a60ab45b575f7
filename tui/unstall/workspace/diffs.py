"""Changes as a unified diff, and as counts of lines."""

import difflib
from collections import Counter
from collections.abc import Iterable, Iterator

from unstall.records import Change, Version

_MOST_LINES_COMPARED = 50_000


def lines_changed(change: Change) -> tuple[int, int]:
    """How many lines were added, and how many removed."""
    if not _is_text(change):
        return 0, 0
    before, after = Counter(_lines(change.before)), Counter(_lines(change.after))
    return (after - before).total(), (before - after).total()


def unified_diff(changes: Iterable[Change], limit: int) -> str:
    """The diff, which ends with the file that takes it past `limit` characters."""
    parts, size = [], 0
    for change in changes:
        if size > limit:
            parts.append("(more files are left out)")
            break
        parts.append("\n".join(_file_diff(change)))
        size += len(parts[-1])
    return "\n".join(parts)


def _file_diff(change: Change) -> Iterator[str]:
    yield f"--- a/{change.path}" if change.before else "--- /dev/null"
    yield f"+++ b/{change.path}" if change.after else "+++ /dev/null"
    if change.before and change.after and change.before.mode not in (0, change.after.mode):
        yield f"(mode {change.before.mode & 0o777:o} to {change.after.mode & 0o777:o})"
    before, after = _lines(change.before), _lines(change.after)
    if not _is_text(change) or min(len(before), len(after)) > _MOST_LINES_COMPARED:
        yield "(binary, too large, or not stored)"
    else:
        yield from list(difflib.unified_diff(before, after, lineterm=""))[2:]


def _lines(version: Version | None) -> list[str]:
    return version.text.splitlines() if version and version.text else []


def _is_text(change: Change) -> bool:
    return all(side.text is not None for side in (change.before, change.after) if side)
