"""What the monitor remembers from one opening to the next."""

import logging
from pathlib import Path
from typing import TypeVar

import msgspec

from unstall.journal.folder import StateFolder, replace_file, state_home

log = logging.getLogger(__name__)

T = TypeVar("T")


class Remembered(msgspec.Struct):
    """Of one workspace."""

    welcomed: bool = False
    project: str = ""  # ACTIVE_PROJECT, accepted as `--project`
    seen: int = 0  # the last turn that the person saw end
    report_since: float = 0  # `unstall report` last showed the tasks that ended between these two times
    report_until: float = 0


class ThemeChoice(msgspec.Struct):
    """Of all workspaces."""

    name: str = ""
    over: str = ""  # the `theme` setting at the time: changing that setting is a newer choice


def recall(folder: StateFolder) -> Remembered:
    return _read(folder.path / "monitor.json", Remembered)


def remember(folder: StateFolder, **changes: object) -> None:
    _write(folder.path / "monitor.json", msgspec.structs.replace(recall(folder), **changes))


def chosen_theme(setting: str) -> str:
    choice = _read(state_home() / "theme.json", ThemeChoice)
    return choice.name if choice.over == setting else ""


def choose_theme(name: str, setting: str) -> None:
    _write(state_home() / "theme.json", ThemeChoice(name, setting))


def _read(path: Path, kind: type[T]) -> T:
    try:
        return msgspec.json.decode(path.read_bytes(), type=kind)
    except (OSError, msgspec.DecodeError) as error:
        log.debug("Nothing is remembered from %s: %s", path, error)
        return kind()


def _write(path: Path, value: object) -> None:
    try:
        replace_file(path, msgspec.json.encode(value))
    except OSError as error:  # On a full disk the screen matters more than what it remembers.
        log.debug("Cannot write %s: %s", path, error)
