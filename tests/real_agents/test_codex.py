"""The real Codex CLI, against a scripted model."""

import json
import os
import shutil
import time

import psutil
import pytest

from support.agents import events_of
from support.outside import opened
from support.scripts import Call, Fault, ScriptedServer, play, turn
from support.validation_loop import CODE, assert_caught_and_verified, looping

pytestmark = pytest.mark.real_agents

CONFIG = """
model = "gpt-5.4"
model_provider = "local"
check_for_update_on_startup = false
web_search = "disabled"
analytics.enabled = false
feedback.enabled = false
sandbox_workspace_write.exclude_slash_tmp = true  # the test's folders are in /tmp

[features]
apps = false
plugins = false
remote_plugin = false
daemon_auto_start = false
api_key_model_discovery = false

[model_providers.local]
name = "local"
base_url = {url}
env_key = "LOCAL_KEY"
wire_api = "responses"
request_max_retries = 0
stream_max_retries = 0
"""


def shell(command, **more):
    return Call("exec_command", {"cmd": command, **more})


@pytest.fixture
def codex(installed, environment, unstall, home, codex_home, root, project):
    """Runs unstall with Codex on the script, and gives the exit code, the turns and the model's requests."""
    folders = (installed("codex/node_modules/.bin"), os.path.dirname(shutil.which("node")))
    environment.update(PATH=":".join((environment["PATH"], *map(str, folders))), LOCAL_KEY="dummy")

    def run(script, turns=4, config=CONFIG):
        with ScriptedServer(script) as server:
            (home / ".codex/config.toml").write_text(config.replace("{url}", json.dumps(server.url)))
            flags = ("--agent", "codex", "--project", project, "--interval", 0, "--max-turns", turns, "--until-done")
            return *unstall("run", root, *flags), server.requests

    return run


def test_the_loop_is_caught_and_the_task_verified(codex, unstall, home, project):
    added = "".join(f"+{line}\n" for line in CODE.splitlines())
    patch = f"apply_patch <<'END'\n*** Begin Patch\n*** Add File: {project}/text.py\n{added}*** End Patch\nEND"
    code, turns, requests = codex(looping(lambda n: shell(f"echo 'Confirmed, pass {n}.' >> TASKS.md"), shell(patch)))

    assert_caught_and_verified(code, turns, project)
    assert [each["input_tokens"] for each in turns] == [2000, 2000]
    assert {request.body["reasoning"]["effort"] for request in requests} == {"medium"}
    _, audited = unstall("audit", *sorted(home.glob(".codex/sessions/*/*/*/*.jsonl")))
    assert [each["verdict"] for each in audited] == ["bookkeeping", "done"]


def test_a_denied_command_is_a_blocker_on_a_resumed_thread(codex, tmp_path, project):
    script = play(
        turn("Begun.", shell(f"echo 'x = 1' > {project}/text.py")),
        turn("That did not work.", shell(f"echo x > {tmp_path}/outside.txt")),
    )
    _, turns, requests = codex(script, turns=2)

    assert [(each["verdict"], each["input_tokens"]) for each in turns] == [("progress", 2000), ("blocked", 2000)]
    assert "sandbox" in turns[1]["reason"]
    assert any("Begun." in message.text for message in requests[-1].earlier)
    assert not (tmp_path / "outside.txt").exists()


WITH_NO_SANDBOX_SETTINGS = CONFIG.replace("sandbox_workspace_write", "# sandbox_workspace_write")


def test_force_closes_the_task_file(codex, root, project):
    note = shell("echo Confirmed. >> TASKS.md")
    script = play(*[turn("Confirmed.", note)] * 2, turn("DONE", note, shell(f"cat > {project}/text.py <<'E'\n{CODE}E")))
    code, turns, requests = codex(script, config=WITH_NO_SANDBOX_SETTINGS)

    assert [(each["rung"], each["verdict"]) for each in turns][1:] == [("redirect", "bookkeeping"), ("force", "done")]
    assert "TASKS.md: Read-only file system" in requests[-1].results[0]
    assert code == 0


async def test_the_persons_own_profile_holds_in_every_kind_of_turn(codex, environment, home, root, monkeypatch):
    (root / "private.txt").write_text("not for the model")
    profile = f'[permissions.mine]\nextends = ":workspace"\nfilesystem = {{"{root}/private.txt" = "deny"}}\n'
    script = play(*(turn("Tried.", shell(f"touch {name}; cat private.txt")) for name in ("usual", "aside")), "Fine.")
    monkeypatch.setattr("os.environ", environment)
    with ScriptedServer(script) as server:
        config = WITH_NO_SANDBOX_SETTINGS.replace("{url}", json.dumps(server.url))
        (home / ".codex/config.toml").write_text(f'default_permissions = "mine"\n{config}{profile}')
        agent = await opened(root, agent="codex")
        for request in ({}, {"aside": True, "tools": "read"}, {"aside": True, "tools": "none"}):
            await events_of(agent, **request)

    assert ["Permission denied" in each.results[0] for each in server.requests if each.results] == [True, True]
    assert ((root / "usual").exists(), (root / "aside").exists()) == (True, False)
    assert "exec_command" not in server.requests[-1].tools
    assert len(list(home.glob(".codex/sessions/*/*/*/*"))) == 1


def test_a_usage_limit_is_waited_out(codex, project):
    def limit(request):
        error = {"type": "usage_limit_reached", "plan_type": "plus", "resets_at": (resets_at := int(time.time()) + 5)}
        headers = {"x-codex-primary-used-percent": "100", "x-codex-primary-reset-at": str(resets_at)}
        return Fault(429, body=json.dumps({"error": error}), headers=headers)

    code, turns, _ = codex(play(limit, turn("DONE", shell(f"cat > {project}/text.py <<'E'\n{CODE}E"))))
    assert (code, [each["verdict"] for each in turns]) == (0, ["error", "done"])
    assert "usage limit" in turns[0]["reason"]


def test_a_bad_key_stops_the_run(codex):
    code, turns, _ = codex(lambda request: Fault(401, "invalid_api_key", "Incorrect API key provided."))
    assert (code, [each["verdict"] for each in turns]) == (1, ["error"])


def test_a_workspace_outside_git_is_explained(codex, root):
    shutil.rmtree(root / ".git")
    code, turns, requests = codex(play())
    assert (code, requests) == (1, [])
    assert "git init" in turns[0]["reason"]


def test_a_turn_that_is_cut_leaves_no_process(codex, home, project):
    (home / ".config/unstall").mkdir(parents=True)
    (home / ".config/unstall/config.toml").write_text("turn_seconds = 8\n")
    codex(play(turn("Never said.", shell(f"cd {project} && touch began && sleep 600", yield_time_ms=30_000))), turns=1)

    assert (project / "began").exists()
    assert not [
        each for each in psutil.process_iter(["cwd"]) if (each.info["cwd"] or "").startswith(str(project.parent))
    ]


def test_a_request_to_leave_the_sandbox_is_a_blocker(codex, tmp_path):
    call = shell(f"echo x > {tmp_path}/outside.txt", sandbox_permissions="require_escalated", justification="A test.")
    patch = shell(f"apply_patch <<'END'\n*** Begin Patch\n*** Add File: {tmp_path}/outside.txt\n+x\n*** End Patch\nEND")
    _, turns, _ = codex(play(turn("That did not work.", call), turn("Nor did that.", patch)), turns=2)

    assert turns[0]["verdict"] == "blocked"
    assert ["approval" in each["reason"] for each in turns] == [True, True]
    assert not (tmp_path / "outside.txt").exists()
