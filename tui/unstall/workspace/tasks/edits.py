"""The worker's bookkeeping: each edit takes a task file's text, and returns it with the smallest change."""

import re

from unstall.errors import UnstallError
from unstall.text import one_line
from unstall.workspace.tasks import inert, marks, words
from unstall.workspace.tasks.board import Board, parse, read_board
from unstall.workspace.tasks.cards import Card, quote
from unstall.workspace.tasks.model import CLOSED, gist
from unstall.workspace.tasks.outline import PARKED, Entry, Key
from unstall.workspace.tasks.writing import Writer


def tick(source: str, task_text: str) -> str:
    """Mark the task as done, and move NEXT_AUTO on. A task that is finished or gone is left alone."""
    card = read_board(source).card(task_text)
    if not card or card.state in CLOSED:
        return source
    writer, card = _open(_release(source, card.text), card.text)
    writer.finish(card)
    # The last step finishes the task above it, unless that one has a check of its own to pass.
    child, parent = card, card.parent
    while parent and parent.state not in (*CLOSED, "blocked") and not parent.checks and parent.marks:
        if not all(other.is_finished for other in parent.children if other is not child):
            break
        writer.finish(parent)
        child, parent = parent, parent.parent
    return _confirmed(_advance(writer.text()), card.text, "done")


def park(source: str, task_text: str, why: str) -> str:
    """Name the task in NEXT_HUMAN, which is what keeps it from running, and move NEXT_AUTO on."""
    card = read_board(source).card(task_text)
    why = inert.remark(why) or "it needs a person"
    if not card or card.state in CLOSED or (card.state == "blocked" and any(hold.why == why for hold in card.holds)):
        return source
    was_next = bool(card.pointers)
    writer, card = _open(_release(source, card.text), card.text)
    for answer in card.fields("answer"):  # it answered an earlier question, and must not release the task now
        label = answer.node.span._replace(end=answer.span.start)
        writer.replace(label, "Earlier answer: " if label.start < label.end else "Earlier answer: " * 0)
    writer, card = _open(writer.text(), card.text)
    _hold(writer, f"{card.text}{PARKED}{why}")
    source = writer.text()
    return _confirmed(_advance(source, leaving=card.text) if was_next else source, card.text, "blocked")


def reopen(source: str, task_text: str, answer: str = "") -> str:
    """Let a waiting task run again. The answer joins its details."""
    card = read_board(source).card(task_text)
    if not card or card.state in CLOSED:
        raise UnstallError(f"No open task reads “{one_line(task_text)}”. `unstall tasks` lists them.")
    writer, card = _open(_release(source, card.text, keep_holds=False), card.text)
    for mark in card.marks:
        if mark.state == "blocked" and mark.kind == "tag" and _stays_a_task(card):
            writer.replace(mark.whole, "")
        elif mark.state == "blocked":
            writer.restate(mark, "ready")
    writer, card = _open(writer.text(), card.text)
    answer = inert.remark(answer) or ("go ahead" if card.state == "blocked" else "")
    if card.entry and answer and answer not in card.entry.values("answer"):
        writer.attach(card.entry, f"ANSWER: {answer}" + " (said a person)" * words.is_nothing(answer))
    return writer.text()


def add_task(source: str, text: str, before: str | None = None) -> str:
    """Add an open task at the end, or as the one to run `before` another. A duplicate is dropped."""
    board = read_board(source)
    if not words.name(text) or board.names.exactly(new := inert.item(text)):
        return source
    former = board.card(before) if before else None
    if not former or former.state in CLOSED:
        writer = Writer(board)
        writer.list_task(new)
        return _confirmed(writer.text(), new, "ready", "active")
    writer, former = _open(_release(source, former.text), former.text)
    writer.list_task(new, f"BEFORE: {former.text}", near=former)
    return _confirmed(_advance(writer.text(), leaving=former.text), new, "ready", "active")


def add_discovery(source: str, fact: str) -> str:
    board = read_board(source)
    new = inert.item(fact)
    if not words.name(fact) or gist(new) in map(gist, board.tasks.discoveries):
        return source
    writer = Writer(board)
    section = next((node for kind, node in board.outline.sections if kind == "discoveries"), None)
    last = next((node for node in section.children[::-1] if node.kind == "item"), None) if section else None
    if last and last not in board.outline.placeholders:
        writer.insert(last.end, writer.sibling(last) + new)
    elif section:
        writer.add_to_section(section, f"- {new}")
    else:
        writer.new_section("Discoveries", len(writer.lines), f"- {new}")
    return writer.text()


def _open(source: str, text: str) -> tuple[Writer, Card]:
    board = read_board(source)
    card = board.card(text)
    if not card:
        raise _unwritable(text)
    return Writer(board), card


def _confirmed(source: str, text: str, *states: str) -> str:
    """An edit that does not read back as meant is never saved."""
    task = parse(source).find(text)
    if not task or task.state not in states:
        raise _unwritable(text)
    return source


def _unwritable(text: str) -> UnstallError:
    return UnstallError(
        f"Cannot update “{one_line(text, 80)}” in the task file. Look for a code fence or a comment that is never "
        "closed, or write the task as a plain `- [ ]` item."
    )


def _stays_a_task(card: Card) -> bool:
    """Whether it is still read as a task without its tag."""
    return card.entry is not None and (card.entry.form == "box" or card.entry.scope.section in words.STATES)


