"""Where a workspace's state lives: outside the workspace, and readable by its user alone."""

import hashlib
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import platformdirs
from filelock import FileLock, Timeout

from unstall.errors import UnstallError

FORMAT = 2  # of the journal, and of all else in the folder
_LITTER_SECONDS = 60


def state_home() -> Path:
    return platformdirs.user_state_path("unstall")


@dataclass(frozen=True, slots=True)
class StateFolder:
    path: Path

    @classmethod
    def of(cls, root: Path) -> "StateFolder":
        """The folder for a workspace, given by its resolved path. Nothing is created."""
        digest = hashlib.sha256(os.fsencode(root)).hexdigest()[:12]
        return cls(state_home() / "workspaces" / f"{root.name[:40]}-{digest}")

    @classmethod
    def all(cls) -> list["StateFolder"]:
        return [cls(path) for path in sorted(state_home().glob("workspaces/*/"))]

    @property
    def journal(self) -> Path:
        return self.path / "journal.db"

    @property
    def snapshots(self) -> Path:
        return self.path / "snapshots.db"

    @property
    def status(self) -> Path:
        return self.path / "live" / "status.json"

    @property
    def allowed_hosts(self) -> Path:
        return self.path / "allowed-hosts"

    @property
    def inbox(self) -> Path:
        return self.path / "inbox"

    @property
    def monitors(self) -> Path:
        return self.path / "monitors"

    @property
    def alive(self) -> Path:
        """Touched while a command of the agent's runs. After a crash its time says when that command ended."""
        return self.path / "alive"

    @property
    def lock(self) -> Path:
        return self.path / "worker.lock"

    @property
    def log(self) -> Path:
        return self.path / "worker.log"

    def create(self) -> None:
        for path in (state_home(), self.path, self.status.parent, self.inbox, self.monitors):
            path.mkdir(mode=0o700, parents=True, exist_ok=True)

    @contextmanager
    def held(self) -> Iterator[None]:
        """Holds the lock that makes this process the workspace's only worker."""
        self.create()
        try:
            # The short wait outlasts a `has_worker` probe from another process.
            lock = FileLock(self.lock).acquire(timeout=0.5)
        except Timeout:
            raise UnstallError(
                "A worker is already running in this workspace. Attach to it with `unstall`, "
                "or end it with `unstall stop`."
            ) from None
        with lock:
            yield

    def remove_litter(self) -> None:
        """Killed processes leave half-written files and the locks of monitors. Only the worker calls this."""
        drafts = (path for folder in (self.path, self.status.parent, self.inbox) for path in folder.glob(".*.[0-9]*"))
        for path in (*drafts, *self.monitors.iterdir()):
            with suppress(FileNotFoundError):  # Its owner is alive, and has just finished with it.
                if path.stat().st_mtime < time.time() - _LITTER_SECONDS and not is_locked(path):
                    path.unlink()

    def setting_up(self) -> FileLock:
        """A lock under which to create the journal, which a worker and a monitor may both try at once."""
        return FileLock(self.path / "setup.lock")

    def has_worker(self) -> bool:
        return is_locked(self.lock)


def is_locked(path: Path) -> bool:
    if not path.exists():
        return False
    try:
        with FileLock(path, timeout=0):
            return False
    except Timeout:
        return True


def replace_file(path: Path, data: bytes) -> None:
    """Writes a state file so that a reader sees all of it or none."""
    partial = path.with_name(f".{path.name}.{os.getpid()}")
    partial.write_bytes(data)
    partial.replace(path)
