"""The adapter, on a stand-in that replays what the real OpenClaw recorded."""

import asyncio
import socket
import sqlite3
import subprocess
import time
from contextlib import aclosing, closing

import pytest

from support.agents import events_of, only
from support.openclaw import HERE, call, commands_run, configure, plan, recorded, reply, result
from support.outside import opened, python
from support.processes import is_alive, pid_in
from unstall.agents.base import AgentError, Notice, Reply, Spent, Started, TurnRequest, UsageLimit
from unstall.agents.openclaw import run_log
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
    for order in ({}, {"force": True}, {"escalated": True}, {"escalated": True}):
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


async def test_a_turn_aside_is_limited_to_reading_and_leaves_the_conversation_alone(home, root, gateway):
    gateway.listen()
    plan(home, HELLO, {"print": "Failed."}, HELLO)
    agent = await openclaw(root, "new")
    await events_of(agent)
    with pytest.raises(AgentError):
        await events_of(agent, aside=True, tools="none")
    await events_of(agent)

    first, limit, aside, _, last = commands_run(home)
    assert first["session-key"] == last["session-key"] != aside["session-key"]
    assert (limit["key"], limit["permissionMode"]) == (aside["session-key"], "read-only")


async def test_a_limit_that_only_the_output_tells(home, root):
    """The Codex harness stores the prompt and nothing more."""
    said = "You've reached your Codex subscription usage limit. Next reset in 2 hours, Jan 2 at 4:56 PM UTC."
    plan(home, {"records": [], "print": said})
    with pytest.raises(UsageLimit) as caught:
        await events_of(await openclaw(root, "new"))
    assert caught.value.resets_at == pytest.approx(time.time() + 7200, abs=300)


@pytest.mark.parametrize("transcript", [{}, {"records": [{"type": "answer", "text": "DONE"}]}], ids=["gone", "new"])
async def test_the_output_stands_in_for_a_transcript_that_is_not_understood(home, root, transcript):
    printed = {"payloads": [{"text": "DONE"}], "meta": {"agentMeta": {"usage": {"input": 70}}}}
    plan(home, transcript | {"result": {"status": "ok", "result": printed}})
    events = await events_of(await openclaw(root, "new"))

    [notice] = only(Notice, events)
    assert notice.calls_hidden and "newer than unstall knows" in notice.text
    assert (only(Reply, events), only(Spent, events)[0].usage.input) == ([Reply("DONE")], 70)


@pytest.mark.parametrize("trouble", [{"hang": True}, {"print": "Cleanup could not be confirmed."}])
async def test_a_reply_stands_whatever_the_program_does_next(home, root, monkeypatch, trouble):
    monkeypatch.setattr(run_log, "_EXIT_SECONDS", 0.2 if "hang" in trouble else 60)
    plan(home, HELLO | trouble)
    assert only(Reply, await events_of(await openclaw(root, "new"))) == [Reply("Hello.")]


async def test_the_cli_runtime_hides_its_calls(home, root):
    plan(home, {"records": recorded("cli-runtime")})
    agent = await openclaw(root, "new")
    assert [each.calls_hidden for each in only(Notice, await events_of(agent))] == [True]
    assert agent.capabilities.calls == "hidden"


def answered_by(api, credential):
    record = reply("Hello.")
    record["message"] |= {"provider": "openai", "api": api}
    return {"records": [record], "result": {"meta": {"agentMeta": {"credentialSource": {"kind": credential}}}}}


async def test_a_subscription_is_free_until_it_falls_back_to_a_key(home, root, gateway):
    agents = {"defaults": {"model": "openai/gpt-5.6-sol", "heartbeat": {"every": "0m"}}}
    auth = {"profiles": {"openai:me": {"provider": "openai", "mode": "oauth"}}}
    configure(home, agents=agents, auth=auth, gateway={"port": gateway.getsockname()[1]})
    plan(home, answered_by("openai-chatgpt-responses", "profile"), answered_by("openai-responses", "direct"))
    agent = await openclaw(root, "new")
    assert not agent.capabilities.billed

    assert (only(Spent, await events_of(agent))[0].usage.cost, agent.capabilities.billed) == (0, False)
    assert (only(Spent, await events_of(agent))[0].usage.cost, agent.capabilities.billed) == (None, True)


async def test_a_key_from_the_environment_is_billed_though_the_harness_names_chatgpt(home, root):
    plan(home, *[answered_by("openai-chatgpt-responses", "direct")] * 2)
    agent = await openclaw(root, "new")
    for _ in range(2):
        assert (only(Spent, await events_of(agent))[0].usage.cost, agent.capabilities.billed) == (None, True)


async def test_rules_that_openclaw_moved_out_of_heartbeat_md_still_open_a_conversation(home, root):
    (home / ".openclaw/state").mkdir()
    with closing(sqlite3.connect(home / ".openclaw/state/openclaw.sqlite")) as database:
        database.executescript("""
            CREATE TABLE cron_jobs (store_key, job_id, declaration_key);
            CREATE TABLE cron_job_scratch (store_key, job_id, content);
            INSERT INTO cron_jobs VALUES ('s', 1, 'heartbeat:main'), ('s', 2, 'heartbeat:ops');
            INSERT INTO cron_job_scratch VALUES ('s', 1, 'Never push.'), ('s', 2, 'Page me.');
        """)
    plan(home, HELLO, HELLO)
    agent = await openclaw(root, "new")
    for _ in range(2):
        await events_of(agent, "Go.")
    assert [each["message"] for each in commands_run(home)] == ["Go.\nNever push.", "Go."]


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
