"""The environment and the temporary folder that commands get."""

import os
import shutil
import stat
import tempfile
from contextlib import suppress
from pathlib import Path

from unstall.journal.folder import StateFolder
from unstall.masking import is_secret
from unstall.processes import child_environment
from unstall.sandbox.policy import named_caches
from unstall.settings import Settings

# Ways to use the user's keys, or to start a program outside the sandbox.
_DOORS = frozenset({"SSH_AUTH_SOCK", "SSH_AGENT_PID", "GPG_AGENT_INFO", "DBUS_SESSION_BUS_ADDRESS", "TMUX", "STY"})
_UNATTENDED = {
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_EDITOR": "true",
    "PYTHONDONTWRITEBYTECODE": "1",  # bytecode.py says why
}
_PREFIX = "unstall-"


def command_environment(settings: Settings, folder: StateFolder, temporary: Path) -> dict[str, str]:
    environment = {
        name: value
        for name, value in os.environ.items()
        if name in settings.pass_env or not (name in _DOORS or is_secret(name, value))
    }
    environment |= _UNATTENDED | dict.fromkeys(("TMPDIR", "TMP", "TEMP"), str(temporary))
    if settings.sandbox == "on":
        environment |= _caches(temporary / "cache")
        # The signing keys are closed, and git would refuse to commit without them.
        count = environment.get("GIT_CONFIG_COUNT", "")
        index = int(count) if count.isdecimal() else 0
        environment |= {
            "GIT_CONFIG_COUNT": str(index + 1),
            f"GIT_CONFIG_KEY_{index}": "commit.gpgsign",
            f"GIT_CONFIG_VALUE_{index}": "false",
        }
    return child_environment(folder, environment)


def virtual_environment(folder: Path, search_path: str) -> dict[str, str]:
    """What activating the project's Python environment would set. A command may have only just made it."""
    for name in (".venv", "venv", "env"):
        if os.path.isfile(folder / name / "pyvenv.cfg"):
            return {"VIRTUAL_ENV": str(folder / name), "PATH": f"{folder / name / 'bin'}{os.pathsep}{search_path}"}
    return {}


def _caches(private: Path) -> dict[str, str]:
    """Known tools find their usual cache through a link. Any other gets one that lasts as long as the worker."""
    if not os.path.lexists(private):
        private.mkdir()
        for name, cache in named_caches().items():
            (private / name).parent.mkdir(exist_ok=True)
            (private / name).symlink_to(cache)
    npm = {} if os.path.isdir(Path.home() / ".npm") else {"npm_config_cache": str(private / "npm")}
    return {"XDG_CACHE_HOME": str(private), **npm}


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
    with suppress(OSError):
        path = link.readlink()
        link.unlink()
        found = path.lstat()
        if path.name.startswith(_PREFIX) and stat.S_ISDIR(found.st_mode) and found.st_uid == os.geteuid():
            shutil.rmtree(path, ignore_errors=True)
