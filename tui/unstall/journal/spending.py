"""What is spent each day, kept beside the workspaces' folders so that it outlives a damaged one.

Each process writes a file of its own, so none needs a lock, and a day's spend is the sum of that day's files.
"""

import logging
import uuid
from dataclasses import dataclass
from datetime import date, timedelta

import msgspec

from unstall.journal.folder import StateFolder, state_home
from unstall.records import Usage
from unstall.workspace.files import entries_of

log = logging.getLogger(__name__)

_FILE_BYTES = 512
_KEPT = timedelta(days=2)  # another worker's time zone may be a day behind


@dataclass(frozen=True, slots=True)
class Spend:
    workspace: str  # the name of its state folder
    usage: Usage
    day_usd: float | None  # the workspace's limit; None if it is not billed by the token


class DayLedger:
    """One process's part in one day."""

    def __init__(self, folder: StateFolder, day: date) -> None:
        self.day = day
        self.workspace = folder.path.name
        self._folder = state_home() / "spending"
        self._own = self._folder / f"{day}-{uuid.uuid4().hex[:12]}.json"

    def write(self, usage: Usage, day_usd: float | None) -> None:
        """In place: it is written several times a request, and replacing a file makes ext4 wait for the disk."""
        if not self._own.exists():
            self._folder.mkdir(mode=0o700, exist_ok=True)
            self._own.touch()
        with self._own.open("r+b", buffering=0) as file:
            file.write(msgspec.json.encode(Spend(self.workspace, usage, day_usd)).ljust(_FILE_BYTES))

    def of_others(self) -> list[Spend]:
        """What every other process has spent on this day, in any workspace."""
        names = (entry.name for entry in entries_of(self._folder) if entry.name.startswith(f"{self.day}-"))
        return [spend for name in names if name != self._own.name and (spend := _read(f"{self._folder}/{name}"))]

    def forget_old_days(self) -> None:
        for path in self._folder.glob("*"):
            if path.name.lstrip(".") < str(self.day - _KEPT):
                path.unlink(missing_ok=True)


def _read(path: str) -> Spend | None:
    try:
        with open(path, "rb", buffering=0) as file:
            return msgspec.json.decode(file.read(), type=Spend)
    except (FileNotFoundError, msgspec.DecodeError, UnicodeDecodeError) as error:  # A power cut can empty the file.
        log.debug("%s cannot be read: %s", path, error)
        return None
