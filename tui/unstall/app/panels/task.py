"""The NEXT_AUTO panel, and the list of the tasks that follow it."""

from collections.abc import Iterator
from itertools import islice

from textual.content import Content

from unstall.app import words
from unstall.app.styled_text import ACCENT, BAD, BLANK, BOLD, GOOD, MUTED, WARN, join, safe, spread, styled, wrap
from unstall.app.view import View
from unstall.tasks import Task
from unstall.text import count, duration

# For a task with no outcome of its own. One that a person ticked has no proof, so it gets no tick mark.
_SIGNS = {"ready": ("○", MUTED), "active": ("○", MUTED), "blocked": ("!", WARN), "done": ("x", MUTED)}


def current_task(view: View, width: int, height: int) -> list[Content]:
    """The task gets the room that it needs. The lines under it give way, the least urgent first."""
    human = _next_human(view)
    title = wrap(styled(view.task, BOLD) if view.task else styled(_no_task(view), MUTED), width, height - bool(human))
    room = height - len(title) - bool(human)
    facts = [line for line in (_check(view, width), _effort(view)) if line][: max(room, 0)]
    spare = room - len(facts)
    return [*title, *facts, *(wrap(human, width, spare + 1) if human else ())]


def _is_workers_task(view: View) -> bool:
    """Just after an edit, the status still speaks of another task."""
    return safe(view.task) == safe(view.status.task)


def _no_task(view: View) -> str:
    if view.task_problem:
        return "The task file cannot be read."
    if view.tasks is None:
        return "No task is known: the agent picks its own work."
    if view.waiting:
        return "No task is ready: the rest wait for you."
    if view.tasks.tasks:
        return "No task is left. Add one, and work starts again."
    return "No task yet. Add a line such as `- [ ] Fix the login page`."


def _check(view: View, width: int) -> Content:
    task = view.tasks.next_auto if view.tasks else None
    if task is None:
        return BLANK
    result = view.status.check if _is_workers_task(view) else None
    command = styled(task.check) if task.check else styled("the project's" if result else "none", MUTED)
    return spread(styled("check  ", MUTED) + command, styled(result or "", GOOD if result == "passing" else BAD), width)


def _effort(view: View) -> Content:
    status = view.status
    if not view.task:
        return BLANK
    if not _is_workers_task(view) or not status.task_turns:
        return styled("first turn" if view.running and _is_workers_task(view) else "not started", MUTED)
    if status.last_work is None:
        work = "no real work yet"
    elif not view.moving:
        work = f"last real work at {words.time_of_day(status.last_work, view.now)}"
    else:
        age = view.now - status.last_work
        work = f"last real work {duration(age)} ago" if age >= 60 else "real work just now"
    attempt = f"attempt {status.attempt}, " if status.attempt > 1 else ""
    return styled(f"{attempt}{count(status.task_turns, 'turn')}, {work}", MUTED)


def _next_human(view: View) -> Content:
    text = view.tasks and (view.tasks.next_human or next((task.text for task in view.waiting), ""))
    return styled("NEXT_HUMAN  ", f"{WARN} {BOLD}") + styled(text) if text else BLANK


def task_line(task: Task, view: View) -> Content:
    if task.text == view.task:
        return styled("● ", ACCENT) + styled(task.text, BOLD)
    sign, colour = words.OUTCOMES.get(view.labels.get(task.text, "")) or _SIGNS.get(task.state, ("–", MUTED))
    return styled(f"{sign} ", colour) + styled(task.text, "" if task.is_open else MUTED)


def backlog(view: View, width: int, height: int) -> Iterator[Content]:
    """The open tasks, after as many finished ones as leave room for them."""
    tasks = view.tasks.tasks if view.tasks else ()
    shown = list(islice((task for task in tasks if task.is_open), height))
    if room := height - len(shown):
        shown[:0] = [task for task in tasks if task.state == "done"][-room:]
    if not shown:
        yield styled("No tasks.", MUTED)
    for task in shown:
        line = join([task_line(task, view), styled(task.note, WARN) if task.state == "blocked" else BLANK])
        yield spread(line, words.outcome_name(view.labels.get(task.text, "")), width)


def backlog_count(view: View) -> str:
    done, total = view.task_counts
    return f"{done} of {total} done" if total else ""
