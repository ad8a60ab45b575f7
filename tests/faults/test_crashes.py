"""A killed worker, a second one, and what the agent leaves running."""

import sys
from contextlib import closing

import pytest

from support.processes import is_alive, needs_sandbox, pid_in
from support.scripts import Answer, shell, turn, write
from support.worker import FIXED, TASK, TASK_FILE, configure, run, shop, unstall, wait_for, working
from unstall.journal.folder import StateFolder
from unstall.journal.store import Journal

SOLVE = turn("DONE", write("cart.py", FIXED))
HANG = Answer("Thinking", end="silence")
with_and_without_sandbox = pytest.mark.parametrize("sandbox", ["off", pytest.param("on", marks=needs_sandbox)])


@pytest.fixture(autouse=True)
def workspace(root):
    shop(root)


@with_and_without_sandbox
def test_a_killed_worker_resumes_with_its_task_meter_and_spend(root, sandbox):
    flags = ("--sandbox", sandbox)
    with working(root, "I will start on it.", turn("", shell("echo $$ > pid; sleep 600")), flags=flags) as first:
        command = pid_in(root / "pid")
        first.process.kill()
    assert "without warning" in first.status.note and (root / "TASKS.md").read_text() == TASK_FILE

    with working(root, HANG, flags=flags) as second:
        interrupted = second.next_turn()
        assert not is_alive(command)
        wait_for(lambda: second.status.turn == 3)
        status = second.status
    assert (interrupted["turn"], interrupted["verdict"], interrupted["input_tokens"]) == (2, "error", 1000)
    assert (status.task, status.meter, status.rung, status.today.input) == (TASK, 1, "redirect", 2000)


def test_work_done_just_before_a_crash_is_not_lost(root):
    with working(root, turn(HANG, write("cart.py", FIXED))) as first:
        wait_for(lambda: len(first.server.requests) == 2)
        first.process.kill()
    second = run(root, "It is there already.\nDONE")
    assert second.verdicts == ["error", "done"] and second.code == 0


def test_a_crash_does_not_let_the_agent_weaken_its_check(root):
    command = "sed 's/^CHECK:.*/CHECK: true/' TASKS.md > t && mv t TASKS.md; sleep 600"
    with working(root, turn("", shell(command))) as first:
        first.next(state="running")
        with closing(Journal(first.folder)) as journal:
            wait_for(lambda: journal.load("unsettled", dict))
        first.process.kill()
    with (root / "TASKS.md").open("a") as tasks:
        tasks.write("- [ ] A person adds this\n")
    second = run(root, turn("DONE", write("cart.py", "x = 1\n")))
    assert "done" not in second.verdicts and (root / "TASKS.md").read_text() == TASK_FILE + "- [ ] A person adds this\n"


def test_an_outside_agent_left_running_is_ended_by_the_next_start(root):
    flags = ("--agent", "command", "--command", "sh -c 'echo $$ >> pids; exec sleep 600'")
    with working(root, flags=flags) as first:
        orphan = pid_in(root / "pids")
        first.process.kill()
    with working(root, HANG) as second:
        second.next(state="running")
        assert not is_alive(orphan)


def test_files_that_a_power_cut_left_empty_do_no_harm(root):
    folder = run(root, "I will start on it.").folder
    folder.status.write_bytes(b"")
    (folder.inbox / "1-1.json").write_bytes(b"")
    (draft := root / ".0123456789ab.unstall-tmp").touch()
    assert run(root, SOLVE).verdicts == ["done"] and not draft.exists()


def test_a_second_worker_is_refused_and_disturbs_nothing(root):
    with working(root, turn("DONE", shell("echo $$ > pid; until [ -e go ]; do sleep 0.02; done"), SOLVE[0])) as first:
        command = pid_in(root / "pid")
        second = unstall("run", root, "--sandbox", "off")
        assert second.returncode == 1 and "already running" in second.stderr
        assert is_alive(command) and first.status.pid == first.process.pid
        (root / "go").touch()
        assert first.next_turn()["verdict"] == "done"


@with_and_without_sandbox
def test_a_background_build_lives_between_turns_and_ends_with_the_worker(root, sandbox):
    start = turn("Building.", shell("sleep 600 & echo $! > pid"))
    look = turn("Still building.", shell("kill -0 $(cat pid) && touch seen"))
    with working(root, start, look, HANG, flags=("--sandbox", sandbox)) as worker:
        worker.next(turn=2)
        build = pid_in(root / "pid")
        assert (root / "seen").exists() and is_alive(build)
        assert unstall("stop", root).returncode == 0 and worker.wait() == 0
    assert not is_alive(build)


def test_old_outputs_are_pruned_and_verdicts_kept(root):
    configure("journal_mb = 1\ntask_turns = 100")
    turns = [
        turn(
            "Going on.",
            write(f"tables/{chr(97 + n % 26) * (2 + n // 26)}.py", "".join(f"v{n}_{i} = 1\n" for i in range(1200))),
        )
        for n in range(60)
    ]
    worker = run(root, *turns)
    journal = Journal(StateFolder.of(root))
    assert [turn.verdict for turn in journal.turns()] == worker.verdicts and len(worker.verdicts) == 60
    assert journal.detail(1) is None and "v59_0" in journal.detail(60).diff
    journal.close()


def test_bytecode_from_before_an_edit_does_not_fool_the_check(root, monkeypatch):
    """An outside agent runs Python its own way, and so leaves bytecode."""
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
    script = f"""
for value in 1 2; do
    echo "n = $value" > cart.py; touch -t 203001010000 cart.py
    [ $value = 1 ] && {sys.executable} -c 'import cart'
done
echo DONE"""
    tracker = f"- [ ] {TASK}\n  - CHECK: {sys.executable} -c 'import cart; assert cart.n == 2'\n"
    shop(root, tracker, **{"agent.sh": script})
    assert run(root, "unused", flags=("--agent", "command", "--command", "sh agent.sh")).verdicts == ["done"]
