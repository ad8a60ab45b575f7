"""Sets the demo up apart from everything of the user's, and clears it away."""

import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from unstall.demo import model, project
from unstall.demo.server import ScriptedServer
from unstall.shell import sandbox_problem


@contextmanager
def staged(slowness: float = 1) -> Iterator[tuple[Path, dict[str, object]]]:
    """The workspace, and the flags to run it with. Meanwhile the config, the state and the key are throwaway ones."""
    with (
        tempfile.TemporaryDirectory(prefix="unstall-demo-", ignore_cleanup_errors=True) as name,
        _environment(Path(name)),
        ScriptedServer(partial(model.answer, slowness=slowness)) as server,
    ):
        root = Path(name).resolve() / "demo"
        project.lay_out(root)
        flags = {"model": "scripted", "base_url": server.url, "api": "responses", "interval": 1.5 * slowness}
        yield root, flags | {"sandbox": "off" if sandbox_problem() else "on"}


@contextmanager
def _environment(folder: Path) -> Iterator[None]:
    before = dict(os.environ)
    for name in before:
        if name.startswith("OPENAI_") or name.lower().endswith("_proxy"):
            del os.environ[name]
    os.environ.update(XDG_CONFIG_HOME=str(folder / "config"), XDG_STATE_HOME=str(folder / "state"))
    os.environ["PATH"] = os.pathsep.join([os.path.dirname(sys.executable), *os.get_exec_path()])
    try:
        yield
    finally:
        os.environ.clear()
        os.environ.update(before)
