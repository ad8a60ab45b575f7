"""Whose edit is it? The agent's only if its calls made it, or it landed while one of its commands ran."""

import math
import os
import tempfile
import time
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from unstall.agents.base import Capabilities
from unstall.judge.commands import written_paths
from unstall.records import Action, Change
from unstall.workspace.layout import Layout

_REPORTING_LAG = 1.0
_FILE_CLOCK_LAG = 0.01  # File times come from a coarser clock than ours.


@dataclass(frozen=True, slots=True)
class _Span:
    start: float
    end: float
    paths: frozenset[str] | None  # None: a command, which may write anything


class Authorship:
    def __init__(self, layout: Layout, capabilities: Capabilities) -> None:
        self._layout = layout
        self._lag = 0 if capabilities.calls == "lockstep" else _REPORTING_LAG
        self._spans = [_Span(0, math.inf, None)] if capabilities.calls == "hidden" else []
        self._began = time.time()

    @property
    def ran_commands(self) -> bool:
        return any(span.paths is None for span in self._spans)

    @property
    def written(self) -> set[str]:
        return {path for span in self._spans for path in span.paths or ()}

    def add(self, action: Action) -> None:
        """Takes note of a finished call, whose times are set and whose edits are named as in the layout."""
        if action.kind in ("write", "shell", "other"):
            paths = frozenset(edit.path for edit in action.edits) if action.kind == "write" else None
            self._spans.append(_Span(action.started - self._lag, action.ended + self._lag, paths))

    def was_writing(self, name: str, at: float, early: float = 0) -> bool:
        return any(s.start - early <= at <= s.end and (s.paths is None or name in s.paths) for s in self._spans)

    def made(self, change: Change) -> bool:
        """Whether the file's last change was the agent's."""
        try:
            at = os.lstat(self._layout.root / change.path).st_ctime
        except OSError:
            return self.ran_commands or change.path in self.written
        return self.was_writing(change.path, at, _FILE_CLOCK_LAG)

    def named(self, action: Action) -> Action:
        """The action with the paths of its edits as the layout names them."""
        edits = (replace(edit, path=self._real_name(edit.path)) for edit in action.edits if "\0" not in edit.path)
        return replace(action, edits=tuple(edits))

    def _real_name(self, path: str) -> str:
        real = os.path.realpath(self._layout.root / os.path.expanduser(path))
        return self._layout.task_name if real == os.path.realpath(self._layout.task_file) else self._layout.name(real)

    def unwatched_folder(self, actions: Iterable[Action]) -> str:
        """A folder outside the layout that the agent wrote to, other than a scratch one."""
        for action in actions:
            paths = written_paths(action.target) if action.kind == "shell" else [edit.path for edit in action.edits]
            for name in (path for path in paths if "\0" not in path):
                path = Path(os.path.realpath(self._layout.root / os.path.expanduser(name)))
                if self._layout.contains(path) or self._is_scratch(path) or not os.path.isfile(path):
                    continue
                if path.stat().st_ctime >= self._began - _FILE_CLOCK_LAG:
                    return str(path.parent)
        return ""

    def _is_scratch(self, path: Path) -> bool:
        home, root = Path.home().resolve(), self._layout.root
        if path.is_relative_to(home) and path.relative_to(home).as_posix().startswith("."):
            return True
        temporary = {Path(folder).resolve() for folder in (tempfile.gettempdir(), "/tmp", "/var/tmp", "/dev", "/proc")}
        # A workspace may itself live in a temporary folder, and then its neighbours are not scratch.
        shared = Path(os.path.commonpath((path, root)))
        return any(path.is_relative_to(folder) and folder not in shared.parents for folder in temporary)
