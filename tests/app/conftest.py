import pytest

from support.stage import Stage
from unstall.app import styled_text
from unstall.masking import Masker


@pytest.fixture(autouse=True)
def plain_environment(monkeypatch):
    """The same colours and secrets on every machine."""
    monkeypatch.setenv("COLORTERM", "truecolor")
    monkeypatch.setenv("TERM", "xterm-256color")
    for name in ("VISUAL", "COLUMNS", "LINES"):
        monkeypatch.delenv(name, raising=False)
    styled_text._masker = Masker.from_environment()


@pytest.fixture
def root(home):
    folder = home / "code" / "textutil"
    folder.mkdir(parents=True)
    return folder.resolve()


@pytest.fixture
def stage(root):
    stage = Stage(root)
    yield stage
    stage.close()
