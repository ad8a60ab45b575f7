"""The worker's bookkeeping: each edit takes a task file's text, and returns it with the smallest change."""

from collections import Counter
from collections.abc import Callable

from unstall.errors import UnstallError
from unstall.tasks import escaping, key_writing, words
from unstall.tasks.board import parse, read_board
from unstall.tasks.cards import Card
from unstall.tasks.listing import add_to_section, list_task, new_section
from unstall.tasks.model import CLOSED, RUNNABLE, gist
from unstall.tasks.outline import PARKED
from unstall.tasks.writing import Writer
from unstall.text import one_line


def tick(source: str, task_text: str) -> str:
    """Mark the task as done, and move NEXT_AUTO on. A task that is finished or gone is left alone."""
    card = read_board(source).card(task_text)
    if not card or card.state in CLOSED:
        return source
    edited = _apply(_release(source, card.text), card.text, _finish)
    return _confirmed(source, _advance(source, edited), card.text, "done")


def park(source: str, task_text: str, why: str) -> str:
    """Name the task in NEXT_HUMAN, which is what keeps it from running, and move NEXT_AUTO on."""
    card = read_board(source).card(task_text)
    why = escaping.remark(why) or "it needs a person"
    if not card or card.state in CLOSED or (card.state == "blocked" and any(hold.why == why for hold in card.holds)):
        return source
    edited = _release(source, card.text)
    edited = _apply(edited, card.text, lambda writer, card: key_writing.hold(writer, card.text + PARKED + why))
    edited = _apply(edited, card.text, _retire_answers)
    return _confirmed(source, _advance(source, edited), card.text, "blocked")


def reopen(source: str, task_text: str, answer: str = "") -> str:
    """Let a waiting task run again, with the answer among its details. With no answer, a finished one too."""
    card = read_board(source).card(task_text)
    if not card or (answer and card.state in CLOSED):
        raise UnstallError(f"No open task reads “{one_line(task_text)}”. `unstall tasks` lists them.")
    if not answer and card.state in RUNNABLE:
        return source

    def write_answer(writer: Writer, card: Card) -> None:
        text = escaping.remark(answer) or ("go ahead" if card.state == "blocked" else "")
        if card.entry and text and text not in card.entry.values("answer"):
            writer.attach(card.entry, f"ANSWER: “{text}”" if words.is_nothing(text) else f"ANSWER: {text}")

    edited = _apply(_release(source, card.text), card.text, _unmark)
    edited = _apply(edited, card.text, write_answer)
    return _confirmed(source, _advance(source, edited), card.text, *RUNNABLE)


def add_task(source: str, text: str, before: str | None = None) -> str:
    """Add an open task at the end, or as the one to run `before` another. A duplicate is dropped."""
    board = read_board(source)
    if not words.name(text) or board.names.exactly(new := escaping.item(text)):
        return source
    former = board.card(before) if before else None
    if not former or former.state in CLOSED:
        writer = Writer(board)
        list_task(writer, new)
        return _confirmed(source, writer.text(), new, *RUNNABLE)
    edited = source
    for card in board.cards:
        if card.pointers and card.can_start and former.can_start:
            edited = _release(edited, card.text)
    edited = _apply(edited, former.text, lambda writer, card: list_task(writer, new, f"BEFORE: {card.text}", near=card))
    return _confirmed(source, _advance(source, edited), new, *RUNNABLE)


def add_discovery(source: str, fact: str) -> str:
    """Add a fact to the discoveries. A duplicate is dropped."""
    board = read_board(source)
    new = escaping.item(fact)
    if not words.name(fact) or gist(new) in map(gist, board.tasks.discoveries):
        return source
    writer = Writer(board)
    if section := next((node for kind, node in board.outline.sections if kind == "discoveries"), None):
        add_to_section(writer, section, new)
    else:
        new_section(writer, "Discoveries", len(writer.lines), f"- {new}")
    # At the end of a fence that is never closed, it would only pile up unread.
    return writer.text() if new in parse(writer.text()).discoveries else source


def _apply(source: str, text: str, step: Callable[[Writer, Card], None]) -> str:
    """One step of an edit. Each reads the text afresh, so that positions are never stale."""
    board = read_board(source)
    card = board.card(text)
    if not card:
        raise _unwritable(text)
    step(writer := Writer(board), card)
    return writer.text()


def _release(source: str, text: str) -> str:
    """Take the task out of NEXT_AUTO and NEXT_HUMAN. All that they said of it goes to its entry in the list."""
    board = read_board(source)
    card = board.card(text)
    if not card or not card.slots:
        return source
    under = key_writing.belongings(writer := Writer(board), card)
    key_writing.vacate(writer, card)
    if card.entry:
        if under:
            writer.attach(card.entry, *under)
        return writer.text()
    vacated = read_board(writer.text())
    for wording in (card.text, escaping.item(card.text)):
        list_task(writer := Writer(vacated), wording, *under)
        task = parse(writer.text()).find(wording)
        if task and task.text == wording and task.is_open:
            break
    return writer.text()


def _advance(original: str, source: str) -> str:
    """Point NEXT_AUTO at the task to run, if the edit emptied it or it names a finished task."""
    if not read_board(original).outline.slots("auto"):
        return source
    for card in read_board(source).cards:
        if card.pointers and card.entry and card.state in CLOSED:
            source = _release(source, card.text)
            if (task := parse(source).find(card.text)) and task.is_open:  # only NEXT_AUTO said that it was done
                source = _apply(source, card.text, _finish)
    key_writing.point(writer := Writer(read_board(source)))
    return writer.text()


def _finish(writer: Writer, card: Card) -> None:
    """The last step also finishes the task above it, unless that one has a check of its own to pass."""
    writer.finish(card)
    parent = card.parent
    is_plain = parent and parent.marks and parent.state in RUNNABLE and not parent.checks
    if parent and is_plain and all(other.is_finished for other in parent.children if other is not card):
        _finish(writer, parent)


def _unmark(writer: Writer, card: Card) -> None:
    entry = card.entry
    needs_tag = entry is not None and entry.form != "box" and entry.scope.section not in words.STATES
    for mark in card.marks:
        if mark.state in RUNNABLE:
            continue
        if mark.kind == "tag" and not needs_tag:
            writer.replace(mark.whole, "")
        else:
            writer.restate(mark, "ready")
    if card.parent and card.parent.state in CLOSED:
        _unmark(writer, card.parent)


def _retire_answers(writer: Writer, card: Card) -> None:
    """An answer to an earlier question must not release the task now."""
    for found in card.fields("answer"):
        node = found.node
        if node.span == found.span and card.entry:  # a column of answers
            writer.replace(found.span, "")
            writer.attach(card.entry, f"Earlier answer: {found.value}")
        else:
            label = node.span._replace(end=found.span.start) if node.line == found.span.line else node.span
            writer.replace(label, "Earlier answer: ")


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
