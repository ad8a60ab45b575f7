"""What one worker is made of."""

from dataclasses import dataclass

from unstall.agents.base import Agent
from unstall.heartbeat.board import Board
from unstall.heartbeat.budget import Budget
from unstall.heartbeat.prompts import Prompts
from unstall.heartbeat.recorder import Recorder
from unstall.heartbeat.state import State
from unstall.heartbeat.tracker import Tracker
from unstall.journal.store import Journal
from unstall.notify import Kind, Notifier
from unstall.settings import Settings
from unstall.shell import Shell
from unstall.workspace.layout import Layout
from unstall.workspace.scan import Tree

_NOTIFICATIONS_REMEMBERED = 20


@dataclass(frozen=True, slots=True)
class Parts:
    settings: Settings
    layout: Layout
    journal: Journal
    state: State
    board: Board
    recorder: Recorder
    tracker: Tracker
    tree: Tree
    shell: Shell
    agent: Agent
    prompts: Prompts
    budget: Budget
    notifier: Notifier

    def save(self) -> None:
        self.state.save(self.journal)

    def notify_once(self, key: str, kind: Kind, text: str) -> None:
        """Tells the person, unless that was done under this key, by this worker or an earlier one."""
        if key not in self.state.notified:
            self.state.notified = (*self.state.notified, key)[-_NOTIFICATIONS_REMEMBERED:]
            self.notifier.send(kind, text)
            self.save()
