"""Follows the worker, the task file and the workspace, and yields a new View whenever they change.

Events only wake it. What it shows comes from reading the files, so a lost or late event costs nothing.
"""

import asyncio
import threading
import time
from collections.abc import AsyncIterator, Callable
from contextlib import suppress
from pathlib import Path

import msgspec

from unstall.app.recent_files import RecentFiles
from unstall.app.session import Session
from unstall.app.task_reader import TaskReader
from unstall.app.view import View
from unstall.errors import UnstallError
from unstall.journal.status import Status
from unstall.journal.store import Journal
from unstall.records import TaskRecord, Turn
from unstall.report import current_records, results_by_text
from unstall.workspace.layout import Layout

RECENT_TURNS = 60
_POLL_SECONDS = 2.0  # A killed worker sends no event.
_STARTING_POLL_SECONDS = 0.1
_PAUSE_SECONDS = 0.025  # between views, so that a storm of events leaves time for keys
_REDRAW_SECONDS = 20  # after which "3 min ago" is drawn again


class Feed:
    def __init__(self, session: Session, journal: Journal) -> None:
        self._session = session
        self._journal = journal
        self._woken = asyncio.Event()
        self._waking = False
        self._files = RecentFiles()
        self._recent: tuple[Turn, ...] = ()
        self._revision: tuple[int, int] | None = None
        self._records: tuple[TaskRecord, ...] = ()
        self._labels: dict[str, str] = {}
        self._records_read_at: object = None
        self._layout: Layout | None = None
        self._watch_problem: Callable[[], str] = lambda: ""
        self._task_reader = TaskReader(session.task_file)

    @property
    def task_file(self) -> Path | None:
        return self._task_reader.path

    def wake(self) -> None:
        self._woken.set()

    def first_view(self, *, starting: bool) -> View:
        status = self._read_status(starting=starting)
        self._task_reader.read(optional=status.watching)
        return self._view(status)

    async def _next_view(self) -> View:
        status = self._read_status()
        if self._task_reader.is_stale(optional=status.watching):
            # Thousands of tasks take long enough to parse that a key would lag.
            await asyncio.to_thread(self._task_reader.read, optional=status.watching)
        return self._view(status)

    def _read_status(self, *, starting: bool = False) -> Status:
        """The status, whose task file is from then on the one to read."""
        session = self._session
        status = session.status(starting=starting)
        if (status.pid and status.state != "stopped") or (session.mode.read_only and status.task_file):
            self._task_reader.path = session.root / status.task_file if status.task_file else None
        return status

    def _view(self, status: Status) -> View:
        self._read_turns(status)
        self._read_records()
        return View(
            status=status,
            tasks=self._task_reader.tasks,
            task_problem=self._task_reader.problem,
            task_file=self.task_file,
            records=self._records,
            labels=self._labels,
            recent=self._recent,
            files=self._files.read(self._layout, status.task) if self._layout else (),
            watch_problem=self._watch_problem(),
            read_only=self._session.mode.read_only,
            temporary=self._session.mode.temporary,
            banner=self._session.mode.banner,
            now=time.time(),
        )

    async def follow(self, view: View) -> AsyncIterator[View]:
        """The views that come after the given one."""
        self._loop = asyncio.get_running_loop()
        watched: object = None
        leave = threading.Event()
        try:
            while True:
                if watched != (wanted := (self.task_file, view.status.projects)):
                    leave.set()
                    watched, leave = wanted, threading.Event()
                    threading.Thread(target=self._watch, args=(*wanted, leave), daemon=True).start()
                is_starting = view.status.state == "starting"
                with suppress(TimeoutError):
                    async with asyncio.timeout(_STARTING_POLL_SECONDS if is_starting else _POLL_SECONDS):
                        await self._woken.wait()
                self._woken.clear()
                self._waking = False
                new = await self._next_view()
                if new != view or (new.moving and new.now - view.now > _REDRAW_SECONDS):
                    yield (view := new)
                await asyncio.sleep(_PAUSE_SECONDS)
        finally:
            leave.set()

    def _watch(self, task_file: Path | None, projects: tuple[str, ...], leave: threading.Event) -> None:
        """Runs in a thread, imports and all: neither they nor a large tree may hold up the screen."""
        from unstall.app.file_watch import watching_folders, watching_workspace

        session, wake = self._session, self._wake_from_thread
        settings = msgspec.structs.replace(session.settings, project=projects)
        folders = [session.folder.status.parent, *([task_file.resolve().parent] if task_file else [])]
        try:
            with watching_folders(folders, wake):
                wake()  # for what has changed since the first view
                self._layout = Layout(session.root, task_file or session.root / "TASKS.md", settings)
                with watching_workspace(self._layout, self._files, wake) as watcher:
                    self._watch_problem = lambda: watcher.problem
                    leave.wait()
        except (UnstallError, OSError) as error:
            problem = f"Cannot watch the files: {error}"
            self._watch_problem = lambda: problem

    def _wake_from_thread(self) -> None:
        if not self._waking:
            self._waking = True
            with suppress(RuntimeError):  # The monitor has closed.
                self._loop.call_soon_threadsafe(self.wake)

    def _read_turns(self, status: Status) -> None:
        if self._revision != (revision := (status.pid, status.revision)):
            self._revision = revision
            self._journal.follow_replacement()
            self._recent = tuple(self._journal.turns(self._journal.last_number() - RECENT_TURNS + 1))

    def _read_records(self) -> None:
        """The status does not tell of a task that was accepted from another terminal, but the journal does."""
        tasks = self._task_reader.tasks
        if self._records_read_at != (now := (self._journal.data_version(), tasks and tasks.source)):
            self._records_read_at = now
            self._records = tuple(current_records(self._journal.task_records(), tasks))
            self._labels = {text: record.label for text, record in results_by_text(self._records, tasks).items()}
