"""Finds and ends the processes that a worker started, and no others."""

import hashlib
import os
import signal
import time
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from pathlib import Path

import psutil

from unstall.journal.folder import StateFolder

_GRACE_SECONDS = 1.0  # for git to drop its locks, and a server its pid file
_KILL_SECONDS = 3.0  # a process stuck in the kernel must not hold the worker
_SEARCH_PATHS = ("PATH", "PYTHONPATH", "LD_LIBRARY_PATH", "LD_PRELOAD")


def child_environment(folder: StateFolder, base: Mapping[str, str] | None = None) -> dict[str, str]:
    """`base`, or else our own environment, with a tag that descendants inherit and `end_leftovers` looks for."""
    return {**(os.environ if base is None else base), _tag(folder): "1"}


def out_of_reach(environment: Mapping[str, str], writable: Collection[Path]) -> dict[str, str]:
    """For a child that runs unconfined: no search path leads to a folder in which the agent could plant code."""

    def is_safe(entry: str) -> bool:
        forms = (Path(entry), Path(os.path.realpath(entry)))
        return os.path.isabs(entry) and not any(form.is_relative_to(folder) for form in forms for folder in writable)

    paths = {name: environment[name].split(os.pathsep) for name in _SEARCH_PATHS if name in environment}
    kept = {name: os.pathsep.join(filter(is_safe, entries)) for name, entries in paths.items()}
    # An empty PATH would stand for the current folder.
    return {name: value for name, value in {**environment, **kept}.items() if value or name not in kept}


def end_leftovers(folder: StateFolder) -> None:
    """Ends whatever any worker of this workspace started. Call it only while holding the workspace's lock."""
    end_tagged(_tag(folder))


def end_tagged(tag: str) -> None:
    """Ends the processes that have a variable named `tag`, and their descendants."""
    _end(lambda process: tag in process.environ())


def has_tagged(tag: str) -> bool:
    return bool(_find(lambda process: tag in process.environ(), set()))


def end_tree(pid: int, tag: str = "") -> None:
    """Ends a process, its descendants, the session that it leads, and whatever has `tag` in its environment.

    It blocks until they are gone, and leaves the exit status for the parent to collect.
    """

    def belongs(process: psutil.Process) -> bool:
        return pid in (process.pid, os.getsid(process.pid)) or (bool(tag) and tag in process.environ())

    _end(belongs)


def _tag(folder: StateFolder) -> str:
    # The workspace is in the name and not the value, so a worker run by another's agent keeps both tags.
    return "UNSTALL_OWNER_" + hashlib.sha256(os.fsencode(folder.path)).hexdigest()[:16].upper()


def _end(belongs: Callable[[psutil.Process], bool]) -> None:
    found = _find(belongs, set())
    _signal(found, signal.SIGTERM, time.monotonic() + _GRACE_SECONDS)
    deadline = time.monotonic() + _KILL_SECONDS
    # Looking again catches what was forked in the meantime.
    while found and (found := _find(belongs, found)) and time.monotonic() < deadline:
        _signal(found, signal.SIGKILL, deadline)


def _find(belongs: Callable[[psutil.Process], bool], known: set[psutil.Process]) -> set[psutil.Process]:
    """The living processes that belong or are known, with their descendants. Never this one or its ancestors."""
    spared = {os.getpid(), *(parent.pid for parent in psutil.Process().parents())}
    children: dict[int, list[psutil.Process]] = {}
    pending = []
    for pid in set(psutil.pids()) - spared:
        with suppress(psutil.Error, OSError):  # The process has just ended, or is another user's.
            process = psutil.Process(pid)
            children.setdefault(process.ppid(), []).append(process)
            if process in known or belongs(process):
                pending.append(process)
    found = set()
    while pending:
        found.add(process := pending.pop())
        pending += children.pop(process.pid, [])
    return set(filter(_is_alive, found))


def _signal(processes: set[psutil.Process], number: signal.Signals, deadline: float) -> None:
    for process in processes:
        with suppress(psutil.Error):
            process.send_signal(number)  # psutil refuses if the pid has passed to another process
    while any(map(_is_alive, processes)) and time.monotonic() < deadline:
        time.sleep(0.005)


def _is_alive(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False
