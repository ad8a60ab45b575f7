"""Runs one real worker for many turns with faults mixed in, and follows its memory, open files, threads and state.

The model is scripted. The first three figures count the worker and the process that runs its commands. The last is the
size of all that unstall keeps as state, with the limits of both stores set low enough for the run to reach them.
"""

import argparse
import json
import sys
import time
from collections import Counter
from contextlib import suppress

import psutil

from benchmarks.faulty import SANDBOX, FaultyModel, start_worker, workspace
from unstall.demo.server import ScriptedServer
from unstall.journal.folder import StateFolder, state_home
from unstall.journal.inbox import Command, send
from unstall.sandbox.link import RUNNER

WEIGHTS = {
    "edit": 450,
    "command": 300,
    "solve": 25,
    "talk": 50,
    "note": 40,
    "question": 3,
    "denied": 5,
    "background job": 2,
    "flood": 2,
    "hung command": 1,
    "runner killed": 1,
    "malformed call": 20,
    "overflow": 2,
    "rate limit": 10,
    "outage": 10,
    "cut stream": 4,
    "silent stream": 1,
}
CONFIG = 'silence_seconds = 2\ncommand_seconds = 2\nnotify_command = "cat > /dev/null"\n'
BASELINE_TURN = 100
MOST_GROWTH = 0.10
LEEWAY = 4  # files or threads: a background job holds a pipe, and thread pools start their threads late


def state_sizes():
    """Megabytes, by the name of each file or folder in a workspace's state, or beside the workspaces."""
    sizes = Counter()
    for path in state_home().rglob("*"):
        parts = path.relative_to(state_home()).parts
        with suppress(FileNotFoundError):
            if path.is_file():
                sizes[parts[2] if parts[0] == "workspaces" else parts[0]] += path.stat().st_size / 1e6
    return sizes


def sample(worker):
    """Megabytes resident, open files, threads, and megabytes of state."""
    figures = [0, 0, 0, state_sizes().total()]
    for process in (worker, *worker.children()):
        with suppress(psutil.Error):  # Only root may count the runner's files.
            if process == worker or str(RUNNER) in process.cmdline():
                figures[0] += process.memory_info().rss / 1e6
                figures[2] += process.num_threads()
                figures[1] += process.num_fds()
    return figures


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--turns", type=int, default=10_000)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--store-mb", type=int, default=2, help="journal_mb and snapshots_mb")
    options = parser.parse_args()
    model, samples, verdicts, began = FaultyModel(WEIGHTS, options.seed), {}, Counter(), time.monotonic()

    def script(request):
        # The worker is waiting for this answer, so every sample sees it at the same point of a turn.
        turn = verdicts.total() + 1
        if request.starts_turn and turn % BASELINE_TURN == 0:
            samples[turn] = sample(psutil.Process(worker.pid))
            if turn == BASELINE_TURN or turn % (max(options.turns // 1000, 1) * BASELINE_TURN) == 0:
                line = "turn {:>6}: {:6.1f} MB, {} files, {} threads, {:.1f} MB of state"
                print(line.format(turn, *samples[turn]), flush=True)
        server.requests.clear()
        return model(request)

    config = f"{CONFIG}journal_mb = {options.store_mb}\nsnapshots_mb = {options.store_mb}\n"
    with workspace(20 + options.turns // 15, config) as root, ScriptedServer(script) as server:
        folder = StateFolder.of(root)
        with start_worker(root, server.url, "--max-turns", str(options.turns)) as worker:
            for event in map(json.loads, worker.stdout):
                if event["event"] == "turn":
                    verdicts[event["verdict"]] += 1
                elif event["state"] in ("needs_human", "paused"):
                    send(folder, Command("resume"))
                elif event["state"] == "finished":
                    worker.terminate()
        stored = state_sizes()

    first, peak = samples[BASELINE_TURN], [max(column) for column in zip(*samples.values(), strict=True)]
    growth = peak[0] / first[0] - 1
    print(f"{verdicts.total()} turns in {time.monotonic() - began:.0f} s, sandbox {SANDBOX}: {dict(verdicts)}")
    print(f"played: {dict(model.played)}")
    state = [figures[3] for figures in samples.values()]
    half = len(state) // 2
    state_growth = max(state[half:]) / max(state[: half + 1]) - 1
    print(f"at most {peak[0]:.1f} MB ({growth:+.1%}), {peak[1]} files, {peak[2]} threads")
    print(f"at most {peak[3]:.1f} MB of state ({state_growth:+.1%} in the second half)")
    print("left:", ", ".join(f"{name} {size:.2f} MB" for name, size in stored.most_common(5)))
    level = peak[1] <= first[1] + LEEWAY and peak[2] <= first[2] + LEEWAY
    return not (verdicts.total() == options.turns and max(growth, state_growth) < MOST_GROWTH and level)


if __name__ == "__main__":
    sys.exit(main())
