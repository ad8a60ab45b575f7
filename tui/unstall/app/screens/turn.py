"""A turn in full: why it got its verdict, what it did, what it said, what changed, and what it was told."""

import time
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from textual.content import Content

from unstall.app import words
from unstall.app.ink import BAD, BLANK, BOLD, GOOD, MUTED, WARN, block, heading, ink, is_heading, join, labelled
from unstall.app.keys import hint
from unstall.app.refusals import refusal
from unstall.app.screens.page import TextPage
from unstall.records import Action, CheckResult, Detail, Turn
from unstall.text import count

if TYPE_CHECKING:
    from unstall.app.monitor import Monitor


class TurnPage(TextPage):
    """Shows the history's selected turn, and moves that selection."""

    def __init__(self, monitor: "Monitor", turn: Turn) -> None:
        super().__init__(monitor, f"Turn {turn.number}", self._text)
        self.turn = turn
        self._live = self._live_detail()

    def _live_detail(self) -> Detail | None:
        view = self.monitor.view
        if view.running and view.running.number == self.turn.number:
            return Detail(actions=view.status.actions, reply=view.status.said)
        return None

    def _text(self, width: int) -> Iterator[Content]:
        stored = self.monitor.journal.detail(self.turn.number)
        live = self._live and Detail(stored.prompt if stored else "", self._live.actions, self._live.reply)
        return describe(self.turn, live or stored, width, running=live is not None)

    def show(self) -> None:
        before = (self.turn, self._live)
        self.turn = self.monitor.journal.turn(self.turn.number) or self.turn
        self._live = self._live_detail()
        if before != (self.turn, self._live):
            self.pager.reload(keep_place=True)
        super().show()

    async def act(self, name: str) -> bool:
        dashboard = self.monitor.dashboard
        if name == "section":
            self.pager.seek(is_heading)
        elif name in ("previous_turn", "next_turn", "previous_stall", "next_stall"):
            dashboard.history.select(self.turn.number)
            if name.endswith("stall"):
                dashboard.go_to_stall(name)
            else:
                dashboard.history.move("up" if name == "previous_turn" else "down")
            self.turn = dashboard.history.selected or self.turn
            self._live = self._live_detail()
            self.pager.label(f"Turn {self.turn.number}")
            self.pager.reload()
        else:
            return name == "open" or await super().act(name)
        return True

    def hints(self) -> tuple[Iterable[Content], Iterable[Content]]:
        keymap = self.monitor.keymap
        some = [
            keymap.hint("section"),
            hint(f"{keymap.key('previous_turn')}/{keymap.key('next_turn')}", "other turns"),
            BLANK if refusal("wrong", self.monitor.view) else keymap.hint("wrong", "verdict is wrong"),
            keymap.hint("next_stall"),
        ]
        return some, [keymap.hint("back")]


def describe(turn: Turn, detail: Detail | None, width: int, *, running: bool) -> Iterator[Content]:
    for label, value in _facts(turn, running):
        if value:
            yield from labelled(ink(f"{label:<9}", MUTED), value, width)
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
        ink("verified by its check", GOOD) if turn.verified else BLANK,
        ink("a stall", MUTED) if turn.stalled else BLANK,
        ink("task parked", WARN) if turn.parked else BLANK,
        ink("marked as wrong", WARN) if turn.wrong else BLANK,
    ]
    yield "verdict", join([words.verdict(turn, running=running).stylize(BOLD), *marks])
    yield "why", ink(turn.reason)
    yield from (("warning", ink(warning, WARN)) for warning in turn.warnings)
    yield "task", ink(turn.task)
    yield "rung", ink(turn.rung) + ink(f", leaving the meter at {turn.meter}" if turn.verdict else "", MUTED)
    started = time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(turn.started))
    took = f", took {words.duration(turn.ended - turn.started)}" if turn.ended else ""
    yield "started", ink(started) + ink(took, MUTED)
    more = f" and {count(len(turn.changed) - 50, 'other')}" if len(turn.changed) > 50 else ""
    yield "changed", join([ink(", ".join(turn.changed[:50]) + more), words.lines_changed(turn)])
    if turn.verdict:
        yield "tokens", ink(words.tokens(turn.usage))
        yield "cost", ink(words.money(turn.usage.cost))


def _action(call: Action, width: int, running: bool) -> Iterator[Content]:
    label = words.action(call, running=running and not call.ended)
    for number, line in enumerate(block(call.target, width - label.cell_length, BOLD)):
        yield line.pad_left(label.cell_length) if number else label + line
    yield from _outcome(call.output, call.denied, width)


def _check(check: CheckResult, width: int) -> Iterator[Content]:
    label = ink("✓ passed ", GOOD) if check.passed else ink("✗ failed ", BAD)
    yield from labelled(label, ink(check.command, BOLD), width)
    yield from _outcome(check.output, check.denied, width)


def _outcome(output: str, denied: str, width: int) -> Iterator[Content]:
    if denied:
        yield from block(f"Denied: {denied}", width, WARN, indent=2)
    if output.strip():
        yield from block(output, width, MUTED, indent=2)
