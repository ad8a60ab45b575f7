"""One log that folds an agent's events into the evidence of a turn, for the worker, `watch` and `audit` alike."""

from unstall.turns.log import TurnLog

__all__ = ["TurnLog"]
