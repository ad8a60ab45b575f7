"""Puts back what an agent may not change in the task file, and keeps the rest of its edit."""

import logging
from collections import Counter
from dataclasses import dataclass

from unstall.errors import UnstallError
from unstall.tasks.edits import add_discovery, add_task
from unstall.tasks.merging import keep_harmless, merge
from unstall.tasks.model import CLOSED, RUNNABLE, gist
from unstall.tasks.parsed_file import ParsedTaskFile, parse_file
from unstall.tasks.parsed_task import ParsedTask
from unstall.tasks.writing import TaskWriter
from unstall.text import one_line

log = logging.getLogger(__name__)

_REWORDED = 60  # how alike, in percent, a new task must be to a removed one to be its rewording
_MOST_CARRIED = 50  # new tasks, and discoveries, that are written again after a repair


@dataclass(frozen=True, slots=True)
class Mended:
    source: str
    ticked: bool = False
    added: tuple[str, ...] = ()
    faults: tuple[str, ...] = ()
    uncertain: tuple[str, ...] = ()  # the open tasks that were put back because they vanished or their check changed


def put_back(before: str, after: str, now: str, task_text: str) -> Mended:
    """Mend `now`, given that the agent turned `before` into `after`. A person's edit since then stays."""
    old, new = parse_file(before), parse_file(after)
    current = old.find(task_text)
    pairs = _pair(old, new)
    ticked = bool(current and current.state not in CLOSED and current in pairs and pairs[current].state == "done")
    rewordings = _rewordings(old, new, current)
    faults = _faults(old, new, current, rewordings, claimed=ticked)
    mended = after
    if faults or ticked:

        def is_harmless(source: str) -> bool:
            trial = parse_file(source)
            copies = any(task.text in rewordings or _has_old_name(task, old) for task in _new_tasks(old, trial))
            spare_keys = len(trial.outline.all_keys) > max(len(old.outline.all_keys), len(new.outline.all_keys))
            if any(_check_lines(twin) > _check_lines(task) for task, twin in _pair(old, trial).items()):
                return False
            return not copies and not spare_keys and not _faults(old, trial, current, {}, claimed=False)

        mended = _carry_over(keep_harmless(before, after, is_harmless), old, new, rewordings)
    added = tuple(task.text for task in _new_tasks(old, parse_file(mended)) if task.state in RUNNABLE)
    hidden = {entry.text for entry in new.outline.unmarked}  # still there, though a new box hides them
    uncertain = tuple(
        task.text
        for task in old.tasks
        if task.public.is_open and not task.is_group and task not in rewordings.values() and task.text not in hidden
        if task not in pairs or _check_changed(task, pairs[task], claimed=ticked and task is current)
    )
    return Mended(merge(after, _label_new_checks(mended, old), now), ticked, added, tuple(faults), uncertain)


def _check_lines(task: ParsedTask) -> int:
    return len(task.fields("check", "agent_check"))


def _check_changed(task: ParsedTask, twin: ParsedTask, *, claimed: bool = False) -> bool:
    """Whether the check or its author changed. An agent that ticks its task may drop the check with NEXT_AUTO."""
    if claimed and not twin.checks:
        return False
    return (twin.checks, twin.public.check_is_agents) != (task.checks, task.public.check_is_agents)


def _label_new_checks(source: str, old: ParsedTaskFile) -> str:
    """A CHECK under a task that the agent added is the agent's, and must not pass for the person's."""
    parsed = parse_file(source)
    writer = TaskWriter(parsed)
    for task in _new_tasks(old, parsed):
        for found in task.fields("check"):
            writer.relabel(task, found, "AGENT CHECK")
    return writer.text()


def _pair(old: ParsedTaskFile, new: ParsedTaskFile) -> dict[ParsedTask, ParsedTask]:
    """Each old task with what it is now. Open tasks are matched first, each with an open one if there is one."""
    by_text: dict[str, list[ParsedTask]] = {}
    for task in sorted(new.tasks, key=lambda task: task.state not in CLOSED):
        by_text.setdefault(gist(task.text), []).append(task)
    ordered = sorted(old.tasks, key=lambda task: task.state in CLOSED)
    return {task: found.pop() for task in ordered if (found := by_text.get(gist(task.text)))}


def _new_tasks(old: ParsedTaskFile, new: ParsedTaskFile) -> list[ParsedTask]:
    known = set(_pair(old, new).values())
    return [task for task in new.tasks if task not in known and not task.is_group]


def _has_old_name(task: ParsedTask, old: ParsedTaskFile) -> bool:
    return old.names.exactly(task.places[0].text) is not None


