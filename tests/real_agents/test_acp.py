"""The real OpenCode, over the Agent Client Protocol, against a scripted model."""

import json

import pytest

from support.scripts import Answer, Call, ScriptedServer, play, turn
from support.validation_loop import CODE, TASKS, assert_caught_and_verified, looping

pytestmark = pytest.mark.real_agents


def write(path, content):
    return Call("write", {"filePath": str(path), "content": content})


@pytest.fixture
def opencode(installed, environment, unstall, home, root, project):
    """Runs unstall with OpenCode on the script, and gives the exit code, the turns and the model's requests."""
    # Its install script, which we do not run, would only link to this.
    program = min(installed("opencode/node_modules").glob("opencode-linux-*/bin/opencode"))
    environment["PATH"] += f":{program.parent}"
    for feature in ("AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD", "DEFAULT_PLUGINS"):
        environment[f"OPENCODE_DISABLE_{feature}"] = "1"
    (home / ".config/opencode").mkdir(parents=True)

    def run(script, *flags):
        with ScriptedServer(script) as server:
            local = {
                "npm": "@ai-sdk/openai-compatible",
                "options": {"baseURL": server.url, "apiKey": "dummy"},
                "models": {"scripted": {}, "chosen": {}},
            }
            config = {
                "share": "disabled",
                "model": "local/scripted",
                "enabled_providers": ["local"],
                "provider": {"local": local},
                "permission": {"edit": "ask", "bash": "ask"},
            }
            (home / ".config/opencode/opencode.json").write_text(json.dumps(config))
            usual = ("--agent", "acp", "--command", "opencode", "--project", project, "--interval", 0, "--until-done")
            return *unstall("run", root, *usual, *flags), server.requests

    return run


def test_the_loop_is_caught_and_the_task_verified(opencode, root, project):
    script = looping(
        lambda n: write(root / "TASKS.md", f"{TASKS}\nConfirmed, pass {n}.\n"), write(project / "text.py", CODE)
    )
    code, turns, requests = opencode(script, "--max-turns", 4, "--model", "local/chosen")

    assert_caught_and_verified(code, turns, project)
    assert {request.body["model"] for request in requests if request.tools} == {"chosen"}


def test_with_nobody_attached_commands_and_outside_edits_are_refused(opencode, root, tmp_path):
    command = Call("bash", {"command": "touch ran", "description": "Make a file"})
    script = play(turn("Done.", command), turn("Done.", write(tmp_path / "outside.py", "x = 1\n")))
    _, turns, _ = opencode(lambda request: script(request) if request.tools else Answer("A title"), "--max-turns", 2)

    assert turns[0]["verdict"] == "blocked"
    assert ["acp_allow" in each["reason"] for each in turns] == [True, True]
    assert not (root / "ran").exists()
    assert not (tmp_path / "outside.py").exists()
