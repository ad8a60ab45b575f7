"""Runs the built-in agent's commands and every check."""

import asyncio
import os
import secrets
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from unstall.errors import UnstallError
from unstall.journal.folder import StateFolder
from unstall.processes import end_tagged, end_tree
from unstall.sandbox.denials import file_denial, lost_packets, network_denial
from unstall.sandbox.environment import command_environment, make_temporary, remove_temporary, virtual_environment
from unstall.sandbox.link import Link
from unstall.sandbox.policy import Policy, make_policy
from unstall.sandbox.support import sandbox_problem
from unstall.settings import Settings
from unstall.workspace.layout import Layout

_LONGEST_COMMAND = 130_000  # bytes: Linux takes no longer argument
_ANSWER_SECONDS = 5
_RUNNER_LOST = (
    "A command was cut off, because the process that runs commands was killed or stopped. It is started again."
)


@dataclass(frozen=True, slots=True)
class Result:
    output: str  # standard output and error together; of a long one, the start and the end
    exit_code: int | None  # None if it did not end by itself
    timed_out: bool = False
    denied: str = ""  # if it failed because of the sandbox: why, and the setting that opens it


class Shell:
    """Commands run one at a time. What they leave in the background lives until `close`, or the worker's death."""

    _link: Link

    def __init__(self, settings: Settings, layout: Layout, folder: StateFolder) -> None:
        self._settings, self._layout, self._folder = settings, layout, folder
        self._tag = _new_tag("SHELL")
        self._one_at_a_time = asyncio.Lock()
        self._policy: Policy | None = None
        self._temporary = make_temporary(folder)

    @classmethod
    async def open(cls, settings: Settings, layout: Layout, folder: StateFolder) -> "Shell":
        """Raises UnstallError if the sandbox is on and cannot be had."""
        if settings.sandbox == "on" and (problem := sandbox_problem(network=settings.network)):
            raise UnstallError(problem)
        shell = cls(settings, layout, folder)
        try:
            await shell._start()
        except BaseException:
            remove_temporary(folder)
            raise
        return shell

    @property
    def network(self) -> str:
        """Either "open", or how it is closed: "namespace" or "ports"."""
        return self._link.network

    @property
    def temporary(self) -> Path:
        """A folder in which commands can read, write and run. It is their $TMPDIR, and lasts until `close`."""
        return self._temporary

    @property
    def has_jobs(self) -> bool:
        """Whether a background job of an earlier command still runs."""
        return self._link.has_jobs

    async def end_jobs(self) -> None:
        async with self._one_at_a_time:
            if self.has_jobs:
                await self._stop()

    async def run(self, command: str, cwd: Path, timeout: float, env: Mapping[str, str] = {}) -> Result:
        """Returns when the command's shell exits. A timeout, or cancelling this, ends all that the command started.

        `env` adds variables. Raises UnstallError if the command was lost, which says nothing about the command.
        """
        if len(command.encode(errors="replace")) > _LONGEST_COMMAND:
            return Result(f"The command is over {_LONGEST_COMMAND:,} bytes. Put it in a file, and run that.", 126)
        async with self._one_at_a_time:
            if not self._link.alive or self._is_stale():
                await self._stop()
                await self._start()
            lost = self._lost_packets()
            result = await self._run(command, cwd, timeout, env)
            return self._explained(result, command, cwd, lost)

    async def close(self) -> None:
        await self._stop()
        remove_temporary(self._folder)

    async def _start(self) -> None:
        if not self._temporary.is_dir() or self._temporary.is_symlink():
            self._temporary = make_temporary(self._folder)
        if self._settings.sandbox == "on":
            self._policy = make_policy(self._settings, self._layout, self._temporary)
        self._environment = command_environment(self._settings, self._folder, self._temporary) | {self._tag: "1"}
        paths = (*self._policy.read, *self._policy.write) if self._policy else (self._temporary,)
        self._granted = {path: _inode(path) for path in paths}
        self._link = await Link.start(self._policy, self._environment)

    async def _stop(self) -> None:
        await self._link.close()
        await asyncio.to_thread(end_tagged, self._tag)  # in case the runner was killed before it could

    def _is_stale(self) -> bool:
        """The sandbox opens files and not names, so one that was replaced, such as ~/.gitconfig, needs a new sandbox.

        That would end the background jobs, so it waits for them unless nothing can work meanwhile.
        """
        replaced = {path for path, inode in self._granted.items() if _inode(path) != inode}
        if replaced & {self._temporary, *self._layout.folders}:
            return True
        return bool(replaced) and not self._link.has_jobs

    async def _run(self, command: str, cwd: Path, timeout: float, env: Mapping[str, str]) -> Result:
        tag = _new_tag("COMMAND")
        activated = virtual_environment(self._layout.code_folder, self._environment.get("PATH", os.defpath))
        self._link.send([command, str(cwd), {**self._environment, **activated, **env, tag: "1", "PWD": str(cwd)}])
        started = asyncio.create_task(self._started())
        ended = asyncio.create_task(self._ended(started))
        try:
            await asyncio.wait([ended], timeout=timeout)
        finally:
            if cut_short := not ended.done():
                await _despite_cancelling(asyncio.create_task(self._end(started, ended, tag)))
        if not (result := ended.result()):
            raise UnstallError(_RUNNER_LOST)
        return Result(result.output, None, timed_out=True) if cut_short else result

    async def _started(self) -> int:
        try:
            return int(await self._link.receive())
        except EOFError:
            return 0

    async def _ended(self, started: asyncio.Task[int]) -> Result | None:
        """None if the runner was lost."""
        await started
        try:
            return Result(*await self._link.receive())
        except EOFError:
            await self._stop()
            return None

    async def _end(self, started: asyncio.Task[int], ended: asyncio.Task[Result | None], tag: str) -> None:
        await asyncio.wait([started], timeout=_ANSWER_SECONDS)
        if started.done() and started.result():
            await asyncio.to_thread(end_tree, started.result(), tag)
        await asyncio.wait([ended], timeout=_ANSWER_SECONDS)
        if not ended.done():
            await self._link.close()
        await ended

    def _lost_packets(self) -> int:
        return lost_packets(self._link.pid) if self.network == "namespace" else 0

    def _explained(self, result: Result, command: str, cwd: Path, lost_before: int) -> Result:
        if not self._policy:
            return result
        denials = (
            file_denial(command, result.output, cwd, self._policy),
            network_denial(command, result.output, self.network, lambda: self._lost_packets() > lost_before),
        )
        denial = max(filter(None, denials), key=lambda denial: denial.certain, default=None)
        if not denial:
            return result
        if denial.certain and result.exit_code != 0:
            return Result(result.output, result.exit_code, result.timed_out, denial.text)
        return Result(f"{result.output.rstrip()}\n[{denial.text}]\n", result.exit_code, result.timed_out)


def _inode(path: Path) -> int | None:
    try:
        return os.stat(path).st_ino
    except OSError:
        return None


def _new_tag(kind: str) -> str:
    return f"UNSTALL_{kind}_{secrets.token_hex(8).upper()}"


async def _despite_cancelling(task: asyncio.Task[None]) -> None:
    """Waits for the task, and only then passes a cancellation on. The next command must not get this one's answers."""
    try:
        await asyncio.shield(task)
    except asyncio.CancelledError:
        if not task.done():
            await _despite_cancelling(task)
        raise
