"""What the worker resumes from. It is saved in the journal, in the same transaction as each turn."""

from dataclasses import dataclass, field

from unstall.journal.store import Journal
from unstall.judge import TaskHistory
from unstall.records import CheckResult, Rung, Verdict

KEY = "worker"


@dataclass(slots=True)
class TaskState:
    first_turn: int = 0
    memory: TaskHistory = field(default_factory=TaskHistory)
    rung: Rung = "heartbeat"  # of the next turn
    verdict: Verdict | None = None  # the last one that was not an error
    reason: str = ""
    blocker: str = ""  # raised in the last turn
    turns: int = 0  # less errors and waits
    paid_errors: int = 0  # in a row
    waits: int = 0  # in a row
    waiting_since: float = 0
    last_work: float | None = None
    passed_at_start: dict[str, bool] = field(default_factory=dict)  # by check
    last_check: CheckResult | None = None
    unchecked: bool = False  # work may have changed in a turn that was cut off before its check
    heads: dict[str, str] | None = None  # each repository's commit when the task began
    learned: tuple[str, ...] = ()
    told: tuple[str, ...] = ()  # the person's messages


@dataclass(frozen=True, slots=True)
class Outcome:
    """A task that is to be ticked, or parked if there is a `why`."""

    task: str
    why: str = ""
    is_question: bool = False


@dataclass(slots=True)
class State:
    tasks: dict[str, TaskState] = field(default_factory=dict)  # the open ones that have had a turn, by text
    outcome: Outcome | None = None  # decided, and perhaps not yet in the task file
    held_by: str = ""  # a parked task whose half-done work nothing may be built on
    paused: bool = False
    messages: tuple[str, ...] = ()
    added_on: str = ""  # the day for which `added` counts
    added: int = 0
    undo: int = 0  # the version of the task file that was put back on a guess
    has_called: str = ""  # the agent that has been seen to call a tool
    turns_without_calls: int = 0
    notified: tuple[str, ...] = ()

    @classmethod
    def load(cls, journal: Journal) -> "State":
        return journal.load(KEY, cls) or cls()

    def save(self, journal: Journal) -> None:
        journal.save(KEY, self)
