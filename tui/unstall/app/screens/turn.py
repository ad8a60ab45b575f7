"""A turn in full: why it got its verdict, what it did, what it said, what changed, and what it was told."""

import time
from collections.abc import Iterator

from textual.content import Content

from unstall.app import words
from unstall.app.keys import Keymap, hint
from unstall.app.panels.history import History
from unstall.app.refusals import refusal
from unstall.app.screens.page import Hints, TextPage
from unstall.app.styled_text import (
    BAD,
    BLANK,
    BOLD,
    GOOD,
    MUTED,
    WARN,
    block,
    heading,
    is_heading,
    join,
    labelled,
    styled,
)
from unstall.app.view import View
from unstall.journal.store import Journal
from unstall.records import Action, CheckResult, Detail, Turn
from unstall.report import MEANINGS
from unstall.text import count, duration


class TurnPage(TextPage):
    """Shows the history's selected turn, and moves that selection."""

    def __init__(self, keymap: Keymap, view: View, turn: Turn, journal: Journal, history: History) -> None:
        super().__init__(keymap, view, f"Turn {turn.number}", self._text)
        self.turn = turn
        self._journal = journal
        self._history = history
        self._live = self._live_detail()

    @property
    def selected_turn(self) -> Turn:
        return self.turn

    def _live_detail(self) -> Detail | None:
        view = self.view
        if view.running and view.running.number == self.turn.number:
            return Detail(actions=view.status.actions, reply=view.status.said)
        return None

    def _text(self, width: int) -> Iterator[Content]:
        stored = self._journal.detail(self.turn.number)
        live = self._live and Detail(stored.prompt if stored else "", self._live.actions, self._live.reply)
        return describe(self.turn, live or stored, width, running=live is not None)

    def redraw(self) -> None:
        before = (self.turn, self._live)
        self.turn = self._journal.turn(self.turn.number) or self.turn
        self._live = self._live_detail()
        if before != (self.turn, self._live):
            self.pager.reload(keep_place=True)
        super().redraw()

    async def act(self, name: str) -> bool:
        if name == "section":
            self.pager.seek(is_heading)
        elif name in ("previous_turn", "next_turn", "previous_stall", "next_stall"):
            self._history.select(self.turn.number)
            if name.endswith("stall"):
                self._history.go_to_stall(forward=name == "next_stall")
            else:
                self._history.move("up" if name == "previous_turn" else "down")
            self.turn = self._history.selected or self.turn
            self._live = self._live_detail()
            self.pager.label(f"Turn {self.turn.number}")
            self.pager.reload()
        else:
            return name == "open" or await super().act(name)
        return True

    def hints(self) -> Hints:
        keymap = self.keymap
        some = [
            keymap.hint("section"),
            hint(f"{keymap.key('previous_turn')}/{keymap.key('next_turn')}", "other turns"),
            BLANK if refusal("wrong", self.view) else keymap.hint("wrong", "verdict is wrong"),
            keymap.hint("next_stall"),
        ]
        return some, [keymap.hint("back")]


def describe(turn: Turn, detail: Detail | None, width: int, *, running: bool) -> Iterator[Content]:
    for label, value in _facts(turn, running):
        if value:
            yield from labelled(styled(f"{label:<9}", MUTED), value, width)
    if detail is None:
        yield BLANK
        yield from block("Its prompt, actions and diff are not in the journal: the oldest are pruned.", width, MUTED)
        return
    sections = {
        "Actions": (detail.actions, (line for call in detail.actions for line in _action(call, width, running))),
        "Reply": (detail.reply, block(detail.reply, width)),
        "Diff": (detail.diff, block(detail.diff, width, words.diff_style)),
        "Checks": (detail.checks, (line for check in detail.checks for line in _check(check, width))),
        "Prompt": (detail.prompt, block(detail.prompt, width)),
    }
    for title, (present, lines) in sections.items():
        if present:
            yield from (BLANK, heading(title, width))
            yield from lines


def _facts(turn: Turn, running: bool) -> Iterator[tuple[str, Content]]:
    marks = [
        styled("a stall", MUTED) if turn.stalled else BLANK,
        styled("marked as wrong", WARN) if turn.wrong else BLANK,
    ]
    yield "verdict", join([words.verdict(turn, running=running).stylize(BOLD), *marks])
    yield "why", styled(turn.reason)
    yield from (("warning", styled(warning, WARN)) for warning in turn.warnings)
    yield "task", styled(turn.task)
    yield "outcome", join([words.outcome(turn.outcome), styled(MEANINGS.get(turn.outcome, ""), MUTED)])
    yield "attempt", styled(str(turn.attempt) if turn.attempt > 1 else "")
    yield "rung", styled(turn.rung) + styled(f", leaving the meter at {turn.meter}" if turn.verdict else "", MUTED)
    started = time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(turn.started))
    took = f", took {duration(turn.ended - turn.started)}" if turn.ended else ""
    yield "started", styled(started) + styled(took, MUTED)
    more = f" and {count(len(turn.changed) - 50, 'other')}" if len(turn.changed) > 50 else ""
    yield "changed", join([styled(", ".join(turn.changed[:50]) + more), words.lines_changed(turn)])
    if turn.verdict:
        yield "tokens", styled(words.tokens(turn.usage))
        yield "cost", styled(words.money(turn.usage.cost))


def _action(call: Action, width: int, running: bool) -> Iterator[Content]:
    label = words.action(call, running=running and not call.ended)
    for number, line in enumerate(block(call.target, width - label.cell_length, BOLD)):
        yield line.pad_left(label.cell_length) if number else label + line
    yield from _outcome(call.output, call.denied, width)


def _check(check: CheckResult, width: int) -> Iterator[Content]:
    label = styled("✓ passed ", GOOD) if check.passed else styled("✗ failed ", BAD)
    yield from labelled(label, styled(check.command, BOLD), width)
    yield from _outcome(check.output, check.denied, width)


def _outcome(output: str, denied: str, width: int) -> Iterator[Content]:
    if denied:
        yield from block(f"Denied: {denied}", width, WARN, indent=2)
    if output.strip():
        yield from block(output, width, MUTED, indent=2)
