"""One beat: prompt the agent, gather the evidence, judge it, and record the turn."""

import shutil
import time
from dataclasses import dataclass, replace
from typing import Literal

from unstall.errors import UnstallError
from unstall.judge import Evidence, Judgement, judge
from unstall.judge.report import Report
from unstall.records import Change, Rung, Turn, Verdict
from unstall.sandbox.bytecode import drop_bytecode
from unstall.tasks import Task
from unstall.worker import books, checks, ladder, versions
from unstall.worker.exchange import Exchange
from unstall.worker.interrupts import Interrupted, Interrupts
from unstall.worker.parts import Parts
from unstall.worker.prompts import prompt_name, task_words
from unstall.worker.state import KEY, Outcome, TaskState
from unstall.workspace.context import control_text

_FREE_BYTES = 1_000_000
_QUIET_TURNS = 3


@dataclass(frozen=True, slots=True)
class Ended:
    turn: Turn
    evidence: Evidence
    waits: int  # turns of waiting in a row
    failure: Exception | None


def require_space(parts: Parts) -> None:
    """On a full disk the agent's writes fail, which would look like a stall."""
    for folder in parts.layout.folders:
        if shutil.disk_usage(folder).free < _FREE_BYTES:
            raise UnstallError(f"The disk that holds {folder} is full. Free some space, and work goes on.")


