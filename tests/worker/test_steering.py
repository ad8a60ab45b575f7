"""Steering a real worker from the command line and the inbox."""

import json

import pytest

from support.scripts import Answer, shell, turn, write
from support.worker import BROKEN, FIXED, TASK, TASK_FILE, configure, put, run, shop, unstall, wait_for, working
from unstall.errors import UnstallError
from unstall.journal.client import kept_content, kept_versions, steer
from unstall.journal.inbox import Command, send

FIX = turn("DONE", write("cart.py", FIXED))
SILENT = Answer("Thinking", end="silence")
SLOW = ("--interval", "3600")
STEP = turn("A start.", write("helper.py", "x = 1\n"))
TWO = TASK_FILE + "- [ ] Create VERSION\n"


def test_pause_ends_a_running_command_and_resume_goes_on(root):
    shop(root)
    with working(root, turn("", shell("touch ../begun; sleep 600")), FIX, flags=SLOW) as worker:
        wait_for((root.parent / "begun").exists)
        assert unstall("pause", root).stdout == "Paused.\n"
        assert worker.next_turn()["verdict"] == "error"
        wait_for(lambda: json.loads(unstall("status", root, "--json").stdout)["state"] == "paused")
        unstall("resume", root)
        assert worker.next_turn()["verdict"] == "done"
        assert unstall("stop", root).stdout == "Stopped.\n"
        assert worker.wait() == 0
    history = [json.loads(line) for line in unstall("history", root, "--json").stdout.splitlines()]
    assert history == worker.turns
    assert "verified" in unstall("history", root, "--last", 1).stdout
    assert str(root) in unstall("list").stdout
    assert unstall("status", root).stdout.startswith("state  stopped")


def test_force_breaks_into_a_turn(root):
    shop(root)
    with working(root, SILENT, FIX, flags=SLOW) as worker:
        wait_for(lambda: worker.server.requests)
        unstall("force", root)
        assert worker.next(verdict="done")["rung"] == "force"
        assert worker.server.requests[1].forced


def test_a_message_reaches_the_next_turn_at_once(root):
    shop(root)
    with working(root, STEP, FIX, flags=SLOW) as worker:
        worker.next(state="resting")
        unstall("say", "Use sum(), {please}.", root)
        worker.next(verdict="done")
        assert "Use sum(), {please}." in worker.server.requests[-1].prompt


def test_an_answer_resumes_a_parked_task(root):
    shop(root)
    with working(root, "NEEDS_HUMAN: cents or euros?", FIX, flags=SLOW) as worker:
        worker.next(state="needs_human")
        assert "nothing to force" in unstall("force", root).stderr
        assert TASK in unstall("answer", "Cents, always.", root).stdout
        worker.next(verdict="done")
        assert "Cents, always." in worker.server.requests[-1].prompt


def test_with_no_task_it_sleeps_until_one_is_added(root):
    shop(root, "# Tasks\n")
    with working(root, FIX) as worker:
        worker.next(state="finished")
        assert not worker.server.requests
        put(root, {"TASKS.md": TASK_FILE})
        worker.next(verdict="done")


def test_it_waits_for_a_broken_task_file_to_be_mended(root):
    shop(root, b"\0\1\2\3" * 100)
    with working(root, FIX) as worker:
        assert "TASKS.md" in worker.next(state="waiting")["note"]
        put(root, {"TASKS.md": TASK_FILE})
        worker.next(verdict="done")


def test_half_done_work_is_held_until_it_is_rolled_back(root):
    shop(root, TWO)
    configure('on_park = "hold"')
    half = turn("NEEDS_HUMAN: which rate?", write("cart.py", "def total(\n"), write("tax/rates.py", "RATE = 2\n"))
    with working(root, half, "Soon.") as worker:
        worker.next(state="needs_human")
        wait_for(lambda: worker.status.half_done == ("cart.py", "tax/rates.py"))
        assert unstall("rollback", root, input="n\n").returncode == 1
        unstall("rollback", root, "--yes")
        worker.next(task="Create VERSION")
    assert (root / "cart.py").read_text() == BROKEN
    assert not (root / "tax/rates.py").exists()


def test_a_rollback_loses_nothing(root):
    shop(root, TWO, **{"data.bin": b"x" * 3_000_000})
    configure("snapshots_mb = 1")
    half = turn("NEEDS_HUMAN: where to?", shell("mv data.bin moved.bin"), write("cart.py", "def total(\n"))
    with working(root, half) as worker:
        wait_for(lambda: worker.status and worker.status.half_done)
        result = unstall("rollback", root, "--yes")
        assert (root / "moved.bin").exists()
        assert (result.returncode, "moved.bin" in result.stderr) == (1, True)
        assert worker.status.state == "needs_human"
    assert (root / "cart.py").read_text() == BROKEN
    assert kept_content(root, kept_versions(root)[-1].id) == ("cart.py", b"def total(\n")


def test_a_command_that_fails_in_the_worker_says_so(root):
    shop(root, "# Tasks\n")
    with working(root) as worker:
        worker.next(state="finished")
        with pytest.raises(UnstallError, match="Could not answer: No open task reads “Gone”"):
            steer(root, Command("answer", "Yes.", "Gone"))
        assert unstall("pause", root).stdout == "Paused.\n"


def test_or_built_upon_if_the_person_says_so(root):
    shop(root, TWO)
    configure('on_park = "hold"')
    with working(root, STEP, "NEEDS_HUMAN: which rate?", "Soon.") as worker:
        worker.next(state="needs_human")
        unstall("resume", root)
        worker.next(task="Create VERSION")
    assert (root / "helper.py").exists()


def test_skip_parks_the_task(root):
    shop(root, TWO)
    with working(root, SILENT, "Soon.", flags=SLOW) as worker:
        wait_for(lambda: worker.server.requests)
        send(worker.folder, Command("skip"))
        worker.next(task="Create VERSION")
    assert TASK in json.loads(unstall("tasks", root, "--json").stdout)["next_human"]


def test_a_skip_that_comes_too_late_leaves_the_next_task_alone(root):
    shop(root, TWO)
    with working(root, FIX, SILENT) as worker:
        wait_for(lambda: len(worker.server.requests) == 3)
        with pytest.raises(UnstallError, match="no longer open"):
            steer(root, Command("skip", task=TASK))
        assert (worker.status.state, worker.status.turn) == ("running", 2)


def test_work_that_a_crash_hid_is_found_by_the_check(root):
    shop(root)
    with working(root, turn(SILENT, write("cart.py", FIXED))) as worker:
        wait_for(lambda: len(worker.server.requests) == 2)
        worker.process.kill()
    assert run(root, "It is there already.").verdicts == ["error", "done"]


def test_marking_a_stall_as_wrong_lowers_the_meter(root):
    shop(root)
    with working(root, "Soon.", SILENT) as worker:
        wait_for(lambda: len(worker.server.requests) == 2 and worker.status.meter == 1)
        send(worker.folder, Command("wrong", turn=1))
        wait_for(lambda: worker.status.meter == 0)
    assert json.loads(unstall("history", root, "--json").stdout.splitlines()[0])["marked_wrong"]


def test_marking_done_as_wrong_reopens_the_task(root):
    shop(root)
    with working(root, FIX, "Soon.") as worker:
        worker.next(state="finished")
        send(worker.folder, Command("wrong", turn=1))
        assert worker.next_turn()["task"] == TASK
