"""Starts a worker that outlives the terminal."""

import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path

from unstall.journal.folder import StateFolder


def start_worker(root: Path, flags: Mapping[str, object], command: str = "run") -> subprocess.Popen[bytes]:
    """Runs `unstall COMMAND ROOT FLAGS` in a session of its own. Its errors go to the state folder's log."""
    folder = StateFolder.of(root)
    folder.create()
    arguments = command_line(command, flags, str(root))
    folder.log.write_bytes(b"")
    with folder.log.open("ab") as log:
        return subprocess.Popen(
            arguments, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=log, start_new_session=True
        )


def command_line(command: str, flags: Mapping[str, object], *first: str) -> list[str]:
    # -P: a module in the workspace must never be imported in place of ours.
    arguments = [sys.executable, "-P", "-m", "unstall", command, *first]
    for name, value in flags.items():
        flag = "--" + name.replace("_", "-")
        values = value if isinstance(value, tuple | list) else [value]
        arguments += [flag if item is True else f"{flag}={item}" for item in values]
    return arguments
