import os
import sys
from pathlib import Path

import pytest

from unstall.journal.folder import StateFolder
from unstall.sandbox import Shell, sandbox_problem
from unstall.settings import Settings
from unstall.workspace.layout import Layout


@pytest.fixture(params=["landlock", pytest.param("srt", marks=pytest.mark.srt)])
def backend(request):
    if request.param == "landlock" and (problem := sandbox_problem(Settings(sandbox="landlock"))):
        pytest.skip(problem)
    return request.param


@pytest.fixture
async def open_shell(root, monkeypatch, backend):
    """Opens a shell on the workspace with the given settings, and returns a function that runs a command in it."""
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    shells = []

    async def opener(root=root, **values):
        settings = Settings(**{"sandbox": backend, **values})
        shell = await Shell.open(settings, Layout(root, root / "TASKS.md", settings), StateFolder.of(root))
        shells.append(shell)

        def run(command, timeout=120):
            return shell.run(command, root, timeout)

        run.shell = shell
        return run

    yield opener
    for shell in shells:
        await shell.close()
