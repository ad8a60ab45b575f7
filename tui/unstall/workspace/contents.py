"""A capped store of what files held, so that a change can be compared with what was there and be undone."""

import hashlib
import os
import sqlite3
import stat
import threading
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from unstall.records import Change, Version

CAP = 256_000_000  # bytes on disk, of which filling ahead may take half
LARGEST_STORED = 2_000_000
_LARGEST_HASHED = 64_000_000
_AT_ONCE = 200

_SCHEMA = """
PRAGMA journal_mode = WAL;
PRAGMA synchronous = NORMAL;
PRAGMA cache_size = 64;
CREATE TABLE IF NOT EXISTS files (
    name BLOB, signature INTEGER, digest TEXT, mode INTEGER, PRIMARY KEY (name, signature)
);
CREATE TABLE IF NOT EXISTS blobs (digest TEXT PRIMARY KEY, data BLOB);
CREATE TABLE IF NOT EXISTS origins (
    task TEXT, name BLOB, digest TEXT, mode INTEGER, new_digest TEXT, new_mode INTEGER, PRIMARY KEY (task, name)
);
"""


def signature(info: os.stat_result) -> int:
    """Differs after any edit: a program can set mtime back, but not ctime."""
    return hash((info.st_ctime_ns, info.st_mtime_ns, info.st_size, info.st_ino))


@dataclass(frozen=True, slots=True)
class Origin:
    """A file as a task found it, and as the task last left it. None: absent."""

    name: str
    found: Version | None
    latest: Version | None

    @property
    def changed(self) -> bool:
        return self.found != self.latest


