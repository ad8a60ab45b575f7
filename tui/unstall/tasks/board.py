"""Joins the places that name a task into one card, works out its state, and picks the task to run."""

import re
from collections import Counter
from dataclasses import dataclass, field
from functools import lru_cache

from unstall.tasks import marks, words
from unstall.tasks.cards import Card
from unstall.tasks.model import CLOSED, Task, TaskList, gist
from unstall.tasks.names import Names
from unstall.tasks.outline import Entry, Outline
from unstall.tasks.reading import read_outline

_SEPARATOR = re.compile(r"\s*(?:[,;，、&]| and | et )\s*")


@dataclass
class Board:
    source: str
    outline: Outline
    cards: list[Card] = field(default_factory=list)
    names: Names[Card] = field(default_factory=lambda: Names(lambda card: card.state not in CLOSED))
    next: Card | None = None
    tasks: TaskList = field(default_factory=TaskList)

    def card(self, text: str) -> Card | None:
        task = self.tasks.find(text)
        return next((card for card in self.cards if task and card.task is task), None)


def parse(source: str) -> TaskList:
    return read_board(source).tasks


@lru_cache(maxsize=4)
def read_board(source: str) -> Board:
    """The result is shared between callers, so none may change it."""
    board = Board(source, read_outline(source))
    _list(board)
    _join_slots(board)
    _link(board)
    for card in board.cards:
        card.inherit()
    _stop_circles(board.cards)
    board.next = _choose(board)
    board.tasks = _summary(board)
    return board


def _list(board: Board) -> None:
    cards: dict[Entry, Card] = {}
    seen: Counter[str] = Counter()
    for entry in board.outline.entries:
        card = cards[entry] = Card(entry.text, entry, cards[entry.scope.parent] if entry.scope.parent else None)
        card.settle()
        if card.parent:
            card.parent.children.append(card)
        board.names.add(entry.text, card)
        if entry.scope.state not in CLOSED and not card.is_group:
            seen[same := gist(entry.text)] += 1
            if seen[same] > 1:
                card.text = f"{entry.text} ({seen[same]})"
                board.names.add(card.text, card)
        number = marks.identifier(entry.text)
        for name in filter(None, (number, *entry.values("id"))):
            board.names.add(name.lstrip("#"), card)
        if number and (rest := entry.text.partition(number)[2].lstrip("*]`.:：-—–) ")):
            board.names.add(rest, card)
        board.cards.append(card)
    # A task that is listed as blocked must not run from a second listing.
    blocked = {(gist(entry.text), card.parent) for entry, card in cards.items() if card.state == "blocked"}
    for entry, card in cards.items() if blocked else ():
        if (gist(entry.text), card.parent) in blocked and not card.is_answered:
            card.block("")


def _join_slots(board: Board) -> None:
    for name in ("auto", "human"):
        for slot in board.outline.slots(name):
            card = board.names.exactly(slot.text) or board.names.exactly(slot.text.lstrip("#"))
            if not card and slot.why is not None:  # its earlier twin may have been deleted since
                card = board.names.exactly(re.sub(r" \(\d+\)$", "", slot.text))
            elif not card:
                card = board.names.loosely(slot.text)
                card = card if card and card.state not in CLOSED else None
            if not card or card.is_group:
                card = Card(slot.text)
                board.names.add(slot.text, card)
                board.cards.append(card)
            (card.pointers if name == "auto" else card.holds).append(slot)
    for card in board.cards:
        if card.slots:
            card.settle()


def _link(board: Board) -> None:
    def find(text: str) -> Card | None:
        return board.names.loosely(text.lstrip("#")) or board.names.exactly(re.sub(r"(?i)^tasks? #?", "", text))

    for card in board.cards:
        for found in card.fields("after", "needs", "before"):
            whole = board.names.exactly(found.value)
            parts = {part: find(part) for part in _SEPARATOR.split(found.value) if part}
            if whole or not all(parts.values()):
                whole = whole or find(found.value)
            for text, other in ({found.value: whole} if whole else parts).items():
                if other and found.name == "before":
                    other.after.append(card)
                    card.before, other.was_interrupted = other, True
                elif other:
                    if other is not card:
                        card.after.append(other)
                elif found.name == "after" and not card.fields("answer", "before"):  # "Before: 9 s, After: 1 s"
                    card.block(f"it comes after “{text}”, which is no task in this file")


def _stop_circles(cards: list[Card]) -> None:
    """Tasks that wait for each other would wait in silence for ever, so they go to a person."""
    if not any(card.after for card in cards):
        return
    waits = {card: {other for other in card.needs if not other.is_finished} for card in cards if not card.is_finished}
    followers: dict[Card, list[Card]] = {card: [] for card in waits}
    for card, others in waits.items():
        for other in others:
            followers[other].append(card)
    free = [card for card, others in waits.items() if not others]
    for card in free:
        for follower in followers[card]:
            waits[follower].discard(card)
            if not waits[follower]:
                free.append(follower)
    for card, others in waits.items():
        if others and card.after:
            card.block("its AFTER lines lead round in a circle")


def _choose(board: Board) -> Card | None:
    pointed = sorted((card for card in board.cards if card.pointers), key=lambda card: card.pointers[0].span.line)
    for card in pointed:
        if card.can_start and not any(child.state == "blocked" for child in card.children):
            return card
    ready = (card for card in board.cards if card.can_start and all(child.is_finished for child in card.children))
    return min(ready, key=lambda card: card.rank, default=None)


def _summary(board: Board) -> TaskList:
    cards = sorted((card for card in board.cards if not card.is_group), key=lambda card: card.line)
    tasks: list[Task] = [card.publish(board.outline.document.lines) for card in cards]
    held = (card for card in cards if card.state == "blocked" and not card.follows_parent)
    waiting = sorted(held, key=lambda card: (not card.holds, card.holds[0].span.line if card.holds else card.line))
    projects = (slot.text for slot in board.outline.slots("project") if not words.is_nothing(slot.text))
    return TaskList(
        source=board.source,
        project=next(projects, None),
        next_auto=board.next.task if board.next else None,
        next_human="\n".join(f"{card.text} — {card.note}" if card.note else card.text for card in waiting) or None,
        tasks=tuple(tasks),
        waiting=tuple(card.task for card in waiting),
        discoveries=tuple(text for text, _ in board.outline.discoveries),
    )
