"""Drives OpenClaw, from 2026.3 on, with or without its gateway."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from unstall.agents.base import Agent
    from unstall.agents.registry import Setup


async def open_agent(setup: "Setup") -> "Agent":
    # Imported here, since the command line reads `config` before it knows that it needs an agent.
    from unstall.agents.openclaw.agent import OpenClawAgent
    from unstall.agents.openclaw.config import agent_in

    config = agent_in(setup.layout.root)
    config.refuse_own_heartbeat()
    return await OpenClawAgent.open(config, setup.settings, setup.folder)
