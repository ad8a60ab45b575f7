import json
import shlex
import tomllib
from pathlib import Path

import pytest

from support.agents import events_of, only
from support.outside import HERE, opened, python, rollout_line
from support.worker import put
from unstall.agents.base import AgentError, Notice, Refused, Reply, Spent, UsageLimit
from unstall.agents.codex import agent as codex
from unstall.agents.failures import ConversationTooLong
from unstall.errors import UnstallError
from unstall.records import Action

REPLAY = python(HERE / "replay_codex.py")


@pytest.fixture
def rollouts(home, monkeypatch):
    monkeypatch.delenv("CODEX_HOME", raising=False)
    (home / ".codex/sessions").mkdir(parents=True)


def arguments(root):
    return json.loads((root / "arguments").read_text())


def tokens(events):
    return sum(each.usage.input for each in only(Spent, events))


async def test_a_resumed_turn_stays_sandboxed_and_shows_its_denials(root, tmp_path, rollouts):
    agent = await opened(root, agent="codex", command=REPLAY, project=(str(tmp_path),))
    first = await events_of(agent, "work")
    assert "resume" not in arguments(root)
    second = await events_of(agent, "denied")

    assert arguments(root)[:5] == ["exec", "--json", "-s", "workspace-write", f"--add-dir={tmp_path.resolve()}"]
    assert arguments(root)[-3] == "resume"
    assert 'model_reasoning_effort="medium"' in arguments(root)
    assert only(Reply, first)[-1].text == "Added it.\nDONE"
    assert [each.target for each in only(Action, first)].count('echo "it\'s out"; echo err >&2; exit 3') == 1
    assert len([each for each in only(Action, second) if each.denied]) == 3
    assert (tokens(first), tokens(second)) == (9000, 6000)
    assert {each.model for each in only(Spent, second)} == {"gpt-5.4"}
    assert (agent.capabilities.label, agent.capabilities.billed) == ("codex gpt-5.4", True)


async def test_without_a_rollout_usage_comes_from_the_printed_events(root):
    agent = await opened(root, agent="codex", command=REPLAY, subscription=True)
    assert [tokens(await events_of(agent, name)) for name in ("work", "denied")] == [9000, 6000]
    assert not agent.capabilities.billed


async def test_trying_harder_in_a_new_conversation(root):
    agent = await opened(root, agent="codex", command=REPLAY, model="small", fallback_model="large")
    await events_of(agent, "work")
    assert agent.has_context
    agent.forget_turn()
    await events_of(agent, "work", escalated=True)

    assert {"--model=large", 'model_reasoning_effort="high"'} <= set(arguments(root))
    assert "resume" not in arguments(root)


@pytest.mark.parametrize(("name", "fatal"), [("bad-key", True), ("quota", True), ("dropped", False)])
async def test_a_failed_turn_is_an_error(root, name, fatal):
    with pytest.raises(AgentError) as caught:
        await events_of(await opened(root, agent="codex", command=REPLAY), name)
    assert caught.value.fatal == fatal


async def test_an_exit_with_no_turn_is_an_error_and_not_talk(root):
    with pytest.raises(AgentError, match="exited with code 0"):
        await events_of(await opened(root, agent="codex", command="true"))


async def test_a_turn_aside_is_read_only_and_leaves_the_conversation_alone(root, tmp_path):
    agent = await opened(root, agent="codex", command=REPLAY, project=(str(tmp_path),))
    await events_of(agent, "work")
    with pytest.raises(AgentError):
        await events_of(agent, "dropped", aside=True, tools="none")
    assert arguments(root)[:5] == ["exec", "--json", "-s", "read-only", "--ephemeral"]
    assert "features.shell_tool=false" in arguments(root)
    assert "resume" not in arguments(root)

    assert tokens(await events_of(agent, "denied")) == 6000
    assert "resume" in arguments(root)


OWN_PROFILE = 'default_permissions = "mine"'


