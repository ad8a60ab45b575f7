"""What the tests of every agent share."""

from contextlib import aclosing

from unstall.agents.base import TurnRequest


async def nobody(question):
    """Stands for a workspace with no monitor attached."""
    return


async def events_of(agent, prompt="Do the task.", **order):
    async with aclosing(agent.run(TurnRequest(prompt, **order))) as events:
        return [event async for event in events]


def only(kind, items):
    return [item for item in items if isinstance(item, kind)]
