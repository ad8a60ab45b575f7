"""The benchmark's own bookkeeping, on a scripted model and made-up bugs."""

import json
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from xml.etree import ElementTree

import msgspec
import pytest
from click.testing import CliRunner

from benchmarks.loops.__main__ import main
from benchmarks.loops.loops import Installed
from benchmarks.loops.plot import plot
from benchmarks.loops.relay import Server
from benchmarks.loops.results import read_results
from benchmarks.loops.table import table
from benchmarks.loops.tasks import Task, load_tasks
from benchmarks.loops.trial import BrokenTrial, Trial, run_trial
from benchmarks.meter import Cost, PrefixCache

TASK = Task(
    task_id="Made-up/0",
    entry_point="double",
    prompt="def double(n):\n",
    buggy_solution="    return n + 1\n",
    canonical_solution="    return n * 2\n",
    example_test="assert double(2) == 4",
    test="assert double(2) == 4\nassert double(5) == 10",
)
INSTALLED = Installed(Path(sys.executable).with_name("unstall"), Path("no-aider"), Path("no-first-release"))

needs_namespaces = pytest.mark.skipif(
    subprocess.run("unshare --map-root-user --net true", shell=True).returncode != 0,
    reason="trials run in a network namespace",
)


def fenced(body):
    return {"content": f"```python\ndef double(n):\n    return {body}\n```"}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.bodies.append(json.loads(self.rfile.read(int(self.headers["content-length"]))))
        message = {"role": "assistant"} | (self.server.script.pop(0) if self.server.script else {"content": "DONE"})
        choice = {"message": message, "finish_reason": "tool_calls" if "tool_calls" in message else "stop"}
        usage = {"prompt_tokens": 100, "completion_tokens": 10}
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps({"choices": [choice], "usage": usage}).encode())


