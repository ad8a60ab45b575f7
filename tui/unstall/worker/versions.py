"""Keeps each version of a control file that a turn replaced, and brings one back."""

from collections.abc import Iterable, Sequence

from unstall.errors import UnstallError
from unstall.journal.store import Journal
from unstall.records import Action, Change
from unstall.workspace.contents import Contents
from unstall.workspace.files import write_atomically
from unstall.workspace.layout import Layout

_WORTH_FLAGGING = 200  # characters


def keep_replaced(journal: Journal, contents: Contents, turn: int, changes: Iterable[Change]) -> list[str]:
    """Returns a warning for each file of which the turn wiped most."""
    warnings = []
    for change in changes:
        data = contents.data(change.before.digest) if change.before else None
        if data is None or not change.path.isprintable():
            continue
        version = journal.keep_version(turn, change.path, "replaced", data)
        if _is_wiped(change):
            warnings.append(f"Most of {change.path} was wiped. `unstall restore {version}` brings it back.")
    return warnings


def _is_wiped(change: Change) -> bool:
    before = (change.before.text or "") if change.before else ""
    left = set((change.after.text or "").splitlines() if change.after else ())
    lost = sum(len(line) + 1 for line in before.splitlines() if line not in left)
    return len(before) >= _WORTH_FLAGGING and lost > len(before) / 2


def set_aside(
    journal: Journal, layout: Layout, turn: int, changes: Iterable[Change], actions: Sequence[Action]
) -> list[str]:
    """Takes a stalled turn's notes out of the control files, where the agent would read them back. Returns warnings."""
    typed = "\n".join(text for a in actions for text in (a.target, *(edit.new or "" for edit in a.edits)))
    warnings = []
    for change in changes:
        path = layout.root / change.path
        before, after = change.before.text if change.before else "", change.after and change.after.text
        if before is None or not after or not layout.contains(path) or not path.is_file():
            continue
        old = set(before.splitlines())
        added = {line for line in after.splitlines() if line.strip() and line not in old}
        # Only lines that the agent is seen to have typed: any others may be a person's.
        own = {line for line in added if line.strip() in typed}
        if not own or path.read_bytes() != after.encode():
            continue
        version = journal.keep_version(turn, change.path, "set aside", after.encode())
        if own == added and not change.before:
            path.unlink()
        else:
            rest = before if own == added else "".join(x for x in after.splitlines(True) if x.rstrip("\r\n") not in own)
            write_atomically(path, rest.encode())
        warnings.append(f"Its notes in {change.path} were set aside. `unstall restore {version}` brings them back.")
    return warnings


def kept(journal: Journal, version: int) -> tuple[str, bytes]:
    """The version's file and content."""
    if found := journal.version(version):
        return found
    raise UnstallError(f"There is no version {version}. `unstall restore` lists them.")


def restore(journal: Journal, layout: Layout, version: int) -> None:
    """Brings a version back, and keeps the one that it replaces."""
    name, content = kept(journal, version)
    path = layout.root / name
    if name != layout.task_name and not layout.contains(path):
        raise UnstallError(f"{name} now leads out of the workspace. Remove that link, and try again.")
    if path.is_file():
        journal.keep_version(journal.last_number(), name, "before a restore", path.read_bytes())
    path.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(path, content)
