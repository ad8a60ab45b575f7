import json
from contextlib import aclosing

import pytest

from support.agents import events_of, only
from support.outside import HERE, opened, python, recorded, setup_for
from support.processes import is_alive, pid_in
from unstall.agents.acp.calls import Call
from unstall.agents.acp.permissions import refusal
from unstall.agents.base import AgentError, Notice, Reply, Spent, Started, TurnRequest, UsageLimit
from unstall.errors import UnstallError
from unstall.records import Action, Edit, Usage

OPENCODE = recorded("opencode")
OPENING = OPENCODE[:2]
END = {"result": {"stopReason": "end_turn"}}


def update(kind, **fields):
    session = OPENING[1]["result"]["sessionId"]
    return {"method": "session/update", "params": {"sessionId": session, "update": {"sessionUpdate": kind, **fields}}}


@pytest.fixture
async def replaying(root, tmp_path):
    agents = []

    async def open_one(messages, **settings):
        (tmp_path / "messages").write_text("\n".join(map(json.dumps, messages)))
        command = python(HERE / "replay_acp.py", tmp_path / "messages")
        agents.append(await opened(root, agent="acp", command=command, **settings))
        return agents[-1]

    yield open_one
    for agent in agents:
        await agent.close()


def received(root):
    return [json.loads(line) for line in (root / "received").read_text().splitlines()]


def answers(root):
    return [message["result"]["outcome"]["optionId"] for message in received(root) if "result" in message]


async def test_a_recorded_conversation(replaying, root):
    agent = await replaying(OPENCODE, acp_allow=("execute",))
    assert agent.capabilities.calls == "hidden"
    events = await events_of(agent)
    read, plan, edit, write, failed, silent, outside = only(Action, events)

    assert (read.kind, read.target, read.output) == ("read", f"{root}/TASKS.md", "NEXT_AUTO: Add slugify() to text.py")
    assert plan.kind == "plan"
    assert edit.edits == (Edit(f"{root}/text.py", "s.upper()", "s.lower()"),)
    assert write.edits == (Edit(f"{root}/new.py", None, "x = 1\n"),)
    assert (failed.kind, failed.target, failed.output, failed.ok) == ("shell", "echo out; exit 3", "out\n", False)
    assert (silent.output, silent.ok) == ("", True)
    assert "acp_allow" in outside.denied
    assert [each.action.target for each in only(Started, events)] == [each.target for each in only(Action, events)]
    assert answers(root) == ["once", "once", "once", "once", "reject"]
    assert only(Spent, events) == [Spent(Usage(1000, 0, 50), "local/scripted")]
    assert (agent.capabilities.calls, agent.has_context) == ("reported", True)

    assert only(Reply, await events_of(agent)) == [Reply("Added it.\nDONE")]
    with pytest.raises(AgentError, match="Incorrect API key"):
        await events_of(agent)
    assert not is_alive(pid_in(root / "pid"))


async def test_the_person_decides_when_there_is_one(replaying, root):
    asked = []

    async def ask(question):
        asked.append(question)
        return question.startswith("execute")

    await events_of(await replaying(OPENCODE, ask=ask))
    assert asked[:3] == [f"edit: {root}/text.py", f"edit: {root}/new.py", "execute: echo out; exit 3"]
    assert answers(root) == ["reject", "reject", "once", "once", "reject"]


async def test_a_forced_turn_closes_control_files(replaying, root):
    events = await events_of(await replaying(OPENCODE), work_only=lambda path: not path.endswith("text.py"))
    assert answers(root)[:4] == ["reject", "once", "reject", "reject"]
    assert not only(Action, events)[2].denied


@pytest.mark.parametrize(
    ("kind", "paths", "granted"),
    [
        ("read", ["a.py"], True),
        ("read", [".git/config"], True),
        ("edit", ["src/a.py", "../project/b.py"], True),
        ("edit", ["a.py", "../b.py"], False),
        ("edit", ["link/a.py"], False),
        ("edit", [], False),
        ("read", ["~/.profile"], False),
        ("edit", [".git/hooks/pre-commit"], False),
        ("edit", ["opencode.json"], False),
        ("delete", ["a.py"], False),
        ("execute", ["."], False),
        ("fetch", [], False),
    ],
)
async def test_what_is_granted_with_nobody_attached(root, tmp_path, kind, paths, granted):
    (root / "link").symlink_to(tmp_path)
    setup = setup_for(root, project=("../project",))
    assert bool(await refusal(Call(kind=kind, paths=paths), setup)) != granted


async def test_a_cancel_is_sent_and_leaves_no_process(replaying, root):
    agent = await replaying([*OPENING, update("tool_call", toolCallId="1", status="in_progress"), "hang"])
    async with aclosing(agent.run(TurnRequest("Go"))) as events:
        assert isinstance(await anext(events), Started)
    assert not is_alive(pid_in(root / "pid"))
    assert received(root)[-1]["method"] == "session/cancel"
    assert not agent.has_context


