"""The day's limits and the active hours."""

from collections.abc import Callable
from datetime import date, datetime, time, timedelta

from unstall.journal.spending import DayLedger, Spend
from unstall.journal.store import Journal
from unstall.records import Usage
from unstall.worker.live_settings import LiveSettings

_WORKSPACES_PAID_FOR = 3  # Unless it is set, the limit for all workspaces is this many times the largest `day_usd`.


class Budget:
    """Today's spend. Each response counts on the day that it comes, and a restart does not reset the count."""

    def __init__(self, settings: LiveSettings, journal: Journal, is_billed: Callable[[], bool]) -> None:
        self.turns = 0
        self._settings = settings
        self._journal = journal
        self._is_billed = is_billed
        self._ledger = DayLedger(journal.folder, date.min)
        self._own = Usage()  # by this process
        self._running = Usage()  # the estimate for its request that has not ended
        self._others: list[Spend] = []

    @property
    def usage(self) -> Usage:
        """In this workspace: also by earlier workers, and by `unstall plan`."""
        here = (spend.usage for spend in self._others if spend.workspace == self._ledger.workspace)
        return sum(here, self._own + self._running)

    @property
    def dollars(self) -> float | None:
        """The day's limit in USD, if one applies."""
        settings = self._settings.now
        return settings.day_usd if self._is_billed() and not settings.subscription else None

    @property
    def renews_at(self) -> float:
        """The end of the day that is being counted. Another reading of the clock might be in the next one."""
        return datetime.combine(self._ledger.day + timedelta(days=1), time()).timestamp()

    def refresh(self) -> None:
        """Reads what other processes have spent."""
        self._follow_the_date()
        self._others = self._ledger.of_others()

    def _follow_the_date(self) -> None:
        if (today := date.today()) == self._ledger.day:
            return
        totals = self._journal.totals_since(datetime.combine(today, time()).timestamp())
        self._ledger = DayLedger(self._journal.folder, today)
        self._ledger.forget_old_days()
        self.turns = totals.turns - totals.unpaid_errors
        self._own, self._running, self._others = Usage(), Usage(), self._ledger.of_others()
        # The journal knows only when each turn began, so it serves only to make up for a ledger's lost files.
        self._own = _excess(totals.usage, self.usage)

    def spend(self, usage: Usage) -> None:
        """Counts a whole response, in place of its estimate."""
        self._follow_the_date()
        self._own += usage
        self.expect(Usage())

    def expect(self, estimate: Usage) -> None:
        """Counts what the running request has used so far."""
        self._follow_the_date()
        self._running = estimate
        self._ledger.write(self._own + estimate, self.dollars)

    def overspent(self) -> str:
        """The limit on tokens or money that has been reached, if any. It also ends a running turn."""
        self.refresh()
        if self.dollars is not None and (self.usage.cost or 0) >= self.dollars:
            return f"Today's limit of ${self.dollars:,.2f} (`day_usd`) is spent."
        if self.usage.uncached >= self._settings.now.day_tokens:
            return f"Today's limit of {self._settings.now.day_tokens:,} uncached tokens (`day_tokens`) is spent."
        return self._overspent_together()

    def _overspent_together(self) -> str:
        if self.dollars is None:
            return ""
        billed = [spend for spend in self._others if spend.day_usd is not None]
        elsewhere = [spend for spend in billed if spend.workspace != self._ledger.workspace]
        largest = max([self.dollars, *(spend.day_usd or 0 for spend in elsewhere)])
        limit = self._settings.now.total_day_usd or _WORKSPACES_PAID_FOR * largest
        if (self.usage.cost or 0) + sum(spend.usage.cost or 0 for spend in elsewhere) >= limit:
            return f"Today's limit of ${limit:,.2f} for all workspaces together (`total_day_usd`) is spent."
        return ""

    def reached(self) -> str:
        self._follow_the_date()
        if self.turns >= self._settings.now.day_turns:
            return f"Today's limit of {self._settings.now.day_turns:,} turns (`day_turns`) is reached."
        return self.overspent()


def _excess(usage: Usage, counted: Usage) -> Usage:
    if usage.input <= counted.input:
        return Usage()
    cost = None if usage.cost is None else max(usage.cost - (counted.cost or 0), 0)
    cached, output = max(usage.cached - counted.cached, 0), max(usage.output - counted.output, 0)
    return Usage(usage.input - counted.input, cached, output, cost)


def next_active(hours: str, now: datetime) -> datetime | None:
    """When the active hours, such as "22:00-06:30", next begin. None if they have begun, or there are none."""
    if not hours:
        return None
    start, end = (time.fromisoformat(part.zfill(5)) for part in hours.split("-"))
    if start <= now.time() < end if start < end else not end <= now.time() < start:
        return None
    opening = datetime.combine(now.date(), start)
    return opening if opening > now else opening + timedelta(days=1)
