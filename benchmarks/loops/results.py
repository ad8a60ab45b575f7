"""Results are JSON lines, appended as they come, so that a run can be stopped and resumed."""

from pathlib import Path
from typing import TypeVar

import msgspec

Result = TypeVar("Result", bound=msgspec.Struct)


def read_results(path: Path, kind: type[Result]) -> list[Result]:
    return msgspec.json.Decoder(kind).decode_lines(path.read_bytes()) if path.exists() else []


def append_result(path: Path, result: msgspec.Struct) -> None:
    with path.open("ab") as file:
        file.write(msgspec.json.encode(result) + b"\n")
