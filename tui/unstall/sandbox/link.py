"""The worker's end of the runner."""

import asyncio
import json
from asyncio.subprocess import PIPE, Process
from contextlib import suppress
from typing import Any

import psutil

from unstall.errors import UnstallError
from unstall.processes import end_tree, out_of_reach
from unstall.sandbox.policy import Policy
from unstall.sandbox.support import runner_command
from unstall.text import one_line

_LONGEST_ANSWER = 1 << 20
_CLOSE_SECONDS = 3


class Link:
    def __init__(self, process: Process) -> None:
        assert process.stdin and process.stdout
        self._process, self._requests, self._answers = process, process.stdin, process.stdout
        self.pid = process.pid
        self.network = "open"  # or how it is closed: "namespace" or "ports"

    @classmethod
    async def start(cls, policy: Policy | None, environment: dict[str, str]) -> "Link":
        process = await asyncio.create_subprocess_exec(
            *runner_command(confined=bool(policy)),
            stdin=PIPE,
            stdout=PIPE,
            stderr=PIPE,
            cwd="/",
            env=out_of_reach(environment, policy.write) if policy else environment,
            start_new_session=True,
            limit=_LONGEST_ANSWER,
        )
        link = cls(process)
        try:
            if policy:
                paths = {"read": policy.read, "write": policy.write, "list": policy.listed}
                link.send({"network": policy.network} | {key: list(map(str, paths[key])) for key in paths})
                link.network = await link.receive()
            await link.receive()
        except EOFError:
            why = one_line((await process.communicate())[1].decode(errors="replace").strip().rpartition("\n")[2], 300)
            raise UnstallError(
                f"The sandbox could not start: {why}. To run commands unconfined, use `--sandbox off`."
                if policy
                else f"The process that runs commands could not start: {why}. `unstall doctor` checks the set-up."
            ) from None
        except asyncio.CancelledError:
            await link.close()
            raise
        return link

    @property
    def alive(self) -> bool:
        return self._process.returncode is None and not self._requests.is_closing() and not self._answers.at_eof()

    @property
    def has_jobs(self) -> bool:
        with suppress(psutil.Error):
            return self.alive and bool(psutil.Process(self.pid).children())
        return False

    def send(self, request: object) -> None:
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
            await asyncio.to_thread(end_tree, self.pid)
            await self._process.wait()
