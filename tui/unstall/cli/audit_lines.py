"""An audit as lines of plain text."""

from collections.abc import Iterator

from unstall.audit.summary import Stretch, Summary
from unstall.cli.lines import clock, meter, money
from unstall.records import Turn, Usage
from unstall.text import count


def turn_line(turn: Turn) -> str:
    when = f" {clock(turn.started)}" if turn.started else ""
    return f"{turn.number:>5}{when} {turn.verdict or 'chat':<11} {meter(turn.meter)}  {turn.reason}"


def summary_lines(summary: Summary) -> Iterator[str]:
    yield ""
    if longest := summary.longest():
        some = f"The {len(longest)} longest of {summary.stretches:,} stalled stretches"
        yield f"{some if len(longest) < summary.stretches else 'Stalled stretches'}:"
        yield from map(_stretch_line, sorted(longest, key=lambda stretch: stretch.first.number))
        yield ""
    yield f"In all: {count(summary.turns, 'turn')}, {_spent(summary.usage)}."
    if summary.stalled:
        yield f"Wasted: {count(summary.stalled, 'stalled turn')}, {_spent(summary.wasted)}."
    else:
        yield "No turn stalled."
    if summary.unpriced and summary.usage.cost is not None:
        yield f"The cost leaves out {count(summary.unpriced, 'turn')} with no known price."


def _stretch_line(stretch: Stretch) -> str:
    first, last = stretch.first, stretch.last
    turns = f"turn {first.number}" if first is last else f"turns {first.number} to {last.number}"
    when = f", {clock(first.started)} to {clock(last.ended)}" if first.started and last.ended else ""
    verdicts = ", ".join(f"{times:,} {verdict}" for verdict, times in stretch.verdicts.most_common())
    return f"  {turns}{when}: {verdicts}; {_spent(stretch.usage)}"


def _spent(usage: Usage) -> str:
    cached = f" ({usage.cached:,} cached)" if usage.cached else ""
    return f"{count(usage.input + usage.output, 'token')}{cached}, {money(usage)}"
