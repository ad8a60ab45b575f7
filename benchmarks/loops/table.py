"""The results as a Markdown table."""

import math
import random
from collections.abc import Callable

from benchmarks.loops.loops import LOOPS
from benchmarks.loops.trial import Trial

_RESAMPLES = 10_000


def by_loop(trials: list[Trial]) -> dict[str, list[Trial]]:
    """The trials of each loop, on the tasks that all loops with its start have run, so that rows can be compared."""
    ordered = sorted(trials, key=lambda trial: trial.task)  # the order in which they ended must change nothing
    groups = {name: group for name in LOOPS if (group := [trial for trial in ordered if trial.loop == name])}
    comparable = {}
    for name, group in groups.items():
        peers = [other for other in groups if LOOPS[other].stalled == LOOPS[name].stalled]
        shared = set.intersection(*({trial.task for trial in groups[peer]} for peer in peers))
        comparable[name] = [trial for trial in group if trial.task in shared]
    return comparable


def table(trials: list[Trial]) -> str:
    lines = [
        "| Loop | Solved | Wrongly marked done | Tokens for each solved task | Of those, uncached |",
        "|---|--:|--:|--:|--:|",
    ]
    for name, group in by_loop(trials).items():
        cells = [
            LOOPS[name].title,
            f"{sum(trial.solved for trial in group)} of {len(group)}",
            str(sum(trial.marked_done and not trial.solved for trial in group)),
            _with_interval(group, lambda trial: trial.tokens),
            _with_interval(group, lambda trial: trial.uncached),
        ]
        lines.append(f"| {' | '.join(cells)} |")
    return "\n".join(lines)


def _with_interval(trials: list[Trial], tokens_of: Callable[[Trial], int]) -> str:
    """The tokens of all trials for each solved one, with a 95% bootstrap interval over the tasks."""
    outcomes = [(tokens_of(trial), trial.solved) for trial in trials]
    if not any(trial.solved for trial in trials):
        return "none solved"
    chance = random.Random(0)
    resampled = sorted(_for_each_solved(chance.choices(outcomes, k=len(outcomes))) for _ in range(_RESAMPLES))
    low, high = resampled[_RESAMPLES // 40], resampled[-_RESAMPLES // 40]
    upper_end = "no limit" if math.isinf(high) else f"{high:,.0f}"
    return f"{_for_each_solved(outcomes):,.0f} ({low:,.0f} to {upper_end})"


def _for_each_solved(outcomes: list[tuple[int, bool]]) -> float:
    solved = sum(is_solved for _, is_solved in outcomes)
    return sum(tokens for tokens, _ in outcomes) / solved if solved else math.inf
