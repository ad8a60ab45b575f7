"""Real agents run here with a fresh home, a cleared environment, a dummy key, and no network but loopback."""

import json
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from support.validation_loop import prepare

AGENTS = Path(__file__).parents[2] / ".cache" / "agents"


@pytest.fixture(autouse=True)
def offline():
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        pytest.fail("Real agents must not reach a network. Run these tests with `make test-agents`.")


@pytest.fixture
def installed():
    """Gives the path of something that an install script put in .cache/agents/."""

    def find(name):
        if not (AGENTS / name).exists():
            pytest.fail(f"{name} is not installed. Run these tests with `make test-agents`.")
        return AGENTS / name

    return find


@pytest.fixture
def environment(home):
    """All that unstall and the agent get. A test adds what its agent needs."""
    return {
        "HOME": str(home),
        "PATH": f"{Path(sys.executable).parent}:/usr/local/bin:/usr/bin:/bin",
        "LANG": "C.UTF-8",
        "DO_NOT_TRACK": "1",
    }


@pytest.fixture
def codex_home(environment, home):
    """Codex's sandbox does not start if its home is in the system's temporary folder."""
    with tempfile.TemporaryDirectory(dir=AGENTS.resolve()) as folder:
        (home / ".codex").symlink_to(folder)
        environment["CODEX_HOME"] = folder
        yield


@pytest.fixture
def unstall(environment):
    """Runs the real command with `--json`, and gives its exit code and its turn events."""

    def run(*arguments):
        command = [sys.executable, "-m", "unstall", *map(str, arguments), "--json"]
        done = subprocess.run(command, env=environment, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True)
        print(done.stdout)
        events = [json.loads(line) for line in done.stdout.splitlines()]
        return done.returncode, [event for event in events if event.get("event") == "turn"]

    return run


@pytest.fixture
def project(root, tmp_path):
    prepare(root, tmp_path / "project")
    return tmp_path / "project"
