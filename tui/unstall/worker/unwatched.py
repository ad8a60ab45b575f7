"""Notices an agent that works in a folder which is not watched, where its work would pass for a stall."""

import os
import tempfile
from collections.abc import Iterable
from pathlib import Path

from unstall.judge.commands import written_paths
from unstall.records import Action
from unstall.workspace.authorship import FILE_CLOCK_LAG
from unstall.workspace.layout import Layout


def unwatched_folder(layout: Layout, actions: Iterable[Action], since: float) -> str:
    """A folder outside the layout, other than a scratch one, that the calls have written to."""
    for action in actions:
        paths = [layout.root / edit.path for edit in action.edits]
        if action.kind == "shell":
            paths = [layout.code_folder / os.path.expanduser(p) for p in written_paths(action.target) if "\0" not in p]
        for path in (Path(os.path.realpath(path)) for path in paths):
            if layout.contains(path) or _is_scratch(path, layout.root) or not os.path.isfile(path):
                continue
            if path.stat().st_ctime >= since - FILE_CLOCK_LAG:
                return str(path.parent)
    return ""


def _is_scratch(path: Path, root: Path) -> bool:
    home = Path.home().resolve()
    if path.is_relative_to(home) and path.relative_to(home).as_posix().startswith("."):
        return True
    temporary = {Path(folder).resolve() for folder in (tempfile.gettempdir(), "/tmp", "/var/tmp", "/dev", "/proc")}
    # A workspace may itself live in a temporary folder, and then its neighbours are not scratch.
    shared = Path(os.path.commonpath((path, root)))
    return any(path.is_relative_to(folder) and folder not in shared.parents for folder in temporary)
