"""The back end for Linux: Landlock, in namespaces where the system allows them. It needs no system package."""

import json
import logging
import os
import socket
import subprocess
import sys
from collections.abc import Mapping
from importlib.util import find_spec
from pathlib import Path

from unstall.sandbox.backend import Isolation, Sandbox
from unstall.sandbox.link import PYTHON, RUNNER_COMMAND, Link
from unstall.sandbox.policy import Policy

log = logging.getLogger(__name__)

# The Landlock version that closes each gap, and the gap.
_GAPS = (
    (2, "moving a file from one folder to another can fail"),
    (3, "a command can empty a file outside the workspace"),
    (6, "a command can signal the worker and your other processes"),
)
_CLOSES_TCP, _CLOSES_UNIX_SOCKETS, _CLOSES_UDP = 4, 9, 10
_LONGEST_REPORT = 1000


class Landlock:
    name = "landlock"
    denial_words = "permission denied"

    def problem(self, *, open_network: bool) -> str:
        if sys.platform != "linux" or not _version():
            return "Landlock needs Linux 5.13 or later."
        if not open_network and not _can_close_network():
            return (
                "Landlock cannot close the network, since namespaces are refused here and the kernel is older than "
                "6.7 (`network = true` keeps the rest of it)."
            )
        return ""

    async def start(self, policy: Policy, environment: Mapping[str, str], private: Path) -> Sandbox:
        ours, theirs = socket.socketpair()
        with ours, theirs:
            link = await Link.start(_command(theirs), environment, first_line=_encoded(policy), inherited=theirs)
            report, handles, *_ = socket.recv_fds(ours, _LONGEST_REPORT, 1)
        isolation, has_mounts = json.loads(report)
        listener = socket.socket(fileno=handles[0]) if handles else None
        return Sandbox(link, isolation, listener, policy.read_only if has_mounts else ())

    def gaps(self, isolation: Isolation) -> list[str]:
        version = _version()
        gaps = [gap for closed_in, gap in _GAPS if version < closed_in]
        if version < _CLOSES_UNIX_SOCKETS:
            which = "" if isolation == "ports" else " that are made after the worker starts"
            gaps.append(f"a command can connect to Unix sockets outside{which}, such as Docker's or an SSH agent's")
        if isolation == "ports":
            gaps.append("namespaces are refused here, so tests cannot use loopback servers or terminals of their own")
            gaps.append("a command can reach any host that listens on the same port number as the proxy")
            if version < _CLOSES_UDP:
                gaps.append("UDP is open")
        return gaps


def _command(channel: socket.socket) -> list[str]:
    library = find_spec("landlockpy")
    assert library and library.origin
    script = Path(__file__).with_name("confine.py")
    return [*PYTHON, str(script), str(Path(library.origin).parents[1]), str(channel.fileno()), *RUNNER_COMMAND]


def _encoded(policy: Policy) -> str:
    paths = {"read": policy.read, "write": policy.write, "list": policy.listed, "read_only": policy.read_only}
    paths["hidden"] = _outside_sockets(policy) if _version() < _CLOSES_UNIX_SOCKETS else ()
    return json.dumps({"open_network": policy.open_network} | {key: list(map(str, paths[key])) for key in paths})


def _outside_sockets(policy: Policy) -> tuple[Path, ...]:
    """Docker's socket, or D-Bus's, would start any program outside the sandbox."""
    rows = (line.split(maxsplit=7) for line in os.fsdecode(Path("/proc/net/unix").read_bytes()).splitlines())
    # One that is mounted into a container is not in the container's own list.
    names = {row[-1] for row in rows if row[-1].startswith("/")} | {"/var/run/docker.sock"}
    paths = {Path(os.path.realpath(name)) for name in names}
    return tuple(path for path in paths if os.path.exists(path) and not policy.can_write(path))


def _version() -> int:
    import landlockpy

    try:
        return landlockpy.abi_version()
    except OSError as error:  # A container's filter can refuse the call.
        log.info("Landlock's version cannot be asked for: %s", error)
        return 0


def _can_close_network() -> bool:
    if _version() >= _CLOSES_TCP:
        return True
    ours, theirs = socket.socketpair()
    with ours, theirs:
        policy = _encoded(Policy(read=(Path("/"),), write=()))
        tried = subprocess.run(
            _command(theirs), input=policy, capture_output=True, text=True, pass_fds=[theirs.fileno()]
        )
    return not tried.returncode
