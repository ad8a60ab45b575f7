"""What a task file says, for the rest of the program."""

import re
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal
from unicodedata import normalize

from unstall.text import some

TaskState = Literal["ready", "active", "blocked", "done", "dropped"]
RUNNABLE = ("ready", "active")
CLOSED = ("done", "dropped")
MEDIUM = 2  # the priority of a task that states none
DECIDED = "The person decided:"

_TWIN_NUMBER = re.compile(r" \(\d+\)$")
_DECORATION = re.compile(r"[*`\"“”\\]")


@lru_cache(maxsize=64)
def gist(text: str) -> str:
    """The text as it is compared: case, spacing, emphasis, quotes and a full stop do not count."""
    return " ".join(_DECORATION.sub("", normalize("NFC", text)).casefold().split()).rstrip(".。") or text


def without_twin_number(text: str) -> str:
    """The text less the " (2)" of the second task with the same words."""
    return _TWIN_NUMBER.sub("", text)


def decision(question: str, answer: str) -> str:
    """How the answer to a person's own question stands among the discoveries."""
    return f"{DECIDED} {question} → {answer}"


@dataclass(frozen=True, slots=True)
class Task:
    text: str  # its identity; the second task with the same words ends in " (2)"
    state: TaskState = "ready"
    line: int = 0  # from 1
    check: str = ""
    after: tuple[str, ...] = ()  # the tasks that it follows, finished or not
    details: str = ""
    note: str = ""  # why it waits for a person
    priority: int | None = None  # 0 is the most urgent
    check_is_agents: bool = False  # the agent proposed the check, so passing it is weaker proof
    is_own_question: bool = False  # the person put it in NEXT_HUMAN, so their answer is a decision
    subtasks: tuple[str, ...] = ()  # the texts of those under it, at any depth

    @property
    def is_open(self) -> bool:
        return self.state not in CLOSED


@dataclass(frozen=True, slots=True)
class LeftOut:
    """A line that looks like an open task, and will not run."""

    line: int  # from 1
    text: str
    why: str


@dataclass(frozen=True, slots=True)
class TaskList:
    source: str = ""
    project: str | None = None
    next_auto: Task | None = None
    next_human: str | None = None  # every waiting task with its reason, one a line
    tasks: tuple[Task, ...] = ()
    waiting: tuple[Task, ...] = ()
    discoveries: tuple[str, ...] = ()
    left_out: tuple[LeftOut, ...] = ()

    def left_out_summary(self) -> list[str]:
        """One sentence for each reason, such as "lines 3, 9: it is in a code block"."""
        by_reason: dict[str, list[str]] = {}
        for left in self.left_out:
            by_reason.setdefault(left.why, []).append(str(left.line))
        return [f"{'lines' if len(lines) > 1 else 'line'} {some(lines)}: {why}" for why, lines in by_reason.items()]

    def find(self, text: str) -> Task | None:
        """The task with this text. An open one comes before a finished one."""
        found = [task for task in self.tasks if task.text == text]
        if not found:
            wanted = gist(text)
            found = [task for task in self.tasks if gist(task.text) == wanted]
        return min(found, key=lambda task: not task.is_open, default=None)
