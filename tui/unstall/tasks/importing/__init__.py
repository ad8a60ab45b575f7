"""Turns the plans of other tools into tasks. Each format is one file, with `recognises` and `read`."""

import json
import re
from pathlib import Path

import msgspec

from unstall.errors import UnstallError
from unstall.tasks.batch import NewTask
from unstall.tasks.importing import beads, github, ralph, task_master

LARGEST = 50_000_000  # bytes

_JSON_START = re.compile(r"\s*(?:\{|\[\s*(?:\{|\]\s*$))")
_SPACE = re.compile(r"[\s\ufeff]*")
_FORMATS = {"Ralph": ralph, "Task Master": task_master, "GitHub": github, "beads": beads}
_UNKNOWN = (
    "it is none of Ralph's prd.json, Task Master's tasks.json, beads' JSONL and the output of "
    "`gh issue list --json number,title,body,labels,state`. For any other plan, use `unstall plan FILE`."
)


def is_foreign(path: Path, text: str) -> bool:
    """Whether the file is another tool's data, and not Markdown."""
    return path.suffix.lower() in (".json", ".jsonl") or bool(_JSON_START.match(text))


def read_foreign(text: str, name: str, tag: str = "") -> tuple[str, list[NewTask]]:
    """The name of the tool that wrote the text, and its tasks. `tag` chooses among Task Master's lists."""
    if not text.strip():
        raise UnstallError(f"Cannot import {name}: it is empty.")
    try:
        records = _records(text)
        if not records:
            return "an empty list", []
        for tool, form in _FORMATS.items():
            if form.recognises(records[0]):
                return tool, task_master.read(records, tag) if form is task_master else form.read(records)
    except json.JSONDecodeError as error:
        problem = f"line {error.lineno} is not valid JSON ({error.msg})." if "{" in text else _UNKNOWN
        raise UnstallError(f"Cannot import {name}: {problem}") from error
    except (msgspec.ValidationError, RecursionError) as error:
        raise UnstallError(f"Cannot import {name}: {error}.") from error
    raise UnstallError(f"Cannot import {name}: {_UNKNOWN}")


def _records(text: str) -> list[object]:
    """The objects of a JSON array, of JSON lines, or of several documents in a row."""
    decoder = json.JSONDecoder(strict=False, object_hook=_without_nulls)
    records: list[object] = []
    position = 0
    while (space := _SPACE.match(text, position)) and space.end() < len(text):
        value, position = decoder.raw_decode(text, space.end())
        records += value if isinstance(value, list) else [value]
    return records


def _without_nulls(fields: dict[str, object]) -> dict[str, object]:
    """A null means what a missing field does."""
    return {name: value for name, value in fields.items() if value is not None}
