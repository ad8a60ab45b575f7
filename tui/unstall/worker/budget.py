"""The day's limits and the active hours."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta

from unstall.journal.store import Journal
from unstall.records import Usage
from unstall.worker.live_settings import LiveSettings

_PLANNING = "planning"


@dataclass(frozen=True, slots=True)
class _PlanningSpend:
    """What `unstall plan` spent in a day. It has no turn to book that to, and may run beside a worker."""

    day: date
    usage: Usage


class Budget:
    """Today's spend. It is read from the journal, so a restart does not reset it."""

    def __init__(self, settings: LiveSettings, journal: Journal, is_billed: Callable[[], bool]) -> None:
        self.turns = 0
        self.usage = Usage()
        self._settings = settings
        self._journal = journal
        self._is_billed = is_billed
        self._counted: tuple[date, Usage | None] | None = None

    @property
    def dollars(self) -> float | None:
        """The day's limit in USD, if one applies."""
        settings = self._settings.now
        return settings.day_usd if self._is_billed() and not settings.subscription else None

    def refresh(self, today: date) -> None:
        planned = self._planned(today)
        if (today, planned) != self._counted:
            totals = self._journal.totals_since(datetime.combine(today, time()).timestamp())
            self._counted, self.turns = (today, planned), totals.turns - totals.unpaid_errors
            self.usage = totals.usage + planned if planned else totals.usage

    def spend_on_plan(self, usage: Usage) -> None:
        today = date.today()
        so_far = self._planned(today)
        self._journal.save(_PLANNING, _PlanningSpend(today, so_far + usage if so_far else usage))
        self.refresh(today)

    def _planned(self, day: date) -> Usage | None:
        spend = self._journal.load(_PLANNING, _PlanningSpend)
        return spend.usage if spend and spend.day == day else None

    def overspent(self) -> str:
        """The limit on tokens or money that has been reached, if any. It also ends a running turn."""
        if self.dollars is not None and (self.usage.cost or 0) >= self.dollars:
            return f"Today's limit of ${self.dollars:,.2f} (`day_usd`) is spent."
        if self.usage.uncached >= self._settings.now.day_tokens:
            return f"Today's limit of {self._settings.now.day_tokens:,} uncached tokens (`day_tokens`) is spent."
        return ""

    def reached(self) -> str:
        if self.turns >= self._settings.now.day_turns:
            return f"Today's limit of {self._settings.now.day_turns:,} turns (`day_turns`) is reached."
        return self.overspent()


def next_midnight(now: datetime) -> datetime:
    return datetime.combine(now.date() + timedelta(days=1), time())


def next_active(hours: str, now: datetime) -> datetime | None:
    """When the active hours, such as "22:00-06:30", next begin. None if they have begun, or there are none."""
    if not hours:
        return None
    start, end = (time.fromisoformat(part.zfill(5)) for part in hours.split("-"))
    if start <= now.time() < end if start < end else not end <= now.time() < start:
        return None
    opening = datetime.combine(now.date(), start)
    return opening if opening > now else opening + timedelta(days=1)
