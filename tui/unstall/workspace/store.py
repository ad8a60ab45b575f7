"""The database of snapshots: what each file holds now, every revision that led there, and the contents."""

import hashlib
import logging
import os
import time
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any, Literal

import zstandard

from unstall.database import opening, readable_rows
from unstall.records import Change, Version

log = logging.getLogger(__name__)

# tool, command: the agent's, by a file tool or while one of its commands or jobs ran. unsure: made in a turn whose
# calls are not known. kept: no change, only a version that is worth listing.
Author = Literal["tool", "command", "unsure", "person", "check", "unstall", "kept"]
IN_GIT = "git:"  # starts the digest of a version whose content only git has so far
DIGEST_LENGTH = 32

_SCHEMA = """
PRAGMA auto_vacuum = INCREMENTAL;
PRAGMA journal_mode = WAL;
CREATE TABLE IF NOT EXISTS files (name BLOB PRIMARY KEY, digest TEXT NOT NULL, mode INTEGER NOT NULL) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS signatures (folder BLOB PRIMARY KEY, packed BLOB NOT NULL);
CREATE TABLE IF NOT EXISTS contents (digest TEXT PRIMARY KEY, size INTEGER NOT NULL, data BLOB NOT NULL);
CREATE TABLE IF NOT EXISTS revisions (
    id INTEGER PRIMARY KEY AUTOINCREMENT, name BLOB NOT NULL, old TEXT, old_mode INTEGER, new TEXT, new_mode INTEGER,
    author TEXT NOT NULL, task INTEGER NOT NULL, turn INTEGER NOT NULL, why TEXT NOT NULL, at REAL NOT NULL
);
CREATE INDEX IF NOT EXISTS revisions_by_name ON revisions (name, id);
CREATE INDEX IF NOT EXISTS revisions_by_task ON revisions (task, id);
CREATE INDEX IF NOT EXISTS revisions_in_git ON revisions (id) WHERE old GLOB 'git:*';
CREATE TABLE IF NOT EXISTS task_file (only INTEGER PRIMARY KEY, known BLOB NOT NULL);
CREATE TABLE IF NOT EXISTS patches (
    task INTEGER NOT NULL, name BLOB NOT NULL, old TEXT, old_mode INTEGER, new TEXT, new_mode INTEGER,
    snapshot INTEGER NOT NULL, PRIMARY KEY (task, name)
);
"""
_UNUSED = """DELETE FROM contents WHERE digest NOT IN (
    SELECT digest FROM files UNION SELECT old FROM revisions WHERE old NOT NULL
    UNION SELECT old FROM patches WHERE old NOT NULL UNION SELECT new FROM patches WHERE new NOT NULL
)"""


@dataclass(frozen=True, slots=True)
class Credit:
    """Who made a revision, and for what."""

    author: Author = "person"
    task: int = 0  # the task whose work it is
    turn: int = 0
    why: str = "replaced"  # as `unstall restore` lists the version that it replaced


@dataclass(frozen=True, slots=True)
class Revision:
    """One file changing. Its id is the number under which `unstall restore` brings back `before`."""

    id: int
    name: str
    before: Version | None
    after: Version | None
    credit: Credit
    at: float


def digest_of(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:DIGEST_LENGTH]


