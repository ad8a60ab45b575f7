"""A host that a command asks for, or that a rule allows."""

import ipaddress
import re
from dataclasses import dataclass

LOCALHOST = "localhost"

_HOST = re.compile(r"(?:(?P<name>[a-z0-9_.*-]{1,253})|\[(?P<ipv6>[0-9a-f:.]+)\])(?::(?P<port>\d{1,5}))?")
_WEB_PORTS = (80, 443)


@dataclass(frozen=True, slots=True)
class Host:
    name: str  # a host name, which in a rule may have wildcards, or an address
    port: int | None = None  # None: any

    @classmethod
    def parse(cls, text: str) -> "Host":
        """Raises ValueError. Each way to write this machine's usual addresses becomes LOCALHOST."""
        text = text.strip().lower()
        if not (match := _HOST.fullmatch(f"[{text}]" if text.count(":") > 1 and "[" not in text else text)):
            raise ValueError(f"{text!r} is no host")
        port = int(match["port"]) if match["port"] else None
        if port is not None and not 0 < port < 2**16:
            raise ValueError(f"{port} is no port")
        if match["ipv6"]:
            address = ipaddress.IPv6Address(match["ipv6"])
            name = str(address.ipv4_mapped or address)
        else:
            name = match["name"].removesuffix(".")
        return cls(LOCALHOST if name in ("127.0.0.1", "::1") else name, port)

    def __str__(self) -> str:
        name = f"[{self.name}]" if ":" in self.name else self.name
        return f"{name}:{self.port}" if self.port else name

    def as_rule(self) -> "Host":
        """What to ask the person for. A site that is allowed for HTTP is allowed for HTTPS."""
        return Host(self.name) if self.port in _WEB_PORTS and self.name != LOCALHOST else self
