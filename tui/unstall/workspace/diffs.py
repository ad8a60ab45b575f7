"""Changes as a unified diff, and as counts of lines."""

import difflib
import io
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice

from unstall.records import Change, Version

_MOST_LINES_COMPARED = 50_000


def lines_changed(change: Change) -> tuple[int, int]:
    """How many lines were added, and how many removed."""
    if not _is_text(change):
        return 0, 0
    before, after = Counter(_lines(change.before)), Counter(_lines(change.after))
    return (after - before).total(), (before - after).total()


def unified_diff(changes: Iterable[Change], limit: int) -> str:
    """The diff as `git apply` and `patch` read it. It ends with the file that takes it past `limit` characters."""
    parts, size = [], 0
    for change in changes:
        if size > limit:
            parts.append("(more files are left out)\n")
            break
        parts.append("".join(_file_diff(change)))
        size += len(parts[-1])
    return "".join(parts)


def _file_diff(change: Change) -> Iterator[str]:
    name = change.path.replace("\n", "\\n") + ("\t" if " " in change.path else "")  # `patch` ends a name at a tab.
    yield f"--- a/{name}\n" if change.before else "--- /dev/null\n"
    yield f"+++ b/{name}\n" if change.after else "+++ /dev/null\n"
    before, after = _lines(change.before), _lines(change.after)
    if not _is_text(change) or min(len(before), len(after)) > _MOST_LINES_COMPARED:
        yield "(binary, too large, or not stored)\n"
    else:
        for line in islice(difflib.unified_diff(before, after), 2, None):
            yield line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n"
    if change.before and change.after and change.before.mode not in (0, change.after.mode):
        yield f"(mode {change.before.mode & 0o777:o} to {change.after.mode & 0o777:o})\n"


def _lines(version: Version | None) -> list[str]:
    """With their ends. `splitlines` would also end one at a form feed, which git does not."""
    return io.StringIO(version.text, newline="\n").readlines() if version and version.text else []


def _is_text(change: Change) -> bool:
    return all(side.text is not None for side in (change.before, change.after) if side)
