import json
import socket
import subprocess
import sys

import pytest
from click.testing import CliRunner

from support.processes import needs_sandbox
from support.scripts import Answer, Fault, ScriptedServer, write
from support.worker import configure, put, run, shop, unstall
from unstall.cli import main
from unstall.settings import config_file

CALL = Answer(calls=(write("hello.txt", "hello"),))


@pytest.fixture(autouse=True)
def workspace(root):
    shop(root)


@pytest.fixture
def server(monkeypatch):
    with ScriptedServer(lambda request: CALL) as server:
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        yield server


def problems(root, *flags):
    """Each finding that is not `ok`, as one line."""
    result = CliRunner().invoke(main, ["doctor", str(root), "--json", "--model", "scripted", *flags])
    report = json.loads(result.stdout)
    assert result.exit_code == (0 if report["ok"] else 1)
    bad = [finding for finding in report["findings"] if finding["level"] != "ok"]
    assert all(finding["fix"] for finding in bad)
    return "\n".join("{level} {topic}: {text} {fix}".format(**finding) for finding in bad)


@needs_sandbox
def test_a_sound_set_up_passes_with_no_paid_call_and_no_change(root, server):
    before = sorted(root.rglob("*"))
    done = unstall("doctor", root, "--model", "scripted")
    assert done.returncode == 0, done.stdout
    assert "It works, with the network closed." in done.stdout and "serves scripted" in done.stdout
    assert not server.requests and sorted(root.rglob("*")) == before


@pytest.mark.parametrize(("line", "key"), [("intervall = 5", "intervall"), ('day_usd = "ten"', "day_usd")])
def test_a_bad_setting_names_its_file_and_key(root, line, key):
    configure(line)
    found = problems(root)
    assert found.startswith("fail config") and key in found and str(config_file()) in found


def test_one_failure_does_not_hide_the_others(root):
    (root / "TASKS.md").unlink()
    configure('effort = "none"')
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        found = problems(root, "--sandbox", "off", "--base-url", f"http://127.0.0.1:{reserved.getsockname()[1]}/v1")
    for words in ("fail tasks", "warn sandbox: It is off", "effort is none", "fail endpoint: Cannot reach"):
        assert words in found


def test_a_model_that_is_not_listed_or_priced_is_named(root, server):
    found = problems(root, "--model", "mistyped")
    assert "does not list mistyped. Give --model one of: scripted" in found and "no known price" in found


@pytest.mark.parametrize(
    ("script", "words"),
    [
        (lambda request: Answer("I will."), "it will edit in plain text"),
        (lambda request: Answer("ready") if request.forced else CALL, "ignores a required tool call"),
        (lambda request: Fault(401, message="Bad key dummy-key-for-tests"), "refused the key (Bad key [secret])"),
    ],
)
def test_calls_find_what_the_server_gets_wrong(root, server, script, words):
    server.script = script
    assert words in problems(root, "--call")


def test_calls_to_a_sound_server_run_no_tool(root, server):
    assert "tool" not in problems(root, "--call")
    assert len(server.requests) == 2 and not (root / "hello.txt").exists()


def test_turns_without_a_call_point_at_the_tools(root, server):
    run(root, "I will do it.", "Doing it next.", "On it.")
    assert "warn journal: No tool call was seen" in problems(root)


def test_a_newer_transcript_format_is_named(root, home):
    records = ({"type": "session_meta", "payload": {}}, {"type": "tool_batch", "payload": {}})
    put(home, {".codex/sessions/2026/01/01/rollout-1.jsonl": "\n".join(map(json.dumps, records))})
    found = problems(root, "--agent", "codex", "--command", sys.executable)
    assert "newer than unstall knows (tool_batch)" in found


def test_codex_is_checked_for_the_known_causes(root, home, monkeypatch):
    monkeypatch.delenv("CODEX_HOME", raising=False)
    assert "fail agent: Cannot find the program" in problems(root, "--agent", "codex", "--command", "./no-codex")
    config = 'sandbox_mode = "read-only"\nmodel_reasoning_effort = "none"\nfeatures.shell_tool = false\n'
    put(home, {".codex/config.toml": config})
    found = problems(root, "--agent", "codex", "--command", sys.executable)
    for words in ("git init", "is read-only", "effort is none", "shell tool is switched off"):
        assert words in found


@pytest.mark.parametrize(
    ("tools", "words"),
    [
        ({"profile": "messaging"}, "fail agent: OpenClaw's tool policy switches off exec and write."),
        ({"profile": "coding", "deny": ["group:runtime"]}, "warn agent: OpenClaw's tool policy switches off exec."),
        ({"profile": "minimal", "alsoAllow": ["exec", "group:fs"]}, ""),
    ],
)
def test_openclaw_is_checked_for_the_known_causes(root, home, tools, words):
    config = {"tools": tools, "agents": {"defaults": {"workspace": str(root), "thinkingDefault": "off"}}}
    put(home, {".openclaw/openclaw.json": json.dumps(config)})
    found = problems(root, "--agent", "openclaw")
    assert words in found if words else "tool policy" not in found
    assert "thinking level is off" in found and "own heartbeat is on" in found


@needs_sandbox
def test_a_repository_that_commands_cannot_use_is_named(root, server):
    subprocess.run(["git", "init", "-q", root.parent], check=True)
    assert "git does not work" not in problems(root)
    subprocess.run(["git", "init", "-q", "--separate-git-dir", root.parent / "apart", root], check=True)
    assert "git does not work" in problems(root)


def test_a_bad_notify_url_is_named_by_its_number_alone(root, server):
    configure('notify = ["json://127.0.0.1/", "nonsense-t0ken"]')
    done = unstall("doctor", root)
    assert done.returncode == 1 and "URL 2 of `notify`" in done.stdout and "t0ken" not in done.stdout


def test_it_finds_the_projects_check_and_counts_the_tasks_with_none(root, server):
    (root / "TASKS.md").write_text("- [ ] One\n  - CHECK: true\n- [ ] Two\n- [ ] Three\n- [x] Four\n")
    (root / "test_a.py").write_text("class A(TestCase):\n    def test_a(self): ...\n")
    said = CliRunner().invoke(main, ["doctor", str(root), "--model", "scripted"]).stdout
    assert "Found the project's check" in said
    assert "2 of 3 open tasks have no check" in said
