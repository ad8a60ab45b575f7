"""Sets the demo up apart from everything of the user's, and clears it away."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from unstall.demo import model, project
from unstall.demo.server import ScriptedServer
from unstall.sandbox import sandbox_problem

# `read` fails once the pipe closes with no line in it, which happens only if this process is killed outright.
_CLEAR_AWAY = 'read -r line || { "$1" -P -m unstall stop "$2"; rm -rf -- "$3"; }'


@contextmanager
def staged(slowness: float = 1) -> Iterator[tuple[Path, dict[str, object]]]:
    """The workspace, and the flags to run it with. Meanwhile the config, the state and the key are throwaway ones."""
    with (
        tempfile.TemporaryDirectory(prefix="unstall-demo-", ignore_cleanup_errors=True) as name,
        _environment(Path(name)),
        _cleared_if_killed(root := Path(name).resolve() / "demo", name),
        ScriptedServer(model.ScriptedModel(slowness)) as server,
    ):
        project.lay_out(root)
        flags = {"model": "scripted", "base_url": server.url, "api": "responses", "interval": slowness}
        yield root, flags | {"sandbox": "off" if sandbox_problem() else "on"}


@contextmanager
def _cleared_if_killed(root: Path, folder: str) -> Iterator[None]:
    """A worker outlives its monitor by design, so something else must stop the demo's after a SIGKILL."""
    command = ["/bin/sh", "-c", _CLEAR_AWAY, "sh", sys.executable, str(root), folder]
    quiet = subprocess.DEVNULL
    waiting = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=quiet, stderr=quiet, start_new_session=True)
    try:
        yield
    finally:
        waiting.communicate(b"\n")


@contextmanager
def _environment(folder: Path) -> Iterator[None]:
    before = dict(os.environ)
    for name in before:
        if name.startswith("OPENAI_") or name.lower().endswith("_proxy"):
            del os.environ[name]
    os.environ.update(XDG_CONFIG_HOME=str(folder / "config"), XDG_STATE_HOME=str(folder / "state"))
    os.environ.update(XDG_CACHE_HOME=str(folder / "cache"))
    os.environ["PATH"] = os.pathsep.join([os.path.dirname(sys.executable), *os.get_exec_path()])
    try:
        yield
    finally:
        os.environ.clear()
        os.environ.update(before)
