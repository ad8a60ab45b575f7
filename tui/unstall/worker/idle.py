"""The reasons not to start a turn now."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from unstall.journal.status import State
from unstall.notify import Kind
from unstall.records import TaskRecord
from unstall.tasks import NOTHING_FOUND, TaskList
from unstall.text import count, one_line
from unstall.worker.git import Head

NOTHING_LEFT, NEEDS_PERSON, LIMIT = 0, 3, 4  # exit codes


@dataclass(frozen=True, slots=True)
class Idle:
    state: State
    note: str
    until: float | None = None  # seconds since the epoch; None: until something changes
    exit_code: int | None = None  # with --until-done, the run ends here
    call_for_help: Kind | None = None
    looks_again: float = 60  # seconds: the day may turn, or the machine wake from suspend


def held(records: Iterable[TaskRecord]) -> Idle | None:
    for record in records:
        note = (
            f"The whole run is held. “{one_line(record.text, 80)}” is parked with its work half done, so nothing is "
            "built on top. Answer it, go on (`unstall resume`), or roll its changes back (`unstall rollback`)."
        )
        return Idle("needs_human", note, exit_code=NEEDS_PERSON, call_for_help="summary")
    return None


def no_task(tasks: TaskList, name: str) -> Idle | None:
    if tasks.next_auto:
        return None
    if tasks.next_human:
        note = f"Waiting for you: {one_line(tasks.next_human, 300)} — answer with `unstall answer`, or edit {name}."
        return Idle("needs_human", note, exit_code=NEEDS_PERSON, call_for_help="summary")
    if stuck := [task for task in tasks.tasks if task.state in ("ready", "active")]:
        note = f"{count(len(stuck), 'open task')} cannot start, for what must come first. Look at AFTER in {name}."
        return Idle("needs_human", note, exit_code=NEEDS_PERSON, call_for_help="summary")
    if not tasks.tasks:
        return Idle("finished", NOTHING_FOUND.partition("\n")[0], exit_code=NOTHING_LEFT)
    note = f"Every task is done. Add one to {name}, and it starts."
    return Idle("finished", note, exit_code=NOTHING_LEFT, call_for_help="finished")


def git_is_busy(heads: Mapping[str, Head], own: str) -> Idle | None:
    """`own` is a merge or a rebase that the task itself began."""
    for repository, head in heads.items():
        if head.under_way and head.under_way != own:
            where = "this repository" if repository == "." else repository
            note = f"A {head.under_way} is under way in {where}. Work goes on once you finish or abort it."
            return Idle("waiting", note, exit_code=NEEDS_PERSON, call_for_help="summary", looks_again=2)
    return None
