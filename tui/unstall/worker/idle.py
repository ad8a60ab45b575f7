"""The reasons not to start a turn now."""

from dataclasses import dataclass
from datetime import datetime

from unstall.journal.status import State
from unstall.notify import Kind
from unstall.tasks import NOTHING_FOUND, TaskList
from unstall.text import count, one_line
from unstall.worker.budget import next_midnight
from unstall.worker.parts import Parts

NOTHING_LEFT, NEEDS_PERSON, LIMIT = 0, 3, 4  # exit codes


@dataclass(frozen=True, slots=True)
class Idle:
    state: State
    note: str
    until: float | None = None  # seconds since the epoch; None: until something changes
    exit_code: int | None = None  # with --until-done, the run ends here
    call_for_help: Kind | None = None


def no_task(parts: Parts, tasks: TaskList) -> Idle | None:
    name = parts.layout.task_name
    if held := parts.state.held_by:
        note = (
            f"“{one_line(held, 80)}” is parked with its work half done, so nothing is built on top. "
            "Answer it, go on (`unstall resume`), or roll its changes back (`unstall rollback`)."
        )
        return Idle("needs_human", note, exit_code=NEEDS_PERSON)
    if tasks.next_auto:
        return None
    if tasks.next_human:
        note = f"Waiting for you: {one_line(tasks.next_human, 300)} — answer with `unstall answer`, or edit {name}."
        return Idle("needs_human", note, exit_code=NEEDS_PERSON)
    if stuck := [task for task in tasks.tasks if task.state in ("ready", "active")]:
        note = f"{count(len(stuck), 'open task')} cannot start, for what must come first. Look at AFTER in {name}."
        return Idle("needs_human", note, exit_code=NEEDS_PERSON, call_for_help="parked")
    if not tasks.tasks:
        return Idle("finished", NOTHING_FOUND.partition("\n")[0], exit_code=NOTHING_LEFT)
    note = f"Every task is done. Add one to {name}, and it starts."
    return Idle("finished", note, exit_code=NOTHING_LEFT, call_for_help="finished")


def out_of_budget(parts: Parts) -> Idle | None:
    if limit := parts.budget.reached():
        return Idle(
            "limit", f"{limit} Work goes on tomorrow.", next_midnight(datetime.now()).timestamp(), LIMIT, "limit"
        )
    return None