@pytest.fixture
def model():
    """A scripted model that does not stream. It plays `script`, and then says DONE."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.script, server.bodies, server.url = [], [], f"http://127.0.0.1:{server.server_port}/v1"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def write_bugs(path, tasks):
    path.write_bytes(b"".join(msgspec.json.encode(task) + b"\n" for task in tasks))
    return path


def test_only_code_that_runs_the_hidden_test_to_its_end_solves_a_task():
    assert TASK.is_solved_by(TASK.right_code)
    assert not TASK.is_solved_by("def double(n):\n    return 4\n")
    assert not TASK.is_solved_by("raise SystemExit(0)\n")


def test_code_that_never_returns_fails_its_check():
    assert "Timed out" in TASK.visible_failure("def double(n):\n    while True:\n        pass\n")


def test_the_sets_share_no_task_and_hold_only_bugs_that_their_check_shows(tmp_path):
    shown = [msgspec.structs.replace(TASK, task_id=f"shown/{number}") for number in range(32)]
    hidden = [msgspec.structs.replace(TASK, task_id=f"hidden/{number}", example_test="pass") for number in range(3)]
    bugs = write_bugs(tmp_path / "bugs.jsonl", hidden + shown)
    report, reserve = load_tasks(bugs, "report"), load_tasks(bugs, "reserve")
    assert len(report) == 30
    assert sorted(task.task_id for task in report + reserve) == sorted(task.task_id for task in shown)
    assert load_tasks(bugs, "report", 2) == report[:2]


def test_only_the_start_that_a_prompt_shares_with_an_earlier_one_is_cached():
    cache = PrefixCache()
    assert cache.cached_tokens("aaaabbbb", 8) == 0
    assert cache.cached_tokens("aaaabbbbcccc", 15) == 8
    assert cache.cached_tokens("aaaaxxxx", 8) == 5
    assert cache.cached_tokens("xaaabbbb", 8) == 0


@needs_namespaces
def test_a_fix_that_passes_only_the_visible_check_is_wrongly_marked_done(model, tmp_path):
    model.script = [fenced("0"), fenced("4")]
    trial = run_trial(TASK, "bare", Server(model.url, "scripted", 50), INSTALLED, tmp_path)
    assert (trial.solved, trial.marked_done) == (False, True)
    assert trial.costs == [Cost(100, 0, 10), Cost(100, 100, 10)]
    assert [body["max_tokens"] for body in model.bodies] == [50, 50]
    assert model.bodies[0]["seed"] != model.bodies[1]["seed"]


@needs_namespaces
def test_unstall_is_run_by_its_command_line_and_scripted_stalls_cost_nothing(model, tmp_path):
    arguments = json.dumps({"path": "solution.py", "content": TASK.right_code})
    call = {"id": "1", "type": "function", "function": {"name": "write_file", "arguments": arguments}}
    model.script = [{"content": None, "tool_calls": [call]}]
    trial = run_trial(TASK, "unstall-stalled", Server(model.url, "scripted", 50), INSTALLED, tmp_path)
    assert (trial.solved, trial.marked_done) == (True, True)
    assert trial.tokens == 110 * len(model.bodies)


@needs_namespaces
def test_a_trial_that_loses_its_server_has_no_result(model, tmp_path):
    model.shutdown()
    model.server_close()
    with pytest.raises(BrokenTrial, match="failed"):
        run_trial(TASK, "bare", Server(model.url, "scripted", 50), INSTALLED, tmp_path)


@needs_namespaces
def test_a_run_resumes_where_its_results_end(model, tmp_path, monkeypatch):
    monkeypatch.setattr("benchmarks.loops.__main__._CACHE", tmp_path)
    bugs = write_bugs(tmp_path / "bugs.jsonl", [TASK, msgspec.structs.replace(TASK, task_id="Made-up/1")])
    results = tmp_path / "results.jsonl"
    model.script = [fenced("n * 2")] * 2
    command = ["run", str(bugs), str(results), "--base-url", model.url, "--loop", "bare"]
    assert CliRunner().invoke(main, [*command, "--count", "1"]).exit_code == 0
    assert CliRunner().invoke(main, command).exit_code == 0
    assert len(model.bodies) == len(read_results(results, Trial)) == 2
    assert "| Bare loop | 2 of 2 | 0 | 110 (110 to 110) |" in CliRunner().invoke(main, ["show", str(results)]).output
    assert "Bare loop" not in CliRunner().invoke(main, ["show", str(results), "--loop", "aider"]).output


def test_the_review_is_shown_a_fix_and_its_reverse(model, tmp_path):
    model.script = [{"content": "MISSING: the doubling"}, {"content": "Who can say?"}]
    bugs, results = write_bugs(tmp_path / "bugs.jsonl", [TASK]), tmp_path / "reviews.jsonl"
    output = CliRunner().invoke(main, ["review", str(bugs), str(results), "--base-url", model.url]).output
    right, wrong = (body["messages"][0]["content"] for body in model.bodies)
    assert "+    return n * 2" in right and "+    return n + 1" in wrong
    assert "| Right | 1 | 1 | 0 | 0 |\n| Wrong | 1 | 0 | 0 | 1 |" in output


def test_the_table_charges_failed_tasks_to_the_solved_ones_and_the_plot_steps_once_for_each():
    solved = [Trial(f"solved/{number}", "aider", True, True, True, [Cost(900, 500, 100)]) for number in range(10)]
    failed = [Trial(f"failed/{number}", "aider", False, True, True, [Cost(1900, 0, 100)]) for number in range(10)]
    assert "| aider | 10 of 20 | 10 | 3,000 (1,857 to 5,667) | 2,500 (" in table(solved + failed)
    curves = [path for path in ElementTree.fromstring(plot(solved + failed)) if path.get("fill") == "none"]
    assert curves[0].get("d").count("V") == 10


def test_loops_are_compared_only_on_the_tasks_that_all_of_them_ran():
    runs = [("a", "aider"), ("a", "bare"), ("b", "bare"), ("c", "rules-stalled")]
    shown = table([Trial(task, loop, True, True, True, [Cost(1, 0, 1)]) for task, loop in runs])
    assert shown.count("| 1 of 1 |") == 3
