"""Carries out one correction where no worker runs. The command comes as JSON on standard input."""

import asyncio
import sqlite3
import sys
from contextlib import AsyncExitStack, closing
from pathlib import Path

import msgspec

from unstall.errors import UnstallError
from unstall.journal.folder import StateFolder
from unstall.journal.inbox import Command
from unstall.journal.status import Status, read_status
from unstall.journal.store import Journal
from unstall.masking import Masker
from unstall.sandbox import Shell
from unstall.settings import load_settings
from unstall.tasks import TaskFile, find_task_file
from unstall.text import printable
from unstall.worker.aftermath import Aftermath
from unstall.worker.backlog import Backlog
from unstall.worker.corrections import Corrections
from unstall.worker.git import Git
from unstall.worker.recorder import Recorder
from unstall.worker.recovery import Recovery
from unstall.worker.status_publisher import StatusPublisher
from unstall.worker.task_commits import TaskCommits
from unstall.worker.task_file_guard import TaskFileGuard
from unstall.workspace.layout import Layout
from unstall.workspace.snapshots import Snapshots
from unstall.workspace.store import Store


async def carry_out(root: Path, command: Command) -> str:
    """The workspace is laid out as its last worker had it, whatever flags that was started with."""
    folder = StateFolder.of(root)
    last = read_status(folder) or Status(str(root))
    settings = load_settings(root, {"project": last.projects, "sandbox": last.sandbox} if last.task_file else {})
    layout = Layout(root, find_task_file(root, last.task_file or settings.tasks), settings)
    is_watched = last.watching and folder.has_worker()  # `watch` holds the lock, and changes no file.
    async with AsyncExitStack() as stack:
        journal = stack.enter_context(closing(Journal(folder)))
        if not is_watched:
            stack.enter_context(folder.held())
        snapshots = Snapshots(layout, stack.enter_context(closing(Store(folder.snapshots))), settings.snapshots_mb)
        shell = await Shell.open(settings, layout, folder)
        stack.push_async_callback(shell.close)
        masker, git = Masker.for_workspace(layout, *settings.notify), Git(shell, snapshots)
        status = StatusPublisher(folder, last, masker, lambda _: None)
        recorder = Recorder(journal, status, masker, settings.journal_mb)
        guard = TaskFileGuard(TaskFile(layout.task_file), layout.task_name)
        backlog = Backlog(guard, journal, snapshots.store, recorder.clean)
        commits = TaskCommits(git, snapshots.store, journal, backlog, recorder.clean)
        recovery = Recovery(journal, recorder, snapshots, guard, backlog, Aftermath(snapshots, git, backlog))
        try:
            if not is_watched:
                await recovery.recover()
            told = await Corrections(journal, backlog, guard, snapshots, git, commits).carry_out(command)
            if command.verb == "accept":
                await commits.commit_accepted()
            return told
        finally:
            if not is_watched:
                is_held = any(record.holding for record in journal.task_records("parked"))
                status.update(half_done=last.half_done if is_held else (), revision=last.revision + 1)
                status.flush()


if __name__ == "__main__":
    try:
        print(printable(asyncio.run(carry_out(Path(sys.argv[1]), msgspec.json.decode(sys.stdin.read(), type=Command)))))
    except (UnstallError, OSError, sqlite3.Error) as error:
        sys.exit(printable(str(error)))
