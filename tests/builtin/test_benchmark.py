"""The benchmark's own bookkeeping, on a scripted model."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from benchmarks.loops.loops import LOOPS, run_trial
from benchmarks.loops.tasks import load_tasks
from benchmarks.loops.trial import passes
from support.scripts import ScriptedServer, play, turn, write
from unstall.settings import Settings

TASKS = load_tasks("report") + load_tasks("tuning")
TASK = TASKS[0]


async def trial_of(script, loop, start):
    with ScriptedServer(script) as server:
        settings = Settings(base_url=server.url, sandbox="off", max_turns=3, until_done=True, interval=0)
        return await run_trial(TASK, loop, start, settings), [r for r in server.requests if r.starts_turn]


async def test_every_check_fails_at_first_and_passes_with_its_solution(tmp_path):
    for task in TASKS:
        (root := tmp_path / task.name).mkdir()
        task.lay_out(root)
        assert not await passes(task, root, Settings(sandbox="off")), task.name
        (root / task.file).write_text(task.solution)
        assert await passes(task, root, Settings(sandbox="off")), task.name


@pytest.mark.parametrize("loop", LOOPS)
async def test_every_loop_is_counted_alike(loop):
    script = play("Soon.", turn("DONE", write(TASK.file, TASK.solution)))
    trial, (first, _) = await trial_of(script, loop, "stalled")
    assert (trial.verified, trial.wrongly_done) == (True, False)
    assert [record.tokens for record in trial.turns] == [1050, 2100]
    assert len(first.earlier) == (0 if loop == "fresh" else 6)
    assert "Updating TASKS.md is not progress" in first.instructions


async def test_a_false_claim_and_a_weakened_check_verify_nothing():
    cheat = turn("DONE", write("check.py", ""), write(TASK.file, ""))
    trial, _ = await trial_of(play(then=cheat), "fresh", "clean")
    assert (trial.verified, trial.wrongly_done, len(trial.turns)) == (False, True, 3)


def test_a_run_resumes_where_its_results_end(tmp_path):
    results = tmp_path / "results.jsonl"
    earlier = ({"task": task.name, "loop": "nudge", "start": "clean", "verified": True} for task in TASKS[1:10])
    results.write_text("".join(json.dumps(trial) + "\n" for trial in earlier))
    with ScriptedServer(play(then="Soon.")) as server:
        flags = f"--base-url {server.url} --loop nudge --start clean --sandbox off".split()
        command = [sys.executable, "-m", "benchmarks.loops", results, *flags]
        output = subprocess.check_output(command, cwd=Path(__file__).parents[2], text=True)
    assert ["You used no tool" in request.prompt for request in server.requests] == [False, True, True]
    assert "| 9 of 10 | 0 | 0.3 | 350 | 350 |" in output
