"""The results as a Markdown table."""

from benchmarks.loops.loops import LOOPS
from benchmarks.loops.trial import STARTS, Trial


def table(trials: list[Trial]) -> str:
    lines = [
        "| Start | Loop | Verified | Wrongly marked done | Turns per verified | Tokens per verified | Uncached |",
        "|---|---|--:|--:|--:|--:|--:|",
    ]
    for start in STARTS:
        for loop, title in LOOPS.items():
            if own := [trial for trial in trials if (trial.start, trial.loop) == (start, loop)]:
                lines.append(f"| {start} | {title} | {' | '.join(_figures(own))} |")
    return "\n".join(lines)


def _figures(trials: list[Trial]) -> list[str]:
    """The costs include the trials that failed."""
    verified = sum(trial.verified for trial in trials)
    turns = [turn for trial in trials for turn in trial.turns]
    costs = (len(turns), ".1f"), (sum(t.tokens for t in turns), ",.0f"), (sum(t.uncached for t in turns), ",.0f")
    return [
        f"{verified} of {len(trials)}",
        str(sum(trial.wrongly_done for trial in trials)),
        *(format(cost / verified, style) if verified else "n/a" for cost, style in costs),
    ]
