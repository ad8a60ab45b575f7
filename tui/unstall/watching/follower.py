"""The loop of `unstall watch`: read what is new, judge the turns that ended, and send one only if asked to."""

from collections import deque
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path

from unstall.agents.transcripts.base import Began, Ended, Item
from unstall.journal.inbox import Command
from unstall.judge import Judgement, ladder
from unstall.notify import Notifier
from unstall.records import FULL, Rung
from unstall.watching.referee import Referee
from unstall.watching.sender import Sender
from unstall.watching.transcripts import Conversation, Transcripts
from unstall.watching.watched_turn import WatchedTurn
from unstall.worker.budget import Budget
from unstall.worker.status_publisher import StatusPublisher

_TURNS_REMEMBERED = 1000


@dataclass
class Follower:
    agent: str
    transcripts: Transcripts
    referee: Referee
    sender: Sender | None  # None: this agent cannot be sent a turn
    status: StatusPublisher
    budget: Budget
    notifier: Notifier
    intervenes: bool
    _open_turns: dict[Conversation, WatchedTurn] = field(default_factory=dict)
    _seen: deque[tuple[float, int]] = field(default_factory=lambda: deque(maxlen=_TURNS_REMEMBERED))
    _forced: bool = False  # the person wants a turn sent
    _due: Rung | None = None  # a stall calls for one
    _remark: str = ""

    def step(self, touched: Collection[Path] | None) -> None:
        self.budget.refresh()
        # A call is recorded before it runs, so an edit that is read first, with no turn open after, is the person's.
        tasks, was_quiet = self.referee.read_tasks(), True
        for conversation, item in self.transcripts.news(touched):
            was_quiet = False
            self._take(conversation, item)
        self._end_own_turn()
        if was_quiet and not self._open_turns:
            self.referee.adopt(tasks)
        self._send_if_due()
        self._show()

    def _take(self, conversation: Conversation, item: Item) -> None:
        watched = self._open_turns.get(conversation)
        if isinstance(item, Began):
            self._begin(conversation, item)
        elif not watched:
            return  # The turn began before the watch did, so what it changed is not known.
        elif isinstance(item, Ended):
            del self._open_turns[conversation]
            if judgement := self.referee.end(watched, item):
                self._after(judgement, watched)
        else:
            watched.take(item)
            if watched.row and watched.row.number == self.status.status.turn:
                self.status.show(item)

    def _begin(self, conversation: Conversation, began: Began) -> None:
        if began.time and (began.time, hash(began.prompt)) in self._seen:
            return  # A fork or a compaction copies turns into a new transcript.
        self._seen.append((began.time, hash(began.prompt)))
        rung = self.sender.claim(began.prompt) if self.sender else None
        self._open_turns[conversation] = self.referee.begin(began, rung)

    def _end_own_turn(self) -> None:
        """A turn of ours that was cut off may leave no end in its transcript."""
        for conversation, watched in list(self._open_turns.items()):
            if watched.rung and self.sender and not self.sender.is_busy:
                for item in conversation.reader.finish():
                    self._take(conversation, item)

    def _after(self, judgement: Judgement, watched: WatchedTurn) -> None:
        standing = self.referee.state.standing
        # A blocker or a question is never forced.
        escalates = self.intervenes and judgement.stalled and not standing.history.asked
        self._due = standing.rung if escalates and standing.rung not in ("heartbeat", "park") else None
        self._remark = ""
        if judgement.history.meter == FULL and watched.row and watched.row.meter < FULL:
            self.notifier.send("stalled", f"{watched.row.task}: {judgement.reason}")

    def _send_if_due(self) -> None:
        sender, state, tasks = self.sender, self.referee.state, self.referee.tasks
        # The meter is empty again once the person has changed the task, or corrected the verdict.
        if state.paused or not state.standing.history.meter:
            self._due = None
        if not (self._forced or self._due) or (sender and sender.is_busy):
            return
        if refusal := self._refusal():
            self._forced, self._due, self._remark = False, None, refusal
        elif sender and not sender.is_open:
            sender.begin_opening()
        elif sender and tasks and not self.transcripts.in_turn:
            if self._forced:
                state.standing = ladder.forced(state.standing)
            sender.send(tasks, "force" if self._forced else self._due or "force", state.standing)
            self._forced, self._due, self._remark = False, None, ""

    def _refusal(self) -> str:
        if not self.sender:
            return f"Nothing was sent: {self.agent} can only be watched. `unstall --agent codex` drives it."
        if not self.referee.task:
            return "Nothing was sent: no task is ready."
        if limit := self.budget.reached():
            return f"Nothing was sent. {limit}"
        return "" if self.sender.is_open else self.sender.problem

    def obey(self, command: Command) -> None:
        state = self.referee.state
        match command.verb:
            case "force":
                state.paused, self._forced = False, True
                if self.sender:
                    self.sender.problem = ""
            case "pause":
                state.paused, self._forced = True, False
                if self.sender:
                    self.sender.cancel()
            case "resume":
                state.paused = False
            case "wrong":
                self._due = None
                self.referee.mark_wrong(command.turn)
            case _:
                self._remark = f"`{command.verb}` does nothing here: the agent runs by itself, and is only watched."
                self.status.refuse(command.id, self._remark)
        self.referee.save()

    def _show(self) -> None:
        state, status = self.referee.state, self.status
        running = [watched.row for watched in self._open_turns.values() if watched.row]
        next_task = self.referee.task.text if self.referee.task else ""
        status.update(
            task=running[-1].task if running else next_task,
            task_turns=state.standing.turns,
            last_work=state.standing.last_work,
            meter=state.standing.history.meter,
            rung=running[-1].rung if running else state.standing.rung,
            reason=state.standing.reason,
            today=self.budget.usage,
            today_turns=self.budget.turns,
        )
        if state.paused:
            status.enter("paused", f"Paused: nothing is sent. {self.agent} itself goes on, and is still judged.")
        elif running:
            status.enter("running", "A turn is forced once this one ends." if self._forced else "")
        else:
            status.enter("watching", self._note())

    def _note(self) -> str:
        sender, standing = self.sender, self.referee.state.standing
        if sender and sender.is_busy:
            return f"Sending {self.agent} a turn."
        if self._forced or self._due:
            return f"A turn is sent once {self.agent} is idle."
        if trouble := self._remark or (sender and sender.problem) or self.referee.problem or self.notifier.problem:
            return trouble
        if standing.history.meter == FULL:
            advice = "`f` or `unstall force` sends it a turn" if sender else "Stop it, and change its task"
            return f"{self.agent} keeps stalling, and nothing is sent to it. {advice}."
        if self.referee.tasks and not self.referee.task:
            return "No task is ready, so an idle heartbeat is no stall."
        if sender and not self.referee.tasks:
            return "There is no task file, so an idle heartbeat is no stall. Name yours with --tasks."
        return f"Following {self.agent}. " + ("A stall gets a turn of ours." if self.intervenes else "Nothing is sent.")
