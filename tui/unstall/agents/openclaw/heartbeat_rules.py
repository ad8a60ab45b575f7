"""The person's heartbeat rules, which `openclaw doctor --fix` moves from HEARTBEAT.md into OpenClaw's database."""

import logging

from unstall.agents.openclaw.config import AgentConfig
from unstall.agents.transcripts.openclaw_sqlite import Database
from unstall.errors import UnstallError
from unstall.text import clip
from unstall.workspace.layout import HEARTBEAT

log = logging.getLogger(__name__)

_LONGEST_RULES = 20_000  # characters, as OpenClaw allows each of its own files
_QUERY = "SELECT content FROM cron_job_scratch JOIN cron_jobs USING (store_key, job_id) WHERE declaration_key = ?"


def moved_rules(config: AgentConfig) -> str:
    """Nothing if the file is still there, as the prompt then holds it."""
    if (config.workspace / HEARTBEAT).exists() or not config.shared_database.exists():
        return ""
    try:
        rows = list(Database(config.shared_database).rows(_QUERY, f"heartbeat:{config.id}"))
    except UnstallError as error:  # Versions that still read the file have no such table.
        log.info("OpenClaw's database holds no heartbeat rules: %s", error)
        return ""
    return clip("\n".join(str(content).strip() for (content,) in rows if content), _LONGEST_RULES)
