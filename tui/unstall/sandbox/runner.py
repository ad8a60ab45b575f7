"""The process that starts every command, so that they all share one sandbox and end with the worker.

It is run as a script, and imports little because it stays in memory. Requests and answers are lines of JSON. Its
first answer is the address of the proxy. "run" gets two: that the command started, and then its output and exit code.
"kill" gets none.
"""

import ctypes
import json
import os
import selectors
import signal
import socket
import subprocess
import sys
import threading
import time
from contextlib import suppress

KEPT_BYTES = 32_000  # of an output's start, and as much of its end
_READ_BYTES = 1 << 20  # the most that a pipe holds
_GRACE_SECONDS = 1.0
_PR_SET_DUMPABLE, _PR_SET_CHILD_SUBREAPER = 4, 36
_SHELL = "/bin/bash" if os.path.exists("/bin/bash") else "/bin/sh"


class Job:
    """A running command."""

    def __init__(self, command: str, cwd: str, environment: dict[str, str]) -> None:
        self._head = self._tail = b""
        self._size = 0
        self.pipe, writing = os.pipe()
        try:
            # Not posix_spawn, which cannot start a session on the Pythons that conda and uv ship.
            self.process = subprocess.Popen(
                [os.path.basename(_SHELL), "-c", "--", command],
                executable=_SHELL,
                cwd=cwd,
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=writing,
                stderr=writing,
                start_new_session=True,
            )
        except (OSError, ValueError):
            os.close(self.pipe)
            raise
        finally:
            os.close(writing)
        os.set_blocking(self.pipe, False)

    def add(self, data: bytes) -> None:
        room = KEPT_BYTES - len(self._head)
        self._head += data[:room]
        self._tail = (self._tail + data[room:])[-KEPT_BYTES:]
        self._size += len(data)

    def output(self) -> str:
        missing = self._size - len(self._head) - len(self._tail)
        gap = f"\n[… {missing} bytes left out …]\n".encode() if missing else b""
        return (self._head + gap + self._tail).decode(errors="replace")


class Forwarder:
    """Makes servers on the machine's loopback appear on the sandbox's own, by way of the proxy."""

    def __init__(self, proxy_url: str) -> None:
        self._proxy_url = proxy_url
        self._listeners: dict[int, socket.socket] = {}

    def forward(self, ports: list[int]) -> None:
        for port in self._listeners.keys() - ports:
            self._listeners.pop(port).shutdown(socket.SHUT_RDWR)
        for port in ports - self._listeners.keys():
            try:
                self._listeners[port] = socket.create_server(("127.0.0.1", port))
            except OSError:  # A command's own server has the port.
                continue
            threading.Thread(target=self._accept, args=(self._listeners[port], port), daemon=True).start()

    def _accept(self, listener: socket.socket, port: int) -> None:
        with listener, suppress(OSError):  # which is how it learns that the port is no longer wanted
            while True:
                threading.Thread(target=self._connect, args=(listener.accept()[0], port), daemon=True).start()

    def _connect(self, client: socket.socket, port: int) -> None:
        proxy_port = int(self._proxy_url.rpartition(":")[2])
        with client, suppress(OSError), socket.create_connection(("127.0.0.1", proxy_port)) as proxy:
            proxy.sendall(f"CONNECT localhost:{port} HTTP/1.1\r\n\r\n".encode())
            head = b""
            while not head.endswith(b"\r\n\r\n") and (byte := proxy.recv(1)):
                head += byte
            if head.startswith(b"HTTP/1.1 200"):
                sending = threading.Thread(target=_copy, args=(client, proxy), daemon=True)
                sending.start()
                _copy(proxy, client)
                sending.join()


def _copy(source: socket.socket, target: socket.socket) -> None:
    with suppress(OSError):  # The other end sees the broken connection for itself.
        while data := source.recv(1 << 16):
            target.sendall(data)
    with suppress(OSError):
        target.shutdown(socket.SHUT_WR)


