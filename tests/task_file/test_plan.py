"""`unstall plan`, and what a running agent plans. The model is scripted."""

import json
import shlex
import subprocess
import sys

import pytest
from click.testing import CliRunner

from support.scripts import ScriptedServer, play, read, turn, write
from support.worker import BROKEN, CHECK, FIXED, TASK, UNSTALL, configure, run, shop, wait_for
from unstall.cli import main
from unstall.journal.folder import StateFolder
from unstall.tasks import parse
from unstall.worker.planning import read_draft

DRAFT = "TASK: Add tax.py\nCHECK: touch ran; test -f tax.py\nTASK: Use it in cart.py"


def plan(root, *arguments, typed=""):
    command = ["plan", *arguments[:1], str(root), *arguments[1:], "--sandbox", "off"]
    return CliRunner().invoke(main, command, input=typed)


def scripted_plan(root, *arguments, typed="", script=None):
    with ScriptedServer(play(script or turn(DRAFT, read("cart.py")))) as server:
        return plan(root, *arguments, "--base-url", server.url, "--model", "scripted", typed=typed), server


def tasks(root):
    return parse((root / "TASKS.md").read_text()).tasks


def test_an_approved_draft_is_written_and_its_checks_are_the_persons(root):
    (root / "cart.py").write_text(BROKEN)
    result, server = scripted_plan(root, "Charge tax (done)", typed="y\n")
    assert result.exit_code == 0, result.output
    first, second = tasks(root)
    assert (first.text, first.check, first.check_is_agents) == ("Add tax.py", "touch ran; test -f tax.py", False)
    assert (second.text, second.state, "Charge tax" in second.details) == ("Use it in cart.py", "ready", True)
    assert sorted(path.name for path in root.iterdir()) == ["TASKS.md", "cart.py"]
    assert "write_file" not in json.dumps(server.requests[0].body["tools"])
    assert "has every task" in scripted_plan(root, "Charge tax", "--yes")[0].output


@pytest.mark.parametrize("typed", ["n\n", ""])
def test_nothing_is_written_without_approval(root, typed):
    result, _ = scripted_plan(root, "Charge tax", typed=typed)
    assert (result.exit_code, "Add tax.py" in result.output, list(root.iterdir())) == (1, True, [])


def test_the_draft_can_be_edited(root, monkeypatch):
    script = "import sys; open(sys.argv[1], 'a').write('- [ ] Mine\\n  - CHECK: make\\n')"
    monkeypatch.delenv("VISUAL", raising=False)
    monkeypatch.setenv("EDITOR", shlex.join([sys.executable, "-c", script]))
    scripted_plan(root, "Charge tax", typed="e\ny\n")
    assert [(task.text, task.check) for task in tasks(root)][1:] == [("Use it in cart.py", ""), ("Mine", "make")]


def test_a_file_is_a_goal_and_unread_checks_are_the_agents(root):
    (root / "SPEC.txt").write_text("Tax is 20 %.", encoding="utf-16")
    _, server = scripted_plan(root, "SPEC.txt", "--yes")
    assert "Tax is 20 %." in json.dumps(server.requests[0].body)
    assert (tasks(root)[0].check_is_agents, "SPEC.txt" in tasks(root)[0].details) == (True, True)
    assert "There is no file SPCE.txt" in plan(root, "SPCE.txt").output


def test_a_reply_with_no_tasks_is_shown(root):
    result, _ = scripted_plan(root, "Charge tax", "--yes", script="Which country?")
    assert (result.exit_code, "Which country?" in result.output, list(root.iterdir())) == (1, True, [])


def test_what_it_spends_counts_toward_the_day(root):
    configure("day_tokens = 10\n")
    assert scripted_plan(root, "Charge tax", "--yes", script=DRAFT)[0].exit_code == 0
    result, server = scripted_plan(root, "Charge more", "--yes")
    assert ("day_tokens" in result.output, list(server.requests)) == (True, [])
    worker = run(root, "DONE")
    assert (worker.code, worker.turns) == (4, [])


def test_what_an_outside_agent_changes_is_put_back_and_kept(root):
    shop(root, "- [ ] Old\n")
    script = "cat >/dev/null; echo new > cart.py; echo x > extra.py; rm check_cart.sh TASKS.md; echo 'TASK: Add tax.py'"
    result = plan(root, "Charge tax", "--yes", "--agent", "command", "--command", shlex.join(["sh", "-c", script]))
    assert "put back" in result.output, result.output
    assert sorted(path.name for path in root.iterdir()) == ["TASKS.md", "cart.py", "check_cart.sh"]
    assert ((root / "cart.py").read_text(), [task.text for task in tasks(root)]) == (BROKEN, ["Old", "Add tax.py"])
    (copy,) = StateFolder.of(root).path.glob("changed-while-planning-*/cart.py")
    assert copy.read_text() == "new\n"


def test_files_are_put_back_when_the_plan_is_ended_halfway(root):
    shop(root)
    agent = shlex.join(["sh", "-c", "cat >/dev/null; echo new > cart.py; exec sleep 600"])
    command = [UNSTALL, "plan", "Charge tax", root, "--agent", "command", "--command", agent, "--sandbox", "off"]
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            wait_for(lambda: (root / "cart.py").read_text() == "new\n")
        finally:
            process.terminate()
    assert (process.returncode, (root / "cart.py").read_text()) == (1, BROKEN)
    assert not list(StateFolder.of(root).path.glob("plan-*"))


@pytest.mark.parametrize(
    "reply",
    [
        "<think>TASK: no</think>Here:\n\n1. **TASK:** One\n\n   **CHECK:** `make a`\n2. **TASK:** Two",
        "```\nTask 1: One\nCheck: make a\nTask 2: Two\nCheck: none\n```",
        "- [ ] One\n  - CHECK: make a\n- [ ] Two",
    ],
)
def test_a_draft_is_read_however_the_model_lays_it_out(reply):
    assert [(task.text, task.check) for task in read_draft(reply)] == [("One", "make a"), ("Two", "")]


@pytest.mark.parametrize("check", ["", f"  - CHECK: {CHECK}\n"])
def test_a_goal_that_is_split_waits_for_its_parts_and_lands_on_their_work(root, check):
    shop(root, f"- [ ] {TASK}\n{check}- [ ] Later\n")
    worker = run(
        root,
        turn("TASK: Add tax.py\nCHECK: test -f tax.py\nTASK: Mend the sum\nDONE", read("cart.py")),
        turn("DONE", write("tax.py", "RATE = 0.2\n")),
        turn("DONE", write("cart.py", FIXED)),
        "DONE",
    )
    assert [(each["task"], each["proof"]) for each in worker.turns] == [
        (TASK, None),
        ("Add tax.py", "claimed"),
        ("Mend the sum", "claimed"),
        (TASK, "verified" if check else "claimed"),
    ]
    assert [task.text for task in tasks(root) if task.is_open] == ["Later"]


def test_tasks_named_beside_work_are_for_later(root):
    shop(root, f"- [ ] {TASK}\n")
    worker = run(root, turn("TASK: Add tax.py\nTASK: Add fees.py", write("cart.py", FIXED)), "DONE")
    assert [each["task"] for each in worker.turns] == [TASK, TASK]
