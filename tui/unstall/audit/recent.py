"""Finds the transcripts that the agents on this machine have written lately."""

import logging
from collections.abc import Iterable, Iterator
from pathlib import Path

from unstall.agents.openclaw import config
from unstall.agents.transcripts.claude_session import projects_folder
from unstall.agents.transcripts.codex_rollout import codex_home
from unstall.agents.transcripts.openclaw_sqlite import Database
from unstall.errors import UnstallError

log = logging.getLogger(__name__)

DAY = 86_400  # seconds


def recent_transcripts(since: float) -> list[Path]:
    """Every agent's, with the oldest first."""
    return written_since(since, (*_all_of_openclaw(), *codex_transcripts(), *projects_folder().glob("*/*.jsonl")))


def written_since(since: float, paths: Iterable[Path]) -> list[Path]:
    times = {path: _last_written(path) for path in paths}
    return sorted((path for path, time in times.items() if time >= since), key=times.__getitem__)


def codex_transcripts() -> Iterator[Path]:
    for folder in ("sessions/*/*/*", "archived_sessions"):
        for path in codex_home().glob(f"{folder}/rollout-*.jsonl*"):
            # While Codex compresses a rollout, both forms of it exist.
            if path.suffix == ".jsonl" or (path.suffix == ".zst" and not path.with_suffix("").exists()):
                yield path


def openclaw_transcripts(agent: config.AgentConfig) -> Iterator[Path]:
    if Database(agent.database).has_transcripts():
        yield agent.database
        return
    for pattern in ("*.jsonl", "*.jsonl.reset.*", "*.jsonl.deleted.*"):
        yield from (path for path in agent.session_index.parent.glob(pattern) if ".trajectory." not in path.name)


def _all_of_openclaw() -> list[Path]:
    try:
        return [path for agent in config.agents() for path in openclaw_transcripts(agent)]
    except UnstallError as error:  # The other agents' transcripts are still of use.
        log.warning("OpenClaw's transcripts are left out. %s", error)
        return []


def _last_written(path: Path) -> float:
    """0 for a file that is empty or gone. SQLite writes to a second file first."""
    times = [0.0]
    for each in (path, Path(f"{path}-wal")):
        try:
            info = each.stat()
        except FileNotFoundError:
            continue
        times.append(info.st_mtime if info.st_size else 0)
    return max(times)
