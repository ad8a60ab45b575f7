"""Runs git outside the sandbox. Only plumbing is run, and only on a git folder whose settings have been checked."""

import logging
import os
import shutil
import subprocess
from collections.abc import Collection, Iterable
from pathlib import Path

from unstall.processes import out_of_reach

log = logging.getLogger(__name__)

_NO_PROGRAMS = ("-c", "core.fsmonitor=false", "-c", "protocol.allow=never")
_NO_HOOKS = ("-c", f"core.hooksPath={os.devnull}")
_SECONDS = 120


class Git:
    def __init__(self, writable: Collection[Path]) -> None:
        """`writable` is where commands could plant a `git` of their own."""
        ours = {name: value for name, value in os.environ.items() if not name.startswith("GIT_") or "CONFIG" in name}
        self._environment = out_of_reach(ours, writable) | {"GIT_NO_REPLACE_OBJECTS": "1", "GIT_NO_LAZY_FETCH": "1"}
        self._program = shutil.which("git", path=self._environment.get("PATH", os.defpath))

    @property
    def is_installed(self) -> bool:
        return bool(self._program)

    def run(self, *arguments: str | Path, given: bytes = b"") -> str | None:
        """What it printed, or None if it failed."""
        if not self._program:
            return None
        command = [self._program, *_NO_PROGRAMS, *map(str, arguments)]
        try:
            done = subprocess.run(
                command, input=given, capture_output=True, cwd="/", env=self._environment, timeout=_SECONDS, check=True
            )
        except subprocess.SubprocessError as error:
            log.debug("git failed: %s", error)
            return None
        return os.fsdecode(done.stdout)

    def run_in(self, git_folder: Path, *arguments: str | Path, lines: Iterable[str] = ()) -> str | None:
        given = os.fsencode("".join(f"{line}\n" for line in lines))
        return self.run(*_NO_HOOKS, *at(git_folder), *arguments, given=given)


def at(git_folder: Path) -> tuple[str, str]:
    """The options that name a git folder. Its own work tree is not needed, and may be gone."""
    return f"--git-dir={git_folder}", f"--work-tree={git_folder}"
