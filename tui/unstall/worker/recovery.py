"""Closes the turn that a crash left open. It is an `error`, and its edits count."""

import time
from dataclasses import dataclass, replace

from unstall.journal.store import Journal
from unstall.judge import Evidence
from unstall.tasks import put_back
from unstall.worker import open_turn
from unstall.worker.aftermath import Aftermath
from unstall.worker.backlog import Backlog
from unstall.worker.open_turn import OpenTurn
from unstall.worker.recorder import CUT_OFF, Recorder
from unstall.worker.task_file_guard import TaskFileGuard
from unstall.worker.turn_edits import TurnEdits
from unstall.workspace.snapshots import Snapshots

_UNSETTLED = "unsettled"


@dataclass(frozen=True, slots=True)
class _Unsettled:
    turn: int
    task: str
    before: str
    after: str


def note_unsettled(journal: Journal, guard: TaskFileGuard, task: str, command_began: float) -> None:
    """An edit of the task file is only put back when its command ends. After a crash it would pass for the person's."""
    if edit := guard.edit_since(command_began):
        journal.save(_UNSETTLED, _Unsettled(journal.last_number(), task, *edit))


@dataclass(frozen=True, slots=True)
class Recovery:
    journal: Journal
    recorder: Recorder
    snapshots: Snapshots
    guard: TaskFileGuard
    backlog: Backlog
    aftermath: Aftermath

    async def recover(self) -> None:
        if not (rows := self.journal.unjudged()):
            return
        row = rows[-1]
        if (edit := self.journal.load(_UNSETTLED, _Unsettled)) and edit.turn == row.number:
            self.snapshots.store.keep(self.guard.name, edit.after.encode(), row.number, "the agent's, put back")
            self.guard.update(lambda now: put_back(edit.before, edit.after, now, edit.task).source)
            self.journal.forget(_UNSETTLED)
        turn = self.journal.load(open_turn.KEY, OpenTurn)
        if turn and turn.start.number == row.number:
            self.backlog.read()
            task = self.backlog.get(turn.task)
            edits = self._edits_of(turn, f"{task.words}\n{task.task.check}")
            warnings = await self.aftermath.settle(task, turn.start, edits, turn.calls)
            task.progress.last_check = task.progress.refused = None
            evidence = Evidence(row.number, task.words, changes=tuple(edits.changes()))
            row = replace(row, verdict="error", reason=CUT_OFF, warnings=tuple(warnings))
            prompt = detail.prompt if (detail := self.journal.detail(row.number)) else ""
            self.recorder.finish(*self.recorder.described(row, evidence, prompt), lambda: self.backlog.save(task))
        self.recorder.close_open_turns()

    def _edits_of(self, turn: OpenTurn, words: str) -> TurnEdits:
        edits = TurnEdits(self.snapshots, turn.start.number, turn.task, words, lockstep=turn.lockstep)
        edits.start, edits.named = turn.snapshot, set(turn.named)
        if not turn.lockstep:  # An outside agent outlives a worker that is killed, so any change may be its doing.
            edits.authorship.hidden_since = 0
        ended = min(open_turn.last_alive(self.journal.folder.alive), time.time())
        for call in turn.calls:
            edits.authorship.add(replace(call, ended=call.ended or ended))
            if call.ended:  # A snapshot followed it.
                edits.authorship.settle()
        edits.snapshot()
        return edits
