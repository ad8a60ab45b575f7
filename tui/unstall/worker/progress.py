"""What the worker knows of a task that has begun. It is saved in the same transaction as each of its turns."""

from dataclasses import dataclass, field, replace
from typing import Literal

from unstall.judge.gate import Ruling
from unstall.judge.ladder import Standing
from unstall.records import CheckResult, TaskRecord
from unstall.tasks import Task


@dataclass(slots=True)
class Progress:
    start: int = 0  # the snapshot since which its work has not landed
    attempt_start: int = 0
    best: int = 0  # the snapshot at which its work last raised the check's score
    standing: Standing = field(default_factory=Standing)

    first_checks: dict[str, CheckResult] = field(default_factory=dict)  # by command
    last_check: CheckResult | None = None  # None: the files may have changed since it ran
    is_check_quick: bool = False
    check_outputs: tuple[str, ...] = ()  # files that checks write again and again
    check_wrote: tuple[str, ...] = ()  # files that changed while one ran
    own_check: str = ""  # one that the agent named, for its own tests
    refused: Ruling | None = None  # the gate's last word, while the files are as it saw them
    sent_back: bool = False  # by the review
    parts: tuple[int, ...] | None = None  # its landed subtasks, or what the agent split it into, which it may do once

    told: tuple[str, ...] = ()  # the person's messages
    shown_failure: int = 0  # the signature of the check's failure that its conversation holds
    news: tuple[str, ...] = ()  # for the agent's next prompt
    put_back: tuple[str, ...] = ()  # files that it destroyed once, and was told about
    committed: tuple[str, ...] = ()  # work files in its commits
    landed_commits: int = 0  # how many of its commits it had landed with when it was sent back
    left_under_way: str = ""  # a merge or a rebase of its own, which it may go on with
    refused_hosts: tuple[str, ...] = ()  # in its last turn, and not yet put to the person
    asked_hosts: tuple[str, ...] = ()
    lasting: str = ""  # what it did that putting files back would not undo

    @property
    def check_label(self) -> Literal["passing", "failing"] | None:
        return None if not self.last_check else "passing" if self.last_check.passed else "failing"

    def forget_what_it_saw(self) -> None:
        """For when its files have been changed under it."""
        self.standing = replace(self.standing, learned=self.standing.learned_before_work)
        self.last_check = self.refused = None


@dataclass(slots=True)
class OpenTask:
    """A task as the file has it now, with its record and its progress."""

    task: Task
    record: TaskRecord
    progress: Progress

    @property
    def id(self) -> int:
        return self.record.id

    @property
    def has_new_commits(self) -> bool:
        return len(self.record.commits) > self.progress.landed_commits

    @property
    def words(self) -> str:
        return task_words(self.task)


def task_words(task: Task) -> str:
    return f"{task.text}\n{task.details}"
