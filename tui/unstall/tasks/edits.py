"""The worker's bookkeeping: each edit takes a task file's text, and returns it with the smallest change."""

from collections import Counter
from collections.abc import Callable

from unstall.errors import UnstallError
from unstall.tasks import escaping, key_writing, words
from unstall.tasks.listing import add_to_section, list_task, new_section
from unstall.tasks.model import CLOSED, RUNNABLE, decision, gist
from unstall.tasks.outline import PARKED
from unstall.tasks.parsed_file import parse, parse_file
from unstall.tasks.parsed_task import ParsedTask
from unstall.tasks.writing import TaskWriter
from unstall.text import one_line


def tick(source: str, task_text: str) -> str:
    """Mark the task as done, and move NEXT_AUTO on. A task that is finished or gone is left alone."""
    task = parse_file(source).find(task_text)
    if not task or task.state in CLOSED:
        return source
    edited = _apply(_release(source, task.text), task.text, _finish)
    return _confirmed(source, _advance(source, edited), task.text, "done")


def park(source: str, task_text: str, why: str) -> str:
    """Name the task in NEXT_HUMAN, which is what keeps it from running, and move NEXT_AUTO on."""
    task = parse_file(source).find(task_text)
    why = escaping.remark(why) or "it needs a person"
    if not task or task.state in CLOSED or (task.state == "blocked" and any(hold.why == why for hold in task.holds)):
        return source
    edited = _release(source, task.text)
    edited = _apply(edited, task.text, lambda writer, task: key_writing.hold(writer, task.text + PARKED + why))
    edited = _apply(edited, task.text, _retire_answers)
    return _confirmed(source, _advance(source, edited), task.text, "blocked")


def reopen(source: str, task_text: str, answer: str = "") -> str:
    """Let a waiting task run again, with the answer among its details. With no answer, a finished one too."""
    task = parse_file(source).find(task_text)
    if not task or (answer and task.state in CLOSED):
        raise UnstallError(f"No open task reads “{one_line(task_text)}”. `unstall tasks` lists them.")
    if not answer and task.state in RUNNABLE:
        return source

    def write_answer(writer: TaskWriter, task: ParsedTask) -> None:
        text = escaping.remark(answer) or ("go ahead" if task.state == "blocked" else "")
        if task.entry and text and text not in task.entry.values("answer"):
            writer.attach(task.entry, f"ANSWER: “{text}”" if words.is_nothing(text) else f"ANSWER: {text}")

    edited = _apply(_release(source, task.text), task.text, _unmark)
    edited = _apply(edited, task.text, write_answer)
    return _confirmed(source, _advance(source, edited), task.text, *RUNNABLE)


def answer_task(source: str, task_text: str, answer: str) -> str:
    """Take a person's answer to a waiting task.

    The task runs again with it, unless the person wrote the question themselves. That answer is a decision, which
    joins the discoveries, and an order only if it says so.
    """
    task = parse_file(source).find(task_text)
    if not task or not task.is_own_question or not answer.strip() or words.is_order(answer):
        return reopen(source, task_text, answer)
    # A listed task is work that they have not ordered, so it goes on waiting.
    edited = source if task.entry or task.pointers else tick(source, task.text)
    return add_discovery(edited, decision(task.text, answer))


def add_task(source: str, text: str, before: str | None = None, check: str = "") -> str:
    """Add an open task at the end, or as the one to run `before` another. A duplicate is dropped.

    `check` is a command that the agent proposes. It is left out if it cannot be written as it is.
    """
    parsed = parse_file(source)
    if not words.name(text) or parsed.names.exactly(new := escaping.item(text)):
        return source
    under = escaping.check_lines("AGENT CHECK", check)
    former = parsed.find(before) if before else None
    if not former or former.state in CLOSED:
        writer = TaskWriter(parsed)
        list_task(writer, new, *under)
        return _confirmed(source, writer.text(), new, *RUNNABLE)
    edited = source
    for task in parsed.tasks:
        if task.pointers and task.can_start and former.can_start:
            edited = _release(edited, task.text)
    under.append(f"BEFORE: {former.text}")
    edited = _apply(edited, former.text, lambda writer, task: list_task(writer, new, *under, near=task))
    return _confirmed(source, _advance(source, edited), new, *RUNNABLE)


