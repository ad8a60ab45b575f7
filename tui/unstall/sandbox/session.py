"""One life of the runner: its sandbox, its proxy, and the commands that it starts."""

import asyncio
import os
import secrets
import shlex
import sys
from collections.abc import Coroutine, Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeVar

from unstall.errors import UnstallError
from unstall.host import Host
from unstall.processes import end_tagged, has_tagged, out_of_reach
from unstall.sandbox.backend import Backend, Isolation, Sandbox
from unstall.sandbox.environment import with_proxy
from unstall.sandbox.hosts import AllowedHosts
from unstall.sandbox.link import RUNNER_COMMAND, Link, RunnerFailed
from unstall.sandbox.policy import Policy
from unstall.sandbox.proxy import Proxy
from unstall.sandbox.traffic import Traffic, lost_packets

T = TypeVar("T")

_ANSWER_SECONDS = 5
_PROOF_SECONDS = 60
_UNCONFINED = "To run commands unconfined, use `--sandbox off`."
_RUNNER_LOST = "A command was cut off, because the process that runs commands was killed or stopped."


@dataclass(frozen=True, slots=True)
class Result:
    output: str  # standard output and error together; of a long one, the start and the end
    exit_code: int | None  # None if it did not end by itself
    timed_out: bool = False
    denied: str = ""  # if it failed because of the sandbox: why, and what opens it
    refused: tuple[Host, ...] = ()  # the hosts that it needed, and that the person could allow

    def with_notes(self, notes: Iterable[str]) -> "Result":
        lines = "".join(f"\n[{note}]" for note in notes)
        return replace(self, output=f"{self.output.rstrip()}{lines}\n".lstrip("\n")) if lines else self


