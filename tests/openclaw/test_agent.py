"""The adapter, on a stand-in that replays what the real OpenClaw recorded."""

import asyncio
import socket
import subprocess
import time
from contextlib import aclosing

import pytest

from support.agents import events_of, only
from support.openclaw import HERE, call, commands_run, configure, plan, recorded, reply, result
from support.outside import opened, python
from support.processes import is_alive, pid_in
from unstall.agents.base import AgentError, Reply, Spent, Started, TurnRequest
from unstall.errors import UnstallError
from unstall.journal.folder import StateFolder
from unstall.records import Action

HELLO = {"records": [reply("Hello.")]}
both_versions = pytest.mark.parametrize("version", ["old", "new"])


@pytest.fixture
def gateway():
    """The port in the config. Nothing answers there until the test calls `listen`."""
    with socket.socket() as port:
        port.bind(("127.0.0.1", 0))
        yield port


@pytest.fixture
def root(home, gateway):
    root = configure(home, gateway={"port": gateway.getsockname()[1]})
    StateFolder.of(root).create()
    return root


async def openclaw(root, version, **settings):
    return await opened(root, agent="openclaw", command=python(HERE / "replay_openclaw.py", version), **settings)


@both_versions
@pytest.mark.parametrize("listens", [False, True])
async def test_turns_continue_a_conversation_until_it_is_forgotten(home, root, gateway, version, listens):
    if listens:
        gateway.listen()
    plan(home, {"records": recorded(f"{version}-work")}, HELLO, HELLO)
    agent = await openclaw(root, version)
    prompt = "--local /elevated full `id` $(id) 日本語"

    events = await events_of(agent, prompt)
    assert [each.target for each in only(Action, events)][-2:] == ["echo hi; exit 3", "cat a.py"]
    assert only(Reply, events) == [Reply("All done.\nDONE")]
    assert only(Spent, events)[0].usage.input == 1000
    assert agent.has_context
    assert [type(each) for each in await events_of(agent)] == [Spent, Reply]
    agent.forget_turn()
    assert not agent.has_context
    await events_of(agent)
    await agent.close()

    sent = commands_run(home)
    first, second, third = (each.get("session-key") or each.get("sessionKey") or each["session-id"] for each in sent)
    assert first == second != third
    assert (sent[0]["message"], "local" in sent[0]) == (prompt, not listens)
    assert not any("agent" in each for each in sent if version == "old")  # It would mean the person's own chat.
    assert agent.capabilities.rereads_memory
    assert ("memory.md" in agent.capabilities.guarded) == (version == "new")


async def test_higher_rungs_think_more_as_far_as_the_model_can(home, root):
    refusal = {"print": 'Thinking level "xhigh" is not supported for local/gpt-5.4. Use one of: off, high.'}
    plan(home, HELLO, HELLO, refusal, HELLO, HELLO)
    agent = await openclaw(root, "new", fallback_model="big")
    for order in ({}, {"force": True}, {"harder": True}, {"harder": True}):
        assert only(Reply, await events_of(agent, **order))
    assert [(each.get("thinking"), each.get("model")) for each in commands_run(home)] == [
        (None, None),
        ("high", None),
        ("xhigh", "big"),
        ("high", "big"),
        ("high", "big"),
    ]


@pytest.mark.parametrize(
    ("version", "turn", "words", "fatal"),
    [
        ("old", {"records": recorded("old-bad-key")}, "401", True),  # The real one exits with 0 too.
        ("new", {"records": recorded("new-rate-limit"), "print": "Failed."}, "429", False),
        ("new", {"print": "Unknown model: local/nope"}, "Unknown model", True),
        ("old", {}, "OPENCLAW_STATE_DIR", False),
    ],
)
async def test_failures(home, root, version, turn, words, fatal):
    plan(home, turn)
    with pytest.raises(AgentError, match=words) as caught:
        await events_of(await openclaw(root, version))
    assert caught.value.fatal == fatal


@both_versions
async def test_a_cancel_ends_the_gateways_run_and_its_jobs(home, root, gateway, version):
    gateway.listen()
    plan(home, {"job": "sleep 600", "records": [call("exec", command="sleep 601")], "hang": True})
    agent, is_live = await openclaw(root, version), asyncio.Event()

    async def follow():
        async for event in agent.run(TurnRequest("Do the task.")):
            if isinstance(event, Started) and event.action.target == "sleep 601":
                is_live.set()

    turn = asyncio.create_task(follow())
    await is_live.wait()
    assert is_alive(pid_in(home / "job.pid"))
    turn.cancel()
    await asyncio.wait([turn])

    sent, ending = commands_run(home)
    assert ending["command"] == "gateway call sessions.delete"
    assert (ending["key"], ending["deleteTranscript"]) == (sent.get("session-key") or sent["sessionKey"], False)
    assert not is_alive(pid_in(home / "job.pid"))
    assert not agent.has_context


async def test_a_pid_that_is_not_openclaws_is_left_alone(home, root):
    with subprocess.Popen(["sleep", "600"]) as other:
        claim = result(status="running", pid=other.pid, startedAt=int(time.time() * 1000))
        plan(home, {"records": [call("exec", command="make"), claim], "hang": True})
        async with aclosing((await openclaw(root, "old")).run(TurnRequest("Do the task."))) as events:
            await anext(events)
        assert is_alive(other.pid)
        other.kill()


async def test_the_run_of_a_killed_worker_is_ended_by_the_next(home, root, gateway):
    gateway.listen()
    (StateFolder.of(root).path / "openclaw-run").write_text("unstall-1")
    await openclaw(root, "old")
    assert [each["key"] for each in commands_run(home)] == ["agent:main:unstall-1"]


async def test_what_cannot_work_is_refused(home, root):
    with pytest.raises(UnstallError, match="npm install"):
        await opened(root, agent="openclaw", command="no-such-openclaw")
    with pytest.raises(UnstallError, match="which model"):
        await openclaw(root, "old", model="gpt-5.4")
    with pytest.raises(AgentError, match="Shorten the task"):
        await events_of(await openclaw(root, "old"), "word " * 30_000)
    configure(home, agents={})
    with pytest.raises(UnstallError, match="own heartbeat"):
        await openclaw(root, "old")
    assert not commands_run(home)
