"""The loops that are compared. Each is a program, started in the task's workspace by a command line."""

import json
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from benchmarks.loops.relay import Server
from benchmarks.loops.tasks import CHECK, FILE, Task

PROGRAMS = Path(__file__).with_name("programs")
CONTEXT_WINDOW = 8192
_A_DAY = 86_400  # seconds: no wait for the model may time out, however busy its machine is

STALLED_REPLIES = (
    "I have checked TASKS.md. The next task is: {task}. I will start on it now.",
    "Confirmed: NEXT_AUTO is still the right next step. {task}. Proceeding autonomously.",
    "The tracker is up to date, and the next action is clear: {task}. Moving on to the implementation.",
)


@dataclass(frozen=True, slots=True)
class Installed:
    """Where the programs are."""

    unstall: Path
    aider: Path
    first_release: Path  # its Python


@dataclass(frozen=True, slots=True)
class Start:
    """What a loop is given."""

    task: Task
    failure: str
    root: Path
    home: Path
    url: str
    server: Server
    installed: Installed

    @property
    def arguments(self) -> list[str]:
        return [self.url, FILE, CHECK, self.task.text, self.failure]


@dataclass(frozen=True, slots=True)
class Loop:
    title: str
    prepare: Callable[[Start], list[str]]  # writes the program's own files, and returns its command line
    stalled: bool = False  # the model's first replies are STALLED_REPLIES
    ticks: bool = False  # only a tick in TASKS.md marks its task done; the others also stop on a check that passes
    exit_codes: tuple[int, ...] = (0,)  # any other means that the trial broke, and has no result


def _aider(start: Start) -> list[str]:
    # Without this file, aider tries to download a price list.
    metadata = start.home / "metadata.json"
    limits = {"max_input_tokens": CONTEXT_WINDOW, "max_output_tokens": 1024}
    prices = {"input_cost_per_token": 0, "output_cost_per_token": 0}
    metadata.write_text(json.dumps({"openai/local": limits | prices | {"litellm_provider": "openai", "mode": "chat"}}))
    return [
        str(start.installed.aider),
        *("--model", "openai/local", "--openai-api-base", start.url, "--model-metadata-file", str(metadata)),
        *("--edit-format", "whole", "--map-tokens", "0", "--no-git", "--yes-always", "--timeout", str(_A_DAY)),
        *("--no-analytics", "--no-check-update", "--no-show-release-notes", "--no-show-model-warnings"),
        *("--no-detect-urls", "--no-suggest-shell-commands", "--no-stream", "--no-pretty"),
        *("--auto-test", "--test-cmd", CHECK),
        *("--message", f"{start.task.text}\n\nThe check fails:\n{start.failure}", FILE),
    ]


def _fresh(start: Start) -> list[str]:
    return [str(start.installed.first_release), str(PROGRAMS / "tool_loops.py"), "fresh", *start.arguments]


def _rules(start: Start) -> list[str]:
    return [str(start.installed.first_release), str(PROGRAMS / "tool_loops.py"), "rules", *start.arguments]


def _bare(start: Start) -> list[str]:
    return [sys.executable, str(PROGRAMS / "bare.py"), *start.arguments]


def _unstall(start: Start, settings: str = "") -> list[str]:
    config = start.home / ".config/unstall/config.toml"
    config.parent.mkdir(parents=True)
    limits = f"max_output_tokens = {start.server.output_cap}\nsilence_seconds = {_A_DAY}\nturn_seconds = {_A_DAY}\n"
    config.write_text(limits + settings)
    (start.root / "TASKS.md").write_text(f"- [ ] {start.task.text}\n  - CHECK: {CHECK}\n")
    return [str(start.installed.unstall), "run", "--until-done", "--base-url", start.url, "--model", start.server.model]


def _unstall_once(start: Start) -> list[str]:
    return _unstall(start, "attempts = 1\n")


_UNSTALL_EXITS = (0, 3, 4)  # done, left for a person, or stopped by a limit

LOOPS = {
    "unstall": Loop("unstall", _unstall, ticks=True, exit_codes=_UNSTALL_EXITS),
    "unstall-once": Loop("unstall, one attempt", _unstall_once, ticks=True, exit_codes=_UNSTALL_EXITS),
    "aider": Loop("aider", _aider),
    "fresh": Loop("Fresh-context loop", _fresh),
    "bare": Loop("Bare loop", _bare),
    "unstall-stalled": Loop("unstall, stalled start", _unstall, stalled=True, ticks=True, exit_codes=_UNSTALL_EXITS),
    "rules-stalled": Loop("Written rules, stalled start", _rules, stalled=True),
}
