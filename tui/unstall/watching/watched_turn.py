"""One turn that the agent took by itself: what its transcript shows, and which changes on disk were its doing."""

import time
from dataclasses import replace

from unstall.agents.base import Event, Started
from unstall.agents.transcripts.base import Began
from unstall.audit.recorded_files import RecordedFiles
from unstall.records import Action, Change, Rung, Turn
from unstall.tasks import Task
from unstall.turns import TurnLog
from unstall.worker.progress import task_words
from unstall.worker.recorder import Recorder
from unstall.worker.turn_edits import TurnEdits
from unstall.workspace.snapshots import Snapshots


class WatchedTurn:
    def __init__(
        self, began: Began, task: Task | None, rung: Rung | None, snapshots: Snapshots, recorder: Recorder
    ) -> None:
        """`rung` is that of a turn that unstall sent."""
        self.began = began if began.time else replace(began, time=time.time())
        self.task = task
        self.rung = rung
        self.row: Turn | None = None  # in the history from its start, if the turn is one that could stall
        self.words = task_words(task) if task else ""
        self.log = TurnLog(self.began.time, recorder.clean, snapshots.layout.real_name)
        self.edits = TurnEdits(snapshots, 0, 0, self.words, lockstep=False)
        self._layout = snapshots.layout
        self._recorded = RecordedFiles(str(self._layout.root))

    def take(self, event: Event) -> None:
        if isinstance(event, Action):
            self._recorded.apply(event)
        if (action := self.log.take(event, time.time())) and not isinstance(event, Started):
            self.edits.after_call(action)

    def changes(self, last_snapshot_at: float) -> tuple[Change, ...]:
        """Its changes. The last snapshot followed the turn before, so a person's edits since then are left out."""
        layout = self._layout
        if self.log.calls_hidden:
            self.edits.authorship.hidden_since = self.began.time
        self.edits.snapshot()
        found = {change.path: change for change in self.edits.changes() if self._may_have_made(change)}
        # The disk says nothing of a folder that is not watched, or of what was written before that snapshot.
        for change in self._recorded.end_turn(self.words):
            name = layout.real_name(change.path)
            if last_snapshot_at > self.began.time or not layout.contains(name):
                found.setdefault(name, replace(change, path=name))
        return tuple(replace(change, role=layout.role(name, self.words)) for name, change in found.items())

    def _may_have_made(self, change: Change) -> bool:
        """Another conversation may have run at the same time, and its changes are the agent's too."""
        authorship = self.edits.authorship
        return authorship.calls_hidden or authorship.ran_commands or change.path in authorship.written
