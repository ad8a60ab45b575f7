"""The files as a transcript shows them: whole where a call wrote all of one, and otherwise only the edited parts."""

import os
from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

from unstall.audit.shell_edits import shell_edits
from unstall.judge.commands import steps
from unstall.judge.texts import fingerprint, text_in
from unstall.records import Action, ActionKind, Change, Edit, Role, Version
from unstall.settings import Settings
from unstall.workspace.layout import Layout
from unstall.workspace.patches import LARGEST_TEXT

_FILES_KEPT, _CHARACTERS_KEPT = 2000, 20_000_000  # from one turn to the next
_LONGEST_PATH = 4096
_SCRATCH = ("/tmp", "/var/tmp")


class RecordedFiles:
    """Nothing here looks at the disk: the transcript may come from another machine or another year."""

    def __init__(self, workspace: str) -> None:
        self._workspace = workspace
        root = Path(workspace or "/")
        self._layout = Layout(root, root / "TASKS.md", Settings())
        self._whole: dict[str, Version] = {}
        self._characters = 0  # in `_whole`
        self._turn: dict[str, tuple[Version | None, Version]] = {}
        self._unseen_edits = 0
        self.name = lru_cache(maxsize=1024)(self._name)
        self.role = lru_cache(maxsize=1024)(self._role)
        self._is_left_out = lru_cache(maxsize=1024)(self._leaves_out)
        # The judge remembers what it found of a command for as long as it is handed the same function.
        self.is_control_in = lru_cache(maxsize=1)(self._is_control_in)

    def _name(self, path: str) -> str:
        """From the workspace, where that is known and holds the file."""
        path = os.path.normpath(path.replace("\0", ""))
        return path.removeprefix(f"{self._workspace}/") if self._workspace else path

    def with_short_target(self, action: Action) -> Action:
        """The action with the file that it reads or writes named from the workspace."""
        if action.kind == "shell" or not self._workspace:
            return action
        return replace(action, target=action.target.removeprefix(f"{self._workspace}/"))

    def _role(self, path: str, task: str) -> Role:
        name = self.name(path)
        if not name.startswith(("/", "~")):
            return self._layout.role(name, task)
        if name.startswith("/") and self._workspace:
            return "work"
        # With nothing to say where the workspace is, any folder of the path may be it.
        parts = name.split("/")
        roles = {self._layout.role("./" + "/".join(parts[-depth:]), task) for depth in (1, 2)}
        return "control" if "control" in roles else "work"

    def _is_control_in(self, task: str) -> Callable[[str], bool]:
        return lambda path: self.role(path[:_LONGEST_PATH], task) == "control"

    def apply(self, action: Action) -> None:
        edits = action.edits if action.ok else ()
        # A command line that failed may have written its files first.
        if action.kind == "shell" and not action.denied and (action.ok or len(steps(action.target)) > 1):
            edits = (*edits, *shell_edits(action.target))
        for edit in edits:
            name = self.name(edit.path)
            if not self._is_left_out(name, action.kind):
                self._edit(name, edit, action)

    def _leaves_out(self, name: str, kind: ActionKind) -> bool:
        """Commands fill and clear caches in passing, but a file tool edits a dependency on purpose."""
        return os.path.dirname(name) in _SCRATCH or (kind == "shell" and self._is_cache(name))

    def _is_cache(self, name: str) -> bool:
        # A workspace may itself lie in a folder with a cache's name, as ~/.openclaw/workspace does.
        return self._layout.is_ignored("/".join(name.split("/")[-2:]) if name.startswith(("/", "~")) else name)

    def _edit(self, name: str, edit: Edit, action: Action) -> None:
        whole = self._forget(name)
        before, now = self._turn.get(name, (whole, whole))
        text = now.text if now else None
        if edit.new is None:
            # The same command is taken to give the same file. A tool that hides its text gets the benefit of the doubt.
            self._unseen_edits += 1
            after = whole = Version(_digest(action.target) if action.kind == "shell" else str(self._unseen_edits))
        elif edit.old is None:
            after = whole = _version(edit.new)
            if not (now or edit.new):  # deleting a file is work, even one that was never shown
                before = Version("never shown")
        elif text is not None and edit.old in text:
            after = _version(text.replace(edit.old, edit.new, 1) if edit.old else text + edit.new)
            whole = whole and after
        else:
            if name in self._turn:
                before, after = _joined(before, edit.old), _joined(now, edit.new)
            else:
                before, after = _version(edit.old), _version(edit.new)
            whole = None
        self._turn[name] = before, after
        if whole:
            self._whole[name] = whole
            self._characters += len(text_in(whole))
            while len(self._whole) > _FILES_KEPT or self._characters > _CHARACTERS_KEPT:
                self._forget(next(iter(self._whole)))

    def _forget(self, name: str) -> Version | None:
        whole = self._whole.pop(name, None)
        self._characters -= len(text_in(whole))
        return whole

    def end_turn(self, task: str) -> tuple[Change, ...]:
        turn, self._turn = self._turn, {}
        return tuple([Change(name, self.role(name, task), old, new) for name, (old, new) in turn.items() if old != new])


def _digest(text: str) -> str:
    return f"{len(text)}:{fingerprint(text)}"


def _version(text: str) -> Version:
    """As in a run, a very large file is known by its digest alone."""
    return Version(_digest(text), text if len(text) <= LARGEST_TEXT else None)


def _joined(known: Version | None, part: str) -> Version:
    """What is known of a file, and one more part of it."""
    if known and known.text is None:
        return Version(_digest(known.digest + part))
    return _version(f"{known.text}\n{part}" if known else part)
