"""Where a workspace's state lives: outside the workspace, and readable by its user alone."""

import fcntl
import hashlib
import os
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import platformdirs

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
        from filelock import FileLock, Timeout  # Loading it would delay the monitor's first frame.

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

    def setting_up(self) -> AbstractContextManager[object]:
        """A lock under which to create the journal, which a worker and a monitor may both try at once."""
        return holding(self.path / "setup.lock")

    def has_worker(self) -> bool:
        return is_locked(self.lock)


@contextmanager
def holding(path: Path) -> Iterator[None]:
    """Waits for the lock on the file, however long that takes."""
    with path.open("ab") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield


def is_locked(path: Path) -> bool:
    """It asks for a shared lock, so that two who look at once do not take each other for the holder."""
    try:
        with path.open("rb") as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except FileNotFoundError:
        return False
    except BlockingIOError:
        return True
    return False


def replace_file(path: Path, data: bytes) -> None:
    """Writes a state file so that a reader sees all of it or none."""
    partial = path.with_name(f".{path.name}.{os.getpid()}")
    partial.write_bytes(data)
    partial.replace(path)
