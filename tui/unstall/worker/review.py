"""One fresh request that asks whether a task's diff does what the task says."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass

from unstall.agents.base import AgentError, Event, Reply
from unstall.judge.gate import read_review
from unstall.records import Change, Turn
from unstall.text import one_line
from unstall.turns import TurnLog
from unstall.worker.agent_runner import AgentRunner
from unstall.worker.progress import OpenTask
from unstall.worker.prompts import Prompts
from unstall.workspace import patches
from unstall.workspace.snapshots import Snapshots
from unstall.workspace.store import Credit

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Review:
    note: str
    missing: str = ""
    undone: tuple[str, ...] = ()  # files that the reviewer had changed


class Reviewer:
    def __init__(self, runner: AgentRunner, prompts: Prompts, snapshots: Snapshots) -> None:
        self._runner = runner
        self._prompts = prompts
        self._snapshots = snapshots

    async def review(self, task: OpenTask, work: Sequence[Change], turn: Turn, turn_log: TurnLog) -> Review:
        """What it spends is booked to the turn."""
        if limit := self._runner.overspent:
            return Review(f"Not reviewed. {limit}")
        replies = [""]

        def take(event: Event) -> str:
            replies.extend([event.text] if isinstance(event, Reply) else ())
            return ""

        # The built-in agent has no tools in a review. An outside one may use its own all the same.
        can_edit = self._runner.agent.capabilities.calls != "lockstep"
        before = self._snapshots.take() if can_edit else 0
        try:
            await self._runner.run(self._prompts.review(task, work, turn_log), turn, turn_log, take)
        except (AgentError, TimeoutError) as error:
            log.warning("The review of turn %d failed: %r", turn.number, error)
            replies.append("")
        finally:
            undone = self._undo_edits(before, turn.number) if can_edit else ()
        if not (answer := read_review(replies[-1])):
            return Review("Not reviewed: the reviewer gave no answer that could be read.", undone=undone)
        is_complete, missing = answer
        if is_complete:
            return Review("The reviewer found it complete.", undone=undone)
        return Review(f"The reviewer misses: {one_line(missing, 600)}", one_line(missing, 600), undone)

    def _undo_edits(self, snapshot: int, turn: int) -> tuple[str, ...]:
        store, ignores = self._snapshots.store, self._snapshots.scanner.ignores
        self._snapshots.take(lambda *_: Credit("unsure", 0, turn))
        made = [revision for revision in store.since(snapshot) if not ignores.leaves_out(revision.name)]
        plan = patches.plan(store, patches.reverse(patches.net_changes(store, made)))
        self._snapshots.restore(plan.versions, Credit("unstall", 0, turn, "made during a review, and undone"))
        return tuple(plan.versions)
