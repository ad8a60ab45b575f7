"""Puts a worker together, runs it, and takes it apart."""

import asyncio
import os
import signal
import sqlite3
import sys
from collections.abc import Callable
from contextlib import AsyncExitStack, closing, suppress
from pathlib import Path

from unstall.agents.registry import Setup, open_agent
from unstall.errors import UnstallError
from unstall.heartbeat.board import Board, Listener
from unstall.heartbeat.budget import Budget
from unstall.heartbeat.parts import Parts
from unstall.heartbeat.permissions import Permissions
from unstall.heartbeat.prompts import Prompts
from unstall.heartbeat.recorder import Recorder
from unstall.heartbeat.signals import Signals
from unstall.heartbeat.state import State
from unstall.heartbeat.steering import Steering
from unstall.heartbeat.tracker import Tracker
from unstall.heartbeat.worker import Worker
from unstall.journal.folder import StateFolder
from unstall.journal.inbox import receive
from unstall.journal.status import Status
from unstall.journal.store import Journal
from unstall.masking import Masker
from unstall.notify import Notifier
from unstall.processes import end_leftovers
from unstall.settings import Settings
from unstall.shell import Shell
from unstall.workspace.contents import Contents
from unstall.workspace.layout import Layout
from unstall.workspace.scan import Tree
from unstall.workspace.tasks import TaskFile, find_task_file
from unstall.workspace.watch import Watcher

_POLL_SECONDS = 0.5  # only where files cannot be watched


async def run_worker(root: Path, settings: Settings, listener: Listener) -> int:
    """Returns the exit code. Raises UnstallError for what waiting cannot fix."""
    layout = Layout(root, find_task_file(root, settings.tasks), settings)
    layout.require_folders()
    if not layout.task_file.exists():
        TaskFile(layout.task_file).read()  # Its error says what to do.
    folder, masker = StateFolder.of(root), Masker.from_environment(*settings.notify)
    status = Status(
        str(root),
        "starting",
        pid=os.getpid(),
        task_file=str(layout.task_file),
        projects=tuple(map(str, layout.projects)),
    )
    # Commands that were meant for an earlier worker. One sent after the lock is taken is for this one.
    stale = list(folder.inbox.glob("*.json"))
    with folder.held():
        for path in stale:
            path.unlink(missing_ok=True)
        board = Board(folder, status, masker, listener)
        board.flush()
        try:
            async with AsyncExitStack() as stack:
                code = await _assemble_and_run(stack, settings, layout, folder, board, masker)
        except (UnstallError, OSError, sqlite3.Error) as error:
            board.enter("failed", str(error))
            raise UnstallError(board.status.note) from error
        else:
            is_final = board.status.state in ("finished", "needs_human", "limit")
            board.enter("stopped", board.status.note if is_final else "")
            return code
        finally:
            board.flush()


async def _assemble_and_run(
    stack: AsyncExitStack, settings: Settings, layout: Layout, folder: StateFolder, board: Board, masker: Masker
) -> int:
    signals, permissions = Signals(), Permissions(folder, board, masker)
    stop_on_signals(signals.stop)
    end_leftovers(folder)
    stack.callback(end_leftovers, folder)
    journal = stack.enter_context(closing(Journal(folder)))
    contents = stack.enter_context(closing(Contents(layout.root, folder.contents)))
    notifier = stack.enter_context(closing(Notifier(settings, layout.root, masker)))
    shell = await Shell.open(settings, layout, folder)
    stack.push_async_callback(shell.close)
    agent = await open_agent(Setup(settings, layout, folder, shell, permissions.ask))
    stack.push_async_callback(agent.close)
    budget = Budget(settings, journal, billed=agent.traits.billed)
    board.update(agent=agent.traits.label, day_usd=budget.dollars, turn=journal.last_number())
    parts = Parts(
        settings=settings,
        layout=layout,
        journal=journal,
        state=State.load(journal),
        board=board,
        recorder=Recorder(journal, board, masker, settings.journal_mb),
        tracker=Tracker(TaskFile(layout.task_file), layout.task_name),
        tree=Tree(layout, contents),
        shell=shell,
        agent=agent,
        prompts=Prompts(settings, layout, agent.traits),
        budget=budget,
        notifier=notifier,
    )
    steering = Steering(parts, signals, permissions)
    worker = Worker(parts, signals, steering)
    watch_again = _listen(stack, folder, layout, worker, steering)
    return await worker.run(on_recovery=watch_again)


def stop_on_signals(stop: Callable[[], None]) -> None:
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
            asyncio.get_running_loop().add_signal_handler(number, stop)


def _listen(
    stack: AsyncExitStack, folder: StateFolder, layout: Layout, worker: Worker, steering: Steering
) -> Callable[[], None]:
    """Passes on commands and edits of the task file. Returns a function that renews the watches."""
    loop = asyncio.get_running_loop()
    task_files = {layout.task_file, layout.task_file.resolve()}
    task_folders = {path.parent for path in task_files}
    listening = True

    def obey() -> None:
        for command in receive(folder) if listening else ():
            try:
                steering.obey(command)
            except (UnstallError, OSError, sqlite3.Error) as error:
                with suppress(OSError):
                    print(f"Could not {command.verb}: {error}", file=sys.stderr)

    def on_event(path: Path) -> None:
        if folder.inbox in (path, path.parent):
            loop.call_soon_threadsafe(obey)
        elif path in task_files or path in task_folders:
            loop.call_soon_threadsafe(worker.task_file_changed)

    def watch() -> None:
        for path in (folder.inbox, *task_folders):
            watcher.watch_folder(path)

    def poll() -> None:
        obey()
        worker.task_file_changed()
        loop.call_later(_POLL_SECONDS, poll)

    def stop_listening() -> None:
        nonlocal listening
        listening = False

    watcher = stack.enter_context(Watcher(on_event))
    stack.callback(stop_listening)
    watch()
    (poll if watcher.problem else obey)()
    return watch
