"""The journal: every turn, a record of each task, and the state to resume from."""

import logging
from collections.abc import Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any, TypeVar

import msgspec

from unstall.database import Database, opening
from unstall.errors import UnstallError
from unstall.journal.folder import FORMAT, StateFolder
from unstall.records import STALLS, Detail, TaskOutcome, TaskRecord, Turn, Usage

log = logging.getLogger(__name__)

T = TypeVar("T")

TASK_TABLES = (
    "ALTER TABLE turns ADD COLUMN task_id INTEGER NOT NULL DEFAULT 0",
    "CREATE INDEX turns_by_task ON turns (task_id, number)",
    "CREATE TABLE tasks (id INTEGER PRIMARY KEY, outcome TEXT NOT NULL, record BLOB NOT NULL, progress BLOB)",
    "CREATE INDEX tasks_by_outcome ON tasks (outcome)",
)
_SCHEMA = f"""
BEGIN;
CREATE TABLE turns (
    number INTEGER PRIMARY KEY, started REAL NOT NULL, task TEXT NOT NULL, verdict TEXT, stalled INTEGER NOT NULL,
    verified INTEGER NOT NULL, parked INTEGER NOT NULL,
    input INTEGER NOT NULL, cached INTEGER NOT NULL, output INTEGER NOT NULL, cost REAL,
    search TEXT NOT NULL, turn BLOB NOT NULL
);
CREATE INDEX turns_by_time ON turns (started);
CREATE INDEX stalled_turns ON turns (number) WHERE stalled;
CREATE TABLE details (number INTEGER PRIMARY KEY, detail BLOB NOT NULL);
CREATE TABLE state (key TEXT PRIMARY KEY, value BLOB NOT NULL);
{";".join(TASK_TABLES)};
PRAGMA user_version = {FORMAT};
COMMIT;
"""
_LAST = 2**62
UNREADABLE = (msgspec.DecodeError, UnicodeDecodeError, TypeError)
_TURN_BYTES = 1000  # about what a turn takes without its detail
_TOTALS = """count(*), total(stalled), total(verdict = 'done'), total(verified), total(parked),
    total(verdict = 'error' AND input + output = 0), total(input), total(cached), total(output), sum(cost)"""


@dataclass(frozen=True, slots=True)
class Totals:
    turns: int
    stalled: int
    done: int
    verified: int
    parked: int
    usage: Usage
    unpaid_errors: int = 0


