"""Explains what the sandbox stopped.

The kernel does not tell us, so this reads a command's output. Words alone prove nothing, since a failing test can
print any of them: each must agree with the policy, and with the files or the kernel's counters.
"""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from unstall.host import LOCALHOST, Host
from unstall.sandbox.hosts import listening_ports
from unstall.sandbox.policy import Policy, is_under
from unstall.sandbox.proxy import REFUSED, Refusal
from unstall.sandbox.session import Result
from unstall.sandbox.traffic import Traffic
from unstall.settings import config_file
from unstall.text import one_line

_MISSING = "no such file or directory"
_READ_ONLY = re.compile(r"read-only file system|device or resource busy|operation not permitted", re.IGNORECASE)
_PROXY_ERROR = re.compile(rf"{REFUSED}|\b(E?403|proxy|ProxyError|tunnel)\b", re.IGNORECASE)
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
    refused: tuple[Host, ...] = ()


def explained(result: Result, command: str, cwd: Path, policy: Policy, denial_words: str, traffic: Traffic) -> Result:
    denials = (
        _host_denial(command, result, traffic),
        _git_denial(result.output, policy),
        file_denial(command, result.output, cwd, policy, denial_words),
        _network_denial(command, result.output, traffic),
    )
    denial = max(filter(None, denials), key=lambda denial: denial.certain, default=None)
    if not denial:
        return result
    result = replace(result, refused=denial.refused)
    if denial.certain and result.exit_code != 0:
        return replace(result, denied=denial.text)
    return result.with_notes([denial.text])


def _git_denial(output: str, policy: Policy) -> Denial | None:
    lines = [line for line in output.splitlines() if _READ_ONLY.search(line)]
    if not any(path.name in line for line in lines[-_MOST_LINES:] for path in policy.read_only):
        return None
    text = "The sandbox keeps git's settings and hooks read-only. For one command, use `git -c NAME=VALUE`."
    return Denial(text, certain=False)


def file_denial(command: str, output: str, cwd: Path, policy: Policy, denial_words: str) -> Denial | None:
    words = re.compile(denial_words, re.IGNORECASE)
    if not words.search(output):
        return None
    lines = [line for line in _CAUSED_BY.sub(": ", output).splitlines() if words.search(line)]
    found = []
    for line in lines[-_MOST_LINES:]:
        if len(line) > _LONGEST_LINE or line.strip() in command:
            continue
        for name in _paths_in(line, words):
            with suppress(ValueError):  # not a possible path
                path = Path(os.path.realpath(cwd / name))
                if _MISSING in line.lower() and (not os.path.exists(path) or policy.can_read(path)):
                    continue  # Only a back end that hides a file makes these words a denial.
                if denial := _explain(path, policy):
                    found.append(Denial(denial.text, denial.certain and not _ASIDE.search(line.replace(name, ""))))
    return max(found, key=lambda denial: denial.certain, default=None)


def _paths_in(line: str, words: re.Pattern[str]) -> Iterator[str]:
    """The paths right beside the words, as C, Python, Node, Go, Rust, Ruby and Java programs put them."""
    before, after = words.split(line)[-2:]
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
    user_could = os.access(path, os.R_OK) if exists else os.access(path.parent, os.W_OK)
    if policy.can_write(path) or not user_could:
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


def _host_denial(command: str, result: Result, traffic: Traffic) -> Denial | None:
    refusals = traffic.refusals or _outside_servers(command, result, traffic)
    if not refusals:
        return None
    # Tools also call home unasked, and go on when that fails. Nobody should be woken for that.
    text = f"{command}\n{result.output}".lower()
    needed = [refusal for refusal in refusals if refusal.name in text or not traffic.refusals]
    if not needed and _PROXY_ERROR.search(result.output):
        needed = refusals
    if not needed:
        failed = result.exit_code != 0
        return Denial(f"The sandbox refused {_listed(refusals)}, which may not matter.", False) if failed else None
    hosts = tuple(dict.fromkeys(refusal.needed for refusal in needed))
    return Denial(f"The sandbox refused {_listed(needed)}. Only the person can allow that.", refused=hosts)


def _listed(refusals: list[Refusal]) -> str:
    return ", ".join(
        str(each.needed) if each.name == each.needed.name else f"{each.name} (at the private address {each.needed})"
        for each in refusals
    )


def _outside_servers(command: str, result: Result, traffic: Traffic) -> list[Refusal]:
    """The machine's own servers that the command looked for on the sandbox's loopback."""
    is_silent = result.exit_code != 0 and not result.output.strip()
    if traffic.isolation != "namespace" or not (is_silent or _said(_REFUSED, command, result.output)):
        return []
    named = set(map(int, _LOCAL_PORT.findall(f"{command}\n{result.output}"))) - set(traffic.local_ports)
    return [Refusal(LOCALHOST, Host(LOCALHOST, port)) for port in sorted(named and named & listening_ports())]


def _network_denial(command: str, output: str, traffic: Traffic) -> Denial | None:
    rule = "The sandbox lets commands reach the network only through $HTTPS_PROXY"
    opens = f"A person can set `network = true` in {config_file()}."
    if traffic.isolation == "ports" and _said(_NO_PORT, command, output):
        return Denial(f"{rule}, and on this system that includes loopback. {opens}")
    if traffic.lost_packets and _said(_NO_ROUTE, command, output):
        return Denial(f"{rule}, which this program did not use. {opens}")
    return None


def _said(pattern: re.Pattern[str], command: str, output: str) -> bool:
    return any(match[0] not in command for match in pattern.finditer(output))
