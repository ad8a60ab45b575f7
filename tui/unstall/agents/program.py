"""Runs an outside agent's program as a child that leaves nothing behind."""

import asyncio
import os
import shlex
import shutil
import uuid
from collections.abc import AsyncIterator, Awaitable, Mapping, Sequence
from contextlib import asynccontextmanager
from pathlib import Path

from unstall.agents.base import AgentError, Outage
from unstall.agents.failures import failure_in_reply, known_failure
from unstall.errors import UnstallError
from unstall.journal.folder import StateFolder
from unstall.processes import child_environment, end_tree
from unstall.text import one_line

MAX_LINE = 256 * 2**20
_STDERR_KEPT = 2**20
_PIECE = 2**16
_LAST_OUTPUT_SECONDS = 1


def find_program(command: str, advice: str) -> list[str]:
    """The words of a command line, with its program as an absolute path. `advice` says how to get the program."""
    try:
        words = shlex.split(command)
    except ValueError as error:
        raise UnstallError(f"Cannot read the command `{command}`: {str(error).lower()}.") from error
    if not words:
        raise UnstallError(f"No program was named: {advice}.")
    path = shutil.which(os.path.expanduser(words[0]))
    if path is None:
        raise UnstallError(f"Cannot find the program `{words[0]}`: {advice}.")
    return [os.path.abspath(path), *words[1:]]


class Program(asyncio.SubprocessProtocol):
    """A running child. Unlike asyncio's own, it is over when it exits, even if a daemon of its keeps the pipes."""

    def __init__(self, name: str) -> None:
        self.name = name
        self._stdout = asyncio.StreamReader(limit=MAX_LINE)
        self._stderr = bytearray()
        self._over = asyncio.Event()

    @property
    def stderr(self) -> str:
        """The last megabyte of standard error."""
        return self._stderr.decode(errors="replace")

    @property
    def exit_code(self) -> int | None:
        return self._transport.get_returncode()

    def send(self, data: bytes) -> None:
        """Queues data for standard input. A program that does not read it is no error."""
        if not self._stdin.is_closing():
            self._stdin.write(data)

    def close_input(self) -> None:
        self._stdin.close()

    async def line(self) -> bytes:
        """The next line of standard output with its newline, or nothing at the end."""
        try:
            return await self._stdout.readline()
        except ValueError:
            raise AgentError(f"{self.name} printed a line of over {MAX_LINE // 2**20} MB.") from None

    async def line_within(self, seconds: float) -> bytes | None:
        """As `line`, or None if the program stays quiet for so long."""
        return await _within(seconds, self.line())

    async def piece(self, seconds: float | None = None) -> bytes | None:
        """Whatever standard output holds next, nothing at the end, or None if the program stays quiet for so long."""
        return await _within(seconds, self._stdout.read(_PIECE))

    async def lines(self) -> AsyncIterator[bytes]:
        while line := await self.line():
            yield line

    async def wait(self) -> int:
        """The exit code, once the program has exited and its output is in."""
        await self._over.wait()
        return self.exit_code or 0

    def failure(self, stdout: str = "") -> AgentError:
        """Says how the program ended, with its last words: on standard error, or else in `stdout`."""
        code = self.exit_code or 0
        how = f"was ended by signal {-code}" if code < 0 else f"exited with code {code}"
        words = one_line(" ".join((self.stderr.strip() or stdout.strip()).splitlines()[-3:]), 400)
        if notice := failure_in_reply(self.name, stdout) or failure_in_reply(self.name, self.stderr):
            return notice
        # Last words may come from a command that it ran, so they are trusted only to mean waiting.
        if isinstance(outage := known_failure(self.name, words), Outage):
            return outage
        return AgentError(f"{self.name} {how}: {words}" if words else f"{self.name} {how}.")

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        assert isinstance(transport, asyncio.SubprocessTransport)
        stdin, stdout = transport.get_pipe_transport(0), transport.get_pipe_transport(1)
        assert isinstance(stdin, asyncio.WriteTransport) and stdout is not None
        self._transport, self._stdin = transport, stdin
        self._stdout.set_transport(stdout)

    def pipe_data_received(self, fd: int, data: bytes | str) -> None:
        assert isinstance(data, bytes)
        if fd == 2:
            self._stderr += data
            del self._stderr[:-_STDERR_KEPT]
        elif not self._over.is_set():
            self._stdout.feed_data(data)

    def process_exited(self) -> None:
        asyncio.get_running_loop().call_later(_LAST_OUTPUT_SECONDS, self.connection_lost, None)

    def connection_lost(self, exc: Exception | None) -> None:
        self._stdout.feed_eof()
        self._over.set()


async def _within(seconds: float | None, reading: Awaitable[bytes]) -> bytes | None:
    try:
        async with asyncio.timeout(seconds):
            return await reading
    except TimeoutError:
        return None


@asynccontextmanager
async def running(
    argv: Sequence[str],
    cwd: Path,
    folder: StateFolder,
    stdin: str | None = "",
    environment: Mapping[str, str] | None = None,
) -> AsyncIterator[Program]:
    """Starts a program, and ends it and all that it started when the block is left, however that happens.

    `stdin` is sent and closed; None leaves it open for `send`. `environment` is added to this process's own.
    """
    name = os.path.basename(argv[0])
    tag = f"UNSTALL_RUN_{uuid.uuid4().hex.upper()}"  # finds a daemon that has left the child's session
    try:
        transport, program = await asyncio.get_running_loop().subprocess_exec(
            lambda: Program(name),
            *argv,
            cwd=cwd,
            env=child_environment(folder, {**os.environ, **(environment or {}), tag: "1"}),
            start_new_session=True,
        )
    except (OSError, ValueError) as error:
        raise AgentError(f"Cannot start {name}: {error}.", fatal=True) from error
    try:
        if stdin is not None:
            program.send(stdin.encode(errors="replace"))
            program.close_input()
        yield program
    finally:
        try:
            await asyncio.to_thread(end_tree, transport.get_pid(), tag)
        finally:
            transport.close()