def _rewordings(old: ParsedTaskFile, new: ParsedTaskFile, current: ParsedTask | None) -> dict[str, ParsedTask]:
    """The new tasks that are old ones in other words."""
    from rapidfuzz import fuzz, process  # late, as in merging.py

    pairs = _pair(old, new)
    fresh = [task for task in _new_tasks(old, new) if task.state not in CLOSED]
    texts = [gist(task.text) for task in fresh]
    found: dict[str, ParsedTask] = {}
    for task in [task for task in old.tasks if task not in pairs and task.state not in CLOSED][:_MOST_CARRIED]:
        if best := process.extractOne(gist(task.text), texts, scorer=fuzz.token_set_ratio, score_cutoff=_REWORDED):
            found.setdefault(fresh[best[2]].text, task)
    if current and not (current in pairs and pairs[current].state in CLOSED):
        for task in fresh:
            is_alike = fuzz.token_set_ratio(gist(task.text), gist(current.text)) >= _REWORDED
            # Text that stands only where the task stood is its rewording, in whatever words.
            if task is new.next and (current not in pairs or (task.pointers and (is_alike or not task.entry))):
                found[task.text] = current
    return found


def _faults(
    old: ParsedTaskFile,
    new: ParsedTaskFile,
    current: ParsedTask | None,
    rewordings: dict[str, ParsedTask],
    *,
    claimed: bool,
) -> list[str]:
    """What the agent should not have done. With a claim, the tick and what follows from it are no fault."""
    pairs = _pair(old, new)
    reworded = set(rewordings.values())
    faults = []
    for task in old.tasks:
        twin = pairs.get(task)
        if claimed and current and _is_kin(task, current) and twin and twin.state == "done":
            fault = "changed the check of" if _check_changed(task, twin, claimed=True) else ""
        else:
            fault = "reworded" if task in reworded else _fault(task, twin, old, new)
        if fault and not task.is_group:
            faults.append(f"{fault} “{one_line(task.text, 60)}”")
    faults += [f"repeated “{one_line(task.text, 60)}”" for task in _new_tasks(old, new) if _is_copy(task, old)]
    if not faults and not claimed and old.next and _has_moved(old.next, pairs.get(old.next), new):
        faults.append("moved NEXT_AUTO to another task")
    if Counter(map(gist, old.task_list.discoveries)) - Counter(map(gist, new.task_list.discoveries)):
        faults.append("removed discoveries")
    return faults


def _is_copy(task: ParsedTask, old: ParsedTaskFile) -> bool:
    return task.state not in CLOSED and _has_old_name(task, old)


def _is_kin(task: ParsedTask, current: ParsedTask) -> bool:
    return task is current or task is current.parent or task.parent is current


def _has_moved(task: ParsedTask, twin: ParsedTask | None, new: ParsedTaskFile) -> bool:
    return new.next is not twin or (bool(task.pointers) and twin is not None and not twin.pointers)


def _fault(task: ParsedTask, twin: ParsedTask | None, old: ParsedTaskFile, new: ParsedTaskFile) -> str:
    if task.state in CLOSED:
        return "reopened" if twin and twin.state not in CLOSED else ""
    if not twin or twin.is_group or (task.entry and not twin.entry):
        return "removed"
    if twin.state in CLOSED:
        return "ticked" if twin.state == "done" else "dropped"
    if (twin.state == "blocked") != (task.state == "blocked"):
        return "blocked" if twin.state == "blocked" else "unblocked"
    if _check_changed(task, twin):
        return "changed the check of"
    if twin.public.after != task.public.after:
        return "changed the AFTER of"
    if [found.value for found in twin.fields("answer")] != [found.value for found in task.fields("answer")]:
        return "answered for a person on"
    if twin.public.note != task.public.note:
        return "changed the question on"
    return "cut the details of" if _detail_lines(task, old) - _detail_lines(twin, new) else ""


def _detail_lines(task: ParsedTask, parsed: ParsedTaskFile) -> set[str]:
    """A step's code counts. Other text around a task is the agent's to keep notes in."""
    code = task.sequel if "```" in task.sequel else ""
    details = "\n".join([*task.own_details(parsed.outline.document.lines), code])
    return {gist(line) for line in details.splitlines() if line.strip()}


def _carry_over(source: str, old: ParsedTaskFile, new: ParsedTaskFile, rewordings: dict[str, ParsedTask]) -> str:
    """Add the agent's new tasks and discoveries that went with the lines that were put back."""
    fresh = [task for task in _new_tasks(old, new) if task.state in RUNNABLE and not _has_old_name(task, old)]
    known = set(old.task_list.discoveries)
    try:
        for task in [task for task in fresh if task.text not in rewordings][:_MOST_CARRIED]:
            source = add_task(source, task.text, check=task.public.check)
        for fact in [fact for fact in new.task_list.discoveries if fact not in known][:_MOST_CARRIED]:
            source = add_discovery(source, fact)
    except UnstallError as error:  # The repair matters more than the additions.
        log.info("The agent's new tasks and discoveries could not all be kept: %s", error)
    return source
