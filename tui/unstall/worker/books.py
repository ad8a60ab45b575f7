"""The bookkeeping that the worker does so that the agent need not: adding, ticking and parking tasks."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from datetime import date, datetime
from functools import partial

from unstall.errors import UnstallError
from unstall.judge import TaskHistory
from unstall.judge.report import Report
from unstall.notify import Kind
from unstall.tasks import TaskList, add_discovery, add_task, park, tick
from unstall.text import one_line
from unstall.worker import ladder
from unstall.worker.parts import Parts
from unstall.worker.state import Outcome, TaskState
from unstall.workspace import notes

_LINES_TAKEN = 20  # of each kind, from one reply
_LONGEST_LINE = 400
_TURNS_NOTED = 50


def is_open(tasks: TaskList, text: str) -> bool:
    task = tasks.find(text)
    return bool(task and task.state in ("ready", "active"))


def take_report(parts: Parts, task: str, report: Report, state: TaskState, *, finished: bool) -> None:
    """Writes a reply's discoveries and new tasks into the task file."""
    for fact in report.found[:_LINES_TAKEN]:
        parts.tracker.update(_edit(add_discovery, one_line(fact, _LONGEST_LINE)))
    for text in parts.tracker.edits.added:
        _count_added(parts, text)
    for text in report.tasks[:_LINES_TAKEN]:
        _add(parts, text, None)
    for text in report.first[:_LINES_TAKEN]:
        if (added := _add(parts, text, None if finished else task)) and not finished:
            # Otherwise an agent could empty the meter by naming one prerequisite after another.
            inherited = TaskHistory(meter=state.memory.meter, asked=state.memory.asked)
            parts.state.tasks[added] = TaskState(memory=inherited, rung=state.rung)


def _edit(edit: Callable[..., str], *arguments: str) -> Callable[[str], str]:
    return lambda source: edit(source, *arguments)


def _add(parts: Parts, text: str, before: str | None) -> str | None:
    """Adds a task unless it is there already, and returns its text as the file has it."""
    known = {task.text for task in parts.tracker.read().tasks}
    tasks = parts.tracker.update(partial(add_task, text=one_line(text, _LONGEST_LINE), before=before))
    added = next((task.text for task in tasks.tasks if task.text not in known), None)
    return added if added and _count_added(parts, added) else None


def _count_added(parts: Parts, text: str) -> bool:
    """Counts a new task against the day's limit, and parks it if it is over. Returns whether it may run."""
    state, today, limit = parts.state, date.today().isoformat(), parts.settings.day_added_tasks
    state.added, state.added_on = state.added + 1 if state.added_on == today else 1, today
    if state.added <= limit:
        return True
    why = f"The agent added it after {limit} others in one day. Answer to let it run."
    if is_open(parts.tracker.read(), text):
        parts.tracker.update(_edit(park, text, why))
    parts.notify_once(
        f"added:{today}", "limit", f"The agent has added over {limit} tasks today. New ones wait for you."
    )
    return False


def carry_out(parts: Parts, outcome: Outcome) -> None:
    """Ticks or parks the task. After a crash this runs again, so it does nothing to a task that is no longer open."""
    state, task = parts.state, outcome.task
    own = state.tasks.get(task) or TaskState()
    why = one_line(parts.recorder.clean(outcome.why), _LONGEST_LINE)
    if is_open(parts.tracker.read(), task):
        parts.tracker.update(_edit(park, task, why) if why else _edit(tick, task))
        with suppress(UnstallError, OSError):  # The journal has all that a note would say.
            _write_notes(parts, task, own, why)
    if why:
        state.tasks[task] = ladder.after_parking(own)
        state.held_by = task if own.memory.state else state.held_by
        kind: Kind = "question" if outcome.is_question else "parked"
        parts.notify_once(f"{parts.journal.last_number()}:{task[:40]}", kind, f"{task}: {why}")
    else:
        forget(parts, task)
    state.outcome = None
    parts.save()


def _write_notes(parts: Parts, task: str, state: TaskState, why: str) -> None:
    turns = list(parts.journal.turns_on(parts.recorder.clean(task), state.first_turn)) if state.first_turn else []
    evidence = [(turn, parts.journal.detail(turn.number)) for turn in turns[-_TURNS_NOTED:]]
    if evidence and why:
        notes.note_parked(parts.layout.root, evidence, why, datetime.now())
    elif evidence:
        notes.note_done(parts.layout.root, evidence, datetime.now())


def forget(parts: Parts, task: str) -> None:
    parts.state.tasks.pop(task, None)
    parts.tree.contents.forget_origins(task)


def follow_person(parts: Parts, tasks: TaskList) -> None:
    """Drops the state of tasks that the person closed or removed, and lifts a hold that they dealt with."""
    state = parts.state
    found = {text: tasks.find(text) for text in state.tasks}
    closed = [text for text, task in found.items() if not task or task.state in ("done", "dropped")]
    # An editor can leave the file empty for a moment as it saves.
    if not tasks.tasks or not (closed or (state.held_by and is_open(tasks, state.held_by))):
        return
    for text in closed:
        forget(parts, text)
    if state.held_by in closed or is_open(tasks, state.held_by):
        state.held_by = ""
    parts.save()


def heard(state: TaskState, messages: tuple[str, ...]) -> None:
    """The person has spoken, so the agent's question no longer stands."""
    state.told = (*state.told, *messages)[-5:]
    state.memory, state.blocker = replace(state.memory, asked=False, blockers=0), ""
