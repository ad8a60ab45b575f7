"""Opens a transcript file, and tells its format by what it holds."""

import codecs
import io
import itertools
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

import zstandard

from unstall.agents.transcripts.base import Began, Item, Reader, Record, parse
from unstall.agents.transcripts.claude_code import ClaudeCodeReader
from unstall.agents.transcripts.claude_session import ClaudeSessionReader
from unstall.agents.transcripts.codex_exec import CodexExecReader
from unstall.agents.transcripts.codex_rollout import CodexRolloutReader
from unstall.agents.transcripts.openclaw import OpenClawReader
from unstall.agents.transcripts.openclaw_sqlite import HEADER, Database, SessionRows
from unstall.errors import UnstallError

READERS: tuple[type[Reader], ...] = (
    OpenClawReader,
    CodexExecReader,
    CodexRolloutReader,
    ClaudeCodeReader,
    ClaudeSessionReader,
)
MAX_LINE = 16 * 2**20
_LINES_SEARCHED = 1000
_ZSTD = b"\x28\xb5\x2f\xfd"  # how a compressed file begins


def conversations(path: Path, since: float = 0) -> Iterator[tuple[Reader, Iterator[Item]]]:
    """Each conversation in the file, with its reader. Read one to its end before taking the next.

    Turns that began before `since` are left out.
    """
    for reader, records in _recorded(path, since):
        items = _items(reader, records)
        yield reader, _recent(items, since) if since else items


def _recorded(path: Path, since: float) -> Iterator[tuple[Reader, Iterator[Record | None]]]:
    with path.open("rb") as file:
        if file.peek(len(HEADER)).startswith(HEADER):
            yield from _sessions(Database(path), since)
            return
        records = _unpacked(file, path) if file.peek(len(_ZSTD)).startswith(_ZSTD) else _records(file)
        for passed, record in enumerate(itertools.islice(records, _LINES_SEARCHED)):
            if kind := next((kind for kind in READERS if record and kind.recognizes(record)), None):
                reader = kind()
                reader.skipped = passed
                yield reader, itertools.chain([record], records)
                return
    formats = ", ".join(kind.format for kind in READERS)
    raise UnstallError(f"{path} is not a transcript in a known format. The formats are {formats}.")


def _sessions(database: Database, since: float) -> Iterator[tuple[Reader, Iterator[Record | None]]]:
    for session in database.sessions():
        rows = SessionRows(database, session)
        if not since or not 0 < rows.last_time() < since:
            yield OpenClawReader(), rows.records()


def _unpacked(file: BinaryIO, path: Path) -> Iterator[Record | None]:
    """Codex compresses its older rollouts."""
    try:
        with zstandard.open(file, closefd=False) as stream:
            yield from _records(io.BufferedReader(stream))
    except zstandard.ZstdError as error:
        raise UnstallError(f"Cannot unpack {path}: {error}.") from error


def _recent(items: Iterator[Item], since: float) -> Iterator[Item]:
    is_recent = True
    for item in items:
        if isinstance(item, Began):
            is_recent = not 0 < item.time < since
        if is_recent:
            yield item


def _records(file: BinaryIO) -> Iterator[Record | None]:
    while line := file.readline(MAX_LINE):
        if len(line) == MAX_LINE and not line.endswith(b"\n"):
            while line and not line.endswith(b"\n"):
                line = file.readline(2**20)
            yield None
        elif not line.isspace():
            yield parse(line.removeprefix(codecs.BOM_UTF8))


def _items(reader: Reader, records: Iterator[Record | None]) -> Iterator[Item]:
    for record in records:
        yield from reader.feed(record)
    yield from reader.finish()
