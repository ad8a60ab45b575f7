"""Takes a stalled turn's notes out of the control files, where an agent that loads those would read them back."""

from collections.abc import Iterable, Sequence

from unstall.records import Action, Change
from unstall.workspace.files import write_atomically
from unstall.workspace.layout import Layout
from unstall.workspace.store import Store


def set_aside(
    store: Store, layout: Layout, turn: int, changes: Iterable[Change], actions: Sequence[Action]
) -> list[str]:
    """Returns a warning for each file that it changed."""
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
        version = store.keep(change.path, after.encode(), turn, "set aside")
        if own == added and not change.before:
            path.unlink()
        else:
            rest = before if own == added else "".join(x for x in after.splitlines(True) if x.rstrip("\r\n") not in own)
            write_atomically(path, rest.encode())
        warnings.append(f"Its notes in {change.path} were set aside. `unstall restore {version}` brings them back.")
    return warnings