def put_before(source: str, text: str, other: str) -> str:
    """Have a listed task run before another, which then waits for it."""
    parsed = parse_file(source)
    task, later = parsed.find(text), parsed.find(other)
    if not (task and task.entry and later) or task.state in CLOSED or task.parent is later:
        return source
    writer = TaskWriter(parsed)
    writer.attach(task.entry, f"BEFORE: {later.text}")
    return _confirmed(source, _advance(source, _release(writer.text(), later.text)), text, task.state)


def add_discovery(source: str, fact: str) -> str:
    """Add a fact to the discoveries. A duplicate is dropped."""
    parsed = parse_file(source)
    new = escaping.item(fact)
    if not words.name(fact) or gist(new) in map(gist, parsed.task_list.discoveries):
        return source
    writer = TaskWriter(parsed)
    if section := next((node for kind, node in parsed.outline.sections if kind == "discoveries"), None):
        add_to_section(writer, section, new)
    else:
        new_section(writer, "Discoveries", len(writer.lines), f"- {new}")
    # At the end of a fence that is never closed, it would only pile up unread.
    return writer.text() if new in parse(writer.text()).discoveries else source


def _apply(source: str, text: str, step: Callable[[TaskWriter, ParsedTask], None]) -> str:
    """One step of an edit. Each reads the text afresh, so that positions are never stale."""
    parsed = parse_file(source)
    task = parsed.find(text)
    if not task:
        raise _unwritable(text)
    step(writer := TaskWriter(parsed), task)
    return writer.text()


def _release(source: str, text: str) -> str:
    """Take the task out of NEXT_AUTO and NEXT_HUMAN. All that they said of it goes to its entry in the list."""
    parsed = parse_file(source)
    task = parsed.find(text)
    if not task or not task.slots:
        return source
    under = key_writing.belongings(writer := TaskWriter(parsed), task)
    key_writing.vacate(writer, task)
    if task.entry:
        if under:
            writer.attach(task.entry, *under)
        return writer.text()
    vacated = parse_file(writer.text())
    for wording in (task.text, escaping.item(task.text)):
        list_task(writer := TaskWriter(vacated), wording, *under)
        listed = parse(writer.text()).find(wording)
        if listed and listed.text == wording and listed.is_open:
            break
    return writer.text()


def _advance(original: str, source: str) -> str:
    """Point NEXT_AUTO at the task to run, if the edit emptied it or it names a finished task."""
    if not parse_file(original).outline.slots("auto"):
        return source
    for task in parse_file(source).tasks:
        if task.pointers and task.entry and task.state in CLOSED:
            source = _release(source, task.text)
            if (listed := parse(source).find(task.text)) and listed.is_open:  # only NEXT_AUTO said that it was done
                source = _apply(source, task.text, _finish)
    key_writing.point(writer := TaskWriter(parse_file(source)))
    return writer.text()


def _finish(writer: TaskWriter, task: ParsedTask) -> None:
    """The last step also finishes the task above it, unless that one has a check of its own to pass."""
    writer.finish(task)
    parent = task.parent
    is_plain = parent and parent.marks and parent.state in RUNNABLE and not parent.checks
    if parent and is_plain and all(other.is_finished for other in parent.children if other is not task):
        _finish(writer, parent)


def _unmark(writer: TaskWriter, task: ParsedTask) -> None:
    entry = task.entry
    needs_tag = entry is not None and entry.form != "box" and entry.scope.section not in words.STATES
    for mark in task.marks:
        if mark.state in RUNNABLE:
            continue
        if mark.kind == "tag" and not needs_tag:
            writer.replace(mark.whole, "")
        else:
            writer.restate(mark, "ready")
    if task.state in CLOSED and task.parent and task.parent.state in CLOSED:
        _unmark(writer, task.parent)


def _retire_answers(writer: TaskWriter, task: ParsedTask) -> None:
    """An answer to an earlier question must not release the task now."""
    for found in task.fields("answer"):
        writer.relabel(task, found, "Earlier answer")


def _confirmed(original: str, source: str, text: str, *states: str) -> str:
    """An edit that does not read back as meant, or that would cost a task or a check, is never saved."""
    old = Counter((gist(task.text), task.check) for task in parse(original).tasks if task.is_open)
    new = Counter((gist(task.text), task.check) for task in parse(source).tasks)
    task = parse(source).find(text)
    if not task or task.state not in states or old - new:
        raise _unwritable(text)
    return source


def _unwritable(text: str) -> UnstallError:
    return UnstallError(
        f"Cannot update “{one_line(text, 80)}” in the task file. Change it by hand, and look for a code fence or a "
        "comment that is never closed."
    )
