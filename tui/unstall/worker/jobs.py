"""The background jobs that the agent's commands have left running. What changes meanwhile is their task's doing."""

from unstall.sandbox import Shell
from unstall.workspace.snapshots import Snapshots
from unstall.workspace.store import Credit


class Jobs:
    def __init__(self, shell: Shell, snapshots: Snapshots) -> None:
        self._shell = shell
        self._snapshots = snapshots
        self._task = 0  # whose jobs were running at the last look

    def look(self, task_id: int) -> bool:
        """Whether any is running. Call it after a snapshot, since one that has just ended may have written first."""
        self._task = task_id if self._shell.has_jobs else 0
        return bool(self._task)

    def credit(self, name: str, _at: float | None) -> Credit:
        """For a change that was made outside any call or check."""
        if not self._task or self._snapshots.layout.role(name) == "control":
            return Credit()
        return Credit("command", 0 if self._snapshots.scanner.ignores.leaves_out(name) else self._task)

    async def end(self, unless_of: int = 0) -> None:
        if self._task and self._task != unless_of:
            await self._shell.end_jobs()
            self._snapshots.take(self.credit)
            self._task = 0
