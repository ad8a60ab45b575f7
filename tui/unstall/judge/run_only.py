"""Recognises a task that only asks to run something, which can be done with no change to any file."""

import re
from collections.abc import Sequence

from unstall.judge.commands import steps
from unstall.judge.scores import read_score
from unstall.records import Action

_ASKS_TO_RUN = re.compile(r"\W*(?:\w+ [\d.]+\W+)?(?:re-?)?(?:run|execute) (.*)", re.I)
_ASKS_FOR_MORE = re.compile(
    r"(?:\band|\bthen|[,;.\n])\W*(?:add|write|create|implement|update|record|save|document|commit|fix|make|remove)\b",
    re.I,
)
_HIDES_FAILURE = re.compile(r"\|\|")
_NO_NAME = frozenset({"the", "and", "all", "run", "for", "with"})


def ran_as_asked(task: str, actions: Sequence[Action]) -> bool | None:
    """Whether the last command that the task asks to run passed. None if it asks for more, or none of them ran."""
    asked = _ASKS_TO_RUN.match(task)
    if not asked or _ASKS_FOR_MORE.search(task):
        return None
    runs = [action for action in actions if action.kind == "shell" and _is_named(action.target, _words(asked[1]))]
    if not runs:
        return None
    score = read_score(runs[-1].output)
    return runs[-1].ok and not (
        _HIDES_FAILURE.search(runs[-1].target) or (score and (score.failed or not score.passed))
    )


def _is_named(command: str, named: set[str]) -> bool:
    """Whether the command holds a word of the task, as `pytest` holds the "test" of "Run the tests"."""
    run = " ".join(word for step in steps(command) if step.sort == "experiment" for word in step.words).lower()
    if re.search(r"--(?:version|help)\b", run):
        return False
    return any(word in re.sub(r"\b(?:jest|mocha|rspec|tox|nox)\b", "test", run) for word in named)


def _words(text: str) -> set[str]:
    words = set(re.findall(r"[^\W_]{3,}", text.lower())) - _NO_NAME
    return {word.removesuffix("s")[:6] for word in words}
