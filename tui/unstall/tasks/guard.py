"""Puts back what an agent may not change in the task file, and keeps the rest of its edit."""

from collections import Counter
from dataclasses import dataclass

from unstall.errors import UnstallError
from unstall.tasks.board import Board, read_board
from unstall.tasks.cards import Card
from unstall.tasks.edits import add_discovery, add_task
from unstall.tasks.merging import keep_harmless, merge
from unstall.tasks.model import CLOSED, RUNNABLE, gist
from unstall.text import one_line

_REWORDED = 60  # how alike, in percent, a new task must be to a removed one to be its rewording
_MOST_CARRIED = 50  # new tasks, and discoveries, that are written again after a repair


@dataclass(frozen=True, slots=True)
class Mended:
    source: str
    ticked: bool = False
    added: tuple[str, ...] = ()
    faults: tuple[str, ...] = ()


def put_back(before: str, after: str, now: str, task_text: str) -> Mended:
    """Mend `now`, given that the agent turned `before` into `after`. A person's edit since then stays."""
    old, new = read_board(before), read_board(after)
    current = old.card(task_text)
    pairs = _pair(old, new)
    ticked = bool(current and current.state not in CLOSED and current in pairs and pairs[current].state == "done")
    rewordings = _rewordings(old, new, current)
    faults = _faults(old, new, current, rewordings, claimed=ticked)
    mended = after
    if faults or ticked:

        def is_harmless(source: str) -> bool:
            trial = read_board(source)
            copies = any(card.text in rewordings or _has_old_name(card, old) for card in _new_cards(old, trial))
            spare_keys = len(trial.outline.all_keys) > max(len(old.outline.all_keys), len(new.outline.all_keys))
            if any(len(twin.fields("check")) > len(card.fields("check")) for card, twin in _pair(old, trial).items()):
                return False
            return not copies and not spare_keys and not _faults(old, trial, current, {}, claimed=False)

        mended = _carry_over(keep_harmless(before, after, is_harmless), old, new, rewordings)
    added = tuple(card.text for card in _new_cards(old, read_board(mended)) if card.state in RUNNABLE)
    return Mended(merge(after, mended, now), ticked, added, tuple(faults))


def _pair(old: Board, new: Board) -> dict[Card, Card]:
    """Each old task with what it is now. Open tasks are matched first, each with an open one if there is one."""
    by_text: dict[str, list[Card]] = {}
    for card in sorted(new.cards, key=lambda card: card.state not in CLOSED):
        by_text.setdefault(gist(card.text), []).append(card)
    ordered = sorted(old.cards, key=lambda card: card.state in CLOSED)
    return {card: found.pop() for card in ordered if (found := by_text.get(gist(card.text)))}


def _new_cards(old: Board, new: Board) -> list[Card]:
    known = set(_pair(old, new).values())
    return [card for card in new.cards if card not in known and not card.is_group]


def _has_old_name(card: Card, old: Board) -> bool:
    return old.names.exactly(card.places[0].text) is not None


def _rewordings(old: Board, new: Board, current: Card | None) -> dict[str, Card]:
    """The new tasks that are old ones in other words."""
    from rapidfuzz import fuzz, process  # late, as in merging.py

    pairs = _pair(old, new)
    fresh = [card for card in _new_cards(old, new) if card.state not in CLOSED]
    texts = [gist(card.text) for card in fresh]
    found: dict[str, Card] = {}
    for card in [card for card in old.cards if card not in pairs and card.state not in CLOSED][:_MOST_CARRIED]:
        if best := process.extractOne(gist(card.text), texts, scorer=fuzz.token_set_ratio, score_cutoff=_REWORDED):
            found.setdefault(fresh[best[2]].text, card)
    if current and not (current in pairs and pairs[current].state in CLOSED):
        for card in fresh:
            is_alike = fuzz.token_set_ratio(gist(card.text), gist(current.text)) >= _REWORDED
            # Text that stands only where the task stood is its rewording, in whatever words.
            if card is new.next and (current not in pairs or (card.pointers and (is_alike or not card.entry))):
                found[card.text] = current
    return found


def _faults(old: Board, new: Board, current: Card | None, rewordings: dict[str, Card], *, claimed: bool) -> list[str]:
    """What the agent should not have done. With a claim, the tick and what follows from it are no fault."""
    pairs = _pair(old, new)
    reworded = set(rewordings.values())
    faults = []
    for card in old.cards:
        twin = pairs.get(card)
        if claimed and current and _is_kin(card, current) and twin and twin.state == "done":
            fault = "changed the check of" if twin.checks and twin.checks != card.checks else ""
        else:
            fault = "reworded" if card in reworded else _fault(card, twin)
        if fault and not card.is_group:
            faults.append(f"{fault} “{one_line(card.text, 60)}”")
    faults += [f"repeated “{one_line(card.text, 60)}”" for card in _new_cards(old, new) if _is_copy(card, old)]
    if not faults and not claimed and old.next and _has_moved(old.next, pairs.get(old.next), new):
        faults.append("moved NEXT_AUTO to another task")
    if Counter(map(gist, old.tasks.discoveries)) - Counter(map(gist, new.tasks.discoveries)):
        faults.append("removed discoveries")
    return faults


def _is_copy(card: Card, old: Board) -> bool:
    return card.state not in CLOSED and _has_old_name(card, old)


def _is_kin(card: Card, current: Card) -> bool:
    return card is current or card is current.parent or card.parent is current


def _has_moved(card: Card, twin: Card | None, new: Board) -> bool:
    return new.next is not twin or (bool(card.pointers) and twin is not None and not twin.pointers)


def _fault(card: Card, twin: Card | None) -> str:
    if card.state in CLOSED:
        return "reopened" if twin and twin.state not in CLOSED else ""
    if not twin or twin.is_group or (card.entry and not twin.entry):
        return "removed"
    if twin.state in CLOSED:
        return "ticked" if twin.state == "done" else "dropped"
    if (twin.state == "blocked") != (card.state == "blocked"):
        return "blocked" if twin.state == "blocked" else "unblocked"
    if twin.checks != card.checks:
        return "changed the check of"
    if twin.task.after != card.task.after:
        return "changed the AFTER of"
    if [found.value for found in twin.fields("answer")] != [found.value for found in card.fields("answer")]:
        return "answered for a person on"
    if twin.task.note != card.task.note:
        return "changed the question on"
    kept = {gist(line) for line in twin.task.details.splitlines()}
    return "" if all(gist(line) in kept for line in card.task.details.splitlines() if line) else "cut the details of"


def _carry_over(source: str, old: Board, new: Board, rewordings: dict[str, Card]) -> str:
    """Add the agent's new tasks and discoveries that went with the lines that were put back."""
    fresh = [card for card in _new_cards(old, new) if card.state in RUNNABLE and not _has_old_name(card, old)]
    known = set(old.tasks.discoveries)
    try:
        for card in [card for card in fresh if card.text not in rewordings][:_MOST_CARRIED]:
            source = add_task(source, card.text)
        for fact in [fact for fact in new.tasks.discoveries if fact not in known][:_MOST_CARRIED]:
            source = add_discovery(source, fact)
    except UnstallError:
        pass  # The file takes no additions, and the repair matters more.
    return source
