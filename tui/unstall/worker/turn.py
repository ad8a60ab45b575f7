"""Plays one turn: prompts the agent, follows its calls, and gathers the evidence."""

from dataclasses import dataclass, replace

from unstall.agents.base import Event, TurnRequest
from unstall.errors import UnstallError
from unstall.journal.store import Journal
from unstall.judge import Evidence
from unstall.judge.report import read_report
from unstall.records import Turn
from unstall.turns import TurnLog
from unstall.worker.aftermath import Aftermath
from unstall.worker.agent_runner import AgentRunner
from unstall.worker.calls import CallFollower, CallLimits
from unstall.worker.corrections import GUESS
from unstall.worker.git import Head
from unstall.worker.interrupts import Interrupted, Interrupts
from unstall.worker.jobs import Jobs
from unstall.worker.live_settings import LiveSettings
from unstall.worker.open_turn import OpenTurn, OpenTurnMark, TurnStart
from unstall.worker.preparation import require_space
from unstall.worker.progress import OpenTask
from unstall.worker.recorder import Recorder
from unstall.worker.task_file_guard import AgentEdits, TaskFileGuard
from unstall.worker.turn_edits import TurnEdits
from unstall.worker.unwatched import unwatched_folder
from unstall.worker.wipes import flag_wipes
from unstall.workspace.context import control_text
from unstall.workspace.snapshots import Snapshots


@dataclass(slots=True)
class PlayedTurn:
    row: Turn
    prompt: str
    log: TurnLog  # its notices are the turn's warnings
    evidence: Evidence
    task_file: AgentEdits
    failure: Exception | None = None


@dataclass(slots=True)
class RunningTurn:
    task: OpenTask
    log: TurnLog
    began: float

    @property
    def command_began(self) -> float | None:
        """Since when a command has been running. With hidden calls, one may be at any time."""
        if self.log.calls_hidden:
            return self.began
        return next((action.started for action in self.log.running if action.kind == "shell"), None)


@dataclass(slots=True)
class TurnPlayer:
    runner: AgentRunner
    jobs: Jobs
    snapshots: Snapshots
    guard: TaskFileGuard
    aftermath: Aftermath
    journal: Journal
    recorder: Recorder
    interrupts: Interrupts
    settings: LiveSettings
    running: RunningTurn | None = None

    async def play(self, task: OpenTask, row: Turn, request: TurnRequest, heads: dict[str, Head]) -> PlayedTurn:
        calls = self.runner.agent.capabilities.calls
        log = TurnLog(row.started, self.recorder.clean, self.snapshots.layout.real_name)
        log.calls_hidden = calls == "hidden"
        words = f"{task.words}\n{task.task.check}"
        edits = TurnEdits(self.snapshots, row.number, task.id, words, lockstep=calls == "lockstep")
        start = TurnStart(row.number, row.started, heads)
        mark = OpenTurnMark(self.journal, OpenTurn(task.id, start, edits.start, edits.lockstep), self.recorder.clean)
        follower = CallFollower(log, edits, self.guard, mark, lambda: self.jobs.look(task.id))

        played = PlayedTurn(
            row, request.prompt, log, Evidence(row.number, task.words), self.guard.begin(task.task.text)
        )
        self.running = RunningTurn(task, log, row.started)
        try:
            await self.interrupts.unless_interrupted(self._run(request, played, follower, edits))
        except (UnstallError, OSError, Interrupted) as error:
            played.failure = error
        finally:
            self.running = None
            try:
                follower.finish()
            finally:
                self.guard.end()
        await self._gather(task, played, start, edits)
        offered = self.runner.agent.capabilities.edits_as_text and bool(edits.authorship.written)
        played.evidence = replace(played.evidence, forced=request.force and edits.lockstep, offered=offered)
        return played

    async def _run(self, request: TurnRequest, played: PlayedTurn, follower: CallFollower, edits: TurnEdits) -> None:
        log, settings = played.log, self.settings.now
        limits = CallLimits(edits, self.guard.file.text(), settings.turn_calls)

        def take(event: Event) -> str:
            return limits.reason_to_cut(action) if (action := follower.take(event)) else ""

        try:
            cut = await self.runner.run(request, played.row, log, take)
        except TimeoutError:
            cut = f"The turn ran out of time after {settings.turn_seconds:g} s (`turn_seconds`)."
            if not (log.actions or log.running or log.calls_hidden or read_report(log.reply).gives_status):
                raise Interrupted(cut, on_purpose=False) from None
        if cut:
            log.notices.append(cut)
            # A report stands even if the program then hangs. Anything else that it had said was a preamble.
            log.reply = log.reply if log.has_last_word and read_report(log.reply).gives_status else ""

    async def _gather(self, task: OpenTask, played: PlayedTurn, start: TurnStart, edits: TurnEdits) -> None:
        log, layout, changes, control = played.log, self.snapshots.layout, [], ""
        try:
            self._keep_task_file(played, edits)
            log.notices += await self.aftermath.settle(task, start, edits, log.actions)
            changes = [change for change in edits.changes() if change.path != layout.task_name]
            log.notices += flag_wipes(self.snapshots.store, changes)
            require_space(layout)
            control = control_text(layout.root, self.guard.file.text()) if log.actions and not played.failure else ""
        except (UnstallError, OSError) as error:
            played.failure = played.failure or error
        changes += [played.task_file.change] if played.task_file.change else []
        played.evidence = replace(
            log.evidence(start.number, task.words, changes, edits.is_control, str(played.failure or "")),
            control_text=control,
            ticked=played.task_file.ticked,
            unwatched="" if played.failure else unwatched_folder(layout, log.actions, start.at),
        )

    def _keep_task_file(self, played: PlayedTurn, edits: TurnEdits) -> None:
        store, name, done = self.snapshots.store, self.guard.name, played.task_file
        if done.replaced is not None:
            store.keep(name, done.replaced, played.row.number, "replaced")
        if not done.faults:
            return
        warning = f"The agent {'; '.join(dict.fromkeys(done.faults))}. That was put back."
        if done.rejected is not None:
            version = store.keep(name, done.rejected, played.row.number, "the agent's, put back")
            if not edits.lockstep:
                self.journal.save(GUESS, version)
                warning += f" If the edit was yours, undo that in the monitor or with `unstall restore {version}`."
            elif edits.authorship.ran_commands:
                warning += f" If you made the edit while its command ran, `unstall restore {version}` brings it back."
        played.log.notices.append(warning)
