"""The environment and the temporary folder that commands get."""

import logging
import os
import shutil
import stat
import tempfile
from collections.abc import Mapping
from pathlib import Path
from urllib.parse import urlsplit

from unstall.journal.folder import StateFolder
from unstall.masking import is_secret
from unstall.processes import child_environment
from unstall.sandbox.caches import cache_variables
from unstall.settings import Settings
from unstall.workspace.layout import VIRTUAL_ENVIRONMENTS

log = logging.getLogger(__name__)

# Ways to use the user's keys, or to start a program outside the sandbox.
_DOORS = frozenset({"SSH_AUTH_SOCK", "SSH_AGENT_PID", "GPG_AGENT_INFO", "DBUS_SESSION_BUS_ADDRESS", "TMUX", "STY"})
_UNATTENDED = {
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_EDITOR": "true",
    "PYTHONDONTWRITEBYTECODE": "1",  # bytecode.py says why
}
_GIT_SETTINGS = {
    "commit.gpgsign": "false",  # The signing keys are closed, and git would refuse to commit without them.
    "gc.auto": "0",  # Packing in the background would still be going on when the repository is checked.
    "maintenance.auto": "false",
}
_PROXY_NAMES = ("http_proxy", "https_proxy", "all_proxy", "no_proxy", "npm_config_proxy", "pip_proxy")
_PREFIX = "unstall-"


def command_environment(settings: Settings, folder: StateFolder, temporary: Path, cache: Path | None) -> dict[str, str]:
    """`cache` is None if the sandbox is off."""
    environment = {
        name: value
        for name, value in os.environ.items()
        if name in settings.pass_env or not (name in _DOORS or is_secret(name, value))
    }
    environment |= _UNATTENDED | dict.fromkeys(("TMPDIR", "TMP", "TEMP"), str(temporary))
    if cache:
        variables = cache_variables(cache)
        # npm reads its variables in any letter case.
        moved = {name.lower() for name in variables}
        environment = {name: value for name, value in environment.items() if name.lower() not in moved}
        environment |= variables | _git_settings(environment.get("GIT_CONFIG_COUNT", ""))
    return child_environment(folder, environment)


def with_proxy(environment: Mapping[str, str], url: str, *, has_loopback: bool) -> dict[str, str]:
    """The environment with the sandbox's proxy in place of any other."""
    direct = "localhost,127.0.0.1,::1,0.0.0.0" if has_loopback else ""
    proxies = {"http_proxy": url, "https_proxy": url, "all_proxy": url, "no_proxy": direct}
    # Java reads none of the usual variables.
    address = urlsplit(url)
    java = " ".join(f"-D{s}.proxyHost={address.hostname} -D{s}.proxyPort={address.port}" for s in ("http", "https"))
    return {
        **{name: value for name, value in environment.items() if not name.lower().endswith(_PROXY_NAMES)},
        **proxies,
        **{name.upper(): value for name, value in proxies.items()},
        **{name: f"{environment.get(name, '')} {java}".strip() for name in ("MAVEN_OPTS", "GRADLE_OPTS")},
    }


def _git_settings(count_so_far: str) -> dict[str, str]:
    first = int(count_so_far) if count_so_far.isdecimal() else 0
    variables = {"GIT_CONFIG_COUNT": str(first + len(_GIT_SETTINGS))}
    for index, (key, value) in enumerate(_GIT_SETTINGS.items(), first):
        variables |= {f"GIT_CONFIG_KEY_{index}": key, f"GIT_CONFIG_VALUE_{index}": value}
    return variables


def virtual_environment(folder: Path, search_path: str) -> dict[str, str]:
    """What activating the project's Python environment would set. A command may have only just made it."""
    for name in VIRTUAL_ENVIRONMENTS:
        if os.path.isfile(folder / name / "pyvenv.cfg"):
            return {"VIRTUAL_ENV": str(folder / name), "PATH": f"{folder / name / 'bin'}{os.pathsep}{search_path}"}
    return {}


def make_temporary(folder: StateFolder) -> Path:
    """A new private folder. A link in the state folder lets the next worker remove it after a crash."""
    remove_temporary(folder)
    folder.create()
    # Not in the state folder itself: a socket's whole path must fit in about 100 bytes.
    path = Path(tempfile.mkdtemp(prefix=_PREFIX)).resolve()
    (folder.path / "tmp").symlink_to(path)
    return path


def remove_temporary(folder: StateFolder) -> None:
    link = folder.path / "tmp"
    try:
        path = link.readlink()
        link.unlink()
        found = path.lstat()
        if path.name.startswith(_PREFIX) and stat.S_ISDIR(found.st_mode) and found.st_uid == os.geteuid():
            shutil.rmtree(path, ignore_errors=True)
    except FileNotFoundError:
        log.debug("No temporary folder is left.")
    except OSError as error:
        log.info("The commands' temporary folder cannot be removed: %s", error)
