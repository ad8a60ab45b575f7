"""Writes a judged turn down, with all that follows from it in the task file and in the agent's context."""

import re
from dataclasses import dataclass, replace
from functools import partial

from unstall.agents.base import Agent
from unstall.errors import UnstallError
from unstall.journal.store import Journal
from unstall.judge import Judgement
from unstall.judge.ladder import Decision
from unstall.judge.report import Report, own_words
from unstall.records import TaskRecord, Turn
from unstall.tasks import park
from unstall.text import clip
from unstall.worker import outcomes
from unstall.worker.backlog import Backlog, is_runnable
from unstall.worker.judging import JudgedTurn
from unstall.worker.new_tasks import NewTasks
from unstall.worker.outcomes import Pending
from unstall.worker.progress import OpenTask
from unstall.worker.recorder import Recorder
from unstall.worker.set_aside import set_aside
from unstall.worker.turn import PlayedTurn
from unstall.workspace.snapshots import Snapshots

_GAP = re.compile(r"\n{3,}")  # where a block of code stood
_SUMMARY_KEPT = 2_000
_BARE_CLAIM = re.compile(r"^[ *_]*done[ *_.!]*$", re.IGNORECASE | re.MULTILINE)
_UNCERTAIN = (
    "It vanished from this file, or its check changed, while the agent was at work, and was put back. "
    "If that edit was yours, make it again. If not, answer to let it run."
)


@dataclass(frozen=True, slots=True)
class Conclusion:
    journal: Journal
    recorder: Recorder
    backlog: Backlog
    new_tasks: NewTasks
    snapshots: Snapshots
    agent: Agent

    def record(self, task: OpenTask, played: PlayedTurn, judged: JudgedTurn) -> Turn:
        """Saves the turn, the task's progress and the decision, all or nothing."""
        decision, needed = self._final_decision(task, played, judged)
        if judged.judgement.stalled:
            played.log.notices += self._take_out_of_context(played, judged)
        try:
            self._update_task_file(task, played, judged, decision)
        except UnstallError as error:
            played.log.notices.append(f"Its new tasks and discoveries are only in its reply: {error}")
        lands = decision.step == "land"
        row = replace(
            played.row,
            usage=played.log.usage,
            proof=judged.ruling.proof if lands else None,
            parked=decision.ends_task and not lands,
            handed_over=decision.step == "hand_over",
            refused=bool(judged.ruling.refusal),
            warnings=(*played.log.notices, *judged.ruling.flags, *_attempt_note(task, decision)),
        )
        row, detail = self.recorder.judged(row, judged.evidence, _explained(judged, decision), played.prompt)

        def save_state() -> None:
            self.backlog.save(task)
            self.backlog.update(task.id, waits_for=needed)
            if decision.step != "continue":
                words = _GAP.sub("\n\n", _BARE_CLAIM.sub("", own_words(detail.reply)))
                summary = clip(words.strip(), _SUMMARY_KEPT)
                self.journal.save(outcomes.KEY, Pending(task.id, decision, judged.ruling, summary))

        self.recorder.finish(row, detail, save_state)
        return row

    def _final_decision(
        self, task: OpenTask, played: PlayedTurn, judged: JudgedTurn
    ) -> tuple[Decision, tuple[int, ...]]:
        """The ladder's decision, unless the task file or the shelf speaks against it. Also the tasks that it needs."""
        if task.task.text in played.task_file.uncertain:
            return Decision("park", _UNCERTAIN, is_question=True), ()
        if _splits(task, played, judged):
            return Decision(), ()
        blocked = judged.judgement.report.blocked
        if blocked and judged.decision.step != "land" and judged.judgement.verdict != "error":
            shelved = (record for record in self.journal.task_records("parked") if record.shelved)
            if needed := tuple(record.id for record in shelved if _speaks_of(blocked, record)):
                return Decision(
                    "park", f"It needs a task that is shelved, and goes on once that lands. {blocked}"
                ), needed
        return judged.decision, ()

    def _update_task_file(self, task: OpenTask, played: PlayedTurn, judged: JudgedTurn, decision: Decision) -> None:
        report = Report() if judged.judgement.verdict == "error" else judged.judgement.report
        is_split = _splits(task, played, judged) and not decision.ends_task
        self.new_tasks.take(task, report, played.task_file.added, has_ended=decision.ends_task, is_split=is_split)
        for text in played.task_file.uncertain:
            if text != task.task.text and is_runnable(self.backlog.read().find(text)):
                self.backlog.edit(partial(park, task_text=text, why=_UNCERTAIN))
        blamed = judged.wrongly_parked
        if blamed and self.backlog.record(blamed).outcome == "parked" and self.backlog.task(blamed):
            self.backlog.reopen(blamed)

    def _take_out_of_context(self, played: PlayedTurn, judged: JudgedTurn) -> list[str]:
        """A model copies its stalled turns, and after `repeat` or `churn` the earlier ones that it went back to."""
        if judged.judgement.verdict in ("repeat", "churn"):
            self.agent.forget_all()
        else:
            self.agent.forget_turn()
        capabilities, layout = self.agent.capabilities, self.snapshots.layout
        if not capabilities.rereads_memory:
            return []
        notes = [c for c in judged.evidence.changes if c.role == "control" and c.path != layout.task_name]
        guarded = [change for change in notes if change.path.lower() in capabilities.guarded]
        others = [change for change in notes if change not in guarded]
        return [
            *set_aside(self.snapshots.store, layout, played.row.number, others, judged.evidence.actions),
            *(f"Its notes stay in {c.path}, which the agent would stop loading if unstall edited it." for c in guarded),
        ]


def _splits(task: OpenTask, played: PlayedTurn, judged: JudgedTurn) -> bool:
    """Whether the agent did no work on the task, and named several tasks in its place."""
    report = judged.judgement.report
    if task.progress.parts is not None or len(report.tasks) + len(played.task_file.added) < 2:
        return False
    is_stopped = report.blocked or report.needs_human or report.waiting or report.question
    return judged.evidence.has_work is False and not is_stopped and judged.judgement.verdict not in ("error", "done")


def _explained(judged: JudgedTurn, decision: Decision) -> Judgement:
    """A task that lands is explained by its proof."""
    if decision.step != "land":
        return judged.judgement
    return replace(judged.judgement, reason=" ".join((*judged.ruling.evidence, judged.ruling.review_note)).strip())


def _attempt_note(task: OpenTask, decision: Decision) -> list[str]:
    number = task.progress.standing.attempt.number
    if decision.step != "try_again":
        return []
    return [f"Attempt {number} did not beat the check, so the next starts afresh."]


def _speaks_of(blocker: str, record: TaskRecord) -> bool:
    """Whether the blocker names the shelf, or shares a word's stem with the shelved task or its files."""
    about = " ".join(("shelved parked", *record.text.split()[1:], *(file.path for file in record.files)))
    return bool(_stems(blocker) & _stems(about))


def _stems(text: str) -> set[str]:
    return {word[:5] for word in re.findall(r"[^\W_]{4,}", text.casefold())} - {"that", "this", "with", "from", "task"}
