"""Explains what the sandbox stopped.

The kernel does not tell us, so this reads a command's output. Words alone prove nothing, since a failing test can
print any of them: each must agree with the policy, and with the files or the kernel's counters.
"""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from unstall.sandbox.policy import Policy, is_under
from unstall.settings import config_file
from unstall.text import one_line

_DENIED = re.compile(r"permission denied", re.IGNORECASE)
_ASIDE = re.compile(r"\b(warn(ing)?|assert\w*|raise|expect\w*)\b|Warning:", re.IGNORECASE)
_QUOTED = re.compile(r"(?<!\w)['\"`‘]([^'\"`‘’]+)['\"`’]")
_CAUSED_BY = re.compile(r"\s+Caused by:\s+")
_NO_ROUTE = re.compile(
    r"network is unreachable|ENETUNREACH|EAI_AGAIN|ENOTFOUND|failure in name resolution|could(n't| not) resolve"
    r"|name or service not known|(failed to|could(n't| not)|unable to) connect|dial (tcp|udp)|dns error"
    r"|UnknownHostException|unable to resolve|failure resolving|failed to establish a new connection",
    re.IGNORECASE,
)
_NO_PORT = re.compile(
    r"\[Errno 13\] Permission denied(?!:)|(connect|listen) EACCES|(connect|bind): permission denied"
    r"|failure in name resolution|EAI_AGAIN|could(n't| not) (resolve host|connect to server)",
    re.IGNORECASE,
)
_REFUSED = re.compile(r"connection refused|ECONNREFUSED|(failed to|could(n't| not)) connect", re.IGNORECASE)
_LOCAL_PORT = re.compile(r"(?:localhost|127\.0\.0\.1|::1)[^\d\n]{1,12}(\d{2,5})\b")
_MOST_LINES = 50
_LONGEST_LINE = 2000


@dataclass(frozen=True, slots=True)
class Denial:
    text: str
    certain: bool = True  # otherwise the rule is worth telling, but may not be why the command failed


def file_denial(command: str, output: str, cwd: Path, policy: Policy) -> Denial | None:
    if not _DENIED.search(output):
        return None
    lines = [line for line in _CAUSED_BY.sub(": ", output).splitlines() if _DENIED.search(line)]
    found = []
    for line in lines[-_MOST_LINES:]:
        if len(line) > _LONGEST_LINE or line.strip() in command:
            continue
        for name in _paths_in(line):
            with suppress(ValueError):  # not a possible path
                if denial := _explain(Path(os.path.realpath(cwd / name)), policy):
                    found.append(Denial(denial.text, denial.certain and not _ASIDE.search(line.replace(name, ""))))
    return max(found, key=lambda denial: denial.certain, default=None)


def _paths_in(line: str) -> Iterator[str]:
    """The paths right beside the words, as C, Python, Node, Go, Rust, Ruby and Java programs put them."""
    before, after = _DENIED.split(line)[-2:]
    if quoted := _QUOTED.findall(after):
        yield from quoted
    elif " - /" in after:
        yield after.partition(" - ")[2].partition(" (")[0]
    else:
        part = before.rstrip(" :(").removesuffix(": connect").removesuffix(": [Errno 13]").rpartition(": ")[2]
        if quoted := _QUOTED.findall(part):
            yield quoted[-1]
        elif path := re.search(r"(?:^|\s)(\.{0,2}/.*|\S+$)", part):
            yield path[1]


def _explain(path: Path, policy: Policy) -> Denial | None:
    """None unless the user could do it outside the sandbox, and the policy says that a command cannot."""
    exists = os.path.exists(path)
    if policy.can_write(path) or not os.access(path if exists else path.parent, os.R_OK if exists else os.W_OK):
        return None
    shown = one_line(str(path))
    if is_under(path, policy.own):
        return Denial(f"The sandbox keeps commands out of {shown}, which is unstall's own. No setting opens it.")
    if not policy.can_read(path) and is_under(path, policy.keys):
        return Denial(f"The sandbox keeps commands out of {shown}, which may hold keys. {_opens('readable')}")
    if exists and not policy.can_read(path):
        return Denial(f"The sandbox keeps commands out of {shown}. {_opens('readable', 'writable')}")
    if exists and not os.access(path, os.W_OK):
        return None
    text = (
        f"The sandbox does not let commands write {shown}: they can write in the workspace and in $TMPDIR. "
        + _opens("writable")
    )
    # For a file that commands can read, the words do not say whether this was a write at all.
    return Denial(text, certain=not exists)


def _opens(*settings: str) -> str:
    return f"A person can add it to {' or '.join(f'`{name}`' for name in settings)} in {config_file()}."


def lost_packets(pid: int) -> int:
    """How often something in the process's network namespace found no route, or no name server."""
    counters: dict[str, str] = {}
    with suppress(OSError):
        rows = [line.split() for line in Path(f"/proc/{pid}/net/snmp").read_text().splitlines()]
        for names, values in zip(rows[::2], rows[1::2], strict=False):
            counters |= {names[0] + name: value for name, value in zip(names, values, strict=False)}
        words = Path(f"/proc/{pid}/net/snmp6").read_text().split()
        counters |= zip(words[::2], words[1::2], strict=False)
    return sum(int(counters.get(name, 0)) for name in ("Ip:OutNoRoutes", "Udp:NoPorts", "Ip6OutNoRoutes"))


def network_denial(command: str, output: str, network: str, lost: Callable[[], bool]) -> Denial | None:
    """`network` is how it is closed. `lost` tells whether `lost_packets` rose while the command ran."""
    opens = f"A person can set `network = true` in {config_file()}."
    if network == "ports" and _said(_NO_PORT, command, output):
        return Denial(f"The sandbox closes the network, and on this system that includes loopback. {opens}")
    if network != "namespace":
        return None
    if lost() and _said(_NO_ROUTE, command, output):
        return Denial(f"The sandbox closes the network. {opens}")
    if _said(_REFUSED, command, output) and (named := set(map(int, _LOCAL_PORT.findall(f"{command}\n{output}")))):
        outside = {item.laddr.port for item in psutil.net_connections("tcp") if item.laddr and item.status == "LISTEN"}
        if ports := named & outside:
            return Denial(f"The sandbox has its own loopback, and the server on port {min(ports)} is outside. {opens}")
    return None


def _said(pattern: re.Pattern[str], command: str, output: str) -> bool:
    return any(match[0] not in command for match in pattern.finditer(output))