class Journal:
    """One connection, for the thread that opened it. Only the worker writes turns."""

    def __init__(self, folder: StateFolder) -> None:
        self.folder = folder
        self._open()

    def follow_replacement(self) -> None:
        """For a reader that outlives the file: a worker may rebuild the journal, or start a new one."""
        if self._db.is_replaced:
            self._db.close()
            self._open()

    def _open(self) -> None:
        self.folder.create()
        with opening(self.folder.journal, "the journal", timeout=10) as database:
            _bring_up_to_date(database, self.folder)
        self._db = database

    def close(self) -> None:
        self._db.close()

    def require_whole(self) -> None:
        """Reads the whole journal, and raises Damaged if any of it is."""
        self._db.require_whole()
        columns = {"turn FROM turns": Turn, "detail FROM details": Detail, "record FROM tasks": TaskRecord}
        for query, kind in columns.items():
            for (data,) in self._db.execute(f"SELECT {query}"):
                self._decode(data, kind)

    def _decode(self, data: bytes, kind: type[T]) -> T:
        try:
            return msgspec.json.decode(data, type=kind)
        except UNREADABLE as error:
            raise self._db.report_damage(error) from error

    def data_version(self) -> int:
        """It changes whenever another connection has written."""
        return int(self._db.value("PRAGMA data_version"))

    def transaction(self) -> AbstractContextManager[None]:
        return self._db.transaction()

    def _turns(self, clause: str, *values: object) -> Iterator[Turn]:
        rows = self._db.execute(f"SELECT turn FROM turns {clause}", values)
        return (self._decode(data, Turn) for (data,) in rows)

    # Turns

    def record(self, turn: Turn, detail: Detail | None = None) -> None:
        """Adds the turn, or replaces the one with its number."""
        used = turn.usage
        search = "\n".join((turn.task, turn.verdict or "running", turn.rung, turn.reason, *turn.changed)).casefold()
        row = (turn.number, turn.started, turn.task, turn.verdict, turn.verdict in STALLS, turn.verified, turn.parked)
        self._db.execute(
            "INSERT OR REPLACE INTO turns VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            (*row, used.input, used.cached, used.output, used.cost, search, msgspec.json.encode(turn), turn.task_id),
        )
        if detail:
            self._db.execute("INSERT OR REPLACE INTO details VALUES (?, ?)", (turn.number, msgspec.json.encode(detail)))

    def first_number(self) -> int:
        """Turns are numbered with no gaps, from 1 until the oldest are pruned."""
        return int(self._db.value("SELECT min(number) FROM turns") or 1)

    def last_number(self) -> int:
        return int(self._db.value("SELECT max(number) FROM turns") or 0)

    def turn(self, number: int) -> Turn | None:
        return next(self.turns(number, number), None)

    def turns(self, first: int = 1, last: int = _LAST) -> Iterator[Turn]:
        return self._turns("WHERE number BETWEEN ? AND ? ORDER BY number", first, last)

    def unjudged(self) -> list[Turn]:
        """The recent turns that have no verdict. A watch can have several running at once."""
        return list(self._turns("WHERE number > ? AND verdict IS NULL ORDER BY number", self.last_number() - 100))

    def turns_on(self, task_id: int) -> Iterator[Turn]:
        return self._turns("WHERE task_id = ? ORDER BY number", task_id)

    def detail(self, number: int) -> Detail | None:
        data = self._db.value("SELECT detail FROM details WHERE number = ?", number)
        return self._decode(data, Detail) if data else None

    def matching(self, text: str) -> list[int]:
        """The turns whose task, verdict, rung, reason or changed files hold the text, in any letter case."""
        rows = self._db.execute("SELECT number FROM turns WHERE instr(search, ?) ORDER BY number", (text.casefold(),))
        return [number for (number,) in rows]

    def stall_after(self, number: int) -> int | None:
        found: int | None = self._db.value("SELECT min(number) FROM turns WHERE stalled AND number > ?", number)
        return found

    def stall_before(self, number: int) -> int | None:
        found: int | None = self._db.value("SELECT max(number) FROM turns WHERE stalled AND number < ?", number)
        return found

    def totals_since(self, moment: float) -> Totals:
        return _totals(self._db.execute(f"SELECT {_TOTALS} FROM turns WHERE started >= ?", (moment,)).fetchone())

    def totals_by_task(self) -> dict[str, Totals]:
        rows = self._db.execute(f"SELECT task, {_TOTALS} FROM turns GROUP BY task ORDER BY min(number)")
        return {task: _totals(row) for task, *row in rows}

    def totals_by_task_id(self) -> dict[int, Totals]:
        rows = self._db.execute(f"SELECT task_id, {_TOTALS} FROM turns WHERE task_id > 0 GROUP BY task_id")
        return {task_id: _totals(row) for task_id, *row in rows}

    def prune(self, limit: int) -> None:
        """Drops the oldest details while the journal holds over `limit` bytes, and turns past half of that."""
        if (last_to_go := self.last_number() - limit // 2 // _TURN_BYTES) >= self.first_number():
            self._forget_turns(last_to_go)
        oldest = (
            "DELETE FROM details WHERE number = (SELECT min(number) FROM details) "
            "AND number < (SELECT max(number) FROM details) - 30"
        )
        while self._db.used_bytes > limit and self._db.execute(oldest).rowcount:
            pass

    def _forget_turns(self, last: int) -> None:
        """A finished task goes with its last turn. The newest stays, so that no id is used twice."""
        # With DISTINCT, SQLite would read the whole index of turns by task.
        tasks = set(self._db.execute("SELECT task_id FROM turns WHERE number <= ?", (last,)).fetchall())
        for table in ("turns", "details"):
            self._db.execute(f"DELETE FROM {table} WHERE number <= ?", (last,))
        self._db.executemany(
            "DELETE FROM tasks WHERE id = ? AND outcome IN ('landed', 'closed') AND id < (SELECT max(id) FROM tasks) "
            "AND NOT EXISTS (SELECT 1 FROM turns WHERE task_id = tasks.id)",
            tasks,
        )

    # Tasks

    def next_task_id(self) -> int:
        return int(self._db.value("SELECT max(id) FROM tasks") or 0) + 1

    def save_task(self, record: TaskRecord) -> None:
        self._db.execute(
            "INSERT INTO tasks (id, outcome, record) VALUES (?, ?, ?) "
            "ON CONFLICT DO UPDATE SET outcome = excluded.outcome, record = excluded.record",
            (record.id, record.outcome, msgspec.json.encode(record)),
        )

    def task_record(self, task_id: int) -> TaskRecord | None:
        data = self._db.value("SELECT record FROM tasks WHERE id = ?", task_id)
        return self._decode(data, TaskRecord) if data else None

    def task_records(self, *outcomes: TaskOutcome) -> list[TaskRecord]:
        """Oldest first: all, or those with one of these outcomes."""
        wanted = f"WHERE outcome IN ({', '.join('?' * len(outcomes))})" if outcomes else ""
        rows = self._db.execute(f"SELECT record FROM tasks {wanted} ORDER BY id", outcomes)
        return [self._decode(data, TaskRecord) for (data,) in rows]

    def save_progress(self, task_id: int, progress: object) -> None:
        """What the worker resumes the task from. None forgets it."""
        data = None if progress is None else msgspec.json.encode(progress)
        self._db.execute("UPDATE tasks SET progress = ? WHERE id = ?", (data, task_id))

    def progress(self, task_id: int, kind: type[T]) -> T | None:
        data = self._db.value("SELECT progress FROM tasks WHERE id = ?", task_id)
        return _resumable(data, kind)

    # State

    def save(self, key: str, value: object) -> None:
        self._db.execute("INSERT OR REPLACE INTO state VALUES (?, ?)", (key, msgspec.json.encode(value)))

    def forget(self, key: str) -> None:
        self._db.execute("DELETE FROM state WHERE key = ?", (key,))

    def load(self, key: str, kind: type[T]) -> T | None:
        data = self._db.value("SELECT value FROM state WHERE key = ?", key)
        return _resumable(data, kind)


def _bring_up_to_date(database: Database, folder: StateFolder) -> None:
    if (found := database.value("PRAGMA user_version")) > FORMAT:
        raise UnstallError(f"{folder.journal} was written by a newer unstall (format {found}). Upgrade unstall.")
    if found == FORMAT:
        return
    with folder.setting_up():
        found = database.value("PRAGMA user_version")  # Another process may have done it while we waited.
        if found == 0:
            database.execute("PRAGMA journal_mode = WAL")
            database.executescript(_SCHEMA)
        elif found == 1:
            from unstall.journal.migration import from_format_1  # It loads the store of snapshots.

            from_format_1(database, folder, TASK_TABLES)


def _resumable(data: bytes | None, kind: type[T]) -> T | None:
    """State that cannot be read is made anew."""
    try:
        return msgspec.json.decode(data, type=kind) if data and data != b"null" else None
    except UNREADABLE as error:
        log.warning("The saved %s cannot be read, and starts afresh: %s", kind.__name__, error)
        return None


def _totals(row: Any) -> Totals:
    turns, stalled, done, verified, parked, unpaid, sent, cached, output = map(int, row[:-1])
    return Totals(turns, stalled, done, verified, parked, Usage(sent, cached, output, row[-1]), unpaid)
