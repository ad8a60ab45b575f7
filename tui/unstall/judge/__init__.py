"""Pure functions from the evidence of a turn to its verdict."""

from unstall.judge.evidence import Checked, Evidence, Judgement, TaskHistory
from unstall.judge.rules import judge

__all__ = ["Checked", "Evidence", "Judgement", "TaskHistory", "judge"]
