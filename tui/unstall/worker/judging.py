"""Turns a played turn into its verdict, and into the decision on what comes next."""

import time
from dataclasses import dataclass, replace

from unstall.agents.base import Outage, Refused
from unstall.errors import UnstallError
from unstall.judge import Checked, Evidence, Judgement, judge, ladder
from unstall.judge.changes import sort_changes
from unstall.judge.gate import Ruling
from unstall.judge.ladder import Decision, Limits
from unstall.judge.paperwork import is_paperwork
from unstall.judge.report import read_report
from unstall.judge.scores import failure_signature
from unstall.records import Change, CheckResult
from unstall.worker.agent_health import AgentHealth, Broken
from unstall.worker.checks import Checks
from unstall.worker.gate import Gate
from unstall.worker.interrupts import Interrupted, Interrupts
from unstall.worker.live_settings import LiveSettings
from unstall.worker.messages import Messages
from unstall.worker.progress import OpenTask
from unstall.worker.task_work import revisions_with_parts
from unstall.worker.turn import PlayedTurn
from unstall.workspace.patches import net_changes, with_text
from unstall.workspace.store import Store

_UNHEARD = "A message from the person in charge came during the turn, and the agent has yet to read it"


@dataclass(frozen=True, slots=True)
class JudgedTurn:
    evidence: Evidence
    judgement: Judgement
    decision: Decision
    ruling: Ruling
    wrongly_parked: int = 0  # an earlier task that a broken agent was blamed on


@dataclass(frozen=True, slots=True)
class Judging:
    store: Store
    checks: Checks
    gate: Gate
    health: AgentHealth
    messages: Messages
    interrupts: Interrupts
    settings: LiveSettings

    async def judge(self, task: OpenTask, played: PlayedTurn) -> JudgedTurn:
        """Moves the task's standing on by this turn."""
        progress, evidence, ruling = task.progress, played.evidence, Ruling()
        if any(change.role == "work" for change in evidence.changes):
            progress.last_check = progress.refused = None
        try:
            if not played.failure:
                evidence, ruling = await self.interrupts.unless_interrupted(self._examine(task, played))
        except (UnstallError, OSError, Interrupted) as error:
            played.failure, evidence = error, replace(evidence, error=str(error))
        judgement = judge(evidence, progress.standing.history)

        broken, blamed = self.health.diagnose(task.id, _workless_words(played, judgement))
        if broken:
            played.failure, evidence = Broken(broken), replace(evidence, error=broken)
            judgement = judge(evidence, progress.standing.history)
        played.log.notices += filter(None, [self.health.tools_warning(evidence)])
        if judgement.verdict == "done" and self.messages.waiting:
            judgement = replace(judgement, verdict="progress", reason=f"{judgement.reason} {_UNHEARD}.")
        return JudgedTurn(evidence, judgement, self._decide(task, played, evidence, judgement, ruling), ruling, blamed)

    async def _examine(self, task: OpenTask, played: PlayedTurn) -> tuple[Evidence, Ruling]:
        """Runs the check if it could change the verdict, and the gate if the verdict would be `done`."""
        progress, evidence, report = task.progress, played.evidence, read_report(played.evidence.reply)
        progress.own_check = report.check or progress.own_check
        claims = report.claim or evidence.ticked
        work = self._work(task)
        evidence = replace(
            evidence,
            check_command=task.task.check,
            has_work=_has_work(task, work, claims=claims),
            check_outputs=frozenset(progress.check_outputs),
            asked_if_finished=progress.standing.unreported,
        )
        ran_commands = any(action.kind in ("shell", "other") for action in evidence.actions)
        is_stale = not progress.last_check or progress.last_check.command != task.task.check
        if task.task.check and (claims or is_stale or (work and (ran_commands or progress.check_label == "passing"))):
            progress.last_check = await self.checks.run(task.task.check, task)
        if task.task.check and progress.last_check and (claims or evidence.offered or work or is_stale):
            first = progress.first_checks.get(task.task.check)
            evidence = replace(evidence, check=_compared(first, progress.last_check))
        may_be_done = (claims or (evidence.check and evidence.check.now.passed)) and not self.messages.waiting
        if not may_be_done or judge(evidence, progress.standing.history).verdict != "done":
            return evidence, Ruling()
        if claims or not progress.refused:
            progress.refused = await self.gate.rule(task, self._work(task), evidence, played.row, played.log)
        ruling, progress.refused = progress.refused, progress.refused if progress.refused.refusal else None
        return replace(evidence, refusal=ruling.refusal), ruling

    def _work(self, task: OpenTask) -> list[Change]:
        revisions = revisions_with_parts(self.store, task)
        changes = net_changes(self.store, revisions)
        by_hand = {revision.name for revision in revisions if revision.credit.author == "tool"}
        made = (c for c in changes if c.path in by_hand or c.path not in task.progress.check_outputs)
        asked = f"{task.words} {task.task.check}"
        return with_text(self.store, (c for c in made if not (c.after and is_paperwork(c.path, asked))))

    def _decide(
        self, task: OpenTask, played: PlayedTurn, evidence: Evidence, judgement: Judgement, ruling: Ruling
    ) -> Decision:
        progress, settings, now = task.progress, self.settings.now, time.time()
        standing = progress.standing
        if _is_paid_failure(played):
            standing = replace(standing, paid_errors=standing.paid_errors + 1)
        progress.standing = ladder.advance(standing, played.row.rung, evidence, judgement, now)
        if progress.standing.best_score > standing.best_score and progress.standing.attempt.improved:
            progress.best = self.store.latest
        if isinstance(played.failure, Refused):
            return Decision("park", f"The provider refused it, and it is not sent again. {played.failure}")
        if self.messages.waiting:
            return Decision()
        if ruling.is_final:
            return Decision("hand_over", f"{ruling.refusal}.")
        limits = Limits(settings.task_turns, settings.attempts)
        return ladder.decide(progress.standing, evidence, judgement, limits, now)


def _compared(first: CheckResult | None, now: CheckResult) -> Checked:
    if not first:
        return Checked(None, now)
    failure = 0 if first.passed or now.passed else failure_signature(now.output)
    return Checked(first.passed, now, bool(failure) and failure == failure_signature(first.output))


def _has_work(task: OpenTask, work: list[Change], *, claims: bool) -> bool | None:
    """None for changes that look cosmetic: whether those count depends on the task, which the judge weighs."""
    if claims and task.progress.committed:
        return True
    return bool(work) and (bool(sort_changes(work, f"{task.words} {task.task.check}").work) or None)


def _workless_words(played: PlayedTurn, judgement: Judgement) -> str | None:
    is_workless = judgement.verdict == "talk" and not (played.evidence.actions or judgement.report.gives_status)
    return played.evidence.reply if is_workless else None


def _is_paid_failure(played: PlayedTurn) -> bool:
    """Whether the turn failed at a cost, in a way that may well be the task's doing."""
    failure, usage = played.failure, played.log.usage
    is_excused = isinstance(failure, Outage) or (isinstance(failure, Interrupted) and failure.on_purpose)
    return bool(failure) and not is_excused and bool(usage.input or usage.output)
