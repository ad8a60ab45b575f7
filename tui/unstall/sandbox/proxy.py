"""The sandbox's only way to the network: an HTTP proxy in the worker, which lets allowed hosts through."""

import asyncio
import base64
import logging
import socket
from asyncio import StreamReader, StreamWriter
from dataclasses import dataclass
from urllib.parse import SplitResult, unquote, urlsplit

from unstall.errors import UnstallError
from unstall.host import LOCALHOST, Host
from unstall.sandbox.hosts import AllowedHosts

log = logging.getLogger(__name__)

REFUSED = "Refused by the sandbox"

_HEAD_SECONDS = 60
_CONNECT_SECONDS = 20
_CHUNK_BYTES = 1 << 18
_MOST_REFUSALS = 50
_FOR_THE_PROXY = ("connection", "keep-alive", "proxy-connection", "proxy-authorization")


@dataclass(frozen=True, slots=True)
class Refusal:
    name: str  # what the command asked for
    needed: Host  # what the person would have to allow: that name, or the private address that it resolves to


@dataclass(frozen=True, slots=True)
class _Request:
    method: str
    url: SplitResult
    host: Host
    headers: list[str]

    @classmethod
    def parse(cls, head: bytes) -> "_Request":
        """Raises ValueError."""
        first, *headers = head.decode("latin-1").removesuffix("\r\n\r\n").split("\r\n")
        method, target, _ = first.split(" ")
        url = urlsplit(f"https://{target}" if method == "CONNECT" else target)
        host = Host.parse(url.netloc.rpartition("@")[2])
        if "*" in host.name or url.scheme != ("https" if method == "CONNECT" else "http"):
            raise ValueError(f"{target!r} is no address")
        headers = [line for line in headers if line.partition(":")[0].lower() not in (*_FOR_THE_PROXY, "host")]
        return cls(method, url, Host(host.name, host.port or (443 if method == "CONNECT" else 80)), headers)

    def head(self, outer_proxy: SplitResult | None) -> bytes:
        """What to send on. The connection ends after one answer, since the next request may be for another host."""
        authority = self.url.netloc.rpartition("@")[2]
        target = (self.url.path or "/") + (f"?{self.url.query}" if self.url.query else "")
        headers = [f"Host: {authority}", *self.headers]
        if self.method == "CONNECT":
            target = str(self.host)
        else:
            target = f"http://{authority}{target}" if outer_proxy else target
            headers.append("Connection: close")
        if outer_proxy and outer_proxy.username:
            login = unquote(f"{outer_proxy.username}:{outer_proxy.password or ''}").encode()
            headers.append(f"Proxy-Authorization: Basic {base64.b64encode(login).decode()}")
        return "\r\n".join([f"{self.method} {target} HTTP/1.1", *headers, "", ""]).encode("latin-1")


class _Refused(Exception):
    def __init__(self, refusal: Refusal) -> None:
        super().__init__(f"{REFUSED}: {refusal.needed}")
        self.refusal = refusal