class Session:
    def __init__(self, sandbox: Sandbox, environment: Mapping[str, str], inodes: dict[Path, int | None]) -> None:
        """`inodes` are those of the paths that the sandbox opened or protected."""
        self._link = sandbox.link
        self.isolation: Isolation = sandbox.isolation
        self._tag = _new_tag("SHELL")
        self._environment = {**environment, self._tag: "1"}
        self._proxy: Proxy | None = None
        self._hosts: AllowedHosts | None = None
        self._inodes = inodes
        # While a file is held open, no file that replaces it can be given its number.
        self._read_only = {path: os.open(path, os.O_RDONLY | os.O_NONBLOCK) for path in sandbox.read_only}

    @classmethod
    async def unconfined(cls, environment: Mapping[str, str], temporary: Path) -> "Session":
        try:
            return cls(
                Sandbox(await Link.start(RUNNER_COMMAND, environment)), environment, {temporary: _inode(temporary)}
            )
        except RunnerFailed as error:
            raise UnstallError(
                f"The process that runs commands could not start: {error}. `unstall doctor` checks the set-up."
            ) from None

    @classmethod
    async def confined(
        cls, backend: Backend, policy: Policy, environment: Mapping[str, str], hosts: AllowedHosts, private: Path
    ) -> "Session":
        """`private` is a folder that commands must not be able to write."""
        inodes = {path: _inode(path) for path in (*policy.read, *policy.write, *policy.read_only)}
        try:
            sandbox = await backend.start(policy, out_of_reach(environment, policy.write), private)
        except RunnerFailed as error:
            raise UnstallError(f"The sandbox ({backend.name}) could not start: {error}. {_UNCONFINED}") from None
        if sandbox.proxy_listener:
            environment = with_proxy(environment, sandbox.link.proxy_url, has_loopback=sandbox.isolation != "ports")
        session = cls(sandbox, environment, inodes)
        try:
            if sandbox.proxy_listener:
                session._hosts, session._proxy = hosts, Proxy(hosts)
                await session._proxy.serve(sandbox.proxy_listener)
            await session._prove(backend, private)
        except BaseException:
            await session.close()
            raise
        return session

    @property
    def alive(self) -> bool:
        return self._link.alive

    @property
    def has_jobs(self) -> bool:
        # Only on Linux does an orphan become the runner's child.
        return self._link.has_children if sys.platform == "linux" else has_tagged(self._tag)

    @property
    def search_path(self) -> str:
        return self._environment.get("PATH", os.defpath)

    def replaced_paths(self) -> set[Path]:
        return {path for path, inode in self._inodes.items() if _inode(path) != inode}

    def still_read_only(self) -> list[Path]:
        """A file that is replaced from outside, as git replaces its config, loses its protection."""
        return [path for path in self._read_only if _inode(path) == self._inodes[path]]

    async def run(self, command: str, cwd: Path, timeout: float, env: Mapping[str, str]) -> tuple[Result, Traffic]:
        """Raises UnstallError if the runner was lost."""
        lost_before = self._lost_packets()
        if self._proxy:
            self._proxy.take_refusals()  # those of background jobs
        tag = _new_tag("COMMAND")
        local_ports = self._hosts.local_ports() if self._hosts and self.isolation == "namespace" else []
        self._link.send("run", command, str(cwd), {**self._environment, **env, tag: "1", "PWD": str(cwd)}, local_ports)
        started = asyncio.create_task(self._receive())
        ended = asyncio.create_task(self._ended(started))
        try:
            await asyncio.wait([ended], timeout=timeout)
        finally:
            if cut_short := not ended.done():
                await despite_cancelling(self._end(started, ended, tag))
        if not (result := ended.result()):
            raise UnstallError(_RUNNER_LOST)
        refusals = self._proxy.take_refusals() if self._proxy else []
        traffic = Traffic(self.isolation, refusals, self._lost_packets() > lost_before, local_ports)
        return Result(result.output, None, timed_out=True) if cut_short else result, traffic

    async def close(self) -> None:
        await self._link.close()
        await asyncio.to_thread(end_tagged, self._tag)  # in case the runner was killed before it could
        if self._proxy:
            await self._proxy.close()
        while self._read_only:
            os.close(self._read_only.popitem()[1])

    async def _prove(self, backend: Backend, private: Path) -> None:
        """A sandbox that starts may still confine nothing, so it is given a write that it must refuse."""
        probe = private / "probe"
        probe.write_bytes(b"")
        try:
            command = f"echo written >> {shlex.quote(str(probe))}; echo tried"
            result, _ = await self.run(command, Path("/"), _PROOF_SECONDS, {})
            if probe.read_bytes():
                raise UnstallError(f"The sandbox ({backend.name}) let a command write {probe}. {_UNCONFINED}")
            if "tried" not in result.output:
                raise UnstallError(f"The sandbox ({backend.name}) runs no command: {result.output} {_UNCONFINED}")
        finally:
            probe.unlink(missing_ok=True)

    async def _receive(self) -> Any:
        """None if the runner was lost."""
        try:
            return await self._link.receive()
        except EOFError:
            return None

    async def _ended(self, started: asyncio.Task[Any]) -> Result | None:
        await started
        if answer := await self._receive():
            return Result(*answer)
        await self._link.close()
        await asyncio.to_thread(end_tagged, self._tag)
        return None

    async def _end(self, started: asyncio.Task[Any], ended: asyncio.Task[Result | None], tag: str) -> None:
        await asyncio.wait([started], timeout=_ANSWER_SECONDS)
        await asyncio.to_thread(end_tagged, tag)
        # For what has dropped the tag. The runner does it, as the pids that it knows may be those of a namespace.
        self._link.send("kill")
        await asyncio.wait([ended], timeout=_ANSWER_SECONDS)
        if not ended.done():
            await self._link.close()
        await ended

    def _lost_packets(self) -> int:
        return lost_packets(self._link.runner.pid) if self.isolation == "namespace" else 0


async def despite_cancelling(step: Coroutine[Any, Any, T] | asyncio.Task[T]) -> T:
    """Finishes the step, and only then passes a cancellation on. The next command must find nothing half done."""
    task = asyncio.ensure_future(step)
    try:
        return await asyncio.shield(task)
    except asyncio.CancelledError:
        if not task.done():
            await despite_cancelling(task)
        raise


def _inode(path: Path) -> int | None:
    try:
        return os.stat(path).st_ino
    except OSError:
        return None


def _new_tag(kind: str) -> str:
    return f"UNSTALL_{kind}_{secrets.token_hex(8).upper()}"
