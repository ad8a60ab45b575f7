"""Kills a real worker with SIGKILL at random moments, and looks for damage after each. The model is scripted."""

import argparse
import json
import random
import shutil
import sqlite3
import sys
import tempfile
import time
from collections import Counter
from contextlib import closing, suppress
from pathlib import Path

import psutil

from benchmarks.faulty import LAST_LINE, SANDBOX, FaultyModel, start_worker, workspace
from unstall.demo.server import Fault, ScriptedServer
from unstall.journal import client
from unstall.journal.folder import StateFolder
from unstall.journal.inbox import Command
from unstall.journal.store import Journal
from unstall.tasks import TaskFile

WEIGHTS = {"edit": 3, "command": 3, "solve": 3, "talk": 1, "note": 1, "background job": 1, "rate limit": 1}
TASKS_PER_KILL = 4
WORK_SECONDS = 0.6  # the latest that a kill comes after the first turn begins
DURING_START = 0.2  # the share of kills that come before that
PATIENCE_SECONDS = 5


def run_and_kill(root, url, delay, *, from_first_turn):
    """Returns the turns that the worker printed, and how long it took to begin one."""
    began, lines = time.monotonic(), []
    with start_worker(root, url) as worker:
        while from_first_turn and not (lines and json.loads(lines[-1]).get("state") == "running"):
            lines.append(worker.stdout.readline())
        start_up = time.monotonic() - began
        time.sleep(delay)
        if worker.poll() is not None:
            sys.exit(f"The worker ended by itself, with {worker.returncode}.")
        worker.kill()
        lines += worker.stdout
    return [event for event in map(json.loads, lines) if event["event"] == "turn"], start_up


def survivors(home):
    """The processes that have this run's home, but for this one."""
    found = []
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if process != psutil.Process() and process.environ().get("HOME") == str(home):
                found.append(process)
    return found


def recorded_turns(folder):
    """Reads a copy, so that recovering the real files is left to the next worker."""
    with tempfile.TemporaryDirectory() as scratch:
        for path in folder.path.glob("*.db*"):
            shutil.copy(path, scratch)
        for path in Path(scratch).glob("*.db"):
            with closing(sqlite3.connect(path)) as database:
                if database.execute("PRAGMA integrity_check").fetchall() != [("ok",)]:
                    sys.exit(f"{path.name} is damaged.")
        with closing(Journal(StateFolder(Path(scratch)))) as journal:
            return list(journal.turns())


def damage(root, task_count, turns, printed):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while (left := survivors(Path.home())) and time.monotonic() < deadline:
        time.sleep(0.02)
    yield from (f"process {process.pid} was left running" for process in left)

    if [turn.number for turn in turns] != list(range(1, len(turns) + 1)) or not all(t.verdict for t in turns[:-1]):
        yield "the journal has a gap, or a turn that was never closed"
    verdicts = {turn.number: turn.verdict for turn in turns}
    yield from (f"turn {e['turn']} was lost" for e in printed if verdicts.get(e["turn"]) != e["verdict"])
    if len({event["turn"] for event in printed}) != len(printed):
        yield "a turn was reported twice"

    tasks = TaskFile(root / "TASKS.md").read().tasks
    if [task.text for task in tasks] != [f"Build item {n}" for n in range(task_count)] or not all(
        t.check for t in tasks
    ):
        yield "TASKS.md is damaged"
    done = Counter(turn.task for turn in turns if turn.verdict == "done")
    ticked = Counter(task.text for task in tasks if task.state == "done")
    # The last turn's task may be waiting for the next worker to tick it.
    if ticked - done or done - ticked - Counter(turn.task for turn in turns[-1:]) or max(done.values(), default=0) > 1:
        yield "the ticked tasks and the `done` verdicts differ"
    yield from (f"{path.name} is damaged" for path in root.glob("*.py") if not path.read_text().endswith(LAST_LINE))
    if (root / "ran.txt").exists() and max(Counter((root / "ran.txt").read_text().split()).values(), default=0) > 1:
        yield "a command ran twice"


def work_files(root):
    paths = [*root.glob("*.py"), *root.glob("built/*.py"), *root.glob("ran.txt")]
    return {path.relative_to(root).as_posix(): path.read_bytes() for path in paths}


class Witness:
    """The model, and what its server sees of one worker: how many turns began, and the files as the last found them."""

    def __init__(self, model):
        self._model = model
        self.root = self.files = None
        self.begin()

    def begin(self):
        self.turns, self._is_retry = 0, False

    def __call__(self, request):
        if request.starts_turn and not self._is_retry:
            self.turns, self.files = self.turns + 1, work_files(self.root)
        answer = self._model(request)
        self._is_retry = isinstance(answer, Fault)  # The worker asks again within the turn.
        return answer


def lost_edits(root, number, before):
    """Recovers the killed turn, and undoes its edits as a person would. `before` is the files as it found them."""
    changed = [name for name, data in work_files(root).items() if data != before.get(name)]
    client.catch_up(root)
    seen = recorded_turns(StateFolder.of(root))[number - 1].changed
    yield from (f"the killed turn's edit of {name} was not seen" for name in changed if name not in seen)
    for name in (name for name in changed if name in before):
        kept = [each for each in client.kept_versions(root) if (each.path, each.turn) == (name, number)]
        if kept:
            client.steer(root, Command("restore", version=kept[0].id))
        if (root / name).read_bytes() != before[name]:
            yield f"the killed turn's edit of {name} could not be undone"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    chance, model = random.Random(options.seed), FaultyModel(WEIGHTS, options.seed)
    task_count = 20 + options.kills * TASKS_PER_KILL
    printed, turns, problems, start_up, early = [], [], [], 0, 0

    undone, witness = 0, Witness(model)

    with workspace(task_count) as root, ScriptedServer(witness) as server:
        witness.root = root
        for kill in range(1, options.kills + 1):
            witness.begin()
            turns_before = len(turns)
            if start_up and chance.random() < DURING_START:
                events, _ = run_and_kill(root, server.url, chance.uniform(0, start_up), from_first_turn=False)
                early += 1
            else:
                events, start_up = run_and_kill(root, server.url, chance.uniform(0, WORK_SECONDS), from_first_turn=True)
            printed += events
            turns = recorded_turns(StateFolder.of(root))
            found = list(damage(root, task_count, turns, printed))
            # The server is a second witness. A turn is recorded just before its prompt is sent.
            unsent = (len(turns) - turns_before) - witness.turns
            if unsent not in (0, 1):
                found.append("the journal and the server disagree on how many turns began")
            # Every other killed turn is left for the next worker to recover.
            was_killed_at_work = len(turns) > turns_before and not (unsent or turns[-1].verdict)
            if was_killed_at_work and kill % 2 and work_files(root) != witness.files:
                found += lost_edits(root, len(turns), witness.files)
                undone += 1
            for problem in found:
                print(f"kill {kill}: {problem}", flush=True)
            problems += found
            server.requests.clear()
        strays = len(list(root.rglob("*.unstall-tmp")))

    interrupted = sum("before it had judged" in turn.reason or not turn.verdict for turn in turns)
    print(f"{options.kills} kills ({early} during start-up, {interrupted} in a turn), sandbox {SANDBOX}")
    print(f"{len(turns)} turns: {dict(Counter(turn.verdict or 'open' for turn in turns))}")
    print(f"{undone} killed turns had their edits looked for and undone")
    print(f"{len(problems)} problems; {strays} stray temporary files")
    return bool(problems)


if __name__ == "__main__":
    sys.exit(main())
