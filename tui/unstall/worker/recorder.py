"""Writes turns into the journal, with secrets masked and bulk clipped."""

import re
import time
from collections.abc import Callable
from dataclasses import replace

from unstall.journal.store import Journal
from unstall.judge import Evidence, Judgement
from unstall.masking import Masker
from unstall.records import Action, Detail, Rung, Turn, Usage
from unstall.text import clip, one_line
from unstall.worker.status_publisher import StatusPublisher
from unstall.workspace.diffs import lines_changed, unified_diff

CUT_OFF = "The worker was ended, or could not write, before it had judged this turn."

_TEXT_KEPT = 50_000
_OUTPUT_KEPT = 8_000
_DIFF_KEPT = 100_000
_NAMES_KEPT = 200
_SURROGATE = re.compile("[\ud800-\udfff]")


class Recorder:
    def __init__(self, journal: Journal, status: StatusPublisher, masker: Masker, limit_mb: int) -> None:
        self._journal = journal
        self._status = status
        self._masker = masker
        self._limit = limit_mb * 1_000_000

    def clean(self, text: str, limit: int = _TEXT_KEPT) -> str:
        """The text as it may be stored."""
        return _SURROGATE.sub("\ufffd", clip(self._masker.mask(text), limit))

    def learn_secrets(self) -> None:
        """For after a command, which may have written a secret file."""
        self._masker.refresh()

    def begin(self, task: str, rung: Rung, meter: int, prompt: str, task_id: int = 0, attempt: int = 1) -> Turn:
        number = self._journal.last_number() + 1
        turn = Turn(number, time.time(), self.clean(task), rung, meter=meter, task_id=task_id, attempt=attempt)
        self._journal.record(turn, Detail(self.clean(prompt)))
        self._status.recorded(turn)
        return turn

    def spent(self, turn: Turn, usage: Usage) -> None:
        """Records spend as it happens, so that a crash does not forget it."""
        self._journal.record(replace(turn, usage=usage))

    def judged(self, turn: Turn, evidence: Evidence, judgement: Judgement, prompt: str) -> tuple[Turn, Detail]:
        """The finished turn and its detail, ready for `finish`."""
        verdict, meter = judgement.verdict, judgement.history.meter
        return self.described(replace(turn, verdict=verdict, meter=meter, reason=judgement.reason), evidence, prompt)

    def described(self, turn: Turn, evidence: Evidence, prompt: str) -> tuple[Turn, Detail]:
        lines = [lines_changed(change) for change in evidence.changes if change.role == "work"]
        turn = replace(
            turn,
            ended=time.time(),
            reason=self.clean(turn.reason),
            verified=turn.proof == "verified",
            changed=tuple(self.clean(change.path) for change in evidence.changes[:_NAMES_KEPT]),
            added=sum(added for added, _ in lines),
            removed=sum(removed for _, removed in lines),
            warnings=tuple(one_line(self.clean(warning), 500) for warning in turn.warnings),
        )
        checks = [replace(evidence.check.now, score=None)] if evidence.check else []
        return turn, Detail(
            self.clean(prompt),
            tuple(map(self._stored, evidence.actions)),
            self.clean(evidence.reply),
            self.clean(unified_diff(evidence.changes[:_NAMES_KEPT], _DIFF_KEPT), _DIFF_KEPT),
            tuple(replace(c, command=self.clean(c.command), output=self.clean(c.output, _OUTPUT_KEPT)) for c in checks),
        )

    def _stored(self, action: Action) -> Action:
        texts = (action.tool, action.target, action.output, action.denied)
        tool, target, output, denied = (self.clean(text, _OUTPUT_KEPT) for text in texts)
        return replace(action, tool=tool, target=target, output=output, denied=denied, edits=())

    def finish(self, turn: Turn, detail: Detail | None = None, save_state: Callable[[], None] | None = None) -> None:
        """Stores the turn, and with it, all or nothing, the state that follows from it."""
        with self._journal.transaction():
            self._journal.record(turn, detail)
            if save_state:
                save_state()
            self._journal.prune(self._limit)
        self._status.recorded(turn)

    def close_open_turns(self) -> None:
        """Records as `error` each turn that never got its verdict."""
        for turn in self._journal.unjudged():
            self.finish(replace(turn, verdict="error", ended=turn.started, reason=CUT_OFF))

    def mark_wrong(self, number: int) -> Turn | None:
        """The turn, if it had a verdict that could be marked and was not yet."""
        turn = self._journal.turn(number)
        if not turn or turn.wrong or turn.verdict in (None, "error"):
            return None
        self.finish(replace(turn, wrong=True))
        return turn
