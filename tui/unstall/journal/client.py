"""How the monitor and the commands read a workspace's tasks, and steer it with or without a worker."""

import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from unstall.errors import UnstallError
from unstall.journal.folder import StateFolder
from unstall.journal.inbox import Command, send
from unstall.journal.status import read_status
from unstall.text import one_line

if TYPE_CHECKING:
    from unstall.records import Change, TaskRecord
    from unstall.workspace.store import Store

_PATIENCE = 60  # seconds
_LARGEST_DIFF = 20_000_000  # characters
_NEED_NO_WORKER = ("rollback", "restore", "snapshot", "keep", "accept", "send_back", "undo_task")


@dataclass(frozen=True, slots=True)
class KeptVersion:
    """An earlier version of a file. `turn`, `at` and `why` tell of its replacing."""

    id: int
    turn: int
    at: float
    path: str
    why: str
    size: int


def wait_until(happened: Callable[[], bool], failure: str) -> None:
    deadline = time.monotonic() + _PATIENCE
    while not happened():
        if time.monotonic() > deadline:
            raise UnstallError(f"{failure} after {_PATIENCE} s. See `unstall status`.")
        time.sleep(0.005)


def steer(root: Path, command: Command) -> str:
    """Blocks until the command is carried out, and returns what there is to tell. Raises UnstallError if it fails."""
    folder = StateFolder.of(root)
    status = read_status(folder)
    if command.verb in _NEED_NO_WORKER and (not folder.has_worker() or (status and status.watching)):
        return _without_worker(root, command)
    sent = send(folder, command)
    wait_until(lambda: not (sent.exists() and folder.has_worker()), "The worker has not answered")
    if sent.exists():
        raise UnstallError("The worker ended before it got the command. See `unstall status`.")
    status = read_status(folder)
    if status and status.refusal and status.refusal.command == sent.stem:
        raise UnstallError(status.refusal.why)
    return status.result.text if status and status.result and status.result.command == sent.stem else ""


def _without_worker(root: Path, command: Command) -> str:
    """A process of its own does what the worker would have, so that the monitor need not load the worker."""
    program = [sys.executable, "-P", "-m", "unstall.worker.offline", str(root)]
    done = subprocess.run(program, input=msgspec.json.encode(command), capture_output=True, check=False)
    if done.returncode:
        raise UnstallError(done.stderr.decode(errors="replace").strip())
    return done.stdout.decode(errors="replace").strip()


def task_records(root: Path) -> "list[TaskRecord]":
    """Oldest first."""
    from unstall.journal.store import Journal

    folder = StateFolder.of(root)
    if not folder.journal.exists():
        return []
    with closing(Journal(folder)) as journal:
        return journal.task_records()


def find_record(records: "list[TaskRecord]", words: str) -> "TaskRecord":
    """The one task that the words name. Of several with the very same text, the latest."""
    found = [record for record in records if record.text == words]
    found = found or [record for record in records if words.casefold() in record.text.casefold()]
    texts = dict.fromkeys(one_line(record.text) for record in found or records[-20:])
    if not found:
        known = "\n  ".join(("These are the latest:", *texts)) if texts else "There is none yet."
        raise UnstallError(f"No such task has “{one_line(words)}” in its text. {known}")
    if len(texts) > 1:
        raise UnstallError("\n  ".join(("Say which task with --task WORDS:", *texts)))
    return found[-1]


def to_roll_back(records: "list[TaskRecord]", task_id: int = 0) -> "TaskRecord | None":
    """The parked task with that id, or else the one whose work holds the run, or else the last that was shelved."""
    records = [record for record in records if task_id in (0, record.id)]
    parked = (record for record in records if record.outcome == "parked" and (record.holding or record.shelved))
    return max(parked, key=lambda record: (record.holding, record.ended), default=None)


def accept(root: Path, record: "TaskRecord") -> None:
    """Marks a landed task as looked at. One that was handed over is also ticked."""
    from unstall.journal.store import Journal

    with closing(Journal(StateFolder.of(root))) as journal, journal.transaction():
        now = journal.task_record(record.id)
        if now and now.outcome == "landed":
            journal.save_task(replace(now, accepted=True))
            return
    steer(root, Command("accept", task_id=record.id))


def task_changes(root: Path, record: "TaskRecord") -> "list[Change]":
    """The task's whole change, with the text of both sides: as it ended, or so far. Empty once it is pruned."""
    from unstall.workspace import patches

    with closing(_open_store(root)) as store:
        changes = [] if record.outcome == "open" or record.holding else store.patch(record.id)
        return patches.with_text(store, changes or patches.net_changes(store, store.of_task(record.id, record.base)))


def task_diff(root: Path, record: "TaskRecord") -> str:
    from unstall.workspace.diffs import unified_diff

    changes = task_changes(root, record)
    files = [(c.path, side.text) for c in changes for side in (c.before, c.after) if side and side.text]
    return masked(root, unified_diff(changes, _LARGEST_DIFF), files)


def masked(root: Path, text: str, files: list[tuple[str, str]]) -> str:
    """`files` are the names and texts of the versions that it shows, whose secrets may be in no file today."""
    from unstall.journal.masker import masker_for

    masker = masker_for(root)
    for name, content in files:
        masker.learn_file(name, content)
    return masker.mask(text)


def why_no_diff(record: "TaskRecord") -> str:
    if record.file_count and record.outcome in ("landed", "handed_over", "parked"):
        return "Its change is no longer in the snapshots (`snapshots_mb`)."
    return "It has changed no file."


def answer(root: Path, task_file: Path, task: str, text: str) -> str:
    """Answers the waiting task, through the worker if one keeps the task file. Returns what there is to tell."""
    from unstall.journal.answers import take_answer
    from unstall.tasks import TaskFile

    folder = StateFolder.of(root)
    status = read_status(folder)
    if folder.has_worker() and not (status and status.watching):
        return steer(root, Command("answer", text, task))
    file = TaskFile(task_file)
    return take_answer(file.read(), file.update, folder, task, text)


def catch_up(root: Path) -> None:
    """Has a snapshot taken, so that what was overwritten or deleted since the last one is among the kept versions."""
    if StateFolder.of(root).journal.exists():
        steer(root, Command("snapshot"))


def kept_versions(root: Path) -> list[KeptVersion]:
    if not StateFolder.of(root).journal.exists():
        return []
    with closing(_open_store(root)) as store:
        return [
            KeptVersion(each.id, each.credit.turn, each.at, each.name, each.credit.why, size)
            for each in store.restorable()
            if each.before and (size := store.size_of(each.before.digest)) is not None
        ]


def kept_content(root: Path, version: int) -> tuple[str, bytes]:
    """The version's file, and what it held."""
    if StateFolder.of(root).journal.exists():
        with closing(_open_store(root)) as store:
            revision = store.revision(version)
            if revision and revision.before and (data := store.data(revision.before)) is not None:
                return revision.name, data
    raise UnstallError(f"There is no version {version}. `unstall restore` lists them.")


def _open_store(root: Path) -> "Store":
    from unstall.journal.store import Journal
    from unstall.workspace.store import Store

    folder = StateFolder.of(root)
    Journal(folder).close()  # Opening it brings an older state folder up to date.
    return Store(folder.snapshots)
