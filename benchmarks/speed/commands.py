"""Every command, from start to exit, with a worker running."""

import itertools
import json
import random
import shutil
from collections import defaultdict
from statistics import median

from benchmarks.audit_speed import rollout_turn
from benchmarks.speed.product import Model, silent, status
from benchmarks.speed.programs import Screen, wait_until
from benchmarks.speed.table import Row, ms
from benchmarks.speed.workspaces import LARGE, SMALL
from unstall.demo.server import Answer, Call

_ROUNDS = 5
_SLOW_ROUNDS = 3
_LIMIT = 0.15
_WITH_TARGET = ("--help", "status", "pause")


def _asking(turn):
    write = Call("write_file", {"path": "text.py", "content": f"value = {turn}\n"})
    return [Answer(calls=(write,)), Answer("NEEDS_HUMAN: which accents should stay?")]


class _Timer:
    def __init__(self, product, root, model):
        self.times = defaultdict(list)
        self._product, self._root, self._model = product, root, model

    def run(self, name, *arguments):
        self.times[name].append(self._product.time(*name.split(), *arguments))

    def report(self):
        for name in ("--help", "--version", "list"):
            self.run(name)
        for name in ("status", "tasks", "history --last 20", "restore"):
            self.run(name, self._root)

    def steer(self):
        """Each comes in the middle of a turn, but for `resume`."""
        self.run("say", "Keep the accents.", self._root)
        self.run("pause", self._root)
        for name in ("resume", "force"):
            turns = len(self._model.starts)
            self.run(name, self._root)
            self._model.wait_for_turn(turns + 1)

    def unpark(self):
        self._model.play = _asking
        self._product.time("force", self._root)
        wait_until(lambda: status(self._root).half_done, "a parked task")
        self._model.play, turns = silent, len(self._model.starts)
        self.run("rollback --yes", self._root)
        self._model.wait_for_turn(turns + 1)
        self.run("answer", "All of them.", self._root)

    def alone(self, transcript):
        """Those that need no worker."""
        for name in ("history", "history --json"):
            self.run(name, self._root)
        self.run("doctor", self._root, "--base-url", self._model.url)
        self.run("init", new := self._root.with_name("new"))
        shutil.rmtree(new)
        self.run("audit", transcript)
        with Screen(self._product.program, "watch", "--agent", "codex", "--json", self._root) as screen:
            self.times["watch"].append(screen.wait_for('"watching"'))


def _transcript(path, turns):
    chance = random.Random(0)
    records = itertools.chain.from_iterable(rollout_turn(4, 2000, chance) for _ in range(turns))
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


def _time_all(product, root, transcript):
    with Model(silent) as model:
        timer = _Timer(product, root, model)
        with product.worker(root, model):
            model.wait_for_turn(1)
            for _ in range(_ROUNDS):
                timer.report()
                timer.steer()
            for _ in range(_SLOW_ROUNDS):
                timer.unpark()
            timer.run("stop", root)
        for _ in range(_SLOW_ROUNDS):
            timer.alone(transcript)
    return {name: median(times) for name, times in timer.times.items()}


def commands(product, workspaces):
    """Commands: small / large"""
    small, large = (
        _time_all(product, workspaces.get(shape), _transcript(workspaces.scratch / "rollout.jsonl", turns))
        for shape, turns in ((SMALL, 10), (LARGE, 500))
    )
    for name in small:
        measured = f"{ms(small[name])} / {ms(large[name])}"
        if name in _WITH_TARGET:
            yield Row(f"`{name}`", measured, "", ms(_LIMIT), max(small[name], large[name]) <= _LIMIT)
        else:
            yield Row(f"`{name}`", measured)
