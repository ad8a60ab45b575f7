"""What a workspace's one worker opens and closes, whether it drives an agent or watches one."""

import asyncio
import logging
import os
import signal
import sqlite3
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import AsyncExitStack, asynccontextmanager, closing, contextmanager, suppress
from dataclasses import dataclass
from logging.handlers import RotatingFileHandler
from pathlib import Path
from typing import TypeVar

from unstall.database import Damaged
from unstall.errors import UnstallError
from unstall.journal.folder import FORMAT, StateFolder
from unstall.journal.rebuilding import needs_rebuilding, rebuild_damaged
from unstall.journal.status import Status
from unstall.journal.store import Journal
from unstall.masking import Masker
from unstall.notify import Notifier
from unstall.processes import end_leftovers
from unstall.text import printable
from unstall.worker.interrupts import Interrupts
from unstall.worker.live_settings import LiveSettings
from unstall.worker.ownership import sole_worker, watching_state
from unstall.worker.progress import Progress
from unstall.worker.recorder import Recorder
from unstall.worker.status_publisher import Listener, StatusPublisher
from unstall.workspace.layout import Layout
from unstall.workspace.snapshots import Snapshots
from unstall.workspace.store import Store

log = logging.getLogger(__name__)

T = TypeVar("T")

_LOG_BYTES = 1_000_000
_MOST_REBUILDINGS = 3  # by one worker: more than that is a failing disk


@dataclass(frozen=True, slots=True)
class Services:
    stack: AsyncExitStack  # closed when the worker ends
    folder: StateFolder
    masker: Masker
    status: StatusPublisher
    interrupts: Interrupts
    journal: Journal
    recorder: Recorder
    snapshots: Snapshots
    notifier: Notifier


@asynccontextmanager
async def open_services(
    layout: Layout, live: LiveSettings, listener: Listener, *, watching: bool
) -> AsyncIterator[Services]:
    """Holds the lock and the journal. On the way out it ends what was left running, and publishes how it ended."""
    settings = live.now
    layout.require_folders()
    folder, masker = StateFolder.of(layout.root), Masker.for_workspace(layout, *settings.notify)
    first = Status(
        str(layout.root),
        "starting",
        pid=os.getpid(),
        format=FORMAT,
        sandbox=settings.sandbox,
        watching=watching,
        task_file=str(layout.task_file),
        projects=tuple(map(str, layout.projects)),
    )
    # Commands that were meant for an earlier worker. One sent after the lock is taken is for this one.
    stale = list(folder.inbox.glob("*.json"))
    async with AsyncExitStack() as locks:
        locks.enter_context(folder.held())
        await locks.enter_async_context(sole_worker(layout.root))
        folder.remove_litter()
        for path in stale:
            path.unlink(missing_ok=True)
        status, interrupts = StatusPublisher(folder, first, masker, listener), Interrupts()
        status.flush()
        stop_on_signals(interrupts.stop)
        try:
            async with AsyncExitStack() as stack:
                stack.enter_context(_logging_to(folder.log, masker))
                end_leftovers(folder)
                stack.callback(end_leftovers, folder)
                rebuilt = rebuild_damaged(folder)
                journal = stack.enter_context(closing(Journal(folder)))
                snapshots = Snapshots(
                    layout, stack.enter_context(closing(Store(folder.snapshots))), settings.snapshots_mb
                )
                notifier = stack.enter_context(closing(Notifier(settings, layout.root, masker)))
                recorder = Recorder(journal, status, masker, settings.journal_mb)
                for news in rebuilt:
                    log.warning("%s", news)
                    status.enter("starting", news)
                    notifier.send("error", news)
                snapshots.store.continue_numbering_after(_latest_snapshot_in(journal))
                async with watching_state(folder, interrupts.stop, notifier):
                    yield Services(stack, folder, masker, status, interrupts, journal, recorder, snapshots, notifier)
        except (UnstallError, OSError, sqlite3.Error) as error:
            if needs_rebuilding(folder):
                raise Damaged(masker.mask(str(error))) from error
            status.enter("failed", str(error))
            raise UnstallError(status.status.note) from error
        else:
            is_final = status.status.state in ("finished", "needs_human", "limit")
            status.enter("stopped", status.status.note if is_final else "")
        finally:
            status.flush()


async def through_damage(run: Callable[[], Awaitable[T]]) -> T:
    """Runs a worker again if it meets a damaged store, which its next start rebuilds."""
    for _ in range(_MOST_REBUILDINGS):
        try:
            return await run()
        except Damaged:
            continue
    return await run()


def _latest_snapshot_in(journal: Journal) -> int:
    snapshots = [0]
    for record in journal.task_records():
        progress = journal.progress(record.id, Progress) or Progress()
        snapshots += (record.base, progress.start, progress.attempt_start)
    return max(snapshots)


class _MaskingFormatter(logging.Formatter):
    def __init__(self, masker: Masker) -> None:
        super().__init__("%(asctime)s %(levelname)s %(name)s: %(message)s")
        self._masker = masker

    def format(self, record: logging.LogRecord) -> str:
        return printable(self._masker.mask(super().format(record)))


@contextmanager
def _logging_to(path: Path, masker: Masker) -> Iterator[None]:
    handler = RotatingFileHandler(path, maxBytes=_LOG_BYTES, backupCount=1, encoding="utf-8", delay=True)
    handler.setFormatter(_MaskingFormatter(masker))
    logging.raiseExceptions = False  # A full disk must not bring a traceback for each line.
    logger = logging.getLogger("unstall")
    logger.setLevel(logging.INFO)
    logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)
        with suppress(OSError):  # There is nowhere left to say so.
            handler.close()


def stop_on_signals(stop: Callable[[], None]) -> None:
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
            asyncio.get_running_loop().add_signal_handler(number, stop)
