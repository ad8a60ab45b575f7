"""A full disk, a deleted workspace, and the watch limit."""

import resource
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from support.processes import needs_sandbox
from support.scripts import Answer, ScriptedServer, play, shell, turn, write
from support.worker import FIXED, TASK_FILE, Worker, put, shop, unstall, wait_for, working
from unstall.journal.folder import StateFolder
from unstall.journal.store import Journal

SOLVE = turn("DONE", write("cart.py", FIXED))


@pytest.fixture
def in_namespace(monkeypatch, tmp_path):
    """Makes the next worker start in user and mount namespaces of its own, after a line of shell."""
    if not shutil.which("unshare") or subprocess.run(["unshare", "-Urm", "true"], capture_output=True).returncode:
        pytest.skip("needs user namespaces")

    def prepare(line):
        real = Path(sys.executable).with_name("unstall")
        put(tmp_path, {"start": f"""#!/bin/sh\nexec unshare -Urm sh -ec '{line}; exec "$@"' - {real} "$@"\n"""})
        (tmp_path / "start").chmod(0o755)
        monkeypatch.setattr("support.worker.UNSTALL", str(tmp_path / "start"))
        return lambda: monkeypatch.setattr("support.worker.UNSTALL", str(real))

    return prepare


def as_seen_by(worker, path):
    return Path(f"/proc/{worker.process.pid}/root{path}")


def fill(path):
    with pytest.raises(OSError, match="No space"), path.open("wb", buffering=0) as file:
        while True:
            file.write(bytes(4096))


def test_a_full_workspace_is_no_stall_and_work_resumes(root, tmp_path, in_namespace):
    shop(tmp_path / "seed")
    in_namespace(f"mount -t tmpfs -o size=4m none {root}; cp {tmp_path}/seed/* {root}")
    with working(root, turn("DONE", shell("cat /dev/zero > .cache"), SOLVE[0]), SOLVE) as worker:
        failed, seen = worker.next_turn(), as_seen_by(worker, root)
        assert failed["verdict"] == "error" and "is full" in failed["reason"] and failed["meter"] == 0
        assert (seen / "TASKS.md").read_text() == TASK_FILE and "return 0" in (seen / "cart.py").read_text()
        assert "is full" in worker.next(state="waiting")["note"]
        (seen / ".cache").unlink()
        assert worker.next_turn()["verdict"] == "done"


def test_a_full_state_folder_stops_the_calls_and_work_resumes(root, home, in_namespace):
    shop(root)
    (state := home / ".local").mkdir()
    in_namespace(f"mount -t tmpfs -o size=4m none {state}")

    def filling(request):
        fill(as_seen_by(worker, state) / "filler")
        return turn("I will start on it.")

    with working(root, filling, SOLVE) as worker:
        assert "full" in worker.next(state="waiting")["note"]
        assert len(worker.server.requests) == 1
        shown = as_seen_by(worker, worker.folder.status)
        wait_for(lambda: b'"waiting"' in shown.read_bytes())
        (as_seen_by(worker, state) / "filler").unlink()
        worker.next(state="finished")
    assert worker.verdicts == ["error", "done"]


@pytest.mark.skipif(sys.platform != "linux", reason="needs prlimit")
def test_a_journal_that_cannot_grow_loses_no_turn(root):
    shop(root)

    def limiting(request):
        resource.prlimit(worker.process.pid, resource.RLIMIT_FSIZE, (8192, resource.RLIM_INFINITY))
        return turn("I will start on it.")

    with working(root, limiting, SOLVE) as worker:
        worker.next(state="waiting")
        resource.prlimit(worker.process.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
        worker.next(state="finished")
    journal = Journal(StateFolder.of(root))
    assert [turn.verdict for turn in journal.turns()] == worker.verdicts == ["error", "done"]
    journal.close()


@pytest.mark.parametrize("sandbox", ["off", pytest.param("on", marks=needs_sandbox)])
def test_a_deleted_workspace_is_no_verdict_and_work_resumes_when_it_is_back(root, sandbox):
    shop(root)

    def deleting(request):
        shutil.rmtree(root)
        return turn("DONE", write("cart.py", FIXED))

    with working(
        root, deleting, turn("DONE", shell("echo 'sum(prices)' > cart.py")), flags=("--sandbox", sandbox)
    ) as worker:
        assert worker.next_turn()["verdict"] == "error"
        assert "does not exist" in worker.next(state="waiting")["note"] and not root.exists()
        shop(root.with_name("restored"))
        root.with_name("restored").rename(root)
        assert worker.next_turn()["verdict"] == "done"


@pytest.mark.parametrize("limit", ["watches", "instances"])
def test_at_the_watch_limit_verdicts_edits_and_steering_still_work(root, in_namespace, limit):
    shop(root)
    leave = in_namespace(f"echo 0 > /proc/sys/user/max_inotify_{limit}")
    with ScriptedServer(play(SOLVE, Answer("Thinking", end="silence"))) as server, Worker(root, server.url) as worker:
        leave()
        assert worker.next_turn()["verdict"] == "done"
        worker.next(state="finished")
        with (root / "TASKS.md").open("a") as tasks:
            tasks.write("- [ ] Add tax\n")
        worker.next(state="running")
        assert unstall("pause", root).returncode == 0
        worker.next(state="paused")
