"""A report as Markdown, and as JSON."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict

from unstall.cli import lines
from unstall.records import TaskRecord, Usage
from unstall.report import Attempt, grouped, tally
from unstall.text import count, duration, one_line

_FILES_NAMED = 10
# These would start a link, an image or HTML. Code spans are left whole, as all in them is text already.
_CODE_OR_MARKUP = re.compile(r"(?<!`)(`+)(?!`).+?(?<!`)\1(?!`)|([\\`\[<])")


def markdown(
    name: str, records: Sequence[TaskRecord], attempts: Mapping[int, Sequence[Attempt]], left_out: int
) -> Iterator[str]:
    yield f"# {_inline(name)}: {count(len(records), 'task') if records else 'nothing new'}"
    if records:
        outcomes = ", ".join(f"{number} {label}" for label, number in tally(records).items())
        yield f"\n{outcomes}. In all: {_effort([each for record in records for each in attempts[record.id]])}."
    for group, members in grouped(records).items():
        yield f"\n## {group.value}"
        for record in members:
            yield from _task(record, attempts[record.id])
    if left_out:
        yield f"\n{count(left_out, 'task')} that you have seen or accepted: `unstall report --all`."


def _task(record: TaskRecord, attempts: Sequence[Attempt]) -> Iterator[str]:
    yield f"\n### {_inline(record.text)}\n"
    yield f"- **{record.label.capitalize()}.** {_inline(' '.join((record.why, *record.evidence)))}".rstrip()
    yield from (f"- **Look:** {_inline(flag)}" for flag in record.flags)
    if record.review_note:
        yield f"- Reviewer: {_inline(record.review_note)}"
    if record.file_count:
        named = [_inline(file.path) for file in record.files[:_FILES_NAMED]]
        more = f" and {record.file_count - len(named):,} more" if record.file_count > len(named) else ""
        yield f"- +{record.added:,} -{record.removed:,} in {', '.join(named)}{more}"
    yield f"- {count(len(attempts), 'attempt')}: {_effort(attempts)}"
    if record.summary:
        yield ""
        yield from (f"> {_inline(line)}".rstrip() for line in record.summary.split("\n"))


def _effort(attempts: Sequence[Attempt]) -> str:
    turns = sum(len(attempt.turns) for attempt in attempts)
    return f"{count(turns, 'turn')}, {duration(_seconds(attempts))}, {lines.money(_usage(attempts))}"


def _inline(text: str) -> str:
    """The text on one line, where no Markdown viewer will fetch or link anything for it."""
    return _CODE_OR_MARKUP.sub(lambda match: f"\\{match[2]}" if match[2] else match[0], one_line(text, 2_000))


def as_json(record: TaskRecord, attempts: Sequence[Attempt]) -> dict[str, object]:
    usage = _usage(attempts)
    return {
        "event": "task",
        "id": record.id,
        "task": record.text,
        "outcome": record.outcome,
        "proof": record.proof,
        "verified": record.proof == "verified",
        "accepted": record.accepted,
        "shelved": record.shelved,
        "why": record.why,
        "evidence": record.evidence,
        "flags": record.flags,
        "review": record.review_note,
        "summary": record.summary,
        "files": [asdict(file) for file in record.files],
        "file_count": record.file_count,
        "added": record.added,
        "removed": record.removed,
        "attempts": len(attempts),
        "turns": [turn.number for attempt in attempts for turn in attempt.turns],
        "started": record.started,
        "ended": record.ended or None,
        "seconds": _seconds(attempts),
        "input_tokens": usage.input,
        "cached_tokens": usage.cached,
        "output_tokens": usage.output,
        "cost": usage.cost,
    }


def _usage(attempts: Sequence[Attempt]) -> Usage:
    return sum((attempt.usage for attempt in attempts), Usage())


def _seconds(attempts: Sequence[Attempt]) -> float:
    return sum(attempt.seconds for attempt in attempts)
