"""Steering. A command is a file in the state folder, which a sandbox can close to the agent."""

import logging
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

import msgspec

from unstall.errors import UnstallError
from unstall.journal.folder import StateFolder, holding, is_locked, replace_file
from unstall.text import printable

log = logging.getLogger(__name__)

Verb = Literal[
    "pause",
    "resume",
    "force",
    "beat",
    "interrupt",
    "skip",
    "say",  # text
    "answer",  # task, text
    "wrong",  # turn
    "keep",
    "rollback",  # task_id, if the person chose one
    "undo",  # what was put back in the task file on a guess
    "restore",  # version
    "snapshot",
    "accept",  # task_id
    "send_back",  # task_id, text
    "undo_task",  # task_id, text
    "allow",  # text: the request that was shown
    "deny",  # text: the request that was shown
    "stop",
]


@dataclass(frozen=True, slots=True)
class Command:
    verb: Verb
    text: str = ""
    task: str = ""
    turn: int = 0
    version: int = 0
    task_id: int = 0
    id: str = field(default="", compare=False)  # the stem of its file


def send(folder: StateFolder, command: Command) -> Path:
    """Returns the command's file, which is gone once the worker has carried it out."""
    if not folder.has_worker():
        raise UnstallError("No worker is running in this workspace. Start one with `unstall` or `unstall run`.")
    path = folder.inbox / f"{time.time_ns()}-{os.getpid()}.json"
    replace_file(path, msgspec.json.encode(replace(command, text=printable(command.text), id=path.stem)))
    return path


def receive(folder: StateFolder) -> Iterator[Command]:
    """Takes the waiting commands, oldest first."""
    for path in sorted(folder.inbox.glob("[0-9]*.json")):
        try:
            yield msgspec.json.decode(path.read_bytes(), type=Command)
        except msgspec.DecodeError as error:  # A power cut can leave the file empty.
            log.info("The command in %s cannot be read, and is dropped: %s", path.name, error)
        finally:
            path.unlink()


@contextmanager
def attached(folder: StateFolder) -> Iterator[None]:
    """Marks this process as a monitor through which a person can answer."""
    folder.create()
    path = folder.monitors / str(os.getpid())
    try:
        with holding(path):
            yield
    finally:
        path.unlink(missing_ok=True)


def anyone_attached(folder: StateFolder) -> bool:
    return any(is_locked(path) for path in folder.monitors.iterdir())
