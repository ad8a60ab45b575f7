"""What a kind of sandbox must do."""

import socket
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Protocol

from unstall.sandbox.link import Link
from unstall.sandbox.policy import Policy

# How commands are kept from the network, but for the proxy.
# namespace: they have a loopback of their own. loopback: they share the machine's. ports: they have none.
Isolation = Literal["open", "namespace", "loopback", "ports"]


@dataclass(frozen=True, slots=True)
class Sandbox:
    """A runner, and how it is confined."""

    link: Link
    isolation: Isolation = "open"
    proxy_listener: socket.socket | None = None  # where its commands' connections arrive
    read_only: tuple[Path, ...] = ()  # those of the policy's that the kernel does protect


class Backend(Protocol):
    name: str
    denial_words: str  # a pattern for what programs say when it stops them

    def problem(self, *, open_network: bool) -> str:
        """Why it cannot be used on this system, or "" if it can."""

    async def start(self, policy: Policy, environment: Mapping[str, str], private: Path) -> Sandbox:
        """Raises UnstallError. `private` is a folder that commands cannot reach."""

    def gaps(self, isolation: Isolation) -> list[str]:
        """Where it falls short on this system."""
