"""How times, money, verdicts and actions read, wherever they are shown."""

import time
from pathlib import Path

from textual.content import Content

from unstall.app.styled_text import ACCENT, BAD, BLANK, BOLD, GOOD, MUTED, WARN, join, styled
from unstall.records import Action, ChangedFile, TaskRecord, Turn, Usage, Verdict
from unstall.text import count, dollars

# The height of a mark says what its colour says, for a screen with no colour.
MARKS: dict[Verdict, tuple[str, str]] = {
    "done": ("▇", GOOD),
    "progress": ("▆", GOOD),
    "exploring": ("▄", ACCENT),
    "waiting": ("▄", WARN),
    "blocked": ("▄", WARN),
    "error": ("▄", WARN),
}
STALL_MARK = ("▂", BAD)
OUTCOMES = {
    "verified": ("✓", GOOD),
    "tested": ("✓", ACCENT),
    "claimed": ("?", WARN),
    "handed over": ("!", f"{WARN} {BOLD}"),
    "parked": ("!", f"{WARN} {BOLD}"),
    "shelved": ("!", f"{WARN} {BOLD}"),
    "open": ("○", MUTED),
    "undone": ("○", MUTED),
}
_DIFF_STYLES = (("+++ ", BOLD), ("--- ", BOLD), ("@@", ACCENT), ("+", GOOD), ("-", BAD))


def mark(verdict: Verdict) -> Content:
    return styled(*MARKS.get(verdict, STALL_MARK))


def verdict(turn: Turn, *, running: bool = False) -> Content:
    if turn.verdict is None:
        return styled("running", ACCENT) if running else styled("unfinished", MUTED)
    return styled(turn.verdict, f"{MUTED} strike" if turn.wrong else MARKS.get(turn.verdict, STALL_MARK)[1])


def outcome(name: str, number: int | None = None) -> Content:
    """What became of a task. The sign and the word say what the colour says."""
    if not name:
        return BLANK
    sign, colour = OUTCOMES[name]
    return styled(f"{sign} {name}" if number is None else f"{sign} {number:,} {name}", colour)


def outcome_name(name: str) -> Content:
    """As `outcome`, for a line that has the sign already."""
    return styled(name, OUTCOMES[name][1]) if name else BLANK


def lines_changed(work: Turn | TaskRecord | ChangedFile) -> Content:
    if not (work.added or work.removed):
        return BLANK
    return join([styled(f"+{work.added}", GOOD), styled(f"-{work.removed}", BAD)], " ")


def path_end(path: Content, width: int) -> Content:
    """As much of a path as fits. Its end says most."""
    over = path.cell_length - width
    return path if over <= 0 else Content("…") + path[over + 1 :]


def action(call: Action, *, running: bool = False) -> Content:
    """The sign that opens a tool call's line, and its tool."""
    sign = styled("›", ACCENT) if running else styled("✓", GOOD) if call.ok and not call.denied else styled("✗", BAD)
    return sign + styled(f" {call.tool[:24]:<10} ", MUTED)


def diff_style(line: str) -> str:
    return next((style for start, style in _DIFF_STYLES if line.startswith(start)), "")


def money(cost: float | None) -> str:
    return "unknown" if cost is None else dollars(cost)


def spend(usage: Usage) -> str:
    """The cost, or the tokens where their price is not known."""
    return count(usage.uncached, "token") if usage.is_cost_unknown else dollars(usage.cost or 0)


def tokens(usage: Usage) -> str:
    return f"{usage.input:,} in ({usage.cached:,} cached), {usage.output:,} out"


def time_of_day(moment: float, now: float) -> str:
    """Five characters: the time if it is within a day, and otherwise the date."""
    return time.strftime("%H:%M" if now - moment < 24 * 3600 else "%m-%d", time.localtime(moment))


def short_path(path: Path) -> str:
    return str("~" / path.relative_to(Path.home())) if path.is_relative_to(Path.home()) else str(path)
