"""Which agent is watched, and where it keeps its transcripts."""

from dataclasses import dataclass
from pathlib import Path

from unstall.agents.openclaw import config
from unstall.agents.transcripts.base import Reader
from unstall.agents.transcripts.codex_rollout import CodexRolloutReader, sessions_folder
from unstall.agents.transcripts.openclaw import OpenClawReader
from unstall.errors import UnstallError
from unstall.settings import Settings


@dataclass(frozen=True, slots=True)
class WatchedAgent:
    name: str
    reader: type[Reader]
    folder: Path  # holds the JSONL transcripts
    pattern: str
    openclaw: config.AgentConfig | None = None

    @property
    def watched_folders(self) -> list[Path]:
        if not self.openclaw:
            return [self.folder]
        home = self.openclaw.database.parents[1]
        return [home] if self.folder.is_relative_to(home) else [home, self.folder]


def find_agent(root: Path, settings: Settings) -> WatchedAgent:
    """The agent that the settings name, or else OpenClaw in one of its workspaces and Codex anywhere else."""
    is_named = settings.agent in ("openclaw", "codex")
    if settings.agent == "openclaw" or (not is_named and any(each.workspace == root for each in config.agents())):
        agent = config.agent_in(root)
        return WatchedAgent("OpenClaw", OpenClawReader, agent.session_index.parent, "*.jsonl", agent)
    if not is_named and not sessions_folder().is_dir():
        raise UnstallError(
            f"Found no agent to watch: {root} is not an OpenClaw workspace, and Codex has no {sessions_folder()}. "
            "Name one with `--agent openclaw` or `--agent codex`."
        )
    return WatchedAgent("Codex", CodexRolloutReader, sessions_folder(), "*/*/*/rollout-*.jsonl")
