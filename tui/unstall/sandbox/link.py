"""The worker's end of the runner."""

import asyncio
import json
import logging
import socket
import sys
from asyncio.subprocess import PIPE, Process
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil

from unstall.errors import UnstallError
from unstall.processes import end_tree
from unstall.text import one_line

log = logging.getLogger(__name__)

RUNNER = Path(__file__).with_name("runner.py")
# Isolated, so that no variable or folder of the workspace's can put code into it.
PYTHON = (sys.executable, "-I", "-S", "-B", "-X", "utf8")
RUNNER_COMMAND = (*PYTHON, str(RUNNER))

_LONGEST_ANSWER = 1 << 20
_START_SECONDS = 60
_CLOSE_SECONDS = 3


class RunnerFailed(UnstallError):
    """The runner could not start. The message is the last thing that it said."""


class Link:
    runner: psutil.Process  # which a back end may have started several processes down
    proxy_url: str  # by which commands reach the proxy

    def __init__(self, process: Process) -> None:
        assert process.stdin and process.stdout
        self._process, self._requests, self._answers = process, process.stdin, process.stdout

    @classmethod
    async def start(
        cls,
        command: Sequence[str],
        environment: Mapping[str, str],
        *,
        cwd: Path = Path("/"),
        first_line: str = "",
        inherited: socket.socket | None = None,
    ) -> "Link":
        """`command` ends up running RUNNER_COMMAND. `first_line` and `inherited` are for what comes before that."""
        process = await asyncio.create_subprocess_exec(
            *command,
            stdin=PIPE,
            stdout=PIPE,
            stderr=PIPE,
            cwd=cwd,
            env=environment,
            pass_fds=[inherited.fileno()] if inherited else [],
            start_new_session=True,
            limit=_LONGEST_ANSWER,
        )
        link = cls(process)
        try:
            if first_line:
                link._requests.write(f"{first_line}\n".encode())
            link.proxy_url = await asyncio.wait_for(link.receive(), _START_SECONDS)
            link.runner = _find_runner(process.pid)
        except (EOFError, TimeoutError, ValueError, psutil.Error):
            await link.close()
            raise RunnerFailed(await link._last_words()) from None
        except asyncio.CancelledError:
            await link.close()
            raise
        return link

    @property
    def alive(self) -> bool:
        return self._process.returncode is None and not self._requests.is_closing() and not self._answers.at_eof()

    @property
    def has_children(self) -> bool:
        try:
            # psutil would read every process of the machine, on every turn.
            pid = self.runner.pid
            return self.alive and bool(Path(f"/proc/{pid}/task/{pid}/children").read_text().split())
        except (psutil.Error, OSError) as error:
            log.debug("The runner has just ended: %s", error)
            return False

    def send(self, *request: object) -> None:
        self._requests.write(json.dumps(request).encode() + b"\n")

    async def receive(self) -> Any:
        """Raises EOFError if the runner has ended."""
        return json.loads(await self._answers.readuntil())

    async def close(self) -> None:
        """The runner ends every process under it, and then itself."""
        self._requests.close()
        with suppress(TimeoutError):
            await asyncio.wait_for(self._process.wait(), _CLOSE_SECONDS)
        if self._process.returncode is None:
            await asyncio.to_thread(end_tree, self._process.pid)
            await self._process.wait()

    async def _last_words(self) -> str:
        assert self._process.stderr
        said = (await self._process.stderr.read(_LONGEST_ANSWER)).decode(errors="replace")
        return one_line(said.strip().rpartition("\n")[2], 300) or "it gave no reason"


def _find_runner(pid: int) -> psutil.Process:
    """No command has run yet, so the runner is the innermost process that names it."""
    top = psutil.Process(pid)
    return [process for process in (top, *top.children(recursive=True)) if str(RUNNER) in process.cmdline()][-1]
