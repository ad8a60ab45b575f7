"""When the next beat is."""

import time
from datetime import datetime

from unstall.agents.base import AgentError
from unstall.settings import Settings
from unstall.worker.beat import Ended
from unstall.worker.budget import next_active
from unstall.worker.idle import Idle
from unstall.worker.interrupts import Interrupted

_LONGEST_POLL = 600
_LONGEST_RETRY = 300
_LONGEST_RETRY_AFTER = 86_400
_OUTAGE_WORTH_TELLING = 1800


class Schedule:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._beat_at = 0.0
        self._why_late = ""
        self._failures = 0  # in a row
        self._failing_since = 0.0

    def after(self, ended: Ended) -> None:
        turn, interval, now = ended.turn, self._settings.interval, time.time()
        if ended.failure and not isinstance(ended.failure, Interrupted):
            self._failures, self._failing_since = self._failures + 1, self._failing_since or now
            asked = ended.failure.retry_after if isinstance(ended.failure, AgentError) else None
            self._beat_at, self._why_late = now + retry_delay(self._failures, asked), turn.reason
            return
        self._failures, self._failing_since, self._why_late = 0, 0, ""
        if turn.verdict == "waiting":
            self._beat_at, self._why_late = now + poll_delay(ended.waits, interval), turn.reason
        else:
            self._beat_at = now if turn.stalled or turn.parked else now + interval

    @property
    def outage(self) -> bool:
        """Whether failures have lasted, or will last, long enough to tell a person."""
        return bool(self._failures) and self._beat_at - self._failing_since > _OUTAGE_WORTH_TELLING

    def too_early(self, *, hurried: bool) -> Idle | None:
        if opening := next_active(self._settings.active_hours, datetime.now()):
            return Idle("waiting", f"Outside the active hours, {self._settings.active_hours}.", opening.timestamp())
        if hurried or self._beat_at <= time.time():
            return None
        return Idle("waiting" if self._why_late else "resting", self._why_late, self._beat_at)


def poll_delay(waits: int, interval: float) -> float:
    return min(max(interval, 1) * 2.0 ** min(waits - 1, 20), max(interval, _LONGEST_POLL))


def retry_delay(failures: int, retry_after: float | None) -> float:
    """The provider's own figure is taken at its word at first. If failures go on, it is only a floor."""
    asked = min(retry_after or 0, _LONGEST_RETRY_AFTER)
    if retry_after is not None and failures <= 3:
        return asked
    return max(asked, min(2.0 ** min(failures - 1, 20), _LONGEST_RETRY))
