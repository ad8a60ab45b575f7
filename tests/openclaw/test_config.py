import pytest

from support.openclaw import configure
from unstall.agents.openclaw import config
from unstall.errors import UnstallError


def write(home, text, name="openclaw.json"):
    (home / ".openclaw").mkdir(exist_ok=True)
    (home / ".openclaw" / name).write_text(text)


def test_with_no_config_the_defaults_hold(home):
    [agent] = config.agents()
    assert (agent.workspace, agent.gateway) == (home / ".openclaw/workspace", ("127.0.0.1", 18789))
    with pytest.raises(UnstallError, match=r"agents\.defaults\.heartbeat\.every.*unstall watch"):
        agent.refuse_own_heartbeat()


def test_json5_includes_and_variables(home, monkeypatch):
    monkeypatch.setenv("WORK", "desk")
    write(home, "// mine\n{agents: {$include: './agents.json5', defaults: {thinkingDefault: 'low'},},}")
    write(home, "{defaults: {workspace: '~/${WORK}', heartbeat: {every: '0m'}}}", "agents.json5")
    [agent] = config.agents()
    assert (agent.workspace, agent.thinking, agent.heartbeat_key) == (home / "desk", "low", "")


def test_the_state_folder_can_move(tmp_path, monkeypatch):
    (tmp_path / "workspace").mkdir()
    monkeypatch.setenv("OPENCLAW_STATE_DIR", str(tmp_path))
    monkeypatch.setenv("OPENCLAW_GATEWAY_PORT", "19001")
    agent = config.agent_in(config.workspace())
    assert (agent.workspace.parent, agent.database.parents[3], agent.gateway[1]) == (tmp_path, tmp_path, 19001)


@pytest.mark.parametrize(
    ("agents", "key"),
    [
        ({"list": [{"id": "ops", "heartbeat": {}}, {"id": "main", "default": True}]}, "agents.list[0]"),
        ({"entries": {"ops": {"heartbeat": {"every": "1h"}}, "main": {"default": True}}}, "agents.entries.ops"),
    ],
)
def test_only_agents_with_their_own_heartbeat_beat(home, agents, key):
    root = configure(home, agents=agents)
    ops = config.agent_in(home / ".openclaw/workspace-ops")
    assert (config.workspace(), config.agent_in(root).heartbeat_key) == (root, "")
    assert (ops.id, ops.heartbeat_key) == ("ops", f"{key}.heartbeat.every")


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("{agents: ", "Cannot read OpenClaw's config"),
        ("", "Cannot read OpenClaw's config"),
        ("{agents: {list: 3}}", "agents.list"),
        ("{$include: 'openclaw.json'}", "includes itself"),
        ("{$include: 'gone.json'}", "gone.json"),
        ("{gateway: {mode: 'remote'}}", "another machine"),
    ],
)
def test_a_bad_config_is_explained(home, text, words):
    write(home, text)
    with pytest.raises(UnstallError, match=words):
        config.workspace()


def test_the_system_agent_is_the_default_and_keeps_its_own_workspace(home):
    configure(home, agents={"defaults": {"systemAgent": {"agentId": "ops"}}, "entries": {"main": {}, "ops": {}}})
    assert config.workspace() == home / ".openclaw/workspace-ops"
    assert [bool(agent.heartbeat_key) for agent in config.agents()] == [False, True]


SIGN_IN = {
    "openai:me": {"provider": "openai", "mode": "oauth"},
    "openai:key": {"provider": "openai", "mode": "api_key"},
}


@pytest.mark.parametrize(
    ("model", "auth", "is_on_plan"),
    [
        ("openai/gpt-5.6-sol", {}, False),
        ("openai/gpt-5.6-sol", {"profiles": SIGN_IN}, True),
        ("openai/gpt-5.6-sol", {"profiles": SIGN_IN, "order": {"openai": ["openai:key", "openai:me"]}}, False),
        ("google/gemini-3", {"profiles": SIGN_IN}, False),
        ("openai-codex/gpt-5.4", {}, True),
        ("anthropic/claude-opus-5", {}, True),
    ],
)
def test_who_pays_and_which_runtime_hides_calls(home, model, auth, is_on_plan):
    models = {"anthropic/claude-opus-5": {"agentRuntime": {"id": "claude-cli"}}}
    agent = config.agent_in(configure(home, auth=auth, agents={"defaults": {"model": model, "models": models}}))
    assert (agent.is_on_plan(""), agent.hides_calls("")) == (is_on_plan, model in models)


def test_another_folder_is_refused(root):
    with pytest.raises(UnstallError, match="--project"):
        config.agent_in(root)
