"""What one worker is made of."""

from dataclasses import dataclass

from unstall.agents.base import Agent
from unstall.journal.store import Journal
from unstall.notify import Kind, Notifier
from unstall.sandbox import Shell
from unstall.settings import Settings
from unstall.worker.budget import Budget
from unstall.worker.prompts import Prompts
from unstall.worker.recorder import Recorder
from unstall.worker.state import State
from unstall.worker.status_publisher import StatusPublisher
from unstall.worker.tracker import Tracker
from unstall.workspace.layout import Layout
from unstall.workspace.scan import Tree

_NOTIFICATIONS_REMEMBERED = 20


@dataclass(frozen=True, slots=True)
class Parts:
    settings: Settings
    layout: Layout
    journal: Journal
    state: State
    board: StatusPublisher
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
