"""Carries out a decision: lands a task, hands it over, shelves and parks it, or starts its next attempt."""

import logging
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from datetime import datetime

from unstall.errors import UnstallError
from unstall.journal.store import Journal
from unstall.judge import ladder
from unstall.judge.gate import Ruling
from unstall.judge.ladder import Decision
from unstall.notify import Kind
from unstall.records import Change, ChangedFile
from unstall.text import one_line, some
from unstall.worker.alerts import Alerts
from unstall.worker.backlog import Backlog, is_runnable
from unstall.worker.live_settings import LiveSettings
from unstall.worker.progress import OpenTask
from unstall.worker.regressions import Regressions
from unstall.worker.shelf import Shelf
from unstall.worker.task_commits import TaskCommits
from unstall.worker.task_work import best_work, work_since
from unstall.workspace import notes
from unstall.workspace.diffs import lines_changed
from unstall.workspace.patches import with_text
from unstall.workspace.snapshots import Snapshots
from unstall.workspace.store import Store

log = logging.getLogger(__name__)

KEY = "pending"
_LONGEST_WHY = 600
_TURNS_NOTED = 50
_FILES_LISTED = 200


@dataclass(frozen=True, slots=True)
class Pending:
    """A decision that is saved with its turn, so that the next worker carries it out after a crash."""

    task: int
    decision: Decision
    ruling: Ruling = field(default_factory=Ruling)
    summary: str = ""  # the agent's last reply
    is_recorded: bool = False


@dataclass(frozen=True, slots=True)
class Outcomes:
    journal: Journal
    backlog: Backlog
    snapshots: Snapshots
    shelf: Shelf
    commits: TaskCommits
    regressions: Regressions
    alerts: Alerts
    settings: LiveSettings
    clean: Callable[[str], str]

    async def decide(self, task: OpenTask, decision: Decision) -> None:
        """For a decision that no turn led to."""
        self.backlog.save(task)
        self.journal.save(KEY, Pending(task.id, decision))
        await self.carry_out()

    async def carry_out(self) -> None:
        """Each step can be taken twice, since a crash may come between any two."""
        if not (pending := self.journal.load(KEY, Pending)):
            return
        self.backlog.read()
        task = self.backlog.get(pending.task)
        if pending.decision.ends_task and not pending.is_recorded:
            self._record(task, pending)
        match pending.decision.step:
            case "try_again":
                await self.shelf.start_again(task)
            case "land":
                await self._land(task)
            case "hand_over" | "park":
                await self._park(task, pending.decision)
        with self.journal.transaction():
            self.journal.save_progress(task.id, None if pending.decision.step == "land" else task.progress)
            self.journal.forget(KEY)

    def _record(self, task: OpenTask, pending: Pending) -> None:
        """Keeps the task's whole change, before anything is done to the files."""
        store, ruling, step = self.snapshots.store, pending.ruling, pending.decision.step
        if not task.record.shelved:
            store.save_patch(task.id, _work_to_keep(store, task, pending.decision))
        files = [ChangedFile(self.clean(c.path), *lines_changed(c)) for c in with_text(store, store.patch(task.id))]
        with self.journal.transaction():
            self.backlog.update(
                task.id,
                outcome={"land": "landed", "hand_over": "handed_over"}.get(step, "parked"),
                ended=time.time(),
                proof=ruling.proof if step == "land" else None,
                check=ruling.check,
                evidence=tuple(map(self.clean, ruling.evidence)),
                flags=tuple(map(self.clean, ruling.flags)),
                review_note=self.clean(ruling.review_note),
                summary=pending.summary,
                why=one_line(self.clean(pending.decision.why), _LONGEST_WHY),
                accepted=False,
                files=tuple(files[:_FILES_LISTED]),
                file_count=len(files),
                added=sum(file.added for file in files),
                removed=sum(file.removed for file in files),
            )
            self.journal.save(KEY, replace(pending, is_recorded=True))

    async def _land(self, task: OpenTask) -> None:
        if self.backlog.task(task.id):
            self.backlog.tick(task.id)
            self._write_note(task, "")
        await self.shelf.clear_away()
        self.regressions.landed(task.record.check)
        if self.settings.now.commit and (problem := await self.commits.commit(task)):
            self.alerts.once(f"commit:{task.id}", "error", f"{task.record.text}: {problem}")
        for waiting in self.journal.task_records("parked"):
            if task.id in waiting.waits_for and self.backlog.task(waiting.id):
                self.backlog.reopen(waiting.id, f"“{one_line(task.record.text, 100)}” has landed.")

    async def _park(self, task: OpenTask, decision: Decision) -> None:
        await self.shelf.clear_away()
        why = task.record.why
        if decision.step == "hand_over":
            files = some([file.path for file in task.record.files])
            why += f" Its work in {files} stays in place; `unstall diff` shows it." if files else ""
            if self.settings.now.commit:
                self.commits.commit_once_accepted(task.id)
        elif aside := await self.shelf.shelve(task, hold=self.settings.now.on_park == "hold"):
            self.backlog.update(task.id, flags=(self.clean(aside),))
        if is_runnable(self.backlog.task(task.id)):
            self.backlog.park(task.id, why)
            self._write_note(task, why)
        task.progress.standing = ladder.resumed(task.progress.standing)
        task.progress.refused = None
        kind: Kind = "handed_over" if decision.step == "hand_over" else "question" if decision.is_question else "parked"
        text = " ".join((f"{task.record.text}: {why}", *task.record.flags))
        self.alerts.once(f"{self.journal.last_number()}:{task.id}", kind, text)

    def _write_note(self, task: OpenTask, why: str) -> None:
        turns = list(self.journal.turns_on(task.id))[-_TURNS_NOTED:]
        evidence = [(turn, self.journal.detail(turn.number)) for turn in turns]
        try:
            if evidence and why:
                notes.note_parked(self.snapshots.layout.root, evidence, why, datetime.now())
            elif evidence:
                notes.note_done(self.snapshots.layout.root, evidence, datetime.now())
        except (UnstallError, OSError) as error:  # The journal has all that a note would say.
            log.warning("No note was written on turn %d: %s", turns[-1].number, error)


def _work_to_keep(store: Store, task: OpenTask, decision: Decision) -> list[Change]:
    if decision.step != "park":
        return work_since(store, task.id, task.record.base)
    # Work that a question or a limit breaks off may be on its way to something better, whatever it scores.
    has_failed = task.progress.standing.attempt.rejections and not decision.is_question
    return best_work(store, task) if has_failed else work_since(store, task.id, task.progress.start)
