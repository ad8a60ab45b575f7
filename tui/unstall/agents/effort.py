"""The reasoning effort for an order that asks an agent to try harder."""

_MORE = {"none": "medium", "minimal": "medium", "low": "high", "medium": "high"}


def more_effort(effort: str) -> str:
    return _MORE.get(effort, effort)
