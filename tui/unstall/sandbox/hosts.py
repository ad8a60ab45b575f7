"""Which hosts commands may reach: those in the `network` setting, and those that the person has allowed since."""

import ipaddress
import socket
from fnmatch import fnmatchcase

import psutil

from unstall.errors import UnstallError
from unstall.host import LOCALHOST, Host
from unstall.journal.folder import StateFolder
from unstall.settings import Settings, config_file


class AllowedHosts:
    def __init__(self, settings: Settings, folder: StateFolder) -> None:
        """Raises UnstallError for an entry of `network` that is no host."""
        self.is_everything = settings.network is True
        self._file = folder.allowed_hosts
        self._from_settings = [] if isinstance(settings.network, bool) else list(map(_parse_setting, settings.network))

    def rules(self) -> list[Host]:
        """The file is read each time, so a host that the person allows or removes counts at once."""
        return [*self._from_settings, *self._from_answers()]

    def allows(self, host: Host) -> bool:
        return self.is_everything or any(fnmatchcase(host.name, rule.name) for rule in self._rules_for(host.port))

    def allows_address(self, address: Host) -> bool:
        """For what an allowed name resolves to. No wildcard opens a private address."""
        if self.is_everything or _is_public(address.name):
            return True
        return any(rule.name == address.name for rule in self._rules_for(address.port))

    def local_ports(self) -> list[int]:
        """The ports of this machine's own servers that commands may reach."""
        ports = {rule.port for rule in self.rules() if rule.name == LOCALHOST}
        return sorted(listening_ports() if self.is_everything or None in ports else filter(None, ports))

    def _rules_for(self, port: int | None) -> list[Host]:
        return [rule for rule in self.rules() if rule.port in (None, port)]

    def _from_answers(self) -> list[Host]:
        try:
            return [Host.parse(line) for line in self._file.read_text(encoding="utf-8-sig").split()]
        except FileNotFoundError:
            return []
        except ValueError as error:
            raise UnstallError(f"{self._file} is damaged: {error}. Mend or remove the file.") from error


def listening_ports() -> set[int]:
    return {item.laddr.port for item in psutil.net_connections("tcp") if item.laddr and item.status == "LISTEN"}


def _parse_setting(text: str) -> Host:
    try:
        return Host.parse(text)
    except ValueError as error:
        raise UnstallError(
            f"{config_file()}: in `network`, {error}. "
            'Give names such as "example.com", "*.example.com" or "localhost:5432", with no scheme or path.'
        ) from error


def _is_public(name: str) -> bool:
    if name == LOCALHOST:
        return False
    address = ipaddress.ip_address(name)
    interfaces = (entry for entries in psutil.net_if_addrs().values() for entry in entries)
    own = {entry.address for entry in interfaces if entry.family in (socket.AF_INET, socket.AF_INET6)}
    return address.is_global and not address.is_multicast and name not in own
