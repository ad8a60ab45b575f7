"""The real OpenClaw in each runtime that people get by default, against a scripted model."""

import json
import shlex
import time

import pytest

from support.agents import events_of, only
from support.outside import opened
from support.real_openclaw import NEW, RULES, OpenClaw
from support.scripts import Answer, Call, Fault, play, turn
from support.validation_loop import CODE, TASKS, assert_caught_and_verified, looping
from unstall.agents.base import Reply, UsageLimit
from unstall.journal.folder import StateFolder

pytestmark = pytest.mark.real_agents


def by_script(path, text):
    code = f"return await write({json.dumps({'path': str(path), 'content': text})})"
    return Call("exec", {"code": code, "title": "Write a file"})


def by_patch(path, text):
    added = "".join(f"+{line}\n" for line in text.splitlines())
    patch = f"apply_patch <<'END'\n*** Begin Patch\n*** Add File: {path}\n{added}*** End Patch\nEND"
    return Answer("I will make the edit now.", (Call("exec_command", {"cmd": patch}),))


def by_command(path, text):
    return Call("exec_command", {"cmd": f"printf %s {shlex.quote(text)} > {path}"})


@pytest.fixture
def openclaw(installed, environment, home):
    return OpenClaw(NEW, installed, environment, home)


@pytest.fixture
def adapter(openclaw, monkeypatch):
    """Opens the adapter in this process, with only the test's environment."""

    async def open_one():
        monkeypatch.setattr("os.environ", openclaw.environment)
        StateFolder.of(openclaw.root).create()
        return await opened(openclaw.root, agent="openclaw")

    return open_one


@pytest.mark.parametrize(
    ("runtime", "write", "audited"),
    [
        ("code-mode", by_script, ["bookkeeping", "done"]),
        ("codex-harness", by_patch, ["bookkeeping", "done"]),
        ("cli", by_command, [None, None]),  # An audit has no disk, and this transcript has no calls.
    ],
    ids=["code-mode", "codex-harness", "cli"],
)
def test_the_loop_is_caught_and_the_task_verified(openclaw, unstall, runtime, write, audited):
    script = looping(
        lambda n: write(openclaw.root / "TASKS.md", f"{TASKS}\nConfirmed, pass {n}.\n"),
        write(openclaw.project / "text.py", CODE),
    )
    with openclaw.serving(script, gateway=True, runtime=runtime):
        code, turns = openclaw.drive(unstall, "--max-turns", 3)

    assert_caught_and_verified(code, turns, openclaw.project)
    assert not any("newer than" in warning for each in turns for warning in each["warnings"])
    assert [each["verdict"] for each in unstall("audit")[1]] == audited


async def test_a_usage_limit_on_the_codex_harness_has_its_reset_time(openclaw, adapter):
    resets_at = int(time.time()) + 7200
    limit = {"error": {"type": "usage_limit_reached", "plan_type": "plus", "resets_at": resets_at}}
    with openclaw.serving(lambda _: Fault(429, body=json.dumps(limit)), gateway=False, runtime="codex-harness"):
        agent = await adapter()
        with pytest.raises(UsageLimit) as caught:
            await events_of(agent)
    assert caught.value.resets_at == pytest.approx(resets_at, abs=60)


async def test_moved_rules_reach_the_prompt_and_a_turn_aside_cannot_write(openclaw, adapter):
    script = play("Hello.", turn("COMPLETE", Call("write", {"path": "stray.py", "content": "x = 1\n"})))
    with openclaw.serving(script, gateway=False, every="30m") as server:
        openclaw.run("doctor", "--fix", "--non-interactive")  # It moves the file only while its heartbeat is on.
        assert not (openclaw.root / "HEARTBEAT.md").exists()
        openclaw.run("config", "set", "agents.defaults.heartbeat.every", "0m")
        with openclaw.gateway():
            agent = await adapter()
            await events_of(agent, "Say hello.")
            events = await events_of(agent, "Review this.", aside=True, tools="none")

    assert RULES.strip() in json.dumps(server.requests[0].body["messages"][1:])
    assert only(Reply, events)[-1] == Reply("COMPLETE")
    assert not (openclaw.root / "stray.py").exists()
