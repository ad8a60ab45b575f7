"""Finds the adapter for `--agent`. Each is imported only when chosen, as some take a second to load."""

from dataclasses import dataclass, field

from unstall.agents.base import Agent, Ask
from unstall.journal.folder import StateFolder
from unstall.loading import load
from unstall.masking import Masker
from unstall.sandbox import Shell
from unstall.settings import AgentName, Settings
from unstall.workspace.layout import Layout

_MODULES: dict[AgentName, str] = {
    "openai": "builtin",
    "codex": "codex",
    "openclaw": "openclaw",
    "acp": "acp",
    "command": "command",
}


@dataclass(frozen=True, slots=True)
class Setup:
    """Everything that an adapter may need."""

    settings: Settings
    layout: Layout
    folder: StateFolder
    shell: Shell
    ask: Ask
    masker: Masker = field(default_factory=Masker.from_environment)


async def open_agent(setup: Setup) -> Agent:
    """Calls the adapter's `async def open_agent(setup)`, which raises UnstallError if the agent cannot be used."""
    module = load(f"unstall.agents.{_MODULES[setup.settings.agent]}")
    agent: Agent = await module.open_agent(setup)
    return agent
