"""Each mistake gets one sentence on what to do, and no traceback."""

import json

import pytest

from support.worker import configure, shop, unstall
from unstall import __version__


def refusal(*arguments, code=1):
    result = unstall(*arguments)
    assert result.returncode == code
    assert "Traceback" not in result.stderr
    return result.stderr


def test_no_task_file(root):
    assert "unstall init" in refusal("run", root)


def test_no_key(root, monkeypatch):
    shop(root)
    monkeypatch.delenv("OPENAI_API_KEY")
    monkeypatch.delenv("OPENAI_BASE_URL")
    assert "OPENAI_API_KEY" in refusal("run", root, "--sandbox", "off")
    assert json.loads(unstall("status", root, "--json").stdout)["state"] == "failed"


def test_a_mistyped_placeholder(root):
    shop(root)
    configure('[prompts]\nforce = "{taks}"')
    assert "{taks}" in refusal("run", root, "--sandbox", "off")


@pytest.mark.parametrize("command", ["pause", "stop"])
def test_no_worker(root, command):
    assert "No worker is running" in refusal(command, root)


def test_wrong_usage(root):
    assert "--interval" in refusal("run", root, "--interval", "-1", code=2)


def test_reports_on_a_workspace_that_never_ran(root, home):
    assert json.loads(unstall("status", root, "--json").stdout)["state"] == "stopped"
    assert unstall("history", root, "--json").stdout == ""
    assert not list(home.glob("**/unstall"))


def test_help_and_version():
    assert "history" in unstall("--help").stdout
    assert unstall("--version").stdout == f"unstall {__version__}\n"
