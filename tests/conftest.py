import os
import tempfile
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=60, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


def pytest_xdist_auto_num_workers():
    """Many tests wait for other processes, so one worker for each core would leave the cores idle."""
    return (os.cpu_count() or 1) * 3 // 2


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    """An empty home, so that no test sees the real config, journal or keys."""
    # `mktemp` would list the folder of every earlier test, to find the next number.
    folder = Path(tempfile.mkdtemp(prefix="home", dir=tmp_path_factory.getbasetemp()))
    prefixes = ("XDG_", "OPENAI_", "OPENCLAW_", "CODEX_", "NO_COLOR")
    for name in [name for name in os.environ if name.startswith(prefixes)]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(folder))
    monkeypatch.setenv("OPENAI_API_KEY", "dummy-key-for-tests")
    monkeypatch.setenv("OPENAI_BASE_URL", "http://127.0.0.1:9/v1")
    (folder / ".gitconfig").write_text("[user]\nname = Test\nemail = test@example.invalid\n")
    return folder


@pytest.fixture
def root(tmp_path):
    """An empty workspace."""
    folder = tmp_path / "workspace"
    folder.mkdir()
    return folder.resolve()
