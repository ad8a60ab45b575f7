"""Writes turns into the journal, with secrets masked and bulk clipped."""

import difflib
import re
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from unstall.journal.store import Journal
from unstall.judge import Evidence, Judgement
from unstall.masking import Masker
from unstall.records import Action, Change, Detail, Rung, Turn, Usage, Version
from unstall.text import clip, one_line
from unstall.worker.status_publisher import StatusPublisher

_TEXT_KEPT = 50_000
_OUTPUT_JUDGED = 20_000
_OUTPUT_KEPT = 8_000
_DIFF_KEPT = 100_000
_LINES_DIFFED = 5_000
_NAMES_KEPT = 200
_SURROGATE = re.compile("[\ud800-\udfff]")


class Recorder:
    def __init__(self, journal: Journal, board: StatusPublisher, masker: Masker, limit_mb: int) -> None:
        self._journal = journal
        self._board = board
        self._masker = masker
        self._limit = limit_mb * 1_000_000

    def clean(self, text: str, limit: int = _TEXT_KEPT) -> str:
        """The text as it may be stored."""
        return _SURROGATE.sub("\ufffd", clip(self._masker.mask(text), limit))

    def begin(self, task: str, rung: Rung, meter: int, prompt: str) -> Turn:
        turn = Turn(self._journal.last_number() + 1, time.time(), self.clean(task), rung, meter=meter)
        self._journal.record(turn, Detail(self.clean(prompt)))
        self._board.recorded(turn)
        return turn

    def spent(self, turn: Turn, usage: Usage) -> None:
        """Records spend as it happens, so that a crash does not forget it."""
        self._journal.record(replace(turn, usage=usage))

    def judged(self, turn: Turn, evidence: Evidence, judgement: Judgement, prompt: str) -> tuple[Turn, Detail]:
        """The finished turn and its detail, ready for `finish`."""
        added, removed = _lines_changed(evidence.changes)
        turn = replace(
            turn,
            verdict=judgement.verdict,
            ended=time.time(),
            meter=judgement.memory.meter,
            reason=self.clean(judgement.reason),
            verified=judgement.verified,
            changed=tuple(self.clean(change.path) for change in evidence.changes[:_NAMES_KEPT]),
            added=added,
            removed=removed,
            warnings=tuple(one_line(self.clean(warning), 500) for warning in turn.warnings),
        )
        checks = (checked.now for checked in (evidence.check, evidence.project_check) if checked)
        return turn, Detail(
            self.clean(prompt),
            tuple(map(self._stored, evidence.actions)),
            self.clean(evidence.reply),
            self.clean(_diff(evidence.changes), _DIFF_KEPT),
            tuple(replace(c, command=self.clean(c.command), output=self.clean(c.output, _OUTPUT_KEPT)) for c in checks),
        )

    def clean_action(self, action: Action, limit: int = _OUTPUT_JUDGED) -> Action:
        tool, target, denied = map(self.clean, (action.tool, action.target, action.denied))
        return replace(action, tool=tool, target=target, output=self.clean(action.output, limit), denied=denied)

    def _stored(self, action: Action) -> Action:
        action = self.clean_action(action, _OUTPUT_KEPT)
        return replace(action, target=clip(action.target, _OUTPUT_KEPT), edits=())

    def finish(self, turn: Turn, detail: Detail | None = None, state: tuple[str, object] | None = None) -> None:
        """Stores the turn, and with it, all or nothing, the state that follows from it."""
        with self._journal.transaction():
            self._journal.record(turn, detail)
            if state:
                self._journal.save(*state)
            self._journal.prune(self._limit)
        self._board.recorded(turn)

    def close_open_turns(self) -> Turn | None:
        """Records as `error` each turn that never got its verdict, and returns the last."""
        turn, reason = None, "The worker was ended, or could not write, before it had judged this turn."
        for turn in self._journal.unjudged():
            self.finish(replace(turn, verdict="error", ended=turn.started, reason=reason))
        return turn

    def mark_wrong(self, number: int) -> Turn | None:
        """The turn, if it had a verdict that could be marked and was not yet."""
        turn = self._journal.turn(number)
        if not turn or turn.wrong or turn.verdict in (None, "error"):
            return None
        self.finish(replace(turn, wrong=True))
        return turn


def _lines(version: Version | None) -> list[str]:
    return version.text.splitlines() if version and version.text else []


def _is_text(change: Change) -> bool:
    return all(side.text is not None for side in (change.before, change.after) if side)


def _lines_changed(changes: Sequence[Change]) -> tuple[int, int]:
    added = removed = 0
    for change in changes:
        if change.role == "work" and _is_text(change):
            before, after = Counter(_lines(change.before)), Counter(_lines(change.after))
            added, removed = added + (after - before).total(), removed + (before - after).total()
    return added, removed


def _diff(changes: Sequence[Change]) -> str:
    lines: list[str] = []
    for change in changes[:_NAMES_KEPT]:
        old, new = (
            f"{side}/{change.path}" if v else "/dev/null" for side, v in (("a", change.before), ("b", change.after))
        )
        before, after = _lines(change.before), _lines(change.after)
        lines += [f"--- {old}", f"+++ {new}"]
        if change.before and change.after and change.before.mode not in (0, change.after.mode):
            lines.append(f"(mode {change.before.mode & 0o777:o} to {change.after.mode & 0o777:o})")
        if not _is_text(change) or min(len(before), len(after)) > _LINES_DIFFED:
            lines.append("(binary, too large, or not stored)")
        else:
            lines += list(difflib.unified_diff(before, after, lineterm=""))[2:]
        if len(lines) > _LINES_DIFFED:
            break
    return "\n".join(lines)
