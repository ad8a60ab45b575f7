import os

import pytest


@pytest.fixture(autouse=True)
def no_openclaw_variables(monkeypatch):
    for name in [name for name in os.environ if name.startswith(("OPENCLAW_", "CODEX_"))]:
        monkeypatch.delenv(name)
