"""The settings, with those that can change safely read again when the config file does."""

from collections.abc import Mapping
from pathlib import Path

import msgspec

from unstall.errors import UnstallError
from unstall.settings import Settings, config_file, load_settings

# The others shape the agent, the sandbox or what is watched, and need a restart.
LIVE = (
    *("interval", "active_hours", "check", "review", "commit", "on_park", "attempts", "prompts"),
    *("turn_calls", "turn_seconds", "task_turns", "subscription"),
    *("day_turns", "day_tokens", "day_usd", "total_day_usd", "day_added_tasks"),
)


class LiveSettings:
    def __init__(self, root: Path, flags: Mapping[str, object]) -> None:
        self._root = root
        self._flags = flags
        self._stamp = _stamp()
        self.now: Settings = load_settings(root, flags)
        self.problem = ""  # why the file, or a part of it, is not in effect

    def refresh(self) -> None:
        if (stamp := _stamp()) == self._stamp:
            return
        self._stamp = stamp
        try:
            new = load_settings(self._root, self._flags)
        except UnstallError as error:
            self.problem = f"The settings stay as they were. {error}"
            return
        self.now = msgspec.structs.replace(self.now, **{name: getattr(new, name) for name in LIVE})
        shown = ("theme", "ascii", "keys")
        waiting = [n for n in new.__struct_fields__ if getattr(new, n) != getattr(self.now, n) and n not in shown]
        self.problem = f"`{'`, `'.join(waiting)}` will change when the worker is started again." if waiting else ""


def _stamp() -> tuple[int, int] | None:
    info = config_file().stat() if config_file().exists() else None
    return info and (info.st_ctime_ns, info.st_size)