class Runner:
    def __init__(self) -> None:
        self._job: Job | None = None
        self._group = 0  # of the last command
        self._unread = b""
        self._proxy_url = os.environ.get("HTTP_PROXY", "")
        self._forwarder = Forwarder(self._proxy_url)
        self._selector = selectors.DefaultSelector()
        self._signals, waking = os.pipe()
        os.set_blocking(waking, False)
        signal.set_wakeup_fd(waking, warn_on_full_buffer=False)
        # It outlasts an agent's `pkill python`. Unlike SIG_IGN, a handler is not inherited.
        for number in (signal.SIGCHLD, signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            signal.signal(number, lambda *_: None)
        self._selector.register(self._signals, selectors.EVENT_READ)
        self._selector.register(0, selectors.EVENT_READ)

    def serve(self) -> None:
        """Returns when the worker closes its end, or dies."""
        _answer(self._proxy_url)
        while True:
            for key, _ in self._selector.select():
                if key.fd == self._signals:
                    os.read(self._signals, 4096)
                    self._reap()
                elif key.fd != 0:
                    self._read(key.fd)
                elif data := os.read(0, _READ_BYTES):
                    self._obey(data)
                else:
                    return

    def _obey(self, data: bytes) -> None:
        *lines, self._unread = (self._unread + data).split(b"\n")
        for verb, *arguments in map(json.loads, lines):
            if verb == "run":
                self._start(*arguments)
            elif self._group:
                with suppress(OSError):  # None of it is left.
                    os.killpg(self._group, signal.SIGKILL)

    def _start(self, command: str, cwd: str, environment: dict[str, str], local_ports: list[int]) -> None:
        self._forwarder.forward(local_ports)
        self._group = 0
        try:
            self._job = Job(command, cwd, environment)
        except (OSError, ValueError) as error:
            _answer("started")
            _answer([f"The command could not start: {error}.", 126])
        else:
            self._selector.register(self._job.pipe, selectors.EVENT_READ)
            self._group = self._job.process.pid
            _answer("started")

    def _read(self, pipe: int) -> None:
        """What a background job prints after its command has returned is dropped, so that it never blocks."""
        if pipe not in self._selector.get_map():
            return
        try:
            data = os.read(pipe, _READ_BYTES)
        except BlockingIOError:
            return
        if self._job and self._job.pipe == pipe:
            self._job.add(data)
        if not data:
            self._selector.unregister(pipe)
            os.close(pipe)

    def _reap(self) -> None:
        for pid, status in _ended().items():
            if self._job and self._job.process.pid == pid:
                self._read(self._job.pipe)
                code = self._job.process.returncode = os.waitstatus_to_exitcode(status)
                _answer([self._job.output(), code if code >= 0 else 128 - code])
                self._job = None

    def end_all(self) -> None:
        """Each orphan becomes our child, so ending children until none is left reaches every descendant."""
        deadline = time.monotonic() + _GRACE_SECONDS
        asked: set[int] = set()
        children = _children() or ([self._job.process.pid] if self._job else [])
        while children:
            late = time.monotonic() > deadline
            for pid in children:
                if late or pid not in asked:
                    _signal(pid, signal.SIGKILL if late else signal.SIGTERM)
            asked.update(children)
            time.sleep(0.005)
            _ended()
            children = _children()


def _ended() -> dict[int, int]:
    statuses = {}
    try:
        while (child := os.waitpid(-1, os.WNOHANG))[0]:
            statuses[child[0]] = child[1]
    except ChildProcessError:
        pass
    return statuses


def _children() -> list[int]:
    try:
        with open(f"/proc/self/task/{os.getpid()}/children") as listing:
            return [int(pid) for pid in listing.read().split()]
    except OSError:  # Not Linux. The worker finds them by their tag instead.
        return []


def _signal(pid: int, number: int) -> None:
    try:
        os.kill(-pid if os.getpgid(pid) == pid else pid, number)
    except OSError:
        return


def _answer(value: object) -> None:
    sys.stdout.write(json.dumps(value) + "\n")
    sys.stdout.flush()


def main() -> None:
    if sys.platform == "linux":
        prctl = ctypes.CDLL(None).prctl
        prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
        prctl(_PR_SET_DUMPABLE, 0, 0, 0, 0)  # or a command could trace us and forge a check's result
    runner = Runner()
    try:
        runner.serve()
    finally:
        runner.end_all()


if __name__ == "__main__":
    main()
