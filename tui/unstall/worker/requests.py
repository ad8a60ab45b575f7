"""Begins a turn: chooses its rung, gathers what the prompt needs, and opens its row in the history."""

from dataclasses import dataclass, replace

from unstall.agents.base import Agent, TurnRequest
from unstall.journal.store import Journal
from unstall.judge import ladder
from unstall.judge.scores import failure_signature
from unstall.records import CheckResult, Turn
from unstall.sandbox import Shell
from unstall.worker.backlog import Backlog
from unstall.worker.checks import QUICK_SECONDS, Checks
from unstall.worker.messages import Messages
from unstall.worker.progress import OpenTask
from unstall.worker.prompts import Known, Prompts, prompt_name
from unstall.worker.recorder import Recorder
from unstall.worker.status_publisher import StatusPublisher

_MESSAGES_KEPT = 5


@dataclass(frozen=True, slots=True)
class Requests:
    agent: Agent
    prompts: Prompts
    checks: Checks
    shell: Shell
    backlog: Backlog
    messages: Messages
    journal: Journal
    recorder: Recorder
    status: StatusPublisher

    def begin(self, task: OpenTask, project_check: str, *, forced: bool) -> tuple[Turn, TurnRequest]:
        progress = task.progress
        if self.messages.waiting:
            progress.told = (*progress.told, *self.messages.waiting)[-_MESSAGES_KEPT:]
            progress.standing = ladder.heard(progress.standing)
        standing = progress.standing = ladder.forced(progress.standing) if forced else progress.standing
        if prompt_name(standing.rung, standing) in ("force", "shrink", "another_way"):
            self.agent.forget_all()
        if not self.agent.has_context:
            progress.shown_failure = 0
        request = self.prompts.request(task.task, standing.rung, standing, self._known(task, project_check))
        if progress.is_check_quick:
            request = replace(request, after_edit=lambda: self._check_after_edit(task))

        with self.journal.transaction():
            meter, attempt = standing.history.meter, standing.attempt.number
            row = self.recorder.begin(task.task.text, standing.rung, meter, request.prompt, task.id, attempt)
            first = task.record.first_turn or row.number
            self.backlog.update(task.id, first_turn=first, last_turn=row.number, attempts=attempt)
            progress.news = ()
            self.backlog.save(task)
            self.messages.clear()
        self.status.update(check=progress.check_label)
        self.status.enter("running")
        return row, request

    def _known(self, task: OpenTask, project_check: str) -> Known:
        progress = task.progress
        records = self.journal.task_records("landed") if task.task.after and not self.agent.has_context else []
        return Known(
            has_context=self.agent.has_context,
            discoveries=self.backlog.read().discoveries,
            told=progress.told,
            news=progress.news,
            last_check=progress.last_check,
            is_failure_known=self._is_shown(task, progress.last_check),
            refused=progress.refused,
            project_check=project_check,
            open_hosts=self.shell.open_hosts,
            followed=[record for record in records if record.text in task.task.after],
            shelved=[record for record in self.journal.task_records("parked") if record.shelved],
        )

    def _is_shown(self, task: OpenTask, result: CheckResult | None) -> bool:
        """Whether the conversation holds this very failure already. If not, it is about to."""
        signature = failure_signature(result.output) if result and not result.passed else 0
        is_shown, task.progress.shown_failure = signature == task.progress.shown_failure, signature
        return is_shown and bool(signature)  # a check that prints nothing has no failure to point back to

    async def _check_after_edit(self, task: OpenTask) -> str:
        """The agent gets a quick check's result with that of its edit, and so spends no call on it."""
        result = await self.checks.run(task.task.check, task, 2 * QUICK_SECONDS)
        self.status.enter("running")
        return "" if result.denied else self.prompts.check_result(result, is_known=self._is_shown(task, result))
