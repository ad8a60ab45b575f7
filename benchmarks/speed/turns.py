"""What a turn costs: time, on workspaces of each size, and memory."""

import time
from contextlib import closing
from itertools import pairwise
from statistics import median

from benchmarks.speed import ralph
from benchmarks.speed.product import Model, editing, editing_by_shell, silent, status
from benchmarks.speed.programs import family, megabytes, timed, wait_until
from benchmarks.speed.table import Row, ms, time_row
from benchmarks.speed.workspaces import LARGE, SIZES, SMALL, WORD, Shape
from unstall.journal.folder import StateFolder
from unstall.journal.store import Journal

_TURNS = 100
_TURNS_OF_EACH_KIND = 7
_MEMORY_TURNS = {SMALL: (100, 1000), LARGE: (10, 60)}
_FIRST_TURN_SECONDS = {SIZES[0]: 0.4, SIZES[-1]: 3}
_LEVEL = 1.1


def _whole(starts):
    return median(later - earlier for earlier, later in pairwise(starts))


def _between(starts, ends):
    return median(start - end for start, end in zip(starts[1:], ends, strict=False))


def _require_progress(root, shape, turns):
    """A turn counts only if it was judged rightly and stored."""
    with closing(Journal(StateFolder.of(root))) as journal:
        verdicts = [turn.verdict for turn in journal.turns(shape.turns + 1, shape.turns + turns)]
    if verdicts != ["progress"] * turns:
        raise RuntimeError(f"With {shape}, the turns were judged {verdicts}.")


def turn(product, workspaces):
    """Our own time per turn"""
    whole = between = ""
    if ralph.INSTALLED:
        with ralph.Ralph(workspaces.get(SMALL), turns=_TURNS) as rival:
            rival.start()
            rival.wait_for_end_of(_TURNS)
            whole = f"ralph-tui {ms(_whole(rival.times('starts')))}"
            between = f"ralph-tui {ms(_between(rival.times('starts'), rival.times('ends')))}"
    for shape in (SMALL, Shape(50, turns=100_000)):
        root = workspaces.get(shape)
        with Model(editing) as model, product.monitor(root, model):
            model.wait_for_turn(_TURNS + 1)
        _require_progress(root, shape, _TURNS)
        starts, compared = model.starts[: _TURNS + 1], shape == SMALL
        yield time_row(f"A whole turn: {shape}", _whole(starts), 0.02, whole * compared)
        yield time_row("Of that, between turns", _between(starts, model.ends), baseline=between * compared)


def _git_status(root):
    return median(timed("git", "-C", root, "status", "--porcelain") for _ in range(7))


def size(product, workspaces):
    """Workspaces of each size"""
    each = _TURNS_OF_EACH_KIND
    for files in SIZES:
        for shape in (Shape(files), Shape(files, git=False), Shape(files, ignored=True)):
            root = workspaces.get(shape)
            if shape.git:  # Without git, the baseline is the one just taken on the same files.
                git = _git_status(root)
            with Model(lambda turn: (editing if turn <= each else editing_by_shell)(turn)) as model:
                began = time.perf_counter()
                with product.worker(root, model):
                    model.wait_for_turn(2 * each + 1)
            _require_progress(root, shape, 2 * each)
            plain, shell = _whole(model.starts[: each + 1]), _whole(model.starts[each : 2 * each + 1])
            yield time_row(f"First turn starts: {shape}", model.starts[0] - began, _FIRST_TURN_SECONDS.get(files))
            for name, seconds, most in (("A turn", plain, 4), ("A turn with a shell call", shell, 2)):
                baseline = f"`git status` {ms(git)}"
                if files == SIZES[-1]:
                    yield Row(name, f"{seconds / git:.1f}x, {ms(seconds)}", baseline, f"{most}x", seconds <= most * git)
                else:
                    yield time_row(name, seconds, baseline=baseline)


def _ralph_memory(root):
    with ralph.Ralph(root, turns=_TURNS) as rival:
        rival.wait_for(WORD)
        before = megabytes(family(rival.pid))
        rival.start()
        rival.wait_for_end_of(_TURNS)
        return f"ralph-tui {before:.0f} MB at start, {megabytes(family(rival.pid)):.0f} MB after {_TURNS} turns"


def memory(product, workspaces):
    """Memory"""
    baseline = _ralph_memory(workspaces.get(SMALL)) if ralph.INSTALLED else ""
    for shape, (early, late) in _MEMORY_TURNS.items():
        root, samples = workspaces.get(shape), []

        def play(turn, root=root, samples=samples, sampled=(early + 1, late + 1)):
            if turn in sampled:
                worker = family(status(root).pid)
                samples.append([megabytes(group) for group in ([worker[0].parent()], worker, worker[1:])])
            return (silent if turn >= sampled[-1] else editing if turn % 2 else editing_by_shell)(turn)

        with Model(play) as model, product.monitor(root, model):
            wait_until(lambda samples=samples: len(samples) == 2, f"turn {late}")
        _require_progress(root, shape, late)
        monitor, worker, runner = zip(*samples, strict=True)
        for name, (first, last), limit in (("Monitor", monitor, 60), ("Worker and its runner", worker, 80)):
            measured = f"{first:.0f} MB after {early} turns, {last:.0f} MB after {late:,}"
            met = max(first, last) <= limit and last <= first * _LEVEL
            yield Row(f"{name}: {shape}", measured, baseline, f"{limit} MB, level", met)
            baseline = ""
        yield Row("Of that, the runner", f"{runner[-1]:.0f} MB")
