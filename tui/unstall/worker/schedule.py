"""When the next turn may start: pauses, the day's limits, the active hours, and waiting after a failure."""

import time
from datetime import datetime

from unstall.agents.base import AgentError, UsageLimit
from unstall.journal.store import Journal
from unstall.records import Turn
from unstall.worker.agent_health import Broken
from unstall.worker.alerts import Alerts
from unstall.worker.budget import Budget, next_active
from unstall.worker.idle import LIMIT, NEEDS_PERSON, Idle
from unstall.worker.interrupts import Interrupted
from unstall.worker.live_settings import LiveSettings

FIRST_POLL = 60  # seconds, where no interval is set
_LONGEST_POLL = 600
_LONGEST_RETRY = 300
_LONGEST_RETRY_AFTER = 86_400
_OUTAGE_WORTH_TELLING = 1800
_LIMIT_RETRY = 900  # where a usage limit does not say when it lifts
_AFTER_RESET = 5  # Clocks differ a little.


class Schedule:
    def __init__(self, settings: LiveSettings, budget: Budget, journal: Journal, alerts: Alerts) -> None:
        self._settings = settings
        self._budget = budget
        self._journal = journal
        self._alerts = alerts
        self._paused = journal.load("paused", bool) or False
        self._own_pause = ""  # Why the worker paused itself. Not saved: starting it again is one way to answer.
        self._is_forced = False
        self._turns = 0
        self._next_turn = 0.0
        self._why_late = ""
        self._failures = 0  # in a row
        self._failing_since = 0.0

    @property
    def is_paused(self) -> bool:
        return self._paused or bool(self._own_pause)

    @property
    def is_out_of_turns(self) -> bool:
        return self._turns == self._settings.now.max_turns

    def pause(self) -> None:
        self._journal.save("paused", True)
        self._paused = True

    def pause_itself(self, why: str) -> None:
        self._own_pause = why

    def go_on(self) -> None:
        self._journal.save("paused", False)
        self._paused, self._own_pause = False, ""
        self.hurry()

    def hurry(self) -> None:
        self._next_turn = 0

    def force(self) -> None:
        self.go_on()
        self._is_forced = True

    def take_force(self) -> bool:
        """Whether the person has asked for this turn to be a forced one. That holds only once."""
        is_forced, self._is_forced = self._is_forced, False
        return is_forced

    def pause_in_force(self) -> Idle | None:
        if self._own_pause:
            return Idle("paused", self._own_pause, exit_code=NEEDS_PERSON)
        return Idle("paused", "Paused. `unstall resume` goes on.") if self._paused else None

    def reason_to_wait(self) -> Idle | None:
        hours, now = self._settings.now.active_hours, datetime.now()
        if limit := self._budget.reached():
            return Idle("limit", f"{limit} Work goes on tomorrow.", self._budget.renews_at, LIMIT, "limit")
        if self.is_out_of_turns:
            return Idle("limit", f"The limit of {self._turns} turns (--max-turns) is reached.", exit_code=LIMIT)
        if self._is_forced:
            return None
        if opening := next_active(hours, now):
            return Idle("waiting", f"Outside the active hours, {hours}.", opening.timestamp())
        if self._next_turn > time.time():
            return Idle("waiting" if self._why_late else "resting", self._why_late, self._next_turn)
        return None

    def after(self, turn: Turn, failure: Exception | None, waits: int, *, is_urgent: bool) -> None:
        """`is_urgent`: a message is waiting."""
        interval, now = self._settings.now.interval, time.time()
        self._turns += 1
        self._budget.turns += not turn.is_unpaid_error
        is_meant = isinstance(failure, Interrupted) and failure.on_purpose
        if failure and not is_meant and not turn.parked:
            self._after_failure(turn, failure, now)
            return
        self._failures, self._failing_since, self._why_late = 0, 0, ""
        if not failure:
            self._alerts.recovered()
        if is_urgent or turn.stalled or turn.parked or failure:
            self._next_turn = now
        elif turn.verdict == "waiting":
            self._next_turn = now + poll_delay(waits, FIRST_POLL if interval is None else interval)
            self._why_late = turn.reason
        else:
            self._next_turn = now + (interval or 0)

    def _after_failure(self, turn: Turn, failure: Exception, now: float) -> None:
        self._failures, self._failing_since = self._failures + 1, self._failing_since or now
        if isinstance(failure, UsageLimit):
            resets_at = failure.resets_at if failure.resets_at and failure.resets_at > now else None
            self._next_turn = resets_at + _AFTER_RESET if resets_at else now + min(60 * self._failures, _LIMIT_RETRY)
            when = f"at {datetime.fromtimestamp(resets_at):%a %H:%M}" if resets_at else "when it lifts"
            self._why_late = f"The agent's usage limit is reached. Work goes on by itself {when}. {turn.reason}"
            self._alerts.once("failed:usage limit", "limit", self._why_late)
            return
        asked = failure.retry_after if isinstance(failure, AgentError) else None
        self._next_turn, self._why_late = now + retry_delay(self._failures, asked), turn.reason
        if isinstance(failure, Broken) or self._next_turn - self._failing_since > _OUTAGE_WORTH_TELLING:
            self._alerts.once("failed:outage", "error", f"Turns keep failing, and unstall keeps trying. {turn.reason}")


def poll_delay(waits: int, interval: float) -> float:
    return min(max(interval, 1) * 2.0 ** min(waits - 1, 20), max(interval, _LONGEST_POLL))


def retry_delay(failures: int, retry_after: float | None) -> float:
    """The provider's own figure is a floor, so that a retry backs off even if it says 0."""
    asked = min(retry_after or 0, _LONGEST_RETRY_AFTER)
    return max(asked, min(2.0 ** min(failures - 1, 20), _LONGEST_RETRY))
