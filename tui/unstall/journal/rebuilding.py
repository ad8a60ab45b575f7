"""Makes a new store from all that can be read of a damaged one, which is kept beside it."""

import logging
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import TypeVar

import msgspec

from unstall.database import damage_mark, readable_rows
from unstall.journal.folder import StateFolder
from unstall.journal.store import UNREADABLE, Journal
from unstall.records import Detail, TaskRecord, Turn
from unstall.text import count
from unstall.workspace.store import Store

log = logging.getLogger(__name__)

T = TypeVar("T")

_LONGEST_GAP = 1_000_000  # turns; a number further on than this is itself damaged


def needs_rebuilding(folder: StateFolder) -> bool:
    return any(damage_mark(path).exists() for path in (folder.journal, folder.snapshots))


def rebuild_damaged(folder: StateFolder) -> list[str]:
    """Call this with the worker's lock held. Returns what to tell the person of each store that was rebuilt."""
    told = []
    for path, rebuild in (folder.journal, _rebuild_journal), (folder.snapshots, _rebuild_snapshots):
        if damage_mark(path).exists():
            damaged = _set_aside(path)
            saved = rebuild(folder, damaged)
            told.append(f"{path} was damaged, and is rebuilt. {saved} The old file is {damaged.name}.")
            damage_mark(path).unlink()
    return told


def _set_aside(path: Path) -> Path:
    """Only the last damaged file is kept. A rebuilding that was cut short starts again from the same one."""
    damaged, mark = path.with_name(f"{path.name}.damaged"), damage_mark(path)
    is_moved = bool(mark.read_bytes())
    for suffix in ("-shm", "-wal", ""):
        old, new = Path(f"{path}{suffix}"), Path(f"{damaged}{suffix}")
        if is_moved:
            old.unlink(missing_ok=True)
        elif old.exists():
            old.replace(new)
        else:
            new.unlink(missing_ok=True)
    mark.write_text("moved\n")
    return damaged


def _rebuild_journal(folder: StateFolder, damaged: Path) -> str:
    with closing(Journal(folder)) as journal, journal.transaction():
        last = saved = 0
        for _, turn in _decoded(damaged, "turns", "number, turn", Turn):
            if last < turn.number < last + _LONGEST_GAP:
                for number in range(last + 1 if last else turn.number, turn.number):  # The numbers have no gaps.
                    journal.record(_lost_turn(number, turn.started))
                journal.record(turn)
                last, saved = turn.number, saved + 1
        for key, detail in _decoded(damaged, "details", "number, detail", Detail):
            if owner := journal.turn(int(key)):
                journal.record(owner, detail)
        for _, record in _decoded(damaged, "tasks", "id, record", TaskRecord):
            journal.save_task(record)
        for key, progress in _decoded(damaged, "tasks", "id, progress", object):
            journal.save_progress(int(key), progress)
        for key, value in _decoded(damaged, "state", "key, value", object):
            journal.save(str(key), value)
        records = len(journal.task_records())
    saved_text = f"{count(saved, 'turn')} and the records of {count(records, 'task')} could be read."
    return f"{saved_text} The task file and today's spend are not affected."


def _lost_turn(number: int, at: float) -> Turn:
    return Turn(number, at, "", "heartbeat", "error", at, reason="This turn was lost when the journal was damaged.")


def _decoded(path: Path, table: str, columns: str, kind: type[T]) -> Iterator[tuple[int | str, T]]:
    for key, data in readable_rows(path, table, columns):
        try:
            if data is not None:
                yield key, msgspec.json.decode(data, type=kind)
        except UNREADABLE as error:
            log.warning("Row %s of %s is lost: %s", key, table, error)


def _rebuild_snapshots(folder: StateFolder, damaged: Path) -> str:
    with closing(Store(folder.snapshots)) as store:
        store.salvage(damaged)
        versions = sum(1 for _ in store.restorable())
    saved_text = f"{count(versions, 'earlier version')} of files could be read."
    return f"{saved_text} Your files are not affected, but older tasks and shelved work may have lost their diffs."
