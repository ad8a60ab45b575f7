"""The flags that say what Codex may touch in a turn.

`-s` makes Codex ignore every permission profile, so it is left out where the person has one, or where we need one.
"""

import json
import logging
import tomllib
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from unstall.agents.base import Event
from unstall.agents.transcripts.base import Record
from unstall.agents.transcripts.codex_rollout import codex_home
from unstall.records import Action
from unstall.workspace.layout import Layout

log = logging.getLogger(__name__)

_READ_ONLY_ROOTS = '":workspace_roots" = {"." = "read"}'


def permission_flags(layout: Layout, closed: list[Path], *, read_only: bool) -> list[str]:
    config = _config()
    own_profile = _own_profile(config)
    if read_only:
        folders = [layout.root, *layout.projects]
        return _profile(own_profile, folders, _READ_ONLY_ROOTS) if own_profile else ["-s", "read-only"]
    projects = [f"--add-dir={folder}" for folder in layout.projects]
    if own_profile:
        # Our rule for a path would replace theirs, which may forbid reading too.
        closed = [path for path in closed if path.name not in str(config.get("permissions"))]
        return [*_profile(own_profile, closed), *projects]
    # A profile would drop the person's `sandbox_workspace_write`, such as leave to use the network.
    if closed and "sandbox_workspace_write" not in config:
        return [*_profile(":workspace", closed), *projects]
    return ["-s", "workspace-write", *projects]


def closed_files(layout: Layout, work_only: Callable[[str], bool]) -> list[Path]:
    """The control files that exist at the top of the workspace, and the task file."""
    paths = {layout.task_file, *layout.root.glob("*.md")}
    return sorted(path for path in paths if path.is_file() and not work_only(str(path)))


def without_closed_denial(event: Event, closed: list[Path]) -> Event:
    """Trying to write a control file is a stall, and no blocker."""
    if not (isinstance(event, Action) and event.denied):
        return event
    edits_one = any(Path(edit.path) in closed for edit in event.edits)
    names_one = any(path.name in event.denied for path in closed)
    return replace(event, denied="") if edits_one or names_one else event


def _profile(base: str, read_only: list[Path], *more_rules: str) -> list[str]:
    rules = ", ".join((*(f'{_toml(str(path))} = "read"' for path in read_only), *more_rules))
    table = f"{{extends = {_toml(base)}, filesystem = {{{rules}}}}}"
    return ["-c", 'default_permissions="unstall"', "-c", f"permissions.unstall={table}"]


def _toml(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def _own_profile(config: Record) -> str:
    """Empty for a built-in profile, whose name starts with a colon, and for one that `sandbox_mode` overrules."""
    name = str(config.get("default_permissions", ""))
    return "" if name.startswith(":") or "sandbox_mode" in config else name


def _config() -> Record:
    try:
        return tomllib.loads((codex_home() / "config.toml").read_text(encoding="utf-8"))
    except (OSError, ValueError) as error:  # Codex itself reports a config that it cannot read.
        log.debug("No Codex config was read: %s", error)
        return {}
