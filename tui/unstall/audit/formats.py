"""Opens a transcript file, and tells its format by what it holds."""

import codecs
import itertools
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from unstall.agents.transcripts.base import Item, Reader, Record, parse
from unstall.agents.transcripts.claude_code import ClaudeCodeReader
from unstall.agents.transcripts.codex_exec import CodexExecReader
from unstall.agents.transcripts.codex_rollout import CodexRolloutReader
from unstall.agents.transcripts.openclaw import OpenClawReader
from unstall.agents.transcripts.openclaw_sqlite import HEADER, Database, SessionRows
from unstall.errors import UnstallError

READERS: tuple[type[Reader], ...] = (OpenClawReader, CodexExecReader, CodexRolloutReader, ClaudeCodeReader)
MAX_LINE = 16 * 2**20
_LINES_SEARCHED = 1000


def conversations(path: Path) -> Iterator[tuple[Reader, Iterator[Item]]]:
    """Each conversation in the file, with its reader. Read one to its end before taking the next."""
    with path.open("rb") as file:
        if file.peek(len(HEADER)).startswith(HEADER):
            yield from _sessions(Database(path))
            return
        records = _records(file)
        for passed, record in enumerate(itertools.islice(records, _LINES_SEARCHED)):
            if kind := next((kind for kind in READERS if record and kind.recognizes(record)), None):
                reader = kind()
                reader.skipped = passed
                yield reader, _items(reader, itertools.chain([record], records))
                return
    formats = ", ".join(kind.format for kind in READERS)
    raise UnstallError(f"{path} is not a transcript in a known format. The formats are {formats}.")


def _sessions(database: Database) -> Iterator[tuple[Reader, Iterator[Item]]]:
    for session in database.sessions():
        reader = OpenClawReader()
        yield reader, _items(reader, SessionRows(database, session).records())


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
