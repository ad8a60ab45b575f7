"""The notes that the worker writes about a task, from evidence alone: daily memory, checkpoints and incidents."""

import re
from collections.abc import Iterator, Sequence
from datetime import datetime
from itertools import count as numbers
from pathlib import Path

from unstall.errors import UnstallError
from unstall.records import Action, CheckResult, Detail, Turn
from unstall.text import clip, count, one_line, printable
from unstall.workspace.context import worker_memory
from unstall.workspace.files import decode, encoding_of, stays_inside, write_atomically

Turns = Sequence[tuple[Turn, Detail | None]]

_MOST_ACTIONS = 30  # of one turn
_MOST_FILES = 40
_NOTE_NAMES = "/????-??-??-[0-9][0-9][0-9][0-9]-*.md"  # as .gitignore patterns
_MEMORY_NAMES = "/????-??-??-unstall.md"


def note_done(root: Path, turns: Turns, now: datetime) -> None:
    """Write a checkpoint, and a line in the daily memory."""
    last, detail = turns[-1]
    outcome = "verified by its check" if last.verified else "not verified by a check"
    lines = [*_head("Done", turns, now), f"- Outcome: {outcome}", *_changes(turns)]
    for check in detail.checks[-1:] if detail else ():
        lines += ["", "## Check", *_check(check)]
    lines += ["", "## Turns", *(f"- {_verdict(turn)}. {_code(turn.reason, 400)}" for turn, _ in turns)]
    name = _create(root, "checkpoints", last.task, lines, now)
    _remember(root, f"Done, {outcome}: {_code(last.task)} ({name})", now)


def note_parked(root: Path, turns: Turns, why: str, now: datetime) -> str:
    """Write an incident note, and a line in the daily memory. Returns the note's path from the workspace."""
    task = turns[-1][0].task if turns else ""
    lines = [
        *_head("Parked", turns, now),
        *("", "## What you are asked", *_block(why), ""),
        "To let the task run again, use `unstall answer`, or delete it from NEXT_HUMAN in the task file.",
        *_changes(turns),
        *("", "## Attempts"),
        *(line for turn, detail in turns for line in _attempt(turn, detail)),
    ]
    name = _create(root, "incidents", task, lines, now)
    # The model reads this line tomorrow. `why` may quote a stalled reply, which it would copy.
    _remember(root, f"Parked for a person: {_code(task)}", now)
    return name


def _head(title: str, turns: Turns, now: datetime) -> list[str]:
    stalled = sum(turn.stalled for turn, _ in turns)
    tokens = sum(turn.usage.input + turn.usage.output for turn, _ in turns)
    return [
        f"# {title}: {_code(turns[-1][0].task if turns else '')}",
        "",
        f"- When: {now:%Y-%m-%d %H:%M}",
        f"- Effort: {count(len(turns), 'turn')} ({stalled} stalled), {count(tokens, 'token')}",
    ]


def _changes(turns: Turns) -> list[str]:
    names = list(dict.fromkeys(name for turn, _ in turns for name in turn.changed))
    added, removed = sum(turn.added for turn, _ in turns), sum(turn.removed for turn, _ in turns)
    lines = [f"- {_code(name)}" for name in names[:_MOST_FILES]]
    if len(names) > _MOST_FILES:
        lines.append(f"- and {len(names) - _MOST_FILES} more")
    return ["", "## Files changed", *([f"Work files: +{added} -{removed} lines.", "", *lines] if names else ["None."])]


def _verdict(turn: Turn) -> str:
    return f"Turn {turn.number}, rung {turn.rung}: {turn.verdict or 'unfinished'}"


def _attempt(turn: Turn, detail: Detail | None) -> Iterator[str]:
    yield from ("", f"### {_verdict(turn)}", _code(turn.reason, 400))
    yield from (f"- Warning: {_code(warning)}" for warning in turn.warnings)
    if not detail:
        return
    yield ""
    if len(detail.actions) > _MOST_ACTIONS:
        yield f"The last {_MOST_ACTIONS} of {len(detail.actions)} calls:"
    for action in detail.actions[-_MOST_ACTIONS:]:
        yield from _action(action)
    if not detail.actions:
        yield "It called no tool."
    for check in detail.checks:
        yield from ("", *_check(check))
    if detail.reply.strip():
        yield from ("", "Its reply:", *_block(detail.reply, 600))


