"""The parts of a Codex rollout's records that unstall reads."""

import msgspec

from unstall.agents.transcripts.base import Record, seconds
from unstall.agents.transcripts.codex_terms import Tokens


class Line(msgspec.Struct):
    type: str
    payload: Record
    timestamp: str = ""


class Context(msgspec.Struct):
    cwd: str = ""
    model: str = ""
    source: object = None
    sandbox_policy: Record = {}


class Response(msgspec.Struct):
    type: str
    role: str = ""
    content: object = None
    call_id: str = ""
    name: str = ""
    arguments: object = None
    input: str = ""
    action: Record | None = None
    output: object = None


class Change(msgspec.Struct):
    type: str
    content: str = ""
    unified_diff: str = ""
    move_path: str | None = None


class Completed(msgspec.Struct):
    type: str
    id: str = ""
    status: str = ""
    tool: str = ""
    content: object = None
    command: list[str] = []
    aggregated_output: str | None = None
    exit_code: int | None = None
    changes: dict[str, Change] = {}


class Count(msgspec.Struct):
    total_token_usage: Tokens
    last_token_usage: Tokens


class Window(msgspec.Struct):
    used_percent: float = 0
    resets_at: float | str | None = None
    resets_in_seconds: float | None = None  # early versions

    def reset_time(self, now: float) -> float:
        if isinstance(self.resets_at, str):
            return seconds(self.resets_at)
        return self.resets_at or now + (self.resets_in_seconds or 0)


class Limits(msgspec.Struct):
    plan_type: str | None = None
    primary: Window | None = None
    secondary: Window | None = None

    def resets_at(self, now: float) -> float | None:
        """When the last of the limits that are used up lifts."""
        used_up = [window for window in (self.primary, self.secondary) if window and window.used_percent >= 100]
        times = (window.reset_time(now) for window in used_up)
        return max((time for time in times if time > now), default=None)


class Problem(msgspec.Struct):
    message: str = ""
    codex_error_info: object = None


class EventMessage(msgspec.Struct):
    type: str
    message: str = ""
    item: Completed | None = None
    info: Count | None = None
    rate_limits: Limits | None = None
    error: Problem | str | None = None
    codex_error_info: object = None
