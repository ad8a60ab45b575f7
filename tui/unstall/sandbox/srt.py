"""The back end on sandbox-runtime (`srt`), which uses Seatbelt on macOS and bubblewrap on Linux."""

import json
import os
import shlex
import shutil
import socket
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from unstall.errors import UnstallError
from unstall.sandbox.backend import Isolation, Sandbox
from unstall.sandbox.link import RUNNER_COMMAND, Link
from unstall.sandbox.places import DEVICES
from unstall.sandbox.policy import Policy, homes, is_under

_INSTALL = "`npm install -g @anthropic-ai/sandbox-runtime`"
# srt lets commands read whatever is not denied, so these stand for all the places where people keep things.
_PERSONAL = ("/Users", "/Volumes", "/home", "/root", "/mnt", "/media", "/srv", "/tmp", "/var/tmp", "/run/user")


class SandboxRuntime:
    name = "srt"
    denial_words = "permission denied|operation not permitted|read-only file system|no such file or directory"

    def problem(self, *, open_network: bool) -> str:
        return "" if shutil.which("srt") else f"sandbox-runtime is not installed: {_INSTALL} installs it."

    async def start(self, policy: Policy, environment: Mapping[str, str], private: Path) -> Sandbox:
        if not (program := shutil.which("srt", path=environment.get("PATH"))):
            raise UnstallError(f"srt is installed only where commands could change it. Use {_INSTALL}.")
        # srt puts placeholders for the files that it protects into the folder that it starts in.
        folder = private / "srt"
        folder.mkdir(exist_ok=True)
        listener = socket.create_server(("127.0.0.1", 0))
        try:
            settings = folder / "settings.json"
            settings.write_text(json.dumps(_settings(policy, Path(program), listener.getsockname()[1])))
            command = [program, "--settings", str(settings), "-c", f"exec {shlex.join(RUNNER_COMMAND)}"]
            link = await Link.start(command, environment, cwd=folder)
        except BaseException:
            listener.close()
            raise
        return Sandbox(link, "namespace" if sys.platform == "linux" else "loopback", listener, policy.read_only)

    def gaps(self, isolation: Isolation) -> list[str]:
        if isolation == "loopback":
            return ["a command can reach the servers on this machine's loopback"]
        return ["srt on Linux lets commands make no Unix sockets, which some tests need"]


def _settings(policy: Policy, program: Path, proxy_port: int) -> dict[str, Any]:
    personal = [folder.resolve() for folder in (*map(Path, _PERSONAL), *homes())]
    closed = [path for path in (*personal, *policy.keys, *policy.own) if os.path.exists(path) and path != Path("/")]
    closed = [path for path in closed if not policy.can_read(path)]
    write = [path for path in policy.write if str(path) not in DEVICES]  # srt brings its own
    if sys.platform == "linux":
        # A readable folder is mounted over a writable one inside it. Closing that one makes srt open it again, last.
        closed += [path for path in write if is_under(path, policy.read) and is_under(path, closed)]
    package = program.resolve().parents[1]  # It runs a helper of its own inside.
    return {
        "network": {
            # Both ports are those of unstall's proxy, so srt starts none, and these lists are not used.
            "httpProxyPort": proxy_port,
            "socksProxyPort": proxy_port,
            "allowedDomains": [],
            "deniedDomains": [],
            "allowLocalBinding": True,
            "allowUnixSockets": _names(write),
        },
        "filesystem": {
            "denyRead": _names(closed),
            "allowRead": _names([path for path in (*policy.read, *write, package) if is_under(path, closed)]),
            "allowWrite": _names(write),
            "denyWrite": _names(list(policy.read_only)),
            "allowGitConfig": True,  # or a command could make no repository; the existing ones are in denyWrite
        },
        "allowPty": True,
    }


def _names(paths: list[Path]) -> list[str]:
    return list(dict.fromkeys(map(str, paths)))
