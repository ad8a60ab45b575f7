"""Everything that the screen shows, at one moment."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from unstall.host_question import asked_hosts
from unstall.journal.status import Status
from unstall.records import Role, TaskRecord, Turn
from unstall.tasks import Task, TaskList
from unstall.text import dollars


class FileEvent(NamedTuple):
    at: float
    name: str
    role: Role
    remark: str = ""
    is_new: bool = False  # it was made while the monitor looked on


class Question(NamedTuple):
    """Something that waits for a person's word."""

    task: str  # "" for the agent's request for permission
    text: str

    def __str__(self) -> str:
        return ": ".join(part for part in (self.task or "The agent asks", self.text) if part)


@dataclass(frozen=True, slots=True)
class View:
    status: Status
    tasks: TaskList | None = None
    task_problem: str = ""  # why the task file cannot be read
    task_file: Path | None = None
    records: tuple[TaskRecord, ...] = ()  # oldest first
    labels: Mapping[str, str] = field(default_factory=dict, compare=False)  # of the ended tasks, by their text
    recent: tuple[Turn, ...] = ()  # the last turns, oldest first
    files: tuple[FileEvent, ...] = ()  # newest first
    watch_problem: str = ""
    read_only: bool = False
    temporary: bool = False
    banner: str = ""  # stays on screen
    now: float = field(default=0, compare=False)

    @property
    def alive(self) -> bool:
        """Whether there is a worker to steer."""
        return self.status.pid != 0 and self.status.state not in ("stopped", "failed")

    @property
    def running(self) -> Turn | None:
        """The turn under way."""
        last = self.recent[-1] if self.recent else None
        return last if last and last.verdict is None and self.alive else None

    @property
    def last_ended(self) -> int:
        return next((turn.number for turn in reversed(self.recent) if turn.verdict), 0)

    @property
    def moving(self) -> bool:
        """Whether time matters. Otherwise nothing on screen may depend on it, so that no byte is sent."""
        return self.status.state != "paused" and (self.running is not None or self.status.next_beat is not None)

    @property
    def task(self) -> str:
        """The task file's word comes first, so that an edit shows before the worker has read it."""
        if self.tasks is None:
            return self.status.task
        return self.tasks.next_auto.text if self.tasks.next_auto else ""

    @property
    def waiting(self) -> tuple[Task, ...]:
        """The tasks that wait for a person."""
        return self.tasks.waiting if self.tasks else ()

    @property
    def asking_for_hosts(self) -> Task | None:
        """The first task that waits for a yes or a no about the network."""
        return next((task for task in self.waiting if asked_hosts(task.note)), None)

    @property
    def questions(self) -> list[Question]:
        request = [Question("", self.status.permission)] if self.status.permission else []
        return [*request, *(Question(task.text, task.note) for task in self.waiting)]

    @property
    def task_counts(self) -> tuple[int, int]:
        """How many are done, and how many there are."""
        states = [task.state for task in self.tasks.tasks if task.state != "dropped"] if self.tasks else []
        return states.count("done"), len(states)

    @property
    def tasks_done(self) -> str:
        done, total = self.task_counts
        return f"{done}/{total}" if total else "-"

    @property
    def spend_today(self) -> str:
        today = self.status.today
        return "unknown" if today.is_cost_unknown else dollars(today.cost or 0)

    @property
    def held_up(self) -> bool:
        """Whether nothing goes on until a person acts."""
        status = self.status
        return status.state in ("needs_human", "failed", "limit") or bool(status.permission or status.half_done)

    @property
    def needs(self) -> frozenset[str]:
        """One name for each thing that wants a person. A new one rings the bell."""
        status = self.status
        held = (status.permission or status.state,) if self.held_up else ()
        return frozenset((*held, *(task.text for task in self.waiting)))
