"""One turn that the agent took by itself: what its transcript shows, and which changes on disk were its doing."""

import os
import time
from contextlib import suppress
from dataclasses import replace

from unstall import prices
from unstall.agents.base import Capabilities, Event, Reply, Spent
from unstall.agents.transcripts.base import Began
from unstall.audit.recorded_files import RecordedFiles
from unstall.records import Action, Change, Edit, Rung, Turn, Usage
from unstall.tasks import Task
from unstall.worker.authorship import Authorship
from unstall.worker.prompts import task_words
from unstall.worker.recorder import Recorder
from unstall.workspace.scan import Tree

_CALLS_KEPT = 400  # the first half and the last half


class WatchedTurn:
    def __init__(self, began: Began, task: Task | None, rung: Rung | None, tree: Tree, recorder: Recorder) -> None:
        """`rung` is that of a turn that unstall sent."""
        self.began = began if began.time else replace(began, time=time.time())
        self.task = task
        self.rung = rung
        self.row: Turn | None = None  # in the history from its start, if the turn is one that could stall
        self.words = task_words(task) if task else ""
        self.actions: list[Action] = []
        self.reply = ""
        self.usage = Usage()
        self._tree = tree
        self._recorder = recorder
        self._authorship = Authorship(tree.layout, Capabilities(""))
        self._recorded = RecordedFiles(str(tree.layout.root))

    def is_control(self, path: str) -> bool:
        return self._tree.layout.role(path, self.words) == "control"

    def take(self, event: Event) -> None:
        match event:
            case Reply(text):
                self.reply = self._recorder.clean(text)
            case Spent(usage, model):
                self.usage += prices.priced(usage, model)
            case Action():
                self._add(event)

    def _add(self, action: Action) -> None:
        self._recorded.apply(action)
        named = self._authorship.named(action)
        self._tree.expect(edit.path for edit in named.edits)
        action = replace(
            self._recorder.clean_action(named),
            edits=tuple(Edit(edit.path) for edit in named.edits),
            started=action.started or self.began.time,
            ended=action.ended or time.time(),
        )
        self._authorship.add(action)
        self.actions.append(action)
        if len(self.actions) > _CALLS_KEPT:
            del self.actions[_CALLS_KEPT // 2]

    def changes(self, marked_at: float) -> tuple[Change, ...]:
        """Its changes. The tree was marked after the turn before, so a person's edits since then are left out."""
        layout = self._tree.layout
        found = {change.path: change for change in self._tree.changes() if self._is_own(change)}
        # The disk says nothing of a folder that is not watched, or of what was written before the mark.
        for change in self._recorded.end_turn(self.words):
            name = layout.name(os.path.realpath(layout.root / layout.name(change.path)))
            if marked_at > self.began.time or not layout.contains(name):
                found.setdefault(name, replace(change, path=name))
        return tuple(replace(change, role=layout.role(name, self.words)) for name, change in found.items())

    def _is_own(self, change: Change) -> bool:
        authorship = self._authorship
        if change.path in authorship.written or authorship.made(change):
            return True
        # A job that a command left running may change work files at any moment of the turn.
        with suppress(OSError):
            changed_at = os.lstat(self._tree.layout.root / change.path).st_ctime
            return change.role == "work" and authorship.ran_commands and changed_at >= self.began.time
        return False