@pytest.mark.parametrize(
    ("config", "request_", "base", "read_only"),
    [
        ("", {"work_only": lambda path: not path.endswith("TASKS.md")}, ":workspace", ["TASKS.md"]),
        (OWN_PROFILE, {}, "mine", []),
        (OWN_PROFILE, {"tools": "read"}, "mine", ["workspace", ":workspace_roots"]),
        ('default_permissions = ":danger-full-access"', {}, None, None),
        ("sandbox_workspace_write.network_access = true", {"work_only": lambda path: False}, None, None),
    ],
)
async def test_a_profile_closes_control_files_and_keeps_the_persons_rules(
    root, home, config, request_, base, read_only
):
    put(home, {".codex/config.toml": config})
    put(root, {"TASKS.md": "", "README.md": ""})
    await events_of(await opened(root, agent="codex", command=REPLAY), "work", **request_)

    profiles = [tomllib.loads(word)["permissions"]["unstall"] for word in arguments(root) if "extends" in word]
    assert [(each["extends"], [Path(path).name for path in each["filesystem"]]) for each in profiles] == (
        [(base, read_only)] if base else []
    )
    assert ("workspace-write" in arguments(root)) == (base is None)


async def test_a_plan_costs_nothing(root, home):
    counts = {"total_token_usage": {"input_tokens": 9}, "last_token_usage": {"input_tokens": 9}}
    records = [
        rollout_line("event_msg", type="user_message"),
        rollout_line("event_msg", type="token_count", info=counts, rate_limits={"plan_type": "plus"}),
    ]
    put(home, {".codex/sessions/2026/01/01/rollout-t.jsonl": "".join(json.dumps(each) + "\n" for each in records)})
    agent = await opened(root, agent="codex", command=printing({"type": "turn.completed"}))
    assert [each.usage.cost for each in only(Spent, await events_of(agent))] == [0]
    assert not agent.capabilities.billed


def printing(*events, then=""):
    """A Codex that prints these events as its turn."""
    lines = map(json.dumps, ({"type": "thread.started", "thread_id": "t"}, {"type": "turn.started"}, *events))
    return shlex.join(("sh", "-c", f"printf '%s\\n' {shlex.join(lines)}; {then}"))


@pytest.mark.parametrize(
    ("said", "kind", "is_resumed"),
    [
        ("Codex ran out of room in the model's context window.", ConversationTooLong, False),
        ("This content was flagged for possible cybersecurity risk.", Refused, False),
        ("You've hit your usage limit. Try again in 2 hours.", UsageLimit, True),
    ],
)
async def test_a_thread_that_cannot_go_on_is_not_resumed(root, said, kind, is_resumed):
    agent = await opened(root, agent="codex", command=printing({"type": "turn.failed", "error": {"message": said}}))
    with pytest.raises(kind):
        await events_of(agent)
    assert agent.has_context == is_resumed


async def test_a_sandbox_that_cannot_start_is_no_fault_of_the_task(root):
    item = {"type": "command_execution", "status": "failed", "exit_code": 1, "aggregated_output": "bwrap: No uid map"}
    command = printing({"type": "item.completed", "item": item}, {"type": "turn.completed"})
    with pytest.raises(AgentError, match="sandbox cannot start") as caught:
        await events_of(await opened(root, agent="codex", command=command))
    assert caught.value.fatal


async def test_a_finished_turn_stands_though_the_program_hangs(root, monkeypatch):
    monkeypatch.setattr(codex, "_EXIT_SECONDS", 0.1)
    said = {"type": "item.completed", "item": {"type": "agent_message", "text": "DONE"}}
    agent = await opened(root, agent="codex", command=printing(said, {"type": "turn.completed"}, then="sleep 600"))
    assert only(Reply, await events_of(agent)) == [Reply("DONE")]


async def test_an_item_of_a_newer_version_leaves_the_turn_to_the_disk(root):
    item = {"type": "item.completed", "item": {"type": "notebook_change"}}
    agent = await opened(root, agent="codex", command=printing(item, item, {"type": "turn.completed"}))
    [notice] = only(Notice, await events_of(agent))
    assert notice.calls_hidden
    assert "newer than unstall knows" in notice.text


async def test_a_missing_program_says_how_to_get_it(root, monkeypatch):
    monkeypatch.setenv("PATH", str(root))
    with pytest.raises(UnstallError, match="Cannot find the program `codex`: install it with"):
        await opened(root, agent="codex")
