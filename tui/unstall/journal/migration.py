"""Brings a state folder of format 1 up to format 2. A crash at any point leaves one from which it can run again."""

import json
import logging
import os
import sqlite3
import time
import zlib
from collections.abc import Iterable
from contextlib import closing
from pathlib import Path
from typing import Any

import msgspec

from unstall.errors import UnstallError
from unstall.journal.folder import FORMAT, StateFolder
from unstall.journal.status import read_status
from unstall.records import TaskRecord, Version
from unstall.workspace.store import Credit, Revision, Store

log = logging.getLogger(__name__)

Json = dict[str, Any]

_STANDING = ("rung", "verdict", "reason", "blocker", "turns", "paid_errors", "waits", "waiting_since", "last_work")
_PROOFS = """UPDATE turns SET turn = CAST(
    json_set(CAST(turn AS TEXT), '$.proof', CASE WHEN verified THEN 'verified' ELSE 'claimed' END) AS BLOB
) WHERE verdict = 'done'"""
_TASK_IDS = """UPDATE turns SET task_id = :id, turn = CAST(json_set(CAST(turn AS TEXT), '$.task_id', :id) AS BLOB)
    WHERE task = :text AND number >= :first"""


def from_format_1(journal: sqlite3.Connection, folder: StateFolder, task_tables: Iterable[str]) -> None:
    status = read_status(folder)
    if folder.has_worker() and status and status.format < FORMAT and status.state not in ("stopped", "failed"):
        raise UnstallError("An older unstall is still at work in this workspace. End it with `unstall stop` first.")
    old = {key: json.loads(value) for key, value in journal.execute("SELECT key, value FROM state")}
    worker = old.get("worker", {})
    tasks: dict[str, Json] = worker.get("tasks", {})
    if outcome := worker.get("outcome"):
        tasks.setdefault(outcome["task"], {})
    ids = {text: number for number, text in enumerate(tasks, 1)}

    _remove_database(folder.snapshots)
    with closing(Store(folder.snapshots)) as store, store.transaction():
        _copy_versions(journal, store)
        try:
            _copy_origins(folder.path / "contents.db", store, ids)
        except (sqlite3.DatabaseError, zlib.error) as error:
            if getattr(error, "sqlite_errorcode", None) not in (None, sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
                raise
            log.warning("contents.db is damaged, so the work of open tasks cannot be rolled back: %s", error)

    with journal:
        journal.execute("BEGIN IMMEDIATE")
        for statement in (*task_tables, _PROOFS, "DROP TABLE versions", "DELETE FROM state WHERE key = 'worker'"):
            journal.execute(statement)
        for text, state in tasks.items():
            _add_task(journal, ids[text], text, state, holding=text == worker.get("held_by"))
        for key, value in _states(old, ids).items():
            journal.execute("INSERT OR REPLACE INTO state VALUES (?, ?)", (key, msgspec.json.encode(value)))
        journal.execute(f"PRAGMA user_version = {FORMAT}")
    _remove_database(folder.path / "contents.db")


def _remove_database(path: Path) -> None:
    for suffix in ("", "-wal", "-shm"):
        path.with_name(path.name + suffix).unlink(missing_ok=True)


def _copy_versions(journal: sqlite3.Connection, store: Store) -> None:
    """They keep their numbers, which old warnings quote."""
    for number, turn, at, name, why, content in journal.execute("SELECT * FROM versions ORDER BY id"):
        version = Version(store.put(content))
        store.add(Revision(number, name, version, version, Credit("kept", 0, turn, why), at))


def _copy_origins(path: Path, store: Store, ids: dict[str, int]) -> None:
    """What each open task had changed becomes one revision for each file."""
    if not path.exists():
        return
    with closing(sqlite3.connect(path)) as contents:

        def version(digest: str | None, mode: int) -> Version | None:
            if row := contents.execute("SELECT data FROM blobs WHERE digest = ?", (digest,)).fetchone():
                store.put(zlib.decompress(row[0]))
            return Version(digest, None, mode) if digest else None

        for task, name, *sides in contents.execute("SELECT * FROM origins").fetchall():
            before, after, credit = version(*sides[:2]), version(*sides[2:]), Credit("command", ids.get(task, 0))
            store.add(Revision(0, os.fsdecode(name), before, after, credit, time.time()))
            store.set_current(os.fsdecode(name), after)


def _add_task(journal: sqlite3.Connection, number: int, text: str, state: Json, *, holding: bool) -> None:
    first = state.get("first_turn") or 0
    if first:
        journal.execute(_TASK_IDS, {"id": number, "text": text, "first": first})
    rows = journal.execute("SELECT number, started, parked FROM turns WHERE task_id = ? ORDER BY 1", (number,))
    turns = rows.fetchall() or [(0, 0, False)]
    is_parked = holding or turns[-1][2]
    record = TaskRecord(
        number,
        text,
        "parked" if is_parked else "open",
        started=turns[0][1],
        ended=turns[-1][1] if is_parked else 0,
        first_turn=first,
        last_turn=turns[-1][0],
        holding=holding,
    )
    checks = {
        command: {"command": command, "passed": passed} for command, passed in state.get("passed_at_start", {}).items()
    }
    progress = {"standing": _standing(state), "told": state.get("told", []), "first_checks": checks}
    row = (number, record.outcome, msgspec.json.encode(record), msgspec.json.encode(progress))
    journal.execute("INSERT INTO tasks VALUES (?, ?, ?, ?)", row)


def _standing(state: Json) -> Json:
    kept = {name: state[name] for name in (*_STANDING, "learned") if name in state}
    return kept | {"history": state.get("memory", {})}


def _states(old: Json, ids: dict[str, int]) -> Json:
    """Format 1 kept the worker's state under one key. Each part now has its own."""
    worker = old.get("worker", {})
    states = {
        "paused": worker.get("paused", False),
        "messages": worker.get("messages", []),
        "added": {"day": worker.get("added_on", ""), "count": worker.get("added", 0)},
        "guess": worker.get("undo", 0),
        "notified": worker.get("notified", []),
        "has_called": worker.get("has_called", ""),
    }
    if outcome := worker.get("outcome"):
        decision = {"step": "park" if outcome["why"] else "land", "why": outcome["why"]}
        states["pending"] = {
            "task": ids[outcome["task"]],
            "decision": decision | {"is_question": outcome["is_question"]},
        }
    if watch := old.get("watch"):
        own = watch["own"]
        states["watch"] = watch | {"standing": _standing(own), "first_turn": own.get("first_turn", 0)}
    return states
