"""Finds an agent's conversations. Which format it keeps them in is told by what is on disk."""

import logging
from contextlib import suppress
from pathlib import Path

import psutil

from unstall.agents.openclaw.config import AgentConfig
from unstall.agents.transcripts.base import Record, parse
from unstall.agents.transcripts.following import LineFile, Log
from unstall.agents.transcripts.openclaw_sqlite import Database, SessionRows

log = logging.getLogger(__name__)

_CLOCK_SLACK = 2  # seconds


def session_key(config: AgentConfig, name: str) -> str:
    return f"agent:{config.id}:{name}"


def find_log(config: AgentConfig, name: str) -> Log | None:
    """The conversation that was given this name, once OpenClaw has begun it."""
    key, folder = session_key(config, name), config.session_index.parent
    database = Database(config.database)
    if database.has_transcripts() and (session := database.session_for(key)):
        return SessionRows(database, session)
    entry = _read(config.session_index).get(key)
    listed = entry if isinstance(entry, dict) else {}
    # A local run of an older version is not in the index.
    path = folder / str(listed.get("sessionFile") or f"{listed.get('sessionId', name)}.jsonl")
    return LineFile(path) if path.exists() else None


def is_writing(config: AgentConfig) -> bool:
    """Older versions write nothing of a new conversation before its first response, but they hold a lock."""
    return any(map(_is_held, config.session_index.parent.glob("*.jsonl.lock")))


def _is_held(lock: Path) -> bool:
    """A crash leaves the lock behind, and its pid may pass to a younger process."""
    try:
        pid = _read(lock).get("pid")
        return isinstance(pid, int) and psutil.Process(pid).create_time() < lock.stat().st_mtime + _CLOCK_SLACK
    except (psutil.Error, OSError, ValueError, OverflowError) as error:
        log.debug("No living process holds %s: %s", lock, error)
        return False


def _read(path: Path) -> Record:
    with suppress(FileNotFoundError):
        return parse(path.read_bytes()) or {}
    return {}
