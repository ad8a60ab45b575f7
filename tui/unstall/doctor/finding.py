"""One line of the doctor's report."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True, slots=True)
class Finding:
    topic: str
    level: Literal["ok", "warn", "fail"]  # fail: the worker would not start, or could do no work
    text: str
    fix: str = ""

    @classmethod
    def of(cls, topic: str, error: Exception) -> "Finding":
        """Our errors end by saying what to do next, after a full stop or a colon."""
        text, stop, fix = str(error).rpartition(". " if ". " in str(error) else ": ")
        return cls(topic, "fail", text + ".", fix[:1].upper() + fix[1:]) if stop else cls(topic, "fail", fix)
