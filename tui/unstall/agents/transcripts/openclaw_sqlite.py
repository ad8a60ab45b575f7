"""OpenClaw's SQLite database. Its schema is internal and changes often, so this leans on as little as it can."""

import logging
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

import zstandard

from unstall.agents.transcripts.base import Record, parse, seconds
from unstall.errors import UnstallError

log = logging.getLogger(__name__)

HEADER = b"SQLite format 3\0"
_LARGEST_EVENT = 16 * 2**20
_RECENT_EVENTS = 500


class Database:
    """Opened for each query and read-only, so OpenClaw is free to checkpoint, migrate or replace the file."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def rows(self, query: str, *values: object) -> Iterator[sqlite3.Row]:
        try:
            with closing(sqlite3.connect(f"{self.path.absolute().as_uri()}?mode=ro", uri=True, timeout=1)) as db:
                db.row_factory, db.text_factory = sqlite3.Row, lambda data: data.decode(errors="replace")
                yield from db.execute(query, values)
        except sqlite3.Error as error:
            raise UnstallError(f"Cannot read {self.path} as OpenClaw's transcripts: {error}.") from error

    def has_transcripts(self) -> bool:
        """Some versions keep other things in this file, and their transcripts in JSONL."""
        return self.path.exists() and bool([*self.rows("SELECT 1 FROM sqlite_master WHERE name = 'transcript_events'")])

    def sessions(self) -> dict[str, int]:
        """The number of each session's last event, with the oldest session first."""
        query = "SELECT session_id, max(seq) FROM transcript_events GROUP BY session_id ORDER BY min(rowid)"
        return {row[0]: row[1] for row in self.rows(query)}

    def recent_sessions(self) -> set[str]:
        query = "SELECT session_id FROM transcript_events ORDER BY rowid DESC LIMIT ?"
        return {session for (session,) in self.rows(query, _RECENT_EVENTS)}

    def session_for(self, key: str) -> str | None:
        found = list(self.rows("SELECT current_session_id FROM session_nodes WHERE session_key = ?", key))
        return found[0][0] if found else None


class SessionRows:
    """One session's records, as a `Log`."""

    def __init__(self, database: Database, session: str) -> None:
        self._database = database
        self._session = session
        self._seq = -1
        self._last_id: object = None

    def rewound(self) -> bool:
        if self._seq < 0:
            return False
        ids = [_id(_record(row)) for row in self._select("seq = ?")]
        if ids == [self._last_id]:
            return False
        self._seq = -1
        return True

    def records(self) -> Iterator[Record | None]:
        for row in self._select("seq > ? ORDER BY seq"):
            record = _record(row)
            self._seq, self._last_id = row["seq"], _id(record)
            yield record

    def last_time(self) -> float:
        """That of the session's last record, or 0 if it does not say."""
        last = [_record(row) or {} for row in self._select("seq >= ? ORDER BY seq DESC LIMIT 1")]
        return seconds(str(last[0].get("timestamp"))) if last else 0

    def _select(self, condition: str) -> Iterator[sqlite3.Row]:
        query = f"SELECT * FROM transcript_events WHERE session_id = ? AND {condition}"
        return self._database.rows(query, self._session, self._seq)


def _id(record: Record | None) -> Any:
    return record and record.get("id")


def _record(row: sqlite3.Row) -> Record | None:
    try:
        if row["event_json"] is not None:
            return parse(row["event_json"])
        with zstandard.ZstdDecompressor().stream_reader(row["event_zstd"]) as stream:
            return parse(stream.read(_LARGEST_EVENT))
    # IndexError: a version without that column. TypeError: a row with neither.
    except (zstandard.ZstdError, IndexError, TypeError) as error:
        log.info("An event in OpenClaw's database cannot be read: %s", error)
        return None
