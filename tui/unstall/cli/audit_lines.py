"""An audit as lines of plain text."""

from collections.abc import Iterator

from unstall.audit.auditor import CHAT
from unstall.audit.summary import Stretch, Summary
from unstall.cli.lines import clock, meter, money
from unstall.records import Turn, Usage
from unstall.text import count


def turn_line(turn: Turn) -> str:
    when = f" {clock(turn.started)}" if turn.started else ""
    verdict = turn.verdict or ("chat" if turn.reason == CHAT else "unknown")
    warnings = turn.warnings if turn.reason != CHAT else ()
    return " ".join((f"{turn.number:>5}{when} {verdict:<11} {meter(turn.meter)} ", turn.reason, *warnings))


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
    elif not summary.undecided:
        yield "No turn stalled."
    if summary.undecided:
        yield f"Not judged, as calls are hidden: {count(summary.undecided, 'turn')}. `unstall watch` sees the files."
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
