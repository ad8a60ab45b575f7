"""The monitor on a terminal: how soon it draws, and what it costs while nothing happens."""

import itertools
import math
import subprocess
import sys
import time
from collections import defaultdict
from contextlib import ExitStack
from pathlib import Path
from statistics import median

from benchmarks.speed import ralph
from benchmarks.speed.product import Model, editing, silent, status
from benchmarks.speed.programs import Screen, cpu_seconds, family, wait_until
from benchmarks.speed.table import Row, ms, time_row
from benchmarks.speed.workspaces import LARGE, SMALL, WORD, Shape, remove_tree, write_tasks

_HERE = Path(__file__).parent
_OPENINGS = 7
QUIET_SECONDS = 30
_STORMS = 3
_SAVES = 10  # at the least, of each kind
_BETWEEN_SAVES = 0.11  # over the target, so that no save which is on time is hidden by the next
_SHAPES = (SMALL, Shape(5_000, git=False, turns=10), LARGE)


def frame(product, workspaces):
    """First frame with the task on it"""
    times = defaultdict(list)

    def take(name, opening, word=WORD):
        with opening as screen:
            times[name].append(screen.wait_for(word))

    with Model(silent) as model:
        # In rounds, so that a slow moment of the machine's falls on all alike.
        for _ in range(_OPENINGS):
            take("bare", Screen(product.python, "-P", _HERE / "bare_app.py", WORD))
            if ralph.INSTALLED:
                take("ralph-tui", ralph.Ralph(workspaces.get(SMALL)))
            for shape in _SHAPES:
                take(shape, product.monitor(workspaces.get(shape), model))
            take("demo", Screen(product.program, "demo"), "NEXT_AUTO")
    bare = median(times["bare"])
    said = {name: f"{median(each) / bare:.2f}x, {ms(median(each))}" for name, each in times.items()}
    yield time_row("A bare Textual app", bare)
    for shape in _SHAPES:
        baseline = f"ralph-tui {said['ralph-tui']}" if ralph.INSTALLED and shape == SMALL else ""
        yield Row(f"The monitor: {shape}", said[shape], baseline, "1.7x", median(times[shape]) <= 1.7 * bare)
    yield Row("`unstall demo`", said["demo"])


def settle(screen):
    """Waits for the work that follows a start: the watches, and the copies of the files."""

    def is_quiet():
        processes = family(screen.pid)
        before = cpu_seconds(processes)
        time.sleep(1)
        return cpu_seconds(processes) - before < 0.03

    wait_until(is_quiet, "the program to settle")


def _open_rivals(stack, root):
    rivals = {
        "idle": stack.enter_context(ralph.Ralph(root)),
        "silent": stack.enter_context(ralph.Ralph(root, ralph.SILENT)),
    }
    rivals["silent"].start()
    return rivals


def idle(product, workspaces):
    """While nothing happens"""
    with ExitStack() as stack:

        def open_monitor(shape, play):
            model = stack.enter_context(Model(play))
            root = workspaces.get(shape, "silent" if play is silent else "workspace")
            screen = stack.enter_context(product.monitor(root, model, interval=600))
            wait_until(lambda: model.starts and status(root).state in ("resting", "running"), "the first turn")
            return screen

        rivals = _open_rivals(stack, workspaces.get(SMALL)) if ralph.INSTALLED else {}
        waiting, small = open_monitor(SMALL, silent), open_monitor(SMALL, editing)
        large = open_monitor(LARGE, editing)
        settle(large)
        settled = time.perf_counter() - large.began
        settling = f"{cpu_seconds(family(large.pid)):.0f} s of CPU over {settled:.0f} s"
        # All are measured over the same seconds, as none of them has anything to do.
        screens = {screen: family(screen.pid) for screen in (waiting, small, large, *rivals.values())}
        before = {screen: (cpu_seconds(processes), screen.bytes) for screen, processes in screens.items()}
        time.sleep(QUIET_SECONDS)
        cpu = {screen: (cpu_seconds(screens[screen]) - before[screen][0]) / QUIET_SECONDS for screen in screens}
        sent = {screen: (screen.bytes - before[screen][1]) / QUIET_SECONDS for screen in screens}
    for name, screen, rival in (
        (f"CPU between turns: {SMALL}", small, rivals.get("idle")),
        (f"CPU between turns: {LARGE}", large, None),
        ("CPU while a silent agent runs", waiting, rivals.get("silent")),
    ):
        baseline = f"ralph-tui {cpu[rival]:.2%}" if rival else ""
        yield Row(name, f"{cpu[screen]:.2%}", baseline, "0.3% of a core", round(cpu[screen], 5) <= 0.003)
    baseline = f"ralph-tui {sent[rivals['silent']]:,.0f}/s" if rivals else ""
    yield Row("Bytes while a silent agent runs", f"{sent[waiting]:,.0f}/s", baseline, "50/s", sent[waiting] <= 50)
    yield Row(f"From a first start until idle: {LARGE}", settling)


def _save_files(root, numbers, storm=None):
    """Saves a work file and the task file by turns, each with a word of its own. Returns when each was saved."""
    saved = {}
    while (storm.poll() is None or len(saved) < 4) if storm else len(saved) < 2 * _SAVES:
        kind = "task" if len(saved) % 2 else "work"
        saved[word := f"{kind}{next(numbers):04}x"] = time.perf_counter()
        if kind == "work":
            (root / "saved" / f"{word}.py").write_text("value = 1\n")
        else:
            write_tasks(root, f"Add {word} to text.py")
        time.sleep(_BETWEEN_SAVES)
    return saved


def _delay_row(name, screen, saved):
    delays = sorted((screen.first_showed(word) or math.inf) - at for word, at in saved.items())
    shown = [delay for delay in delays if delay < math.inf]
    lost = f", {len(delays) - len(shown)} never shown" * (shown != delays)
    measured = f"{ms(median(delays))}, worst of {len(delays)} {ms(max(shown, default=math.inf))}{lost}"
    return Row(name, measured, "", "100 ms", delays[-1] <= 0.1)


def save(product, workspaces):
    """A file saved, to the screen"""
    numbers = itertools.count()
    for shape in (SMALL, LARGE):
        root, stormy = workspaces.get(shape), {}
        for folder in ("saved", *(f"made/{storm}/{n}" for storm in range(_STORMS) for n in range(20))):
            (root / folder).mkdir(parents=True)
        with Model(editing) as model, product.monitor(root, model, interval=600) as screen:
            wait_until(lambda root=root: status(root).state == "resting", "the first turn")
            calm = _save_files(root, numbers)
            for number in range(_STORMS):
                command = [sys.executable, "-P", _HERE / "storm.py", root / f"made/{number}"]
                with subprocess.Popen(command, stdout=subprocess.PIPE) as storm:
                    storm.stdout.readline()
                    stormy |= _save_files(root, numbers, storm)
                time.sleep(2)
        for folder in ("saved", "made"):
            remove_tree(root / folder)
        yield _delay_row(f"Calm: {shape}", screen, calm)
        for kind in ("task", "work"):
            saved = {word: at for word, at in stormy.items() if word.startswith(kind)}
            yield _delay_row(f"In a storm of 20,000 events: a {kind} file", screen, saved)
