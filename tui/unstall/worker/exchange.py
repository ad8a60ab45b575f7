"""Runs the agent through one turn, within the turn's limits, and keeps what it did."""

import asyncio
import time
from contextlib import aclosing
from dataclasses import replace

from unstall import prices
from unstall.agents.base import Event, Reply, Spent, Started, TurnRequest
from unstall.judge.changes import sort_changes
from unstall.judge.commands import written_paths
from unstall.judge.novelty import Novelty
from unstall.records import Action, Change, Turn, Usage
from unstall.worker.authorship import Authorship
from unstall.worker.interrupts import Interrupted
from unstall.worker.parts import Parts
from unstall.workspace.layout import mentions

IDLE_CALLS = 8
_WORDS_FOLLOWED = 50


class Exchange:
    def __init__(self, parts: Parts, turn: Turn, task: str) -> None:
        self.actions: list[Action] = []
        self.reply = ""
        self.usage = Usage()
        self.cut = ""  # why the turn was cut short
        self.authorship = Authorship(parts.layout, parts.agent.capabilities)
        self._parts = parts
        self._turn = turn
        self._task = task
        self._lockstep = parts.agent.capabilities.calls == "lockstep"
        self._running: list[Action] = []
        self._novelty = Novelty((), parts.tracker.file.text(), self.is_control)
        self._idle = 0
        self._states = {0}

    @property
    def in_call(self) -> bool:
        return bool(self._running)

    @property
    def command_began(self) -> float | None:
        """Since when a command has been running. With hidden calls, one may be at any time."""
        if self._parts.agent.capabilities.calls == "hidden":
            return self._turn.started
        return next((action.started for action in self._running if action.kind == "shell"), None)

    def is_control(self, path: str) -> bool:
        return self._parts.layout.role(path, self._task) == "control"

    async def run(self, order: TurnRequest) -> None:
        """Raises AgentError or Interrupted if the turn is not to be judged. What it did is kept either way."""
        parts = self._parts
        try:
            async with asyncio.timeout(parts.settings.turn_seconds), aclosing(parts.agent.run(order)) as events:
                async for event in events:
                    self._take(event)
                    if self.cut:
                        break
        except TimeoutError:
            self.cut = f"The turn ran out of time after {parts.settings.turn_seconds:g} s (`turn_seconds`)."
            if not self.actions and parts.agent.capabilities.calls != "hidden":
                raise Interrupted(self.cut, on_purpose=False) from None
        finally:
            parts.tracker.look()
            for action in list(self._running):
                self._finished(replace(action, ok=False))
            self._settle()
        if self.cut:
            self.reply = ""  # What it had said so far was a preamble.

    def _take(self, event: Event) -> None:
        parts = self._parts
        parts.board.show(event)
        match event:
            case Reply(text):
                self.reply = parts.recorder.clean(text)
            case Spent(usage, model):
                self._spend(prices.priced(usage, model))
            case Started(action):
                self._require_budget()
                parts.tracker.look()
                self._follow(action)
                self._running.append(replace(action, started=time.time()))
            case Action():
                parts.tracker.look()
                self._finished(event)
                if self._lockstep:
                    self._settle()
                self._require_budget()
                self._enforce_limits()

    def _spend(self, usage: Usage) -> None:
        parts = self._parts
        self.usage += usage
        parts.budget.usage += usage
        parts.recorder.spent(self._turn, self.usage)
        parts.board.update(today=parts.budget.usage)

    def _require_budget(self) -> None:
        """Stopping at a call, and not when the money is counted, lets a finished turn keep its verdict."""
        if limit := self._parts.budget.overspent():
            raise Interrupted(limit)

    def _follow(self, action: Action) -> None:
        if action.kind == "shell":
            words = (*written_paths(action.target), *mentions(action.target[:2000]))
            self._parts.tree.expect(words[:_WORDS_FOLLOWED])
        elif action.kind != "read":
            self._parts.tree.expect([edit.path for edit in action.edits] or [action.target[:1000]])

    def _finished(self, action: Action) -> None:
        now = time.time()
        begun = next((each for each in self._running if self._lockstep or each.target == action.target), None)
        if begun:
            self._running.remove(begun)
        if self._lockstep:  # Our own clock brackets the looks at the task file exactly.
            action = replace(action, started=0, ended=0)
        self._follow(action)
        action = replace(
            self._parts.recorder.clean_action(self.authorship.named(action)),
            started=action.started or (begun.started if begun else now),
            ended=action.ended or now,
        )
        self.authorship.add(action)
        self.actions.append(action)

    def _settle(self) -> None:
        name = self._parts.layout.task_name
        self._parts.tracker.settle(lambda at: self.authorship.was_writing(name, at))

    def _enforce_limits(self) -> None:
        action = self.actions[-1]
        self._idle = 0 if self._novelty.take(action) else self._idle + 1
        # A look at the files that were written is quick. A whole scan is made only once in so many calls.
        is_quick = bool(action.edits) and not self._needs_whole_scan
        if (is_quick or self._idle >= IDLE_CALLS) and self._reached_new_state():
            self._idle = 0
        if len(self.actions) >= self._parts.settings.turn_calls:
            self.cut = f"The turn was cut short at {len(self.actions)} calls (`turn_calls`)."
        elif self._idle >= IDLE_CALLS:
            self.cut = f"Cut short: {IDLE_CALLS} calls in a row changed no work and showed nothing new."

    def _reached_new_state(self) -> bool:
        state = sort_changes(self.changes(), self._task, self.authorship.written).shift
        is_new = state not in self._states
        self._states.add(state)
        return is_new

    @property
    def _needs_whole_scan(self) -> bool:
        """If the agent ran no command, only its own writes can be its doing."""
        return self.authorship.ran_commands or not self._lockstep

    def changes(self) -> list[Change]:
        """What changed so far, less the task file."""
        changes = self._parts.tree.changes(None if self._needs_whole_scan else self.authorship.written)
        return [change for change in changes if change.path != self._parts.layout.task_name]
