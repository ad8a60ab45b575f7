"""The worker's loop."""

import asyncio
import sqlite3
import time
from collections.abc import Callable
from contextlib import suppress
from datetime import date

from unstall.agents.base import AgentError
from unstall.errors import UnstallError
from unstall.tasks import Task, TaskList
from unstall.text import one_line
from unstall.worker import books, idle, recovery
from unstall.worker.beat import Beat, Ended, check_label, require_space
from unstall.worker.idle import Idle
from unstall.worker.interrupts import Fatal, Interrupted, Interrupts
from unstall.worker.parts import Parts
from unstall.worker.schedule import Schedule
from unstall.worker.state import Outcome, TaskState
from unstall.worker.steering import Steering
from unstall.workspace.rollback import half_done

_LONGEST_SLEEP = 60  # The day may turn, or the machine wake from suspend.
_TROUBLE_RETRY = 2
_TROUBLE_WORTH_TELLING = 5  # retries


class Worker:
    def __init__(self, parts: Parts, signals: Interrupts, steering: Steering) -> None:
        self._parts = parts
        self._signals = signals
        self._steering = steering
        self._beat: Beat | None = None
        self._turns = 0
        self._last_task = ""
        self._schedule = Schedule(parts.settings)
        self._troubles = 0  # in a row

    async def run(self, on_recovery: Callable[[], None]) -> int:
        """Returns the exit code. Raises UnstallError for a failure that waiting cannot fix."""
        parts, signals = self._parts, self._signals
        while not signals.stopping:
            try:
                rest = await self._step()
            except Fatal as error:
                parts.notify_once(f"failed:{error}", "error", str(error))
                raise
            except (UnstallError, OSError, sqlite3.Error) as error:
                await self._wait_out(error)
                on_recovery()
                continue
            self._troubles = 0
            if rest:
                parts.board.enter(rest.state, rest.note, rest.until)
                if rest.exit_code is not None and (parts.settings.until_done or self._out_of_turns):
                    return rest.exit_code
                await signals.sleep(_seconds_until(rest.until))
        return idle.NOTHING_LEFT

    async def _step(self) -> Idle | None:
        """Takes one beat, or says why not."""
        parts = self._parts
        self._signals.begin_beat()
        tasks = self._catch_up()
        if rest := self._reason_to_rest(tasks):
            self._signals.forcing = False
            if rest.call_for_help and parts.journal.last_number():
                parts.notify_once(f"{rest.state}:{parts.journal.last_number()}", rest.call_for_help, rest.note)
            return rest
        assert tasks.next_auto
        require_space(parts)
        if ended := await self._take_beat(tasks.next_auto):
            self._after(ended)
        return None

    def _catch_up(self) -> TaskList:
        """Brings the task file, the state and the status into line with each other."""
        parts, signals, state = self._parts, self._signals, self._parts.state
        recovery.recover(parts)
        parts.layout.require_folders()
        if signals.skipping and not state.outcome:
            state.outcome, signals.skipping, signals.hurried = Outcome(signals.skipping, "You skipped it."), "", True
        if state.outcome:
            books.carry_out(parts, state.outcome)
        tasks = parts.tracker.read()
        books.follow_person(parts, tasks)
        parts.budget.refresh(date.today())
        self._show(tasks.next_auto)
        return tasks

    def _reason_to_rest(self, tasks: TaskList) -> Idle | None:
        parts, note = self._parts, self._steering.pause_note
        if parts.state.paused or note:
            return Idle(
                "paused", note or "Paused. `unstall resume` goes on.", exit_code=idle.NEEDS_PERSON if note else None
            )
        if rest := idle.no_task(parts, tasks) or idle.out_of_budget(parts):
            return rest
        if self._out_of_turns:
            return Idle("limit", f"The limit of {self._turns} turns (--max-turns) is reached.", exit_code=idle.LIMIT)
        return None if self._signals.forcing else self._schedule.too_early(hurried=self._signals.hurried)

    @property
    def _out_of_turns(self) -> bool:
        return self._turns == self._parts.settings.max_turns

    async def _take_beat(self, task: Task) -> Ended | None:
        parts = self._parts
        if task.text != self._last_task and self._last_task:
            parts.agent.forget_all()
        self._last_task = task.text
        self._beat = Beat(parts, self._signals, task, parts.state.tasks.setdefault(task.text, TaskState()))
        self._signals.hurried = False
        try:
            return await self._beat.run()
        except Interrupted:
            return None
        finally:
            self._beat = None

    def _after(self, ended: Ended) -> None:
        parts, turn, failure = self._parts, ended.turn, ended.failure
        self._turns += 1
        parts.budget.turns += not turn.is_unpaid_error
        self._schedule.after(ended)
        if isinstance(failure, Fatal) or (isinstance(failure, AgentError) and failure.fatal):
            raise Fatal(str(failure))
        if not failure:
            parts.state.notified = tuple(key for key in parts.state.notified if not key.startswith("failed:"))
        if self._schedule.outage:
            parts.notify_once("failed:outage", "error", f"Turns keep failing, and unstall keeps trying. {turn.reason}")
        if turn.verdict == "blocked" and (folder := ended.evidence.unwatched):
            note = (
                f"The agent wrote to {folder}, which is not watched. If the code is there, start again with --project."
            )
            self._steering.pause_note = note
            parts.notify_once(f"unwatched:{turn.number}", "question", note)

    async def _wait_out(self, error: Exception) -> None:
        """For what a person can mend while the worker runs: a broken task file, a missing folder, a full disk."""
        parts = self._parts
        note = (
            str(error)
            if isinstance(error, UnstallError)
            else f"Cannot go on ({error}). Work resumes once that is mended."
        )
        if parts.settings.until_done:
            raise UnstallError(note) from error
        parts.board.enter("waiting", note)
        self._troubles += 1
        if self._troubles == _TROUBLE_WORTH_TELLING:
            with suppress(sqlite3.Error):
                parts.notify_once(f"failed:{note}", "error", note)
        await self._signals.sleep(_TROUBLE_RETRY)

    def _show(self, task: Task | None) -> None:
        parts, held = self._parts, self._parts.state.held_by
        own = parts.state.tasks.get(task.text if task else "") or TaskState()
        parts.board.update(
            task=task.text if task else "",
            task_turns=own.turns,
            last_work=own.last_work,
            check=check_label(task, own),
            meter=own.memory.meter,
            rung=own.rung,
            reason=own.reason,
            today=parts.budget.usage,
            today_turns=parts.budget.turns,
            half_done=tuple(one_line(o.name) for o in half_done(parts.tree.contents, held)[:50]) if held else (),
            can_undo=bool(parts.state.undo),
            messages=len(parts.state.messages),
        )

    def task_file_changed(self) -> None:
        self._parts.tracker.look()
        self._signals.wake()
        if self._beat and self._beat.exchange and (began := self._beat.exchange.command_began):
            with suppress(sqlite3.Error):  # The turn meets a full disk itself, and reports it.
                recovery.note_unsettled(self._parts, self._beat.task.text, began)
        if self._beat and self._parts.agent.capabilities.calls == "lockstep":
            # An editor's save can take several writes.
            asyncio.get_running_loop().call_later(0.1, self._yield_to_person, self._beat)

    def _yield_to_person(self, beat: Beat) -> None:
        """Ends the turn if a person's edit has put another task first."""
        if beat is self._beat and beat.exchange and not beat.exchange.in_call:
            try:
                task = self._parts.tracker.read().next_auto
            except UnstallError:
                return
            if not task or task.text != beat.task.text:
                self._signals.interrupt("You changed the task.")
                self._signals.hurried = True


def _seconds_until(moment: float | None) -> float:
    return _LONGEST_SLEEP if moment is None else min(max(moment - time.time(), 0), _LONGEST_SLEEP)
