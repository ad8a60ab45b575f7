"""What it takes to be a workspace's one worker, whether it drives an agent or watches one."""

import asyncio
import os
import signal
import sqlite3
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager, closing
from dataclasses import dataclass

from unstall.errors import UnstallError
from unstall.journal.folder import StateFolder
from unstall.journal.status import Status
from unstall.journal.store import Journal
from unstall.masking import Masker
from unstall.notify import Notifier
from unstall.processes import end_leftovers
from unstall.settings import Settings
from unstall.worker.interrupts import Interrupts
from unstall.worker.recorder import Recorder
from unstall.worker.status_publisher import Listener, StatusPublisher
from unstall.workspace.contents import Contents
from unstall.workspace.layout import Layout
from unstall.workspace.scan import Tree


@dataclass(frozen=True, slots=True)
class Duty:
    stack: AsyncExitStack  # closed when the duty ends
    folder: StateFolder
    masker: Masker
    board: StatusPublisher
    signals: Interrupts
    journal: Journal
    recorder: Recorder
    tree: Tree
    notifier: Notifier


@asynccontextmanager
async def on_duty(layout: Layout, settings: Settings, listener: Listener, *, watching: bool) -> AsyncIterator[Duty]:
    """Holds the lock and the journal. On the way out it ends what was left running, and publishes how it ended."""
    layout.require_folders()
    folder, masker = StateFolder.of(layout.root), Masker.from_environment(*settings.notify)
    status = Status(
        str(layout.root),
        "starting",
        pid=os.getpid(),
        watching=watching,
        task_file=str(layout.task_file),
        projects=tuple(map(str, layout.projects)),
    )
    # Commands that were meant for an earlier worker. One sent after the lock is taken is for this one.
    stale = list(folder.inbox.glob("*.json"))
    with folder.held():
        for path in stale:
            path.unlink(missing_ok=True)
        board, signals = StatusPublisher(folder, status, masker, listener), Interrupts()
        board.flush()
        stop_on_signals(signals.stop)
        try:
            async with AsyncExitStack() as stack:
                end_leftovers(folder)
                stack.callback(end_leftovers, folder)
                journal = stack.enter_context(closing(Journal(folder)))
                tree = Tree(layout, stack.enter_context(closing(Contents(layout.root, folder.contents))))
                notifier = stack.enter_context(closing(Notifier(settings, layout.root, masker)))
                recorder = Recorder(journal, board, masker, settings.journal_mb)
                yield Duty(stack, folder, masker, board, signals, journal, recorder, tree, notifier)
        except (UnstallError, OSError, sqlite3.Error) as error:
            board.enter("failed", str(error))
            raise UnstallError(board.status.note) from error
        else:
            is_final = board.status.state in ("finished", "needs_human", "limit")
            board.enter("stopped", board.status.note if is_final else "")
        finally:
            board.flush()


def stop_on_signals(stop: Callable[[], None]) -> None:
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
            asyncio.get_running_loop().add_signal_handler(number, stop)
