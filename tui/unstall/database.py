"""Opens the state folder's SQLite files, so that damage is named wherever it shows."""

import logging
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any, Self, TypeVar

from unstall.errors import UnstallError
from unstall.text import one_line

log = logging.getLogger(__name__)

T = TypeVar("T")

_DAMAGE_CODES = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
_MOST_BAD_READS = 400  # in a row; by then every possible row has been skipped


class Damaged(UnstallError):
    """A store holds nonsense."""


def damage_mark(path: Path) -> Path:
    """Whoever meets the damage leaves this, so that no start has to read the whole store to look for it."""
    return path.with_name(f"{path.name}.needs-rebuilding")


def inode(path: Path) -> int | None:
    """While a file is held open, no other can have its number."""
    try:
        return path.stat().st_ino
    except (FileNotFoundError, NotADirectoryError):
        return None


class _Cursor(sqlite3.Cursor):
    database: "Database"

    def _checked(self, method: Callable[..., T], *arguments: Any) -> T:
        try:
            return method(*arguments)
        except sqlite3.DatabaseError as error:
            # An error with no code is Python's own. An OperationalError of that kind is text that is not UTF-8.
            code = getattr(error, "sqlite_errorcode", None)
            if code & 0xFF in _DAMAGE_CODES if code else isinstance(error, sqlite3.OperationalError):
                raise self.database.report_damage(error) from error
            raise

    def execute(self, query: str, values: Any = (), /) -> Self:
        return self._checked(super().execute, query, values)

    def executemany(self, query: str, rows: Any, /) -> Self:
        return self._checked(super().executemany, query, rows)

    def executescript(self, script: str, /) -> sqlite3.Cursor:
        return self._checked(super().executescript, script)

    def __next__(self) -> Any:
        return self._checked(super().__next__)

    def fetchone(self) -> Any:
        return self._checked(super().fetchone)

    def fetchall(self) -> list[Any]:
        return self._checked(super().fetchall)


class Database(sqlite3.Connection):
    """A connection with no implicit transactions, which raises Damaged."""

    def __init__(self, path: Path, timeout: float) -> None:
        super().__init__(path, timeout=timeout, isolation_level=None)
        self._path = path
        self._inode = inode(path)

    @property
    def is_replaced(self) -> bool:
        """Whether another file, such as a rebuilt one, now stands where this one was opened."""
        return inode(self._path) not in (None, self._inode)

    def report_damage(self, cause: object) -> Damaged:
        try:
            if not self.is_replaced:
                damage_mark(self._path).touch()
        except OSError as error:
            log.warning("%s could not be marked as damaged: %s", self._path, error)
        advice = "`unstall run` rebuilds it from all that can still be read, and so does a worker that is running"
        return Damaged(f"{self._path} is damaged ({one_line(str(cause), 100)}). {advice}.")

    def _cursor(self) -> _Cursor:
        cursor = self.cursor(_Cursor)
        cursor.database = self
        return cursor

    def execute(self, query: str, values: Any = (), /) -> sqlite3.Cursor:
        return self._cursor().execute(query, values)

    def executemany(self, query: str, rows: Any, /) -> sqlite3.Cursor:
        return self._cursor().executemany(query, rows)

    def executescript(self, script: str, /) -> sqlite3.Cursor:
        return self._cursor().executescript(script)

    def value(self, query: str, *values: object) -> Any:
        """The first column of the first row, or None if there is no row."""
        row = self.execute(query, values).fetchone()
        return row[0] if row else None

    @property
    def used_bytes(self) -> int:
        pages = self.value("PRAGMA page_count") - self.value("PRAGMA freelist_count")
        return int(pages * self.value("PRAGMA page_size"))

    @contextmanager
    def transaction(self) -> Iterator[None]:
        with self:
            self.execute("BEGIN IMMEDIATE")
            yield

    def require_whole(self) -> None:
        """Reads all of the file."""
        finding = self.value("PRAGMA integrity_check(1)")
        if finding != "ok":
            raise self.report_damage(finding.splitlines()[-1])


@contextmanager
def opening(path: Path, what: str, timeout: float) -> Iterator[Database]:
    """Gives a connection to set up, and closes it if that fails: it would keep using a file that is to be rebuilt."""
    try:
        with ExitStack() as on_failure:
            database = on_failure.enter_context(closing(Database(path, timeout)))
            database.execute("PRAGMA synchronous = NORMAL")
            database.execute("PRAGMA cache_size = 64")  # pages: the system caches the file anyway
            database.execute("PRAGMA journal_size_limit = 8000000")
            yield database
            on_failure.pop_all()
    except sqlite3.DatabaseError as error:
        raise UnstallError(f"Cannot open {what} {path}: {error}. Check its rights and the disk's space.") from error


def readable_rows(path: Path, table: str, columns: str) -> Iterator[tuple[Any, ...]]:
    """The rows of a damaged file's table, less those on pages that cannot be read."""
    connection = sqlite3.connect(path)
    query = f"SELECT rowid, {columns} FROM {table} WHERE rowid > ? ORDER BY rowid LIMIT 1"
    last, bad_reads = 0, 0
    try:
        while bad_reads < _MOST_BAD_READS:
            try:
                connection.execute("PRAGMA writable_schema = ON")  # SQLite otherwise refuses a shortened file.
                row = connection.execute(query, (last,)).fetchone()
            except sqlite3.DatabaseError as error:
                if not bad_reads:
                    log.info("The rows of %s after row %d cannot be read: %s", table, last, error)
                last, bad_reads = last + 2 ** (bad_reads // 8), bad_reads + 1
                continue
            if row is None or row[0] <= last:
                return
            last, bad_reads = row[0], 0
            yield row[1:]
    finally:
        connection.close()