class Contents:
    def __init__(self, root: Path, database: Path) -> None:
        self._root = root
        self._db = sqlite3.connect(database, check_same_thread=False)
        self._db.executescript(_SCHEMA)
        self._lock = threading.RLock()
        self._closing = threading.Event()
        self._backlog: list[Iterator[tuple[str, int]]] = []  # the newest last
        self._filler: threading.Thread | None = None
        self._size = self._tidied_size = self._measure()

    def close(self) -> None:
        self._closing.set()
        if filler := self._filler:
            filler.join()
        self._db.close()

    def known(self, name: str, wanted: int) -> Version | None:
        """The file as it was when it had this signature, without its text."""
        with self._lock:
            query = "SELECT digest, mode FROM files WHERE name = ? AND signature = ?"
            row = self._db.execute(query, (os.fsencode(name), wanted)).fetchone()
        return _version(*row) if row else None

    def data(self, digest: str) -> bytes | None:
        with self._lock:
            row = self._db.execute("SELECT data FROM blobs WHERE digest = ?", (digest,)).fetchone()
        return zlib.decompress(row[0]) if row else None

    def store(self, files: Iterable[tuple[str, int]]) -> None:
        """Stores each file that still has the given signature."""
        with self._lock, self._db:
            for name, wanted in files:
                if not self.known(name, wanted):
                    with suppress(FileNotFoundError, NotADirectoryError, PermissionError):
                        self._store(name, wanted)

    def _store(self, name: str, wanted: int) -> None:
        path = os.path.join(self._root, name)
        info = os.lstat(path)
        data = None
        if stat.S_ISLNK(info.st_mode):
            data = os.fsencode(os.readlink(path))
        elif stat.S_ISREG(info.st_mode) and info.st_size <= _LARGEST_HASHED:
            with open(path, "rb") as file:
                if info.st_size <= LARGEST_STORED:
                    data = file.read(LARGEST_STORED)
                else:
                    digest = hashlib.file_digest(file, "sha256").hexdigest()[:32]
        else:
            digest = f"{info.st_size}-{info.st_mtime_ns}"
        if signature(os.lstat(path)) != wanted:
            return
        if data is not None:
            digest = hashlib.sha256(data).hexdigest()[:32]
            if self._size < CAP:
                packed = zlib.compress(data, 1)
                added = self._db.execute("INSERT OR IGNORE INTO blobs VALUES (?, ?)", (digest, packed)).rowcount
                self._size += added * len(packed)
        self._size += len(name) + 100
        self._db.execute("INSERT INTO files VALUES (?, ?, ?, ?)", (os.fsencode(name), wanted, digest, info.st_mode))

    def fill(self, files: Iterator[tuple[str, int]], skips: Callable[[str], bool]) -> None:
        """Stores the first few files now, and the rest in the background."""
        first = list(islice(files, _AT_ONCE))
        self.store(self._worth_storing(first, skips))
        if len(first) < _AT_ONCE:
            return
        with self._lock:
            self._backlog.append(files)
            if not self._filler:
                self._filler = threading.Thread(target=self._drain, args=(skips,), name="contents", daemon=True)
                self._filler.start()

    def _worth_storing(self, files: list[tuple[str, int]], skips: Callable[[str], bool]) -> list[tuple[str, int]]:
        wanted = []
        for name, found in files:
            path = os.path.join(self._root, name)
            with suppress(OSError):
                if not (self.known(name, found) or skips(name) or os.lstat(path).st_size > LARGEST_STORED):
                    wanted.append((name, found))
        return wanted

    def _drain(self, skips: Callable[[str], bool]) -> None:
        # The pause between batches leaves the interpreter to the turn.
        while not self._closing.wait(0.02):
            with self._lock:
                if not self._backlog or self._size > CAP / 2:
                    self._backlog, self._filler = [], None
                    return
                if not (batch := list(islice(self._backlog[-1], 100))):
                    self._backlog.pop()
            with suppress(sqlite3.Error, OSError):  # The worker meets a full disk itself, and reports it.
                self.store(self._worth_storing(batch, skips))

    def tidy(self, is_current: Callable[[str, int], bool]) -> None:
        """Once the store has grown by a tenth of its cap, drops what no file holds and no task can go back to."""
        if self._size < self._tidied_size + CAP / 10 and self._size < CAP:
            return
        with self._lock, self._db:
            rows = self._db.execute("SELECT rowid, name, signature FROM files")
            old = [(row,) for row, name, found in rows if not is_current(os.fsdecode(name), found)]
            self._db.executemany("DELETE FROM files WHERE rowid = ?", old)
            self._db.execute(
                "DELETE FROM blobs WHERE digest NOT IN "
                "(SELECT digest FROM files UNION SELECT digest FROM origins WHERE digest NOT NULL)"
            )
            self._size = self._tidied_size = self._measure()

    def _measure(self) -> int:
        pages, free, size = (
            self._db.execute(f"PRAGMA {name}").fetchone()[0] for name in ("page_count", "freelist_count", "page_size")
        )
        return int((pages - free) * size)

    # What each open task changed

    def note_origins(self, task: str, changes: Iterable[Change]) -> None:
        rows = [
            (task, os.fsencode(change.path), *_columns(change.before), *_columns(change.after)) for change in changes
        ]
        with self._lock, self._db:
            # If someone else edited the file since the task last did, going back stops at their version.
            self._db.executemany(
                "DELETE FROM origins WHERE task = ? AND name = ? AND new_digest IS NOT ?", [row[:3] for row in rows]
            )
            self._db.executemany(
                "INSERT INTO origins VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT (task, name) "
                "DO UPDATE SET new_digest = excluded.new_digest, new_mode = excluded.new_mode",
                rows,
            )

    def origins(self, task: str) -> list[Origin]:
        with self._lock:
            rows = self._db.execute("SELECT * FROM origins WHERE task = ? ORDER BY name", (task,)).fetchall()
        return [Origin(os.fsdecode(row[1]), _version(*row[2:4]), _version(*row[4:])) for row in rows]

    def forget_origins(self, task: str) -> None:
        with self._lock, self._db:
            self._db.execute("DELETE FROM origins WHERE task = ?", (task,))


def _columns(version: Version | None) -> tuple[str | None, int]:
    return (version.digest, version.mode) if version else (None, 0)


def _version(digest: str | None, mode: int) -> Version | None:
    return Version(digest, None, mode) if digest else None
