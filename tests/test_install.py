"""Installs the product into a clean environment outside the checkout, and uses it there.

By default: the wheel, with pip, on this Python. `make test-install` tries every way, on each of INSTALL_PYTHONS.
"""

import itertools
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from support.terminal import Terminal
from support.worker import UNSTALL
from unstall import __version__
from unstall.demo import project

CHECKOUT = Path(__file__).parents[1]
# Taken before the tests get an empty home: the installers need the user's package index and cache.
OUTSIDE = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
PYTHONS = os.environ.get("INSTALL_PYTHONS", "").split()
PIP = (sys.executable, "-m", "pip")


def run(*command, **options):
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def wheel(folder):
    run(*PIP, "wheel", "--no-deps", "--wheel-dir", folder, CHECKOUT, env=OUTSIDE)
    return next(folder.glob("*.whl"))


def git(folder):
    return f"git+{CHECKOUT.as_uri()}"


def pip(source, python, folder):
    run(python, "-m", "venv", folder, env=OUTSIDE)  # with its own pip, since an older one may not run on it
    # `make test` must not break with each release of a library. `make test-install` takes the newest, as a user does.
    pinned = () if PYTHONS else ("--constraint", CHECKOUT / "constraints.txt")
    run(folder / "bin/pip", "install", "--no-compile", *pinned, source, env=OUTSIDE)


def uv(source, python, folder):
    program = shutil.which("uv", path=Path(sys.executable).parent) or "uv"
    places = {"UV_TOOL_DIR": str(folder / "tools"), "UV_TOOL_BIN_DIR": str(folder / "bin")}
    run(program, "tool", "install", "--no-python-downloads", "--python", python, source, env=OUTSIDE | places)


WAYS = list(itertools.product([wheel, git], [pip, uv], PYTHONS)) or [(wheel, pip, sys.executable)]


@pytest.mark.timeout(900)
@pytest.mark.parametrize(("source", "install", "python"), WAYS, ids=lambda v: Path(v).name if type(v) is str else None)
def test_the_demo_runs_and_every_theme_loads(source, install, python, tmp_path, root, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("PYTHONPATH", "PYTHONDONTWRITEBYTECODE"):  # The second would compile each library at each start.
        monkeypatch.delenv(name, raising=False)
    install(source(tmp_path), python, tmp_path / "installed")
    program = tmp_path / "installed/bin/unstall"

    assert run(program, "--version") == f"unstall {__version__}\n"
    assert "demo" in run(program, "--help")
    run(program, "init", root)
    assert "NEXT_AUTO" in run(program, "tasks", root)

    themes = sorted(path.stem for path in (CHECKOUT / "themes").glob("*.toml"))
    after_dark = themes.index("dark") + 1
    with Terminal(str(program), "demo") as terminal:
        terminal.see("the model is scripted", project.SLUGIFY, "bookkeeping")
        terminal.type("p")
        terminal.see("PAUSED")
        for name in themes[after_dark:] + themes[:after_dark]:
            terminal.type("T")
            terminal.see(f"Theme: {name}")
        terminal.type("q")
        assert terminal.exit_code() == 0


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("st", "plain,status plain,stop"),
        ("run --unt", "plain,--until-done"),
        ("--agent co", "plain,codex plain,command"),
        ("--sta", "plain,--start"),
        ("code/sh", "dir,code/sh"),
    ],
)
def test_completion_offers_commands_flags_choices_and_folders(typed, offered):
    words = {"COMP_WORDS": f"unstall {typed}", "COMP_CWORD": str(len(typed.split()))}
    assert run(UNSTALL, env=os.environ | words | {"_UNSTALL_COMPLETE": "bash_complete"}).split() == offered.split()
