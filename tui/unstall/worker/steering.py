"""Carries out the person's commands. Only cancelling is immediate: one that changes files waits for the step to end."""

import asyncio
import sqlite3
from dataclasses import dataclass, field

from unstall.agents.base import Agent
from unstall.errors import UnstallError
from unstall.journal.answers import take_answer
from unstall.journal.inbox import Command, receive
from unstall.journal.store import Journal
from unstall.judge import ladder
from unstall.judge.ladder import Decision
from unstall.tasks import reopen
from unstall.worker.backlog import Backlog, is_runnable
from unstall.worker.corrections import CHANGE_FILES, Corrections
from unstall.worker.interrupts import Interrupts
from unstall.worker.messages import Messages
from unstall.worker.outcomes import Outcomes
from unstall.worker.permissions import Permissions
from unstall.worker.recorder import Recorder
from unstall.worker.schedule import Schedule
from unstall.worker.status_publisher import StatusPublisher
from unstall.worker.task_file_guard import TaskFileGuard


@dataclass(frozen=True, slots=True)
class Steering:
    journal: Journal
    recorder: Recorder
    backlog: Backlog
    guard: TaskFileGuard
    schedule: Schedule
    messages: Messages
    corrections: Corrections
    outcomes: Outcomes
    permissions: Permissions
    agent: Agent
    interrupts: Interrupts
    status: StatusPublisher
    has_mail: asyncio.Event = field(default_factory=asyncio.Event)

    async def serve(self) -> None:
        while True:
            self.has_mail.clear()
            for command in receive(self.journal.folder):
                await self.obey(command)
            await self.has_mail.wait()

    async def obey(self, command: Command) -> None:
        try:
            if told := await self._carry_out(command):
                self.status.answer(command.id, told)
        except (UnstallError, OSError, sqlite3.Error) as error:
            self.status.refuse(command.id, f"Could not {command.verb.replace('_', ' ')}: {error}")
        self.interrupts.wake()

    async def _carry_out(self, command: Command) -> str:
        schedule, interrupts = self.schedule, self.interrupts
        match command.verb:
            case "pause":
                schedule.pause()
                interrupts.interrupt("You paused the worker.")
            case "resume":
                if not schedule.is_paused:
                    self.corrections.keep()
                schedule.go_on()
            case "force":
                schedule.force()
                interrupts.interrupt("You forced a new turn.")
            case "beat":
                schedule.go_on()
            case "interrupt":
                interrupts.interrupt("You interrupted the turn.")
            case "skip":
                await self._skip(command.task or self.status.status.task)
            case "say":
                self.messages.add(command.text)
                schedule.hurry()
            case "answer":
                told = take_answer(
                    self.guard.read(), self.guard.update, self.journal.folder, command.task, command.text
                )
                schedule.hurry()
                return told
            case "wrong":
                self._mark_wrong(command.turn)
            case "allow" | "deny":
                self.permissions.answer(command.text, allowed=command.verb == "allow")
            case "snapshot":
                await self._take_snapshot(command)
            case "stop":
                schedule.go_on()
                interrupts.stop()
            case _:
                return await self._correct(command)
        return ""

    async def _correct(self, command: Command) -> str:
        try:
            if command.verb not in CHANGE_FILES:
                return await self.corrections.carry_out(command)
            self.interrupts.interrupt("You changed files that the turn may rest on.")
            async with self.interrupts.step:
                self.agent.forget_all()  # It remembers work that is about to go.
                return await self.corrections.carry_out(command)
        finally:
            self.schedule.hurry()
            self.status.records_changed()

    async def _take_snapshot(self, command: Command) -> None:
        """A turn takes its own, and so does the recovery of one: only those know whose each change is."""
        if not (self.interrupts.step.locked() or self.journal.unjudged()):
            async with self.interrupts.step:
                await self.corrections.carry_out(command)

    async def _skip(self, text: str) -> None:
        """The task may have ended while the person was asked to confirm."""
        if not is_runnable(self.guard.read().find(text)):
            raise UnstallError("That task is no longer open.")
        self.interrupts.interrupt("You skipped the task.")
        async with self.interrupts.step:
            if (task := self.backlog.read().find(text)) and is_runnable(task):
                await self.outcomes.decide(self.backlog.enrol(task), Decision("park", "You skipped it."))
        self.schedule.hurry()

    def _mark_wrong(self, number: int) -> None:
        turn = self.recorder.mark_wrong(number)
        if not turn:
            return
        record = self.journal.task_record(turn.task_id)
        if turn.verdict == "done" and record and record.outcome == "landed":
            self.corrections.send_back(record, "It was not done.")
        elif turn.verdict == "done" or turn.parked:
            self.guard.update(lambda source: reopen(source, record.text if record else turn.task))
        elif record and record.outcome == "open":
            task = self.backlog.get(record.id)
            task.progress.standing = ladder.correct(task.progress.standing, turn)
            self.backlog.save(task)
            self.status.update(meter=task.progress.standing.history.meter)
