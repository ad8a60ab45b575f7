"""What kind of sandbox this system can give."""

import sys

# The Landlock version that closes each gap, and the gap.
_GAPS = (
    (2, "moving a file from one folder to another can fail"),
    (3, "a command can empty a file outside the workspace"),
    (6, "a command can signal the worker and your other processes"),
    (9, "a command can connect to Unix sockets outside, such as Docker's, D-Bus's or an SSH agent's"),
)
_CLOSES_UDP = 10


def _landlock_version() -> int:
    import landlockpy

    try:
        return landlockpy.abi_version()
    except OSError:  # A container's filter can refuse the call.
        return 0


def sandbox_problem() -> str:
    """Why no sandbox can be had here, or "" if one can."""
    if sys.platform != "linux":
        why = "unstall has a sandbox only for Linux"
    elif not _landlock_version():
        why = "This kernel offers no Landlock (Linux 5.13 or later), so there is no sandbox"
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
