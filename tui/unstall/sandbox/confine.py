"""Enters the sandbox, and then becomes the program in its arguments. It is run as a script, on Linux.

The first argument is the folder that holds landlockpy, the second is a socket to the worker, and the first line of
input is the policy. It tells the worker how it is isolated, and hands it the socket on which the proxy is to listen.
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
_MS_RDONLY, _MS_NOSUID, _MS_REMOUNT, _MS_BIND, _MS_REC, _MS_SLAVE = 0x1, 0x2, 0x20, 0x1000, 0x4000, 0x80000
_ST_KEPT = 0xE  # NOSUID, NODEV and NOEXEC, which have the same values as mount flags, and which a remount must repeat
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
    _call("mount", None, b"/", None, ctypes.c_ulong(_MS_REC | _MS_SLAVE), None)  # or our mounts would show outside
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
    with suppress(OSError):  # A container can refuse these mounts. What is not mounted is not opened.
        _call("mount", b"devpts", b"/dev/pts", b"devpts", ctypes.c_ulong(_MS_NOSUID), b"newinstance,ptmxmode=0666")
        opened += ["/dev/pts", "/dev/ptmx"]
        if not any(path.startswith("/dev/shm/") for path in granted):
            _call("mount", b"tmpfs", b"/dev/shm", b"tmpfs", ctypes.c_ulong(_MS_NOSUID), None)
    return opened


def _mount_read_only(paths: list[str]) -> bool:
    """Landlock can only grant, so what must stay closed inside a writable folder is mounted over itself."""
    try:
        # A git folder that is a mount point cannot be moved aside, with its mounts, and replaced.
        for folder in sorted({os.path.dirname(path) for path in paths if os.path.basename(path) == "config"}):
            _call("mount", os.fsencode(folder), os.fsencode(folder), None, ctypes.c_ulong(_MS_BIND | _MS_REC), None)
        for path in map(os.fsencode, paths):
            _call("mount", path, path, None, ctypes.c_ulong(_MS_BIND | _MS_REC), None)
            flags = _MS_REMOUNT | _MS_BIND | _MS_RDONLY | os.statvfs(path).f_flag & _ST_KEPT
            _call("mount", None, path, None, ctypes.c_ulong(flags), None)
    except OSError:  # The worker is told, and puts back what commands change there.
        return False
    return True


def _drop_capabilities() -> None:
    """With them, root could read the worker's environment, or leave the namespaces."""
    header = ctypes.create_string_buffer(struct.pack("Ii", _CAPABILITY_VERSION, 0))
    held = (ctypes.c_uint32 * 6)()
    _call("capget", header, held)
    kept = held[1] & _ROOT_CAPABILITIES if os.geteuid() == 0 else 0
    _call("capset", header, (ctypes.c_uint32 * 6)(kept, kept))


def confine(policy: dict[str, Any], worker: socket.socket) -> None:
    from landlockpy import AccessFS, AccessNet, Ruleset, Scope

    read = AccessFS.EXECUTE | AccessFS.READ_FILE | AccessFS.READ_DIR
    write = ~(AccessFS.MAKE_CHAR | AccessFS.MAKE_BLOCK)
    of_files = AccessFS.EXECUTE | AccessFS.READ_FILE | AccessFS.WRITE_FILE | AccessFS.TRUNCATE
    of_files |= AccessFS.IOCTL_DEV | AccessFS.RESOLVE_UNIX

    apart = _enter_namespaces(_NEW_MOUNTS | (0 if policy["open_network"] else _NEW_NETWORK))
    devices = _mount_private_devices(policy["read"] + policy["write"]) if apart else []
    has_mounts = apart and _mount_read_only(policy["read_only"])
    for path in policy["hidden"] if apart else ():
        with suppress(FileNotFoundError):  # Its server has just ended.
            _call("mount", os.fsencode(os.devnull), os.fsencode(path), None, ctypes.c_ulong(_MS_BIND), None)
    closed_by = "namespace" if apart else "ports"
    network = "open" if policy["open_network"] else closed_by
    # Made here, the socket is on the sandbox's loopback, wherever its connections are accepted.
    listeners = [] if network == "open" else [socket.create_server(("127.0.0.1", 0))]
    for listener in listeners:
        os.environ["HTTP_PROXY"] = f"http://127.0.0.1:{listener.getsockname()[1]}"
    closed_ports = AccessNet.CONNECT_TCP | AccessNet.CONNECT_SEND_UDP | AccessNet.BIND_TCP
    with Ruleset(
        handled_net=closed_ports if network == "ports" else AccessNet.NONE,
        scoped=Scope.SIGNAL | Scope.ABSTRACT_UNIX_SOCKET,
    ) as ruleset:
        if network == "ports" and not ruleset.handled_net:
            sys.exit("this system has no way to close the network")
        if network == "ports":
            ruleset.allow_port(listeners[0].getsockname()[1], AccessNet.CONNECT_TCP)
        grants = (policy["list"], AccessFS.READ_DIR), (policy["read"], read), (policy["write"] + devices, write)
        for paths, access in grants:
            for path in paths:
                with suppress(FileNotFoundError, PermissionError):  # What we cannot reach stays closed.
                    ruleset.allow_path(path, access if stat.S_ISDIR(os.stat(path).st_mode) else access & of_files)
        _drop_capabilities()
        ruleset.restrict()
    socket.send_fds(worker, [json.dumps([network, has_mounts]).encode()], [each.fileno() for each in listeners])


def main() -> None:
    sys.path.append(sys.argv[1])
    try:
        with socket.socket(fileno=int(sys.argv[2])) as worker:
            confine(json.loads(sys.stdin.buffer.readline()), worker)
        os.execv(sys.argv[3], sys.argv[3:])
    except OSError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
