"""Puts a follower together, runs it, and takes it apart."""

import asyncio
import os
import sqlite3
import time
from contextlib import AsyncExitStack, closing
from pathlib import Path

from unstall.errors import UnstallError
from unstall.heartbeat.board import Board, Listener
from unstall.heartbeat.budget import Budget
from unstall.heartbeat.main import stop_on_signals
from unstall.heartbeat.recorder import Recorder
from unstall.heartbeat.signals import Signals
from unstall.journal.folder import StateFolder
from unstall.journal.inbox import receive
from unstall.journal.status import Status
from unstall.journal.store import Journal
from unstall.masking import Masker
from unstall.notify import Notifier
from unstall.processes import end_leftovers
from unstall.settings import Settings
from unstall.watching.follower import Follower
from unstall.watching.referee import Referee
from unstall.watching.sender import Sender
from unstall.watching.subject import Subject, find_subject
from unstall.watching.transcripts import Transcripts
from unstall.workspace.contents import Contents
from unstall.workspace.layout import Layout
from unstall.workspace.scan import Tree
from unstall.workspace.tasks import find_task_file
from unstall.workspace.watch import Watcher

_BURST_SECONDS = 0.02
_SETTLE_SECONDS = 0.2
_POLL_SECONDS = 1  # only while something cannot be watched
_SWEEP_SECONDS = 60  # for events that were lost


async def run_follower(root: Path, settings: Settings, listener: Listener) -> None:
    """Returns when it is stopped. Raises UnstallError for what waiting cannot fix."""
    subject = find_subject(root, settings)
    layout = Layout(root, find_task_file(root, settings.tasks), settings)
    layout.require_folders()
    folder, masker = StateFolder.of(root), Masker.from_environment(*settings.notify)
    status = Status(
        str(root),
        "starting",
        pid=os.getpid(),
        watching=True,
        agent=subject.name.lower(),
        task_file=str(layout.task_file),
        projects=tuple(map(str, layout.projects)),
    )
    stale = list(folder.inbox.glob("*.json"))  # meant for an earlier worker
    with folder.held():
        for path in stale:
            path.unlink(missing_ok=True)
        board, signals = Board(folder, status, masker, listener), Signals()
        board.flush()
        stop_on_signals(signals.stop)
        try:
            async with AsyncExitStack() as stack:
                follower = await _assemble(stack, subject, settings, layout, folder, board, masker, signals)
                await _follow(follower, subject, layout, folder, signals)
        except (UnstallError, OSError, sqlite3.Error) as error:
            board.enter("failed", str(error))
            raise UnstallError(board.status.note) from error
        else:
            board.enter("stopped")
        finally:
            board.flush()


async def _assemble(
    stack: AsyncExitStack,
    subject: Subject,
    settings: Settings,
    layout: Layout,
    folder: StateFolder,
    board: Board,
    masker: Masker,
    signals: Signals,
) -> Follower:
    end_leftovers(folder)
    stack.callback(end_leftovers, folder)
    journal = stack.enter_context(closing(Journal(folder)))
    tree = Tree(layout, stack.enter_context(closing(Contents(layout.root, folder.contents))))
    notifier = stack.enter_context(closing(Notifier(settings, layout.root, masker)))
    budget = Budget(settings, journal, billed=not (subject.openclaw and subject.openclaw.is_on_plan(settings.model)))
    referee = Referee(journal, Recorder(journal, board, masker, settings.journal_mb), tree, budget)
    referee.close_open_rows()
    stack.callback(referee.close_open_rows)
    transcripts = Transcripts(subject, layout, settings.turn_seconds)
    sender = Sender(subject.openclaw, settings, layout, folder, signals.wake) if subject.openclaw else None
    intervenes = settings.intervene and sender is not None
    if sender:
        stack.push_async_callback(sender.close)
        if intervenes:
            await sender.open()  # so that a missing program shows now, and not in the night
    board.update(turn=journal.last_number(), day_usd=budget.dollars if intervenes else None)
    return Follower(subject.name, transcripts, referee, sender, board, budget, notifier, intervenes)


async def _follow(follower: Follower, subject: Subject, layout: Layout, folder: StateFolder, signals: Signals) -> None:
    loop, touched, swept_at = asyncio.get_running_loop(), set[Path](), 0.0

    def note(path: Path) -> None:
        touched.add(path)
        signals.wake()

    def on_event(path: Path) -> None:
        loop.call_soon_threadsafe(note, path)

    with Watcher(on_event) as watcher:
        is_blind = True
        while not signals.stopping:
            sweeps = is_blind or time.monotonic() - swept_at >= _SWEEP_SECONDS or any(map(Path.is_dir, touched))
            if sweeps:
                is_blind, swept_at = not _watch(watcher, subject, layout, folder), time.monotonic()
            for command in receive(folder):
                if command.verb == "stop":
                    signals.stop()
                else:
                    follower.obey(command)
            if signals.stopping:
                break
            paths = None if sweeps else set(touched)
            touched.clear()
            try:
                follower.step(paths)
            except (UnstallError, OSError, sqlite3.Error) as error:
                follower.board.enter("waiting", f"Cannot follow the agent just now. {error}")
                is_blind = True
            settling = follower.transcripts.is_settling
            await signals.sleep(_SETTLE_SECONDS if settling else _POLL_SECONDS if is_blind else _SWEEP_SECONDS)
            await asyncio.sleep(_BURST_SECONDS)


def _watch(watcher: Watcher, subject: Subject, layout: Layout, folder: StateFolder) -> bool:
    """Sets or renews the watches, and says whether every change will be reported."""
    exists = all(path.is_dir() for path in subject.watched_folders)
    for path in subject.watched_folders:
        watcher.watch_folder(path, recursive=True)
    for path in {folder.inbox, layout.task_file.parent, layout.task_file.resolve().parent}:
        watcher.watch_folder(path)
    return exists and not watcher.problem
