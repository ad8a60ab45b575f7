"""One opening of the monitor: its workspace, its settings, and the worker that it may have started."""

import logging
import subprocess
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from unstall.app.remembered import recall, remember
from unstall.app.styled_text import mask_secrets_of
from unstall.errors import UnstallError
from unstall.journal.folder import StateFolder
from unstall.journal.inbox import Command, send
from unstall.journal.launch import start_worker
from unstall.journal.status import Status, read_status
from unstall.settings import Settings

log = logging.getLogger(__name__)


class Mode(NamedTuple):
    start: bool = False  # without the first-run page
    attach_only: bool = False  # it starts no worker until the person asks for one
    read_only: bool = False
    watching: bool = False  # its worker is `unstall watch`, not `unstall run`
    temporary: bool = False  # it cannot detach, and its worker stops with it
    ends_on_review: bool = False  # the review opens by itself once nothing more can run
    banner: str = ""  # stays on screen


class Session:
    def __init__(
        self, root: Path, flags: Mapping[str, object], settings: Settings, task_file: Path | None, mode: Mode
    ) -> None:
        self.root = root
        self.flags = flags
        self.settings = settings
        self.task_file = task_file
        self.mode = mode
        self.folder = StateFolder.of(root)
        self.process: subprocess.Popen[bytes] | None = None
        mask_secrets_of(self.root)

    @property
    def owns_worker(self) -> bool:
        return self.process is not None and self.process.poll() is None

    def worker_flags(self) -> dict[str, object]:
        flags = dict(self.flags)
        project = recall(self.folder).project
        if self.mode.watching:
            flags["headless"] = True
        elif project and not self.settings.project and Path(project).is_dir():
            flags["project"] = (project,)
        return flags

    def start_worker(self) -> None:
        self.process = start_worker(self.root, self.worker_flags(), "watch" if self.mode.watching else "run")
        if not self.mode.watching:
            remember(self.folder, welcomed=True)

    def stop_worker(self) -> None:
        """Asks the worker that this monitor started to stop."""
        if self.process and self.owns_worker:
            try:
                send(self.folder, Command("stop"))
            except (UnstallError, OSError) as error:  # It is still starting, or the disk is full.
                log.debug("The worker cannot be asked to stop, so it gets a signal: %s", error)
                self.process.terminate()

    def wait_for_worker(self, seconds: float) -> None:
        if self.process:
            with suppress(subprocess.TimeoutExpired):
                self.process.wait(seconds)

    def status(self, *, starting: bool = False) -> Status:
        """The worker's own word, or what its process shows while it has not spoken."""
        blank = Status(str(self.root), watching=self.mode.watching, note="No worker has run here yet.")
        status = read_status(self.folder) or blank
        if status.state != "stopped" and status.pid != 0:
            return status
        if starting or (self.process and self.owns_worker and status.pid != self.process.pid):
            return replace(status, state="starting", note="", pid=0, permission="", half_done=())
        if complaint := self._complaint():
            return replace(status, state="failed", note=complaint, pid=0)
        return status

    def _complaint(self) -> str:
        """What a worker that failed printed last."""
        if self.process is None or self.process.returncode not in (1, 2):
            return ""
        try:
            printed = self.folder.log.read_text(errors="replace").strip()
        except OSError as error:
            log.debug("Cannot read why the worker failed: %s", error)
            return ""
        _, found, sentence = f"\n{printed}".rpartition("\nError: ")
        if found or not printed:
            return sentence.strip()
        return f"The worker crashed: {printed.splitlines()[-1]} See {self.folder.log}."
