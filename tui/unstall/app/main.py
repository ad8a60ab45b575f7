"""Opens the monitor or the overview: whether to attach, start or ask, and what became of the worker."""

import gc
import shlex
import sys
from collections.abc import Mapping
from contextlib import nullcontext
from pathlib import Path

import click

from unstall.app import terminal
from unstall.app.base_app import BaseApp
from unstall.app.monitor import Beginning, Monitor
from unstall.app.remembered import recall
from unstall.app.session import Mode, Session
from unstall.database import Damaged
from unstall.errors import UnstallError
from unstall.journal.folder import StateFolder
from unstall.journal.inbox import attached
from unstall.settings import load_settings
from unstall.tasks import TaskFile, find_task_file
from unstall.text import printable

_STOP_SECONDS = 10


def open_monitor(root: Path, flags: Mapping[str, object], mode: Mode) -> None:
    """Shows the monitor until the person leaves, starting a worker if none runs."""
    terminal.require_terminal()
    monitor = prepare(root, flags, mode)
    _show(monitor)
    if not mode.temporary:
        click.echo(printable(_farewell(monitor)), nl=False)
    _exit_if_crashed(monitor)


def open_overview() -> None:
    """Shows every workspace. Leaving the monitor of one of them comes back here."""
    from unstall.app.overview import Overview

    terminal.require_terminal()
    root, remark = None, ""
    while True:
        overview = Overview(load_settings(Path.cwd()), root, remark)
        with terminal.borrowed(overview.exit_from_signal):
            overview.run(mouse=False)
        _exit_if_crashed(overview)
        if overview.chosen is None:
            return
        root, remark = overview.chosen, ""
        try:
            monitor = prepare(root, {}, Mode(attach_only=True))
        except UnstallError as error:
            remark = str(error)
            continue
        _show(monitor)
        _exit_if_crashed(monitor)
        if monitor.was_signalled:
            return


def _exit_if_crashed(app: BaseApp) -> None:
    if app.return_code:
        raise SystemExit(app.return_code)


def _show(monitor: Monitor) -> None:
    session, mode = monitor.session, monitor.session.mode
    # In a storm of file events, the screen would wait the default 5 ms for the watcher after each system call.
    sys.setswitchinterval(0.0005)
    # Python's default of 700 is less than the objects that one frame makes and frees, so each key would collect.
    gc.set_threshold(5_000)

    def on_signal() -> None:
        if mode.temporary:  # Now, in case the screen is too stuck to close.
            session.stop_worker()
        monitor.exit_from_signal()

    try:
        with terminal.borrowed(on_signal), nullcontext() if mode.read_only else attached(session.folder):
            # With no mouse reporting, the terminal's own selection works, and a dropped link leaves no stray codes.
            monitor.run(mouse=False)
    finally:
        if mode.temporary or monitor.stopping:
            session.stop_worker()
            session.wait_for_worker(_STOP_SECONDS)


def prepare(root: Path, flags: Mapping[str, object], mode: Mode) -> Monitor:
    """The monitor, ready to run. What stands in its way is raised here, while the terminal is still plain."""
    settings = load_settings(root, flags)
    folder = StateFolder.of(root)
    starts = not (mode.read_only or mode.attach_only or folder.has_worker())
    try:
        task_file = find_task_file(root, settings.tasks)
        if starts and not task_file.exists():
            TaskFile(task_file).text()  # Its error says what to do.
    except UnstallError:
        task_file = None
        if not mode.watching and (starts or not folder.status.exists()):
            raise
    session = Session(root, flags, settings, task_file, mode)
    if starts:
        asks = not (mode.watching or mode.start or recall(folder).welcomed)
        return _rebuilding_if_damaged(session, "welcome" if asks else "start")
    names = ", ".join("--" + name.replace("_", "-") for name in flags)
    why = "this monitor is read-only" if mode.read_only else "a worker was already running. Stop it first to use them"
    return Monitor(session, remark=f"Not applied: {names}, as {why}." if flags else "")


def _rebuilding_if_damaged(session: Session, begin: Beginning) -> Monitor:
    """The monitor reads the journal before the worker that would rebuild it has started."""
    try:
        return Monitor(session, begin=begin)
    except Damaged:
        from unstall.journal.rebuilding import rebuild_damaged  # It loads the store of snapshots.

        with session.folder.held():
            told = rebuild_damaged(session.folder)
        return Monitor(session, begin=begin, remark=" ".join(told))


def _farewell(monitor: Monitor) -> str:
    session = monitor.session
    if monitor.stopping and session.process and not session.folder.has_worker():
        return "The worker has stopped. Opening the monitor again resumes it.\n"
    if not (session.owns_worker or session.folder.has_worker()):
        return ""
    where = "" if session.root == Path.cwd() else " " + shlex.quote(str(session.root))
    return f"The worker goes on. `unstall{where}` attaches again, and `unstall stop{where}` ends it.\n"
