"""Reads when a limit lifts from the words that agents and providers use for it."""

import re
from datetime import datetime, timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

_LEAD_IN = r"(?:reset(?:s|ting)?|renews?|refresh(?:es)?|again|retry|until|available|resumes?|back)"
_UNIT = r"(?:ms|weeks?|w|days?|d|hours?|hrs?|h|minutes?|mins?|m|seconds?|secs?|s)(?![a-z])"
_AMOUNT = re.compile(rf"(\d{{1,9}}(?:\.\d+)?|\ban?(?= )) ?({_UNIT})", re.I)
_WAIT = re.compile(
    rf"(?:{_LEAD_IN}:? (?:in|after)|wait(?: for)?) (?:about |around |~)?((?:{_AMOUNT.pattern}(?:,? and |,? )?)+)", re.I
)
_SECONDS_IN = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 604_800}
_EPOCH = re.compile(r"(?:reached\||resets?_?at\W{1,4})(\d{10})(?:\d{3})?\b", re.I)
_SECONDS_FIELD = re.compile(r"resets?_in_seconds\W{1,4}(\d{1,9})\b")

_WEEKDAY = r"(?:mon|tues?|wed(?:nes)?|thu(?:rs)?|fri|sat(?:ur)?|sun)(?:day)?\b"
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}"
_DAY = r"\d\d?(?:st|nd|rd|th)?\b"
_DATE = rf"\d{{4}}-\d\d-\d\d|\d\d?/\d\d?/\d{{4}}|(?:{_MONTH} {_DAY}|{_DAY} {_MONTH})(?:,? \d{{4}})?"
_CLOCK = r"\d\d?(?::\d\d){0,2} ?[ap]m\b|\d\d?:\d\d(?::\d\d(?:\.\d+)?)?|midnight|noon"
_ZONE = r"[A-Za-z]+(?:/[\w+-]+){1,2}|(?:UTC|GMT)?[+-]\d\d?(?::?\d\d)?|(?-i:[A-Z]{2,4}T|UTC|[ECMP]T|Z)\b"
_MOMENT = re.compile(
    rf"{_LEAD_IN}:?(?: at| on| after)?:? (?=\w)(?P<tomorrow>tomorrow)?(?:today)?(?P<weekday>{_WEEKDAY})?(?:,? )?"
    rf"(?P<date>{_DATE})?(?:,? at |,? |T|at )?(?P<clock>{_CLOCK})?(?: ?\(?(?P<zone>{_ZONE})\)?)?",
    re.I,
)
_OFFSET = re.compile(r"(?:UTC|GMT)?([+-])(\d\d?):?(\d\d)?", re.I)
_NAMED_CLOCKS = {"midnight": "0:00", "noon": "12:00"}
_ZONE_NAMES = {
    "Z": "UTC",
    **dict.fromkeys(("PT", "PST", "PDT"), "America/Los_Angeles"),
    **dict.fromkeys(("MT", "MST", "MDT"), "America/Denver"),
    **dict.fromkeys(("CT", "CST", "CDT"), "America/Chicago"),
    **dict.fromkeys(("ET", "EST", "EDT"), "America/New_York"),
    **dict.fromkeys(("CET", "CEST"), "Europe/Berlin"),
}
# Agents round the time down, so one that has only just passed means "any moment now", and not tomorrow.
_JUST_PASSED = timedelta(hours=1)
_LONGEST_WAIT = 35 * 86_400  # seconds; no allowance runs for longer than a month


def reset_time(text: str, now: float) -> float | None:
    """Seconds since the epoch, or None if the text names no time that is still to come."""
    time = _stated_time(" ".join(text.split()), now)
    return time if time and now < time <= now + _LONGEST_WAIT else None


def _stated_time(text: str, now: float) -> float | None:
    if epoch := _EPOCH.search(text):
        return float(epoch[1])
    if seconds := _SECONDS_FIELD.search(text):
        return now + int(seconds[1])
    if wait := _WAIT.search(text):
        return now + sum(_seconds(number, unit) for number, unit in _AMOUNT.findall(wait[1]))
    for moment in _MOMENT.finditer(text):
        if moment["date"] or moment["clock"] or moment["weekday"] or moment["tomorrow"]:
            return _next_moment(moment, datetime.fromtimestamp(now, _zone(moment["zone"] or "")))
    return None


def _seconds(number: str, unit: str) -> float:
    size = _SECONDS_IN.get(unit.lower()) or _SECONDS_IN[unit[0].lower()]
    return size * (1 if number.isalpha() else float(number))


def _next_moment(moment: re.Match[str], now: datetime) -> float | None:
    """The first moment that fits the words, which may leave out the day or the year."""
    # Imported here, as only a limit needs it.
    from dateutil import parser, relativedelta

    clock = (moment["clock"] or "midnight").lower()
    words = f"{moment['date'] or moment['weekday'] or ''} {_NAMED_CLOCKS.get(clock, clock)}"
    today = now.replace(hour=0, minute=0, second=0, microsecond=0)
    try:
        found = parser.parse(words, default=today + timedelta(days=bool(moment["tomorrow"])))
        if found < now - _JUST_PASSED:
            if not moment["date"]:
                found += timedelta(days=7 if moment["weekday"] else 1)
            elif not re.search(r"\d{4}", moment["date"]):
                found += relativedelta.relativedelta(years=1)
        return found.timestamp()
    except (ValueError, OverflowError):  # The words only looked like a time.
        return None


def _zone(name: str) -> tzinfo | None:
    """None stands for this machine's zone, which is the one that agents print in unless they name another."""
    try:
        if offset := _OFFSET.fullmatch(name):
            size = timedelta(hours=int(offset[2]), minutes=int(offset[3] or 0))
            return timezone(size if offset[1] == "+" else -size)
        return ZoneInfo(_ZONE_NAMES.get(name, name))
    except (ZoneInfoNotFoundError, ValueError, OSError):
        return None
