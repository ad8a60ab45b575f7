"""The model and the reasoning effort for a request, which may ask the agent to try harder."""

from unstall.agents.base import TurnRequest
from unstall.settings import Settings

_MORE_EFFORT = {"none": "medium", "minimal": "medium", "low": "high", "medium": "high"}


def model_for(request: TurnRequest, settings: Settings) -> str:
    """Empty if the choice is the agent's own."""
    return settings.fallback_model if request.escalated and settings.fallback_model else settings.model


def effort_for(request: TurnRequest, usual: str) -> str:
    return _MORE_EFFORT.get(usual, usual) if request.escalated else usual
