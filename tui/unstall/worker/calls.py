"""Follows the agent's calls through one turn: around each, the files and the task file are looked at."""

import time
from collections.abc import Callable
from dataclasses import replace

from unstall.agents.base import Event, Started
from unstall.judge.changes import sort_changes
from unstall.judge.commands import steps
from unstall.judge.novelty import Novelty
from unstall.judge.seen import Seen
from unstall.records import Action
from unstall.turns import TurnLog
from unstall.worker.open_turn import OpenTurnMark
from unstall.worker.task_file_guard import TaskFileGuard
from unstall.worker.turn_edits import TurnEdits

IDLE_CALLS = 8


class CallFollower:
    def __init__(
        self, log: TurnLog, edits: TurnEdits, guard: TaskFileGuard, mark: OpenTurnMark, has_jobs: Callable[[], bool]
    ) -> None:
        self._log = log
        self._edits = edits
        self._guard = guard
        self._mark = mark
        self._has_jobs = has_jobs
        edits.authorship.has_jobs = has_jobs()
        self._follow_notices()

    def _follow_notices(self) -> None:
        if self._log.calls_hidden:
            self._edits.authorship.hidden_since = 0

    def take(self, event: Event) -> Action | None:
        """Returns the call that has just ended, if one has."""
        if isinstance(event, Started | Action):
            self._guard.look()
        if isinstance(event, Action) and self._edits.lockstep:  # Our own clock brackets the looks exactly.
            event = replace(event, started=0, ended=0)
        action = self._log.take(event, time.time())
        self._follow_notices()
        if action and isinstance(event, Started):
            self._edits.before_call(action)
            self._mark.call_began(action, self._edits.named)
        elif action:
            self._ended(action)
            return action
        return None

    def _ended(self, action: Action) -> None:
        self._edits.after_call(action)
        self._mark.call_ended()
        if self._edits.lockstep:
            if action.kind == "shell":
                self._edits.authorship.has_jobs = self._has_jobs()
                self._guard.is_stashed = _is_stashed(action.target, was_stashed=self._guard.is_stashed)
            if not self._guard.is_stashed:
                self._settle_task_file(is_certain=action.kind == "write" or self._guard.name in self._edits.named)

    def finish(self) -> None:
        """Closes the calls that were cut off, and mends the task file."""
        self._guard.look()
        for action in list(self._log.running):
            self.take(replace(action, ok=False))
        self._settle_task_file(is_certain=self._guard.name in self._edits.named)

    def _settle_task_file(self, *, is_certain: bool) -> None:
        authorship, name = self._edits.authorship, self._guard.name
        self._guard.settle(lambda at: authorship.was_writing(name, at), is_certain=is_certain)


def _is_stashed(command: str, *, was_stashed: bool) -> bool:
    """git will not take a stash back onto a task file that was mended meanwhile, so the mending waits for that."""
    for step in steps(command):
        if step.program == "git" and "stash" in step.operands and not {"list", "show"} & set(step.operands):
            was_stashed = not {"pop", "apply", "drop"} & set(step.operands)
    return was_stashed


class CallLimits:
    """Says when a turn has made too many calls, or too many in a row that got nowhere."""

    def __init__(self, edits: TurnEdits, control_text: str, most_calls: int) -> None:
        self._edits = edits
        self._most_calls = most_calls
        self._novelty = Novelty(Seen(), control_text, edits.is_control)
        self._calls = self._idle = 0
        self._states = {0}

    def reason_to_cut(self, action: Action) -> str:
        self._calls += 1
        self._idle = 0 if self._novelty.take(action) else self._idle + 1
        # With an outside agent a look at the files takes a whole scan, so it is made only once in so many calls.
        is_worth_a_look = (self._edits.lockstep and action.kind != "read") or self._idle >= IDLE_CALLS
        if is_worth_a_look and self._reached_new_state():
            self._idle = 0
        if self._calls >= self._most_calls:
            return f"The turn was cut short at {self._calls} calls (`turn_calls`)."
        if self._idle >= IDLE_CALLS:
            return f"Cut short: {IDLE_CALLS} calls in a row changed no work and showed nothing new."
        return ""

    def _reached_new_state(self) -> bool:
        if not self._edits.lockstep:
            self._edits.snapshot()
        state = sort_changes(self._edits.changes(), self._edits.task, self._edits.authorship.written).shift
        is_new = state not in self._states
        self._states.add(state)
        return is_new