def _release(source: str, text: str, *, keep_holds: bool = True) -> str:
    """Give the task a listed entry that holds all that its slots said, and take it out of NEXT_HUMAN.

    Its slot in NEXT_AUTO is then a bare pointer, which can move on without losing anything.
    """
    writer, card = _open(source, text)
    known = {(found.name, found.value) for found in card.entry.fields} if card.entry else set()
    under: list[str] = []
    for slot in (*card.pointers, *card.holds):
        if slot.why is None and len(gist(slot.text)) > len(gist(card.text)):
            under.append(f"Note: {slot.text}")
            writer.set_value(_key_of(writer.board, slot), slot.span, card.text)
        for found in slot.fields:
            if (found.name, found.value) not in known and found.value:
                value = f"\n```\n{found.value}\n```" if "\n" in found.value else f" {found.value}"
                under.append(f"{'depends on' if found.name == 'needs' else found.name}:".upper() + value)
        if slot.notes:
            under += _as_bullets(quote(slot.notes, writer.outline.document.lines))
        for node in slot.parts if slot in card.holds or under[:1] == [f"Note: {slot.text}"] else _extras(slot):
            writer.delete(node.line, node.end)
    _vacate(writer, card.holds, "human", "none")
    if card.entry and under:
        writer.attach(card.entry, *under)
    if card.entry:
        return writer.text()
    listing = Writer(read_board(writer.text()))
    node_is_plain = inert.item(card.text) == card.text or card.text.startswith("“")
    listing.list_task(card.text if node_is_plain or _reads_as_itself(card.text) else inert.item(card.text), *under)
    return listing.text()


def _reads_as_itself(text: str) -> bool:
    return [(task.text, task.state) for task in parse(f"- {text}").tasks] == [(text, "ready")]


def _extras(slot: Entry) -> list[marks.Node]:
    return [node for node in slot.parts if node not in slot.wrapped]


def _as_bullets(details: str) -> list[str]:
    """Details as the texts of bullets. A box would turn into a task of its own, so it goes."""
    found = re.split(r"(?m)^(?:[-*+]|\d+[.)]) +", re.sub(r"(?m)(?<=[-*+] )\[ \] ", "", details))
    return [f"Note:\n{text.rstrip()}" if text.startswith(("```", "~~~")) else text.rstrip() for text in found if text]


def _key_of(board: Board, slot: Entry) -> Key:
    return next(key for key in board.outline.all_keys if slot in key.slots)


def _vacate(writer: Writer, slots: list[Entry], name: str, filler: str) -> None:
    """Remove slots of a key. The last one that it has takes `filler` as its value instead."""
    stays = slots[0] if slots and len(slots) == len(writer.outline.slots(name)) else None
    for slot in slots:
        key = _key_of(writer.board, slot)
        for node in slot.wrapped:
            writer.delete(node.line, node.end)
        if slot is stays or (slot.span.line < writer.outline.document.body and len(key.slots) == 1):
            writer.set_value(key, slot.span, filler)
        else:
            writer.delete(slot.span.line, slot.span.line + 1)


def _advance(source: str, leaving: str = "") -> str:
    """Point NEXT_AUTO at the next task, if it names a finished one or the one that is `leaving`."""
    board = read_board(source)
    stale = [card.text for card in board.cards if card.pointers and (card.state in CLOSED or card.text == leaving)]
    if not stale:
        return source
    for text in stale:
        source = _release(source, text) if text != leaving else source
    for filler in ("none", None):
        writer = Writer(board := read_board(source))
        if filler:
            _vacate(
                writer, [slot for card in board.cards if card.text in stale for slot in card.pointers], "auto", filler
            )
        elif board.next and not board.outline.slots("auto") and (key := board.outline.keys("auto")[0]).blank:
            writer.set_value(key, key.blank, board.next.text)
        source = writer.text()
    return source


def _hold(writer: Writer, text: str) -> None:
    """Add a value to NEXT_HUMAN, beside those that it has."""
    keys, body = writer.outline.keys("human"), writer.outline.document.body
    for key in keys:
        if key.blank and not key.slots:
            writer.set_value(key, key.blank, text)
            return
    key = keys[-1] if keys else None
    slot = key.slots[-1] if key and key.slots else None
    if key and not slot:
        writer.insert(writer.below(key.node), f"- {text}")
    elif key and slot and slot.span.line == key.node.line and key.node.line >= body:
        line = writer.lines[slot.span.line].removeprefix("\ufeff")
        start, end = (at - (len(writer.lines[slot.span.line]) - len(line)) for at in slot.span[1:])
        closing = "|" if key.node.kind == "row" else line[end:].partition("<!--")[0].strip()
        writer.insert(slot.end, f"{line[:start]}{writer.value(key, text)}{' ' * (closing == '|')}{closing}")
    elif key and slot and slot.node.kind == "item" and slot.span.line != key.node.line:
        writer.insert(max(slot.end, slot.node.end), writer.sibling(slot.node) + writer.value(key, text))
    elif key and slot and key.node.line >= body:
        at = slot.node.line if slot.node.kind == "heading" or key.node.kind != "heading" else slot.end
        writer.insert(at, f"- {text}") if slot.node.kind == "heading" else writer.insert_apart(
            slot.end, f"NEXT_HUMAN: {text}"
        )
    else:
        _first_hold(writer, f"NEXT_HUMAN: {text}")


def _first_hold(writer: Writer, line: str) -> None:
    """Under NEXT_AUTO if that is a plain line, and else at the top."""
    document = writer.outline.document
    for key in writer.outline.keys("auto"):
        if key.node.kind == "text" and key.node.line >= document.body and not key.aside and len(key.slots) == 1:
            writer.insert(key.slots[0].end, line)
            return
    first = next((node for node in document.root.children if node.line >= document.body), None)
    is_title = (
        first and first.kind == "heading" and [node.depth for node in document.headings].count(1) == first.depth == 1
    )
    writer.insert_apart(
        writer.below(first) if first and is_title and not words.field(first.text) else document.body, line
    )