class Proxy:
    def __init__(self, hosts: AllowedHosts) -> None:
        self._hosts = hosts
        self._server: asyncio.Server | None = None
        self._connections: set[asyncio.Task[None]] = set()
        self._refusals: list[Refusal] = []

    async def serve(self, listener: socket.socket) -> None:
        def accept(reader: StreamReader, writer: StreamWriter) -> None:
            self._connections.add(task := asyncio.create_task(self._answer(reader, writer)))
            task.add_done_callback(self._connections.discard)

        self._server = await asyncio.start_server(accept, sock=listener)

    async def close(self) -> None:
        if self._server:
            self._server.close()
        for task in self._connections:
            task.cancel()
        await asyncio.gather(*self._connections, return_exceptions=True)

    def take_refusals(self) -> list[Refusal]:
        refusals, self._refusals = self._refusals, []
        return refusals

    async def _answer(self, reader: StreamReader, writer: StreamWriter) -> None:
        try:
            request = _Request.parse(await asyncio.wait_for(reader.readuntil(b"\r\n\r\n"), _HEAD_SECONDS))
            outer_proxy = _outer_proxy(request)
            server = await self._connect(request.host, outer_proxy)
        except _Refused as refused:
            if refused.refusal not in self._refusals and len(self._refusals) < _MOST_REFUSALS:
                self._refusals.append(refused.refusal)
            writer.write(_response(403, str(refused)))
        except (ValueError, EOFError, asyncio.LimitOverrunError):
            writer.write(_response(400, "The sandbox's proxy takes only CONNECT and http:// requests"))
        except (OSError, UnstallError) as error:
            log.info("The proxy could not connect: %r", error)
            writer.write(_response(502, "The host is allowed, but could not be reached"))
        else:
            if request.method == "CONNECT" and not outer_proxy:
                writer.write(b"HTTP/1.1 200 Connected\r\n\r\n")
            else:
                server[1].write(request.head(outer_proxy))
            await _relay((reader, writer), server)
        finally:
            writer.close()

    async def _connect(self, host: Host, outer_proxy: SplitResult | None) -> tuple[StreamReader, StreamWriter]:
        # A name is looked up only once it is allowed, since a look-up alone can carry data out.
        if not self._hosts.allows(host):
            raise _Refused(Refusal(host.name, host.as_rule()))
        try:
            addresses = await _resolve(host)
        except socket.gaierror:
            if not outer_proxy:  # Behind a proxy, outside names often resolve only there.
                raise
            addresses = {}
        allowed = [address for address, rule in addresses.items() if self._hosts.allows_address(rule)]
        if addresses and not allowed:
            raise _Refused(Refusal(host.name, next(iter(addresses.values()))))
        if outer_proxy:
            return await _open([outer_proxy.hostname or ""], outer_proxy.port or 80)
        # The address that was checked is the one that is used: a second look-up could give another.
        return await _open(allowed, host.port)


async def _resolve(host: Host) -> dict[str, Host]:
    """Each address, with the rule that would name it."""
    found = await asyncio.get_running_loop().getaddrinfo(host.name, host.port, type=socket.SOCK_STREAM)
    addresses = (str(address[0]).partition("%")[0] for *_, address in found)
    return {address: Host(Host.parse(address).name, host.port) for address in addresses}


def _outer_proxy(request: _Request) -> SplitResult | None:
    """The proxy that the person's own environment names for this request."""
    import urllib.request  # slow to import, and most workers open no host

    proxies = urllib.request.getproxies()
    url = proxies.get(request.url.scheme)
    if not url or request.host.name == LOCALHOST or urllib.request.proxy_bypass(str(request.host)):
        return None
    return urlsplit(url if "://" in url else f"http://{url}")


async def _open(addresses: list[str], port: int | None) -> tuple[StreamReader, StreamWriter]:
    for address in addresses[:-1]:
        try:
            return await asyncio.wait_for(asyncio.open_connection(address, port), _CONNECT_SECONDS / 4)
        except OSError as error:
            log.debug("Cannot reach %s: %r", address, error)
    return await asyncio.wait_for(asyncio.open_connection(addresses[-1], port), _CONNECT_SECONDS)


async def _relay(client: tuple[StreamReader, StreamWriter], server: tuple[StreamReader, StreamWriter]) -> None:
    sending = asyncio.create_task(_copy(client[0], server[1]))
    try:
        await _copy(server[0], client[1])
    finally:
        sending.cancel()
        server[1].close()


async def _copy(reader: StreamReader, writer: StreamWriter) -> None:
    try:
        while data := await reader.read(_CHUNK_BYTES):
            writer.write(data)
            await writer.drain()
        writer.write_eof()
    except OSError as error:
        log.debug("A connection through the proxy broke: %r", error)
        writer.close()


def _response(status: int, reason: str) -> bytes:
    head = f"HTTP/1.1 {status} {reason}\r\nContent-Length: {len(reason) + 1}\r\nConnection: close\r\n"
    return f"{head}\r\n{reason}\n".encode()