class Beat:
    def __init__(self, parts: Parts, signals: Interrupts, task: Task, state: TaskState) -> None:
        self.exchange: Exchange | None = None
        self.task = task
        self._parts = parts
        self._signals = signals
        self._state = state
        self._words = task_words(task)
        self._warnings: list[str] = []
        self._failure: Exception | None = None

    async def run(self) -> Ended | None:
        """None if no turn took place, because the task was parked first. Raises Interrupted if broken off before it."""
        parts, state = self._parts, self._state
        if denied := await self._signals.unless_interrupted(self._prepare()):
            parts.state.outcome = Outcome(self.task.text, denied)
            return None
        rung = self._choose_rung()
        discoveries = parts.tracker.read().discoveries
        order = parts.prompts.order(self.task, rung, state, discoveries, has_context=parts.agent.has_context)
        turn = parts.recorder.begin(self.task.text, rung, state.memory.meter, order.prompt)
        state.first_turn = state.first_turn or turn.number
        parts.save()
        parts.board.enter("running")

        exchange = self.exchange = Exchange(parts, turn, f"{self._words}\n{self.task.check}")
        parts.tracker.begin(self.task.text)
        try:
            await self._signals.unless_interrupted(exchange.run(order))
        except (UnstallError, OSError, Interrupted) as error:
            self._failure = error
        finally:
            parts.tracker.end()
            self.exchange = None

        evidence = await self._gather(turn, exchange, forced=order.force)
        judgement = judge(evidence, state.memory)
        return self._conclude(replace(turn, usage=exchange.usage), evidence, judgement, order.prompt)

    async def _prepare(self) -> str:
        parts, state = self._parts, self._state
        if denied := await checks.run_first(parts, self.task.check, state):
            return denied
        parts.tree.mark(self._words, self.task.check)
        if state.heads is None:
            state.heads = await checks.heads(parts)
        parts.board.update(check=check_label(self.task, state))
        return ""

    def _choose_rung(self) -> Rung:
        parts, state = self._parts, self._state
        if parts.state.messages:
            books.heard(state, parts.state.messages)
            parts.state.messages = ()
            parts.board.update(messages=0)
        rung = state.rung
        if self._signals.forcing:
            self._signals.forcing = False
            rung, state.memory = "force", replace(state.memory, asked=False)
        if prompt_name(rung, state) in ("force", "shrink", "another_way"):
            parts.agent.forget_all()
        return rung

    async def _gather(self, turn: Turn, exchange: Exchange, *, forced: bool) -> Evidence:
        parts = self._parts
        evidence = Evidence(
            turn.number,
            self._words,
            exchange.reply,
            tuple(exchange.actions),
            is_control=exchange.is_control,
            ticked=parts.tracker.edits.ticked,
            calls_hidden=parts.agent.capabilities.calls == "hidden",
            forced=forced and parts.agent.capabilities.calls == "lockstep",
        )
        self._warnings += filter(None, [exchange.cut, self._tools_warning(exchange), parts.notifier.problem])
        try:
            evidence = replace(evidence, changes=self._changes(turn, exchange))
            require_space(parts)
            if not self._failure:
                # The person may have changed the check meanwhile.
                task = parts.tracker.read().find(self.task.text) or self.task
                evidence = replace(
                    evidence,
                    check_command=task.check,
                    control_text=control_text(parts.layout.root, parts.tracker.file.text()) if exchange.actions else "",
                    unwatched=exchange.authorship.unwatched_folder(exchange.actions),
                )
                return await self._signals.unless_interrupted(checks.run_after(parts, evidence, self._state))
        except (UnstallError, OSError, Interrupted) as error:
            self._failure = self._failure or error
        return replace(evidence, check_command=self.task.check, error=parts.recorder.clean(str(self._failure)))

    def _tools_warning(self, exchange: Exchange) -> str:
        state = self._parts.state
        if exchange.actions or self._parts.agent.capabilities.calls == "hidden":
            state.turns_without_calls, state.has_called = 0, self._parts.agent.capabilities.label
        elif not self._failure and state.has_called != self._parts.agent.capabilities.label:
            state.turns_without_calls += 1
            if state.turns_without_calls >= _QUIET_TURNS:
                return "The agent has never called a tool. Its tools may be switched off: run `unstall doctor`."
        return ""

    def _changes(self, turn: Turn, exchange: Exchange) -> tuple[Change, ...]:
        """The agent's changes. What they replaced is kept, so that it can be restored or rolled back."""
        parts, authorship, edits = self._parts, exchange.authorship, self._parts.tracker.edits
        self._keep_task_file(turn, exchange)
        changes = exchange.changes()
        drop_bytecode(parts.layout.root / change.path for change in changes)
        control = [change for change in changes if change.role == "control"]
        self._warnings += versions.keep_replaced(parts.journal, parts.tree.contents, turn.number, control)
        made = {change.path for change in changes if authorship.made(change)}
        parts.tree.contents.note_origins(self.task.text, (c for c in changes if c.role == "work" and c.path in made))
        # A job that a command left running may change work files at any moment.
        agents, ran_commands = made | authorship.written, authorship.ran_commands
        own = [change for change in changes if change.path in agents or (change.role == "work" and ran_commands)]
        return (*own, edits.change) if edits.change else tuple(own)

    def _keep_task_file(self, turn: Turn, exchange: Exchange) -> None:
        parts, edits, name = self._parts, self._parts.tracker.edits, self._parts.layout.task_name
        if edits.replaced is not None:
            parts.journal.keep_version(turn.number, name, "replaced", edits.replaced)
        if not edits.faults:
            return
        warning = f"The agent {'; '.join(dict.fromkeys(edits.faults))}. That was put back."
        if edits.rejected is not None:
            version = parts.journal.keep_version(turn.number, name, "the agent's, put back", edits.rejected)
            if parts.agent.capabilities.calls != "lockstep":
                parts.state.undo = version
                warning += f" If the edit was yours, undo that in the monitor or with `unstall restore {version}`."
            elif exchange.authorship.ran_commands:
                warning += f" If you made the edit while its command ran, `unstall restore {version}` brings it back."
        self._warnings.append(warning)

    def _conclude(self, turn: Turn, evidence: Evidence, judgement: Judgement, prompt: str) -> Ended:
        parts, state, now = self._parts, self._state, time.time()
        if self._failure and not (isinstance(self._failure, Interrupted) and self._failure.on_purpose):
            state.paid_errors += bool(turn.usage.input or turn.usage.output)
        ladder.advance(state, turn.rung, evidence, judgement, now)
        outcome = ladder.outcome(self.task.text, state, evidence, judgement, parts.settings, now)
        if judgement.stalled:
            self._take_out_of_context(turn, evidence, judgement.verdict)
        report = Report() if judgement.verdict == "error" else judgement.report
        try:
            books.take_report(parts, self.task.text, report, state, finished=bool(outcome))
        except UnstallError as error:
            self._warnings.append(f"Its new tasks and discoveries are only in its reply: {error}")
        parts.state.outcome = outcome
        turn = replace(turn, parked=bool(outcome and outcome.why), warnings=tuple(self._warnings))
        turn, detail = parts.recorder.judged(turn, evidence, judgement, prompt)
        parts.recorder.finish(turn, detail, (KEY, parts.state))
        return Ended(turn, evidence, state.waits, self._failure)

    def _take_out_of_context(self, turn: Turn, evidence: Evidence, verdict: Verdict) -> None:
        parts = self._parts
        if verdict in ("repeat", "churn"):
            parts.agent.forget_all()  # What it went back to is in the earlier turns, and would be copied again.
        else:
            parts.agent.forget_turn()
        if parts.agent.capabilities.rereads_memory:
            notes = [c for c in evidence.changes if c.role == "control" and c.path != parts.layout.task_name]
            guarded = [change for change in notes if change.path.lower() in parts.agent.capabilities.guarded]
            others = [change for change in notes if change not in guarded]
            self._warnings += versions.set_aside(parts.journal, parts.layout, turn.number, others, evidence.actions)
            self._warnings += (
                f"Its notes stay in {change.path}, which the agent would stop loading if unstall edited it."
                for change in guarded
            )


def check_label(task: Task | None, state: TaskState) -> Literal["passing", "failing"] | None:
    if not (task and state.last_check):
        return None
    return "passing" if state.last_check.passed else "failing"
