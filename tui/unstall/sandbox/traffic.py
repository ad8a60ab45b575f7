"""What a command did on the network, as far as it can be seen from outside."""

import logging
from dataclasses import dataclass
from pathlib import Path

from unstall.sandbox.backend import Isolation
from unstall.sandbox.proxy import Refusal

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Traffic:
    isolation: Isolation
    refusals: list[Refusal]  # by the proxy
    lost_packets: bool  # something tried to go around the proxy
    local_ports: list[int]  # the machine's own servers that it could reach


def lost_packets(pid: int) -> int:
    """How often something in the process's network namespace found no route, or no name server."""
    counters: dict[str, str] = {}
    try:
        rows = [line.split() for line in Path(f"/proc/{pid}/net/snmp").read_text().splitlines()]
        for names, values in zip(rows[::2], rows[1::2], strict=False):
            counters |= {names[0] + name: value for name, value in zip(names, values, strict=False)}
        words = Path(f"/proc/{pid}/net/snmp6").read_text().split()
        counters |= zip(words[::2], words[1::2], strict=False)
    except OSError as error:
        log.debug("Cannot count lost packets: %s", error)
    return sum(int(counters.get(name, 0)) for name in ("Ip:OutNoRoutes", "Udp:NoPorts", "Ip6OutNoRoutes"))
