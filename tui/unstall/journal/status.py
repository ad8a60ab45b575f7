"""What the worker is doing now. It rewrites one small file, which any number of monitors follow."""

import logging
from dataclasses import dataclass, replace
from typing import Literal

import msgspec

from unstall.journal.folder import StateFolder, replace_file
from unstall.records import Action, Rung, Usage

log = logging.getLogger(__name__)

State = Literal[
    "starting",
    "running",  # a turn
    "checking",  # a check
    "resting",  # until the next turn
    "waiting",  # on the provider, a build, the active hours or a mended task file
    "paused",
    "needs_human",
    "finished",  # no task is left
    "limit",
    "failed",  # an error that waiting cannot fix
    "watching",  # an agent that runs by itself
    "stopped",
]


@dataclass(frozen=True, slots=True)
class Refusal:
    command: str  # its id
    why: str


@dataclass(frozen=True, slots=True)
class Result:
    command: str  # its id
    text: str


@dataclass(frozen=True, slots=True)
class Status:
    workspace: str
    state: State = "stopped"
    note: str = ""  # why, and what to do next
    pid: int = 0
    format: int = 1  # of the state folder, as its worker writes it
    sandbox: Literal["on", "off", "landlock", "srt"] = "on"
    watching: bool = False  # it follows an agent and does not drive it
    agent: str = ""
    task_file: str = ""
    projects: tuple[str, ...] = ()
    next_beat: float | None = None  # seconds since the epoch

    task: str = ""
    task_turns: int = 0
    attempt: int = 1
    unmoved: int = 0  # turns of edits in a row that left the check where it was
    last_work: float | None = None
    check: Literal["passing", "failing"] | None = None
    meter: int = 0
    rung: Rung = "heartbeat"  # of the running turn, or else of the next one
    reason: str = ""

    turn: int = 0  # the running turn, or else the last one
    actions: tuple[Action, ...] = ()  # its last few, without their output; `ended` is 0 on one that still runs
    said: str = ""  # the end of its text so far
    revision: int = 0  # rises whenever a row of the history, or a task's record, changes

    today: Usage = Usage()
    today_turns: int = 0
    day_usd: float | None = None  # None: no dollar limit applies

    permission: str = ""  # what the agent asks to do: answer with `allow` or `deny`
    half_done: tuple[str, ...] = ()  # files that a parked task left changed: answer with `keep` or `rollback`
    can_undo: bool = False  # lines of the task file were put back on a guess: `undo` reverses that
    messages: int = 0  # from the person, waiting for the next turn
    refusal: Refusal | None = None  # the last command that failed
    result: Result | None = None  # the last command that had something to tell


def write_status(folder: StateFolder, status: Status) -> None:
    try:
        replace_file(folder.status, msgspec.json.encode(status))
    except OSError as error:
        log.debug("The status is written in place: %s", error)
        # A full disk has no room for a new file, just when the status must say so. The old one's blocks are ours.
        with folder.status.open("r+b") as file:
            brief = msgspec.json.encode(replace(status, actions=(), said=""))
            file.write(brief.ljust(folder.status.stat().st_size))


def read_status(folder: StateFolder) -> Status | None:
    """The last status written, as `stopped` if its worker died. None if no worker has ever run here."""
    try:
        status = msgspec.json.decode(folder.status.read_bytes(), type=Status)
    except (FileNotFoundError, msgspec.DecodeError):  # A power cut can leave the file empty.
        return None
    if status.state == "stopped" or folder.has_worker():
        return status
    if status.state == "failed":
        return replace(status, pid=0)
    note = "The worker ended without warning. Start it again, and it resumes where it was."
    return replace(status, state="stopped", note=note, pid=0, next_beat=None, permission="")
