"""Whose edit is it? The agent's only if its calls made it, or it landed while one of its commands or jobs ran."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

from unstall.records import Action
from unstall.workspace.store import Author

AGENT: frozenset[Author] = frozenset({"tool", "command", "unsure"})

_REPORTING_LAG = 1.0
FILE_CLOCK_LAG = 0.01  # File times come from a coarser clock than ours.
_MAY_GO_ON = 9  # seconds after which an outside agent may report a command that is in fact still running


@dataclass(frozen=True, slots=True)
class _Span:
    start: float
    end: float
    paths: frozenset[str] | None  # None: a command, which may write anything

    def covers(self, name: str, at: float) -> bool:
        return self.start - FILE_CLOCK_LAG <= at <= self.end and (self.paths is None or name in self.paths)


class Authorship:
    """The calls of one turn. With `lockstep`, each was timed here. Otherwise the agent reported it, perhaps late."""

    def __init__(self, *, lockstep: bool) -> None:
        self.written: set[str] = set()
        self.hidden_since = math.inf  # from then on its calls are not all known
        self.has_jobs = False  # a job that one of its commands left is known to be running
        self._unsure_since = math.inf  # from then on an outside agent may have a job running
        self._lockstep = lockstep
        self._spans: list[_Span] = []
        self._settled = 0  # how many spans a whole snapshot has accounted for

    @property
    def calls_hidden(self) -> bool:
        return self.hidden_since < math.inf

    @property
    def ran_commands(self) -> bool:
        return _has_command(self._spans)

    @property
    def is_settled(self) -> bool:
        """Whether the last snapshot holds all that the agent can have done."""
        return self._lockstep and not (self.has_jobs or _has_command(self._spans[self._settled :]))

    def add(self, action: Action) -> None:
        """Takes note of a finished call, whose times are set and whose edits are named as in the layout."""
        if action.kind not in ("write", "shell", "other"):
            return
        lag = 0 if self._lockstep else _REPORTING_LAG
        paths = frozenset(edit.path for edit in action.edits) if action.kind == "write" else None
        self._spans.append(_Span(action.started - lag, action.ended + lag, paths))
        self.written.update(paths or ())
        if paths is None and not self._lockstep and _may_leave_a_job(action):
            self._unsure_since = min(self._unsure_since, action.ended)

    def settle(self) -> None:
        """A whole snapshot was just taken, so the calls so far explain no later change."""
        self._settled = len(self._spans)

    def was_writing(self, name: str, at: float) -> bool:
        return self.calls_hidden or any(span.covers(name, at) and span.start <= at for span in self._spans)

    def ran_between(self, start: float, end: float) -> bool:
        """Whether a command of the agent's may have been running at some moment of that time."""
        return self.calls_hidden or _has_command(s for s in self._spans if s.start <= end and start <= s.end)

    def author(self, name: str, at: float | None) -> Author:
        """`at` is when the file changed. Of a removed one that is not known."""
        if self.calls_hidden and (at is None or at >= self.hidden_since - FILE_CLOCK_LAG):
            return "unsure"
        spans = [span for span in self._spans[self._settled :] if at is None or span.covers(name, at)]
        was_written = any(span.paths and name in span.paths for span in spans)
        may_be_removed_by_a_command = at is None and _has_command(spans)
        if was_written and not may_be_removed_by_a_command:
            return "tool"
        if _has_command(spans) or self.has_jobs:
            return "command"
        if name in self.written and not self._lockstep:
            return "tool"
        return "unsure" if at and at >= self._unsure_since else "person"


def _has_command(spans: Iterable[_Span]) -> bool:
    return any(span.paths is None for span in spans)


def _may_leave_a_job(action: Action) -> bool:
    in_background = "&" in action.target.replace("&&", "").replace(">&", "").replace("&>", "")
    return action.kind == "other" or in_background or action.ended - action.started >= _MAY_GO_ON
