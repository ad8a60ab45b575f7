"""The worker's loop, from a ready task to its tick."""

import sqlite3
from contextlib import suppress
from dataclasses import dataclass

from unstall.errors import UnstallError
from unstall.worker import idle
from unstall.worker.conclusion import Conclusion
from unstall.worker.dispatcher import Dispatcher
from unstall.worker.git import Head
from unstall.worker.idle import Idle
from unstall.worker.interrupts import Interrupted, Interrupts
from unstall.worker.judging import Judging
from unstall.worker.outcomes import Outcomes
from unstall.worker.preparation import Preparation
from unstall.worker.progress import OpenTask
from unstall.worker.recovery import Recovery
from unstall.worker.requests import Requests
from unstall.worker.sandbox_news import SandboxNews
from unstall.worker.turn import TurnPlayer


@dataclass(frozen=True, slots=True)
class Worker:
    dispatcher: Dispatcher
    recovery: Recovery
    preparation: Preparation
    requests: Requests
    player: TurnPlayer
    judging: Judging
    sandbox: SandboxNews
    conclusion: Conclusion
    outcomes: Outcomes
    interrupts: Interrupts

    async def run(self) -> int:
        """Returns the exit code. Raises UnstallError for a failure that waiting cannot fix."""
        while not self.interrupts.stopping:
            try:
                waiting = await self.step()
            except (UnstallError, OSError, sqlite3.Error) as error:
                waiting = self.dispatcher.trouble(error)
            if waiting and (exit_code := await self.dispatcher.wait(waiting)) is not None:
                return exit_code
        return idle.NOTHING_LEFT

    async def step(self) -> Idle | None:
        """Takes one turn on the next task, or says why not. A command that changes files waits for it to end."""
        async with self.interrupts.step:
            self.interrupts.begin_step()
            await self.recovery.recover()  # A turn that a crash left open is an error, and its edits count.
            await self.outcomes.carry_out()
            await self.outcomes.commits.commit_accepted()
            ready = self.dispatcher.next_task()  # obeys pauses, the budget and the hours
            if isinstance(ready, Idle):
                return ready
            heads = await self.preparation.take_snapshot(ready)
            task = self.dispatcher.begin(ready)
            if busy := idle.git_is_busy(heads, task.progress.left_under_way):
                return busy
            with suppress(Interrupted):  # before the turn began, so there is nothing to record
                await self._take_turn(task, heads)
            return None

    async def _take_turn(self, task: OpenTask, heads: dict[str, Head]) -> None:
        prepared = await self.interrupts.unless_interrupted(self.preparation.prepare(task))
        if prepared.denied:
            await self.outcomes.decide(task, self.sandbox.stopped_check(prepared.denied))
            return
        self.sandbox.before_turn(task)
        row, request = self.requests.begin(task, prepared.project_check, forced=self.dispatcher.schedule.take_force())
        played = await self.player.play(task, row, request, heads)  # the agent works; what it destroys is put back
        played.log.notices += (*prepared.warnings, *self.dispatcher.problems())
        judged = await self.judging.judge(task, played)  # the check, the verdict, the gate and the ladder
        judged = await self.sandbox.after_turn(task, played, judged)  # a refused host becomes a question
        turn = self.conclusion.record(task, played, judged)
        await self.outcomes.carry_out()  # lands it, hands it over, shelves and parks it, or starts again
        self.dispatcher.after(task, turn, played)