class Store:
    """A snapshot is the id of the last revision in it: the manifest, less the revisions after that."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._compressor = zstandard.ZstdCompressor(level=1)
        with opening(path, "the snapshots", timeout=30) as database:
            database.executescript(_SCHEMA)
        self._db = database

    def close(self) -> None:
        self._db.close()

    def transaction(self) -> AbstractContextManager[None]:
        return self._db.transaction()

    @property
    def latest(self) -> int:
        return int(self._db.value("SELECT seq FROM sqlite_sequence WHERE name = 'revisions'") or 0)

    @property
    def size(self) -> int:
        return self._db.used_bytes

    # Contents

    def put(self, data: bytes) -> str:
        if not self.has(digest := digest_of(data)):
            self._db.execute(
                "INSERT INTO contents VALUES (?, ?, ?)", (digest, len(data), self._compressor.compress(data))
            )
        return digest

    def has(self, digest: str) -> bool:
        return self.size_of(digest) is not None

    def size_of(self, digest: str) -> int | None:
        size: int | None = self._db.value("SELECT size FROM contents WHERE digest = ?", digest)
        return size

    def data(self, version: Version) -> bytes | None:
        """None if the content was not kept."""
        packed = self._db.value("SELECT data FROM contents WHERE digest = ?", version.digest)
        if packed is None:
            return None
        if (data := _unpacked(packed, version.digest)) is None:
            raise self._db.report_damage("a file's content is not as it was stored")
        return data

    # The manifest

    def current(self, name: str) -> Version | None:
        row = self._db.execute("SELECT digest, mode FROM files WHERE name = ?", (os.fsencode(name),)).fetchone()
        return _version(*row) if row else None

    def set_current(self, name: str, version: Version | None) -> None:
        if version:
            self._db.execute("INSERT OR REPLACE INTO files VALUES (?, ?, ?)", (os.fsencode(name), *_columns(version)))
        else:
            self._db.execute("DELETE FROM files WHERE name = ?", (os.fsencode(name),))

    def replace_manifest(self, versions: Mapping[str, Version]) -> None:
        self._db.execute("DELETE FROM files")
        # In the table's own order, which is several times quicker.
        rows = ((os.fsencode(name), *_columns(versions[name])) for name in sorted(versions))
        self._db.executemany("INSERT INTO files VALUES (?, ?, ?)", rows)

    def only_in_git(self, after: str, limit: int) -> list[str]:
        query = "SELECT name FROM files WHERE name > ? AND digest GLOB 'git:*' ORDER BY name LIMIT ?"
        return [os.fsdecode(name) for (name,) in self._db.execute(query, (os.fsencode(after), limit))]

    def signatures(self) -> dict[str, bytes]:
        return {os.fsdecode(folder): packed for folder, packed in self._db.execute("SELECT * FROM signatures")}

    def set_signatures(self, folder: str, packed: bytes | None) -> None:
        if packed:
            self._db.execute("INSERT OR REPLACE INTO signatures VALUES (?, ?)", (os.fsencode(folder), packed))
        else:
            self._db.execute("DELETE FROM signatures WHERE folder = ?", (os.fsencode(folder),))

    # Revisions

    def add(self, revision: Revision) -> int:
        """A revision with the id 0 gets the next one."""
        credit, sides = revision.credit, (*_columns(revision.before), *_columns(revision.after))
        row = (revision.id or None, os.fsencode(revision.name), *sides, credit.author, credit.task, credit.turn)
        query = "INSERT INTO revisions VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"
        return self._db.execute(query, (*row, credit.why, revision.at)).lastrowid or 0

    def keep(self, name: str, data: bytes, turn: int, why: str) -> int:
        """Lists a version that no snapshot may have caught, and returns its number."""
        version = Version(self.put(data))
        if known := self.number_of(name, version):
            return known
        return self.add(Revision(0, name, version, version, Credit("kept", 0, turn, why), time.time()))

    def number_of(self, name: str, version: Version) -> int | None:
        query = "SELECT max(id) FROM revisions WHERE name = ? AND old = ?"
        number: int | None = self._db.value(query, os.fsencode(name), version.digest)
        return number

    def _revisions(self, clause: str, *values: object) -> list[Revision]:
        rows = self._db.execute(f"SELECT * FROM revisions WHERE {clause}", values).fetchall()
        return [_revision(row) for row in rows]

    def revision(self, number: int) -> Revision | None:
        return next(iter(self._revisions("id = ?", number)), None)

    def since(self, snapshot: int) -> list[Revision]:
        return self._revisions("id > ? AND author != 'kept' ORDER BY id", snapshot)

    def of_task(self, task: int, snapshot: int) -> list[Revision]:
        return self._revisions("task = ? AND id > ? ORDER BY id", task, snapshot)

    def has_revisions(self, task: int, snapshot: int) -> bool:
        return bool(self._db.value("SELECT 1 FROM revisions WHERE task = ? AND id > ?", task, snapshot))

    def of_file(self, name: str, snapshot: int = 0) -> list[Revision]:
        clause = "name = ? AND id > ? AND author != 'kept' ORDER BY id"
        return self._revisions(clause, os.fsencode(name), snapshot)

    def restorable(self) -> Iterator[Revision]:
        query = "SELECT * FROM revisions WHERE old IN (SELECT digest FROM contents) ORDER BY id"
        return map(_revision, self._db.execute(query))

    def give_to_person(self, revisions: Iterable[Revision]) -> None:
        rows = [(revision.id,) for revision in revisions]
        self._db.executemany("UPDATE revisions SET author = 'person', task = 0 WHERE id = ?", rows)

    def give_to_task(self, revisions: Iterable[Revision], task: int) -> None:
        self._db.executemany("UPDATE revisions SET task = ? WHERE id = ?", [(task, each.id) for each in revisions])

    def awaiting_git(self) -> list[Revision]:
        return self._revisions("old GLOB 'git:*'")

    def pin(self, revision: Revision, data: bytes | None) -> None:
        """Fills in what only git had. None: git has lost it too."""
        assert revision.before
        digest = self.put(data) if data is not None else f"lost-{revision.before.digest}"
        if revision.after == Version(digest, None, revision.before.mode):  # The file was only touched.
            self._db.execute("DELETE FROM revisions WHERE id = ?", (revision.id,))
        else:
            self._db.execute("UPDATE revisions SET old = ? WHERE id = ?", (digest, revision.id))

    # The task file as it was last read, which is here because the journal holds no exact copies

    def task_file(self) -> bytes | None:
        known: bytes | None = self._db.value("SELECT known FROM task_file")
        return known

    def set_task_file(self, known: bytes) -> None:
        self._db.execute("INSERT OR REPLACE INTO task_file VALUES (1, ?)", (known,))

    # A task's whole change, as it landed or was shelved

    def save_patch(self, task: int, changes: Iterable[Change]) -> None:
        latest = self.latest
        rows = [(task, os.fsencode(c.path), *_columns(c.before), *_columns(c.after), latest) for c in changes]
        with self.transaction():
            self._db.execute("DELETE FROM patches WHERE task = ?", (task,))
            self._db.executemany("INSERT INTO patches VALUES (?, ?, ?, ?, ?, ?, ?)", rows)

    def patch(self, task: int) -> list[Change]:
        rows = self._db.execute("SELECT * FROM patches WHERE task = ? ORDER BY name", (task,))
        return [Change(os.fsdecode(row[1]), "work", _version(*row[2:4]), _version(*row[4:6])) for row in rows]

    def prune(self, limit: int, last_to_go: Collection[int]) -> None:
        """Drops the oldest revisions and patches until `limit` bytes are left. Those of some tasks go last."""
        for spared in (",".join(map(str, last_to_go)), ""):
            oldest = self._db.value("SELECT min(id) FROM revisions") or 0
            step = max((self.latest - oldest) // 20, 1)
            for snapshot in range(oldest, self.latest + step, step):
                if self.size <= limit:
                    break
                with self.transaction():
                    self._db.execute(f"DELETE FROM revisions WHERE id <= ? AND task NOT IN ({spared})", (snapshot,))
                    self._db.execute(f"DELETE FROM patches WHERE snapshot <= ? AND task NOT IN ({spared})", (snapshot,))
                    self._db.execute(_UNUSED)
        self._db.executescript("PRAGMA incremental_vacuum")

    # Damage

    def require_whole(self) -> None:
        """Reads the whole store, and raises Damaged if any of it is."""
        self._db.require_whole()
        for (digest,) in self._db.execute("SELECT digest FROM contents"):
            self.data(Version(digest))

    def salvage(self, damaged: Path) -> None:
        """Fills a new store. The manifest is not copied: with a file missing from it, that file would pass for new."""
        with self.transaction():
            for digest, packed in readable_rows(damaged, "contents", "digest, data"):
                if (data := _unpacked(packed, digest)) is not None:
                    self.put(data)
            for table in ("revisions", "patches"):
                for row in readable_rows(damaged, table, "*"):
                    self._db.execute(f"INSERT OR IGNORE INTO {table} VALUES ({', '.join('?' * len(row))})", row)

    def continue_numbering_after(self, snapshot: int) -> None:
        """Makes every new revision later than a snapshot that was taken in a store which is now lost."""
        if self.latest < snapshot:
            with self.transaction():
                self._db.execute("DELETE FROM sqlite_sequence WHERE name = 'revisions'")
                self._db.execute("INSERT INTO sqlite_sequence VALUES ('revisions', ?)", (snapshot,))


def _unpacked(packed: bytes, digest: str) -> bytes | None:
    """None if the content is damaged."""
    try:
        data = zstandard.ZstdDecompressor().decompressobj().decompress(packed)  # It trusts no stated size.
    except (zstandard.ZstdError, TypeError) as error:
        log.info("A kept version of a file cannot be unpacked: %s", error)
        return None
    return data if digest_of(data) == digest else None


@lru_cache(maxsize=500)  # Each turn asks again for all the revisions of its task.
def _revision(row: tuple[Any, ...]) -> Revision:
    number, name, old, old_mode, new, new_mode, *credit, at = row
    return Revision(number, os.fsdecode(name), _version(old, old_mode), _version(new, new_mode), Credit(*credit), at)


def _columns(version: Version | None) -> tuple[str | None, int]:
    return (version.digest, version.mode) if version else (None, 0)


def _version(digest: str | None, mode: int) -> Version | None:
    return Version(digest, None, mode) if digest else None
