"""Drives any agent that speaks the Agent Client Protocol."""

from unstall.agents.acp.agent import open_agent

__all__ = ["open_agent"]
