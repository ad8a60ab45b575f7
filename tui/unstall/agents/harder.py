"""The model and the reasoning effort for an order, which may ask the agent to try harder."""

from unstall.agents.base import Order
from unstall.settings import Settings

_MORE_EFFORT = {"none": "medium", "minimal": "medium", "low": "high", "medium": "high"}


def model_for(order: Order, settings: Settings) -> str:
    """Empty if the choice is the agent's own."""
    return settings.fallback_model if order.harder and settings.fallback_model else settings.model


def effort_for(order: Order, usual: str) -> str:
    return _MORE_EFFORT.get(usual, usual) if order.harder else usual