async def test_a_new_conversation_ends_the_old_process(replaying, root):
    agent = await replaying([*OPENING, END])
    await events_of(agent)
    old = pid_in(root / "pid")
    agent.forget_turn()
    await events_of(agent)
    assert not is_alive(old)
    assert agent.capabilities.calls == "hidden"


async def test_a_running_cost_is_counted_once_and_bad_updates_are_told(replaying):
    costs = [update("usage_update", cost={"amount": amount, "currency": "USD"}) for amount in (0.25, 0.75)]
    end = {"result": {"stopReason": "end_turn", "usage": {"inputTokens": 9, "totalTokens": 9}}}
    events = await events_of(await replaying([*OPENING, update("tool_call"), update("new_thing"), *costs, end]))
    assert [each.calls_hidden for each in only(Notice, events)] == [True, True]
    assert [each.usage for each in only(Spent, events)] == [Usage(cost=0.25), Usage(cost=0.5), Usage(9, cost=0)]


def says(text):
    return update("agent_message_chunk", content={"type": "text", "text": text})


async def test_a_turn_aside_has_its_own_process_and_may_only_read(replaying, root):
    agent = await replaying(OPENCODE, acp_allow=("execute",))
    await events_of(agent)
    usual, asked = pid_in(root / "pid"), len(answers(root))
    modeless = [message for message in OPENCODE if message != OPENING[1]]
    modeless.insert(1, {"result": {"sessionId": OPENING[1]["result"]["sessionId"]}})
    await replaying(modeless)  # The next process reads these messages.
    await events_of(agent, aside=True, tools="read")

    assert answers(root)[asked : asked + 4] == ["reject"] * 4
    assert not is_alive(pid_in(root / "pid"))
    assert agent.has_context and is_alive(usual)


def option(name, category, *values):
    return {"id": name, "category": category, "currentValue": values[0], "options": [{"value": v} for v in values]}


async def test_options_follow_the_chosen_model_and_the_first_of_a_category_wins(replaying, root):
    models, modes = option("model", "model", "small", "large"), option("mode", "mode", "build", "plan")
    before = [models, option("vision", "model", "eyes"), modes, option("fast", "thought_level", "off")]
    after = [option("model", "model", "large", "small"), modes, option("effort", "thought_level", "medium", "high")]
    opening = [OPENING[0], {"result": {"sessionId": "s", "configOptions": before}}]
    agent = await replaying([*opening, {"result": {"configOptions": after}}, *[{"result": {}}] * 2, END], model="large")
    await events_of(agent, escalated=True, tools="read")

    chosen = [each["params"] for each in received(root) if each["method"] == "session/set_config_option"]
    assert [(each["configId"], each["value"]) for each in chosen] == [
        *(("model", "large"), ("effort", "high"), ("mode", "plan"))
    ]


@pytest.mark.parametrize(
    "ending",
    [
        [says("You've hit your limit · resets 3pm"), END],
        [{"error": {"code": -32603, "message": "Usage limit reached"}}],
    ],
)
async def test_a_usage_limit_as_text_or_as_an_error(replaying, ending):
    with pytest.raises(UsageLimit):
        await events_of(await replaying([*OPENING, *ending]))


async def test_the_reply_is_told_though_the_agent_hangs(replaying):
    agent = await replaying([*OPENING, says("DO"), says("NE"), "hang"])
    async with aclosing(agent.run(TurnRequest("Go"))) as events:
        while await anext(events) != Reply("DONE"):
            pass


@pytest.mark.parametrize(
    ("messages", "settings", "said", "fatal"),
    [
        ([*OPENING, "crash"], {}, "code 1: Out of memory", False),
        ([OPENING[0], {"error": {"code": -32000, "message": "Authentication required"}}], {}, "Sign in", True),
        (OPENING, {"model": "huge"}, "It offers local/other, local/scripted", True),
        ([*OPENING, {"result": {"stopReason": "refusal"}}], {}, "refusal", False),
    ],
)
async def test_errors(replaying, messages, settings, said, fatal):
    with pytest.raises(AgentError, match=said) as caught:
        await events_of(await replaying(messages, **settings))
    assert caught.value.fatal == fatal


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ({}, "one of claude, gemini, opencode"),
        ({"command": "gemini"}, "npm install -g @google/gemini-cli"),
        ({"acp_allow": ("shell",)}, "no kind `shell`"),
    ],
)
async def test_a_bad_set_up_is_explained(root, monkeypatch, settings, said):
    monkeypatch.setenv("PATH", str(root))
    with pytest.raises(UnstallError, match=said):
        await opened(root, agent="acp", **settings)
