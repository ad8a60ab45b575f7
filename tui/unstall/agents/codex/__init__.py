"""Drives the Codex CLI."""

from unstall.agents.codex.agent import open_agent

__all__ = ["open_agent"]
