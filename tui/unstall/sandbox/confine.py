"""Enters the sandbox, and then becomes the program in its arguments. It is run as a script, on Linux.

The first argument is the folder that holds landlockpy, and the first line of input is the policy. It answers with
how the network is closed: "namespace", "ports" or "open".
"""

import ctypes
import fcntl
import json
import os
import socket
import stat
import struct
import sys
from contextlib import suppress
from typing import Any

_NEW_MOUNTS, _NEW_USERS, _NEW_NETWORK = 0x20000, 0x10000000, 0x40000000
_MS_NOSUID, _MS_REC, _MS_SLAVE = 0x2, 0x4000, 0x80000
_SIOCSIFFLAGS, _IFF_UP = 0x8914, 0x1
_CAPABILITY_VERSION = 0x20080522
# CHOWN, DAC_OVERRIDE and FOWNER: root keeps what it needs in a workspace that another user owns. Landlock still
# decides which files it reaches.
_ROOT_CAPABILITIES = 0b1011

_libc = ctypes.CDLL(None, use_errno=True)


def _call(name: str, *arguments: object) -> None:
    if getattr(_libc, name)(*arguments):
        raise OSError(ctypes.get_errno(), f"{name}: {os.strerror(ctypes.get_errno())}")


def _unshare(flags: int) -> None:
    user, group = os.geteuid(), os.getegid()
    _call("unshare", flags)
    if flags & _NEW_USERS:
        for name, text in ("setgroups", "deny"), ("uid_map", f"{user} {user} 1"), ("gid_map", f"{group} {group} 1"):
            with open(f"/proc/self/{name}", "w") as file:
                file.write(text)
    if flags & _NEW_NETWORK:
        with socket.socket() as handle:
            fcntl.ioctl(handle, _SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", _IFF_UP))


def _enter_namespaces(wanted: int) -> bool:
    for flags in wanted, wanted | _NEW_USERS:
        # A child tries first: some systems allow the namespace and then refuse its set-up, and there is no way back.
        if not (child := os.fork()):
            try:
                _unshare(flags)
                os._exit(0)
            finally:
                os._exit(1)
        if not os.waitpid(child, 0)[1]:
            _unshare(flags)
            return True
    return False


def _mount_private_devices(granted: list[str]) -> list[str]:
    """Terminals and shared memory of the sandbox's own, so that the user's stay closed. Returns what to open."""
    opened = []
    with suppress(OSError):
        _call("mount", None, b"/", None, ctypes.c_ulong(_MS_REC | _MS_SLAVE), None)
        _call("mount", b"devpts", b"/dev/pts", b"devpts", ctypes.c_ulong(_MS_NOSUID), b"newinstance,ptmxmode=0666")
        opened += ["/dev/pts", "/dev/ptmx"]
        if not any(path.startswith("/dev/shm/") for path in granted):
            _call("mount", b"tmpfs", b"/dev/shm", b"tmpfs", ctypes.c_ulong(_MS_NOSUID), None)
    return opened


def _drop_capabilities() -> None:
    """With them, root could read the worker's environment, or leave the namespaces."""
    header = ctypes.create_string_buffer(struct.pack("Ii", _CAPABILITY_VERSION, 0))
    held = (ctypes.c_uint32 * 6)()
    _call("capget", header, held)
    kept = held[1] & _ROOT_CAPABILITIES if os.geteuid() == 0 else 0
    _call("capset", header, (ctypes.c_uint32 * 6)(kept, kept))


def confine(policy: dict[str, Any]) -> str:
    from landlockpy import AccessFS, AccessNet, Ruleset, Scope

    read = AccessFS.EXECUTE | AccessFS.READ_FILE | AccessFS.READ_DIR
    write = ~(AccessFS.MAKE_CHAR | AccessFS.MAKE_BLOCK)
    of_files = AccessFS.EXECUTE | AccessFS.READ_FILE | AccessFS.WRITE_FILE | AccessFS.TRUNCATE
    of_files |= AccessFS.IOCTL_DEV | AccessFS.RESOLVE_UNIX

    apart = _enter_namespaces(_NEW_MOUNTS | (0 if policy["network"] else _NEW_NETWORK))
    devices = _mount_private_devices(policy["read"] + policy["write"]) if apart else []
    network = "open" if policy["network"] else "namespace" if apart else "ports"
    closed_ports = AccessNet.CONNECT_TCP | AccessNet.CONNECT_SEND_UDP | AccessNet.BIND_TCP
    with Ruleset(
        handled_net=closed_ports if network == "ports" else AccessNet.NONE,
        scoped=Scope.SIGNAL | Scope.ABSTRACT_UNIX_SOCKET,
    ) as ruleset:
        if network == "ports" and not ruleset.handled_net:
            sys.exit("this system has no way to close the network")
        grants = (policy["list"], AccessFS.READ_DIR), (policy["read"], read), (policy["write"] + devices, write)
        for paths, access in grants:
            for path in paths:
                with suppress(FileNotFoundError, PermissionError):  # What we cannot reach stays closed.
                    ruleset.allow_path(path, access if stat.S_ISDIR(os.stat(path).st_mode) else access & of_files)
        _drop_capabilities()
        ruleset.restrict()
    return network


def main() -> None:
    sys.path.append(sys.argv[1])
    try:
        network = confine(json.loads(sys.stdin.buffer.readline()))
        print(json.dumps(network), flush=True)
        os.execv(sys.argv[2], sys.argv[2:])
    except OSError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
