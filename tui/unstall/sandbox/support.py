"""What kind of sandbox this system can give."""

import json
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

from unstall.sandbox.policy import RUNNER

# The Landlock version that closes each gap, and the gap.
_GAPS = (
    (2, "moving a file from one folder to another can fail"),
    (3, "a command can empty a file outside the workspace"),
    (6, "a command can signal the worker and your other processes"),
    (9, "a command can connect to Unix sockets outside, such as Docker's, D-Bus's or an SSH agent's"),
)
_CLOSES_TCP, _CLOSES_UDP = 4, 10
# Isolated, so that no variable or folder of the workspace's can put code into it.
_PYTHON = (sys.executable, "-I", "-S", "-B", "-X", "utf8")


def runner_command(*, confined: bool) -> list[str]:
    if not confined:
        return [*_PYTHON, str(RUNNER)]
    library = find_spec("landlockpy")
    assert library and library.origin
    confine = (str(RUNNER.with_name("confine.py")), str(Path(library.origin).parents[1]))
    return [*_PYTHON, *confine, *_PYTHON, str(RUNNER)]


def _landlock_version() -> int:
    import landlockpy

    try:
        return landlockpy.abi_version()
    except OSError:  # A container's filter can refuse the call.
        return 0


def _can_close_network() -> bool:
    if _landlock_version() >= _CLOSES_TCP:
        return True
    policy = json.dumps({"network": False, "read": ["/"], "write": [], "list": []})
    return not subprocess.run(runner_command(confined=True), input=policy, capture_output=True, text=True).returncode


def sandbox_problem(*, network: bool = False) -> str:
    """Why no sandbox can be had here, or "" if one can. `network` is the setting."""
    if sys.platform != "linux":
        why = "unstall has a sandbox only for Linux"
    elif not _landlock_version():
        why = "This kernel offers no Landlock (Linux 5.13 or later), so there is no sandbox"
    elif not network and not _can_close_network():
        why = (
            "The sandbox cannot close the network, since namespaces are refused here and the kernel is older than "
            "6.7 (`network = true` keeps the rest of it)"
        )
    else:
        return ""
    return f"{why}. To run commands and checks with all your rights, use `--sandbox off`."


def sandbox_gaps(network: str) -> list[str]:
    """Where a working sandbox falls short on this system, given how it closed the network."""
    version = _landlock_version()
    gaps = [gap for closed_in, gap in _GAPS if version < closed_in]
    if network == "ports":
        gaps.append("namespaces are refused here, so tests cannot use loopback servers or terminals of their own")
        if version < _CLOSES_UDP:
            gaps.append("UDP is open")
    return gaps
