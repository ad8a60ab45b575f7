"""Reads a check's output: how many tests passed, and what failed."""

import pkgutil
import re
import tomllib
from functools import cache
from typing import Any

from unstall.judge import patterns
from unstall.judge.commands import steps
from unstall.judge.texts import fingerprint, without_timestamps
from unstall.records import Score
from unstall.text import clip, one_line

Runner = dict[str, re.Pattern[str]]  # a table of runners.toml

_ESCAPE = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b]*(?:\x07|\x1b\\)|\(B)")
_CLIPPED = re.compile(r"^\[… .* left out.*\]$", re.M)
_GO_TEST = re.compile(r"(?<![\w./-])go test(?![\w./-])")
_GO_NAMES_TESTS = re.compile(r" --?(?:test\.)?(?:v|json)\b")
_LONGEST_LINE = 400
_MOST_READ = 200_000

_RULE = re.compile(r"^[-=_!⎯]{3,} (.*?) [-=_!⎯]{3,}$")
_FAILURE = re.compile(r"^E |^ *>|(?i:error|fail|assert|expect|panic|exception|not ok|received|\bwant)|[✕✖×●]")
# The line of code at which a program failed may be reworded while the failure stays. An assertion is the failure.
_SOURCE_LINE = re.compile(r'^( *File ".*\n)    (?!assert).*|^(?:>   | +> \d+ \|)(?!.*(?:assert|expect)).*', re.M)
# Line numbers, thread ids and the numbers that a runner gives its tests.
_PLACE = re.compile(r"(?<=\bline )\d+|(?<=[a-z]):\d+(?::\d+)?\b|(?<=' )\(\d+\)|^[ >]*\d+(?: ?\||\))|(?<=ok )\d+", re.M)


def with_every_test_named(check: str) -> str:
    """The check to run. `go test` names a test that passes only with -v, which is added if nothing reads the output."""
    if not _GO_TEST.search(check) or _GO_NAMES_TESTS.search(check) or "$(" in check or "`" in check:
        return check
    found = steps(check)
    is_plain = not any(step.piped or step.outputs for step in found)
    # The same words may also stand in a quoted text, which must stay as it is.
    if is_plain and len(_GO_TEST.findall(check)) == sum(step.words[:2] == ("go", "test") for step in found):
        return _GO_TEST.sub("go test -v", check)
    return check


def read_score(output: str) -> Score | None:
    """The tests of every run in the output. None if it is of no known runner, or does not tell how many passed."""
    text = _plain(output)
    scores = [score for runner in _runners() if (score := _score(runner, text))]
    if not scores:
        return None
    return Score(
        sum(score.passed for score in scores),
        sum(score.failed for score in scores),
        sum(score.skipped for score in scores),
        tuple(dict.fromkeys(name for score in scores for name in score.failures)),
    )


def what_failed(output: str, limit: int) -> str:
    """The output without what passed, the runner's own frames and its decoration, in at most `limit` characters."""
    lines = _telling_lines(output) or [line for line in _plain(output).splitlines() if line.strip()]
    if sum(len(line) + 1 for line in lines) <= limit + 1:
        return "\n".join(lines)
    # The end holds a traceback's error or a run's summary. Then come the first failures, and the lines around them.
    failures = [index for index, line in enumerate(lines) if _FAILURE.search(line)]
    around = [index + step for index in failures for step in (0, 1, 2, -1, -2)]
    kept: dict[int, str] = {}
    room = limit
    for index in (len(lines) - 1, *around, *reversed(range(len(lines)))):
        if 0 <= index < len(lines) and index not in kept:
            line = lines[index] if kept else lines[index][: max(limit - 2, 0)]
            is_apart = index - 1 not in kept and index + 1 not in kept
            room -= len(line) + (3 if is_apart else 1)
            if room < -1:
                break
            kept[index] = line
    return "\n".join(line if index - 1 in kept or not index else f"…\n{line}" for index, line in sorted(kept.items()))


def failure_signature(output: str) -> int:
    """Equal for two runs with the same failure, whatever their times, addresses, line numbers and order."""
    text = _SOURCE_LINE.sub(r"\1", "\n".join(_telling_lines(output)))
    text = _PLACE.sub("", without_timestamps(text))
    lines = {" ".join(line.split()) for line in patterns.VOLATILE.sub("", text).split("\n")}
    return fingerprint("\n".join(sorted(lines)))


def _data(name: str) -> dict[str, Any]:
    return tomllib.loads((pkgutil.get_data(__package__, name) or b"").decode())


@cache
def _runners() -> list[Runner]:
    return [{key: re.compile(text, re.M) for key, text in table.items()} for table in _data("runners.toml").values()]


@cache
def _noise(kind: str) -> re.Pattern[str]:
    noise = _data("noise.toml")
    return re.compile("^(?:{})".format("|".join(noise[kind]).replace("LIBRARY", noise["library"])), re.M)


def _plain(output: str) -> str:
    """The text as a terminal would leave it: no colours, and only the last state of a line that was redrawn."""
    lines = _ESCAPE.sub("", output).split("\n")
    return "\n".join(line.rstrip().rpartition("\r")[2] for line in lines)


def _score(runner: Runner, text: str) -> Score | None:
    sign = runner.get("sign") or runner["summary"]
    if not sign.search(text) or ("unless" in runner and runner["unless"].search(text)):
        return None
    if "ignore" in runner:
        text = runner["ignore"].sub("", text)
    counts = "\n".join(runner["summary"].findall(text)) if "summary" in runner else text
    passed, failed, skipped, total = (_count(runner, key, counts) for key in ("passed", "failed", "skipped", "total"))
    names = [_name(match) for match in runner["names"].finditer(text)]
    if "total" in runner:
        # unittest counts a test once for each of its subtests that failed.
        failed = min(failed - (len(names) - len(set(names))) * ("summary" in runner), total)
        passed = total - failed - skipped
    passed -= _count(runner, "twice", text)
    if "summary" not in runner and _CLIPPED.search(text):
        if not failed:
            return None
        passed = skipped = 0  # A count of part of a list would read as fewer tests.
    failures = tuple(dict.fromkeys(names))
    # A file that cannot be loaded is a failure, though it holds no test that ran.
    return Score(max(passed, 0), max(failed, len(failures)), skipped, failures)


def _name(failure: re.Match[str]) -> str:
    return one_line(" ".join(filter(None, failure.groups())), 300)


def _count(runner: Runner, key: str, text: str) -> int:
    matches = runner[key].finditer(text) if key in runner else ()
    return sum(int(match[1][:9]) if match.re.groups else 1 for match in matches)


def _telling_lines(output: str) -> list[str]:
    text = "\n".join(line[:_LONGEST_LINE] for line in _plain(clip(output, _MOST_READ)).split("\n"))
    text = _noise("blocks").sub("", text + "\n")
    lines = [_RULE.sub(r"\1", line) for line in text.splitlines() if not _noise("lines").fullmatch(line.strip())]
    # Runners print a failure twice, and a recursion prints one frame a thousand times.
    seen = set()
    unique = []
    for before, line in zip(["", *lines], lines, strict=False):
        if (pair := (before.strip(), line.strip())) not in seen:
            unique.append(line)
        seen.add(pair)
    return unique