def _action(action: Action) -> list[str]:
    line = f"- {_code(action.tool, 40)} {_code(action.target, 300)}"
    if action.denied:
        return [f"{line} was refused: {_code(action.denied)}"]
    return [line] if action.ok else [f"{line} failed:", *(f"  {row}" for row in _block(action.output))]


def _check(check: CheckResult) -> list[str]:
    result = "passed." if check.passed else "failed."
    if check.denied:
        result = f"was refused: {_code(check.denied)}"
    return [f"The check {_code(check.command, 400)} {result}", *(_block(check.output) if check.output.strip() else ())]


def _ticks(text: str, least: int) -> str:
    """More backticks than the text has in a row, so that it cannot close them."""
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])


def _code(text: str, limit: int = 200) -> str:
    line = one_line(text, limit)
    ticks = _ticks(line, 1)
    space = " " if "`" in line else ""
    return f"{ticks}{space}{line}{space}{ticks}" if line else ""


def _block(text: str, limit: int = 1500) -> list[str]:
    text = printable(clip(text.strip(), limit))
    return [_ticks(text, 3), *text.split("\n"), _ticks(text, 3)]


def _inside(root: Path, name: str) -> Path:
    """The path, with its folder made. The worker has no sandbox, so a link must not lead it elsewhere."""
    path = root / name
    if not stays_inside(root, path) or not stays_inside(root, path.parent):
        raise UnstallError(f"{name} was not written, as a link leads it out of the workspace. Remove the link.")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise UnstallError(f"Cannot make the folder for {name}: {error.strerror}. Mend {path.parent}.") from error
    return path


def _create(root: Path, folder: str, task: str, lines: list[str], now: datetime) -> str:
    slug = "-".join(re.findall(r"[^\W_]+", task.lower()))[:40].strip("-") or "task"
    names = (f"notes/{folder}/{now:%Y-%m-%d-%H%M}-{slug}{f'-{n}' if n > 1 else ''}.md" for n in numbers(1))
    name = next(name for name in names if not _inside(root, name).exists())
    _keep_out_of_git(root, f"notes/{folder}", _NOTE_NAMES)
    write_atomically(root / name, "\n".join([*lines, ""]).encode())
    return name


def _remember(root: Path, line: str, now: datetime) -> None:
    _keep_out_of_git(root, "memory", _MEMORY_NAMES)
    _append(_inside(root, worker_memory(now)), [f"# {now:%Y-%m-%d}", ""], f"- {now:%H:%M} {line}")


def _keep_out_of_git(root: Path, folder: str, pattern: str) -> None:
    """A .gitignore in the folder itself also holds in a worktree, and in a repository that is made later."""
    path = _inside(root, f"{folder}/.gitignore")
    if not (path.is_file() and pattern in decode(path.read_bytes())):
        _append(path, ["# unstall's notes, and this file", "/.gitignore"], pattern)


def _append(path: Path, heading: list[str], line: str) -> None:
    """Adds a line in the file's own encoding. A new file gets the heading first."""
    try:
        if path.exists() and (not path.is_file() or path.stat().st_nlink > 1):
            raise UnstallError(f"{path} was not written, as it is not a plain file of its own. Replace it with one.")
        with path.open("a+b") as file:  # Appending cannot undo what someone else writes at the same time.
            file.seek(0)
            data = file.read()
            codec, _ = encoding_of(data)
            newline = "\r\n" if "\r\n".encode(codec) in data else "\n"
            end_of_last_line = [] if data.endswith("\n".encode(codec)) else [""]
            lines = [*(end_of_last_line if data else heading), line, ""]
            file.write(newline.join(lines).encode(codec, "xmlcharrefreplace"))
    except OSError as error:
        raise UnstallError(f"Cannot write {path}: {error.strerror}. Check its rights and the disk's space.") from error
