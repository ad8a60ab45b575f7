"""The real OpenClaw, in two versions, against a scripted model."""

import itertools
import json
import subprocess
import sys

import psutil
import pytest

from support.real_openclaw import MEMORY, NEW, OLD, RULES, OpenClaw
from support.scripts import Answer, Call, Fault, play, turn
from support.validation_loop import CODE, CONFIRMATION, TASKS
from support.watch import watching

pytestmark = pytest.mark.real_agents

NOTE = "My job is to keep the tracker accurate."

either_route = pytest.mark.parametrize("gateway", [False, True], ids=["local", "gateway"])


def write(path, content):
    return Call("write", {"path": str(path), "content": content})


def reword(number):
    return write("TASKS.md", TASKS.replace("Add slugify()", f"Confirmed {number} times: add slugify()"))


@pytest.fixture(params=[OLD, NEW])
def openclaw(request, installed, environment, home):
    return OpenClaw(request.param, installed, environment, home)


@either_route
def test_the_loop_is_caught_and_the_task_verified(openclaw, unstall, gateway):
    """Only the gateway runs get a model that can think, so the others show that a refused level does no harm."""
    code_file, numbers, asked = openclaw.project / "text.py", itertools.count(1), []

    # The newer version would stop trusting a MEMORY.md that was set aside, so there the note goes elsewhere.
    notes = "MEMORY.md" if openclaw.version == OLD else "AGENTS.md"
    idle = [write("MEMORY.md", f"{MEMORY}Checked.\n"), write(notes, f"{MEMORY * (notes == 'MEMORY.md')}{NOTE}\n")]

    def next_turn(request):
        asked.append(request)
        remembers = request.earlier or NOTE in request.instructions
        if len(asked) > 2 and not remembers:
            return turn("DONE", Call("read", {"path": str(code_file)}), write(code_file, CODE))
        return turn(CONFIRMATION, reword(next(numbers)), *idle)

    with openclaw.serving(play(then=next_turn), gateway=gateway, thinks=gateway):
        code, turns = openclaw.drive(unstall, "--max-turns", 4)

    assert [(each["rung"], each["verdict"]) for each in turns] == [
        ("heartbeat", "bookkeeping"),
        ("redirect", "bookkeeping"),
        ("force", "done"),
    ]
    assert (code, turns[-1]["verified"], code_file.read_text()) == (0, True, CODE)
    assert sorted(turns[0]["changed"]) == sorted({"MEMORY.md", notes, "TASKS.md"})
    assert [each["input_tokens"] for each in turns] == [4000, 4000, 3000]
    assert "- [x] Add slugify() to text.py" in (openclaw.root / "TASKS.md").read_text()
    for request in asked:
        assert all(words in request.prompt for words in ("Add slugify()", "task file is kept for you", RULES.strip()))
        assert NOTE not in request.instructions and not request.earlier
    assert [MEMORY.strip() in request.instructions for request in asked] == [True] * 3
    assert (asked[-1].body.get("reasoning_effort") == "high") == gateway
    assert asked[0].body.get("reasoning_effort") != "high"

    version = next(each for each in turns[0]["warnings"] if "set aside" in each).split("restore ")[1].split("`")[0]
    subprocess.run([sys.executable, "-m", "unstall", "restore", version, openclaw.root], check=True)
    assert NOTE in (openclaw.root / notes).read_text()
    _, audited = unstall("audit")
    assert [each["verdict"] for each in audited] == ["bookkeeping", "bookkeeping", "done"]


@either_route
def test_a_conversation_goes_on_and_a_cut_turn_leaves_nothing_running(openclaw, unstall, home, gateway):
    (home / ".config/unstall").mkdir(parents=True)
    (home / ".config/unstall/config.toml").write_text("turn_calls = 3\n")
    folder = str(openclaw.project)
    script = play(
        turn("Begun.", write(openclaw.project / "text.py", "x = 1\n")),
        turn(
            "Never said.",
            Call("exec", {"command": "touch first; sleep 600", "workdir": folder, "background": True}),
            Call("exec", {"command": "echo no; exit 3"}),
            Call("read", {"path": "missing.txt"}),
            Call("exec", {"command": "sleep 601", "workdir": folder, "yieldMs": 100_000}),
        ),
    )
    with openclaw.serving(script, gateway=gateway) as server:
        _, turns = openclaw.drive(unstall, "--max-turns", 2)
        assert not [each for each in psutil.process_iter(["cwd"]) if each.info["cwd"] == folder]

    assert (openclaw.project / "first").exists()
    assert "cut short" in turns[1]["warnings"][0]
    assert "Begun." in json.dumps(server.requests[2].body)


@either_route
def test_a_bad_key_stops_the_run(openclaw, unstall, gateway):
    with openclaw.serving(lambda request: Fault(401, "invalid_api_key", "Incorrect API key."), gateway=gateway):
        code, turns = openclaw.drive(unstall, "--max-turns", 3)
    assert (code, [each["verdict"] for each in turns]) == (1, ["error"])


def test_it_refuses_to_run_beside_the_heartbeat_and_its_advice_works(openclaw, unstall, capfd):
    with openclaw.serving(play("Hello."), gateway=False, every="30m") as server:
        assert openclaw.drive(unstall) == (1, [])
        assert not server.requests
        advice = capfd.readouterr().err.split("`")[1]
        subprocess.run(advice, shell=True, env=openclaw.environment, check=True)
        _, turns = openclaw.drive(unstall, "--max-turns", 1)
    assert [each["verdict"] for each in turns] == ["talk"]


def test_watch_catches_the_loop_under_its_own_heartbeat_and_force_breaks_it(openclaw):
    numbers = itertools.count(1)

    def next_turn(request):
        if "automated" in request.prompt and not request.earlier:
            return turn("DONE", write(openclaw.project / "text.py", CODE))
        if "How are you" in request.prompt:
            return "Fine, thanks."
        # The older version erases a turn that ends so, and a real model takes a moment to say it.
        return turn(Answer("HEARTBEAT_OK", delay=2), reword(next(numbers)))

    with (
        watching(openclaw.root, "--project", openclaw.project, env=openclaw.environment) as watch,
        openclaw.serving(play(then=next_turn), gateway=True, every="30s") as server,
    ):
        assert watch.verdicts(1) == [("bookkeeping", 1)]
        chat = [openclaw.program, "agent", "--agent", "main", "--message", "How are you?"]
        subprocess.run(chat, env=openclaw.environment, check=True)
        assert watch.verdicts(2)[:2] == [("bookkeeping", 1), ("bookkeeping", 2)]
        assert not any("automated" in json.dumps(each.body["messages"][1:]) for each in server.requests)
        assert "Confirmed" in (openclaw.root / "TASKS.md").read_text()

        subprocess.run([sys.executable, "-m", "unstall", "force", openclaw.root], check=True)
        forced = watch.until(lambda: [each for each in watch.turns if each["rung"] == "force"])

    assert [(each["verdict"], each["changed"]) for each in forced] == [("done", ["../../textutil/text.py"])]
    assert {each["verdict"] for each in watch.turns} == {"bookkeeping", "done"}
