"""The built-in agent: one tool loop on the OpenAI SDK."""

from unstall.agents.base import Agent
from unstall.agents.builtin.agent import BuiltinAgent
from unstall.agents.builtin.habits import Habits
from unstall.agents.builtin.model import Model
from unstall.agents.builtin.tools import Tools
from unstall.agents.registry import Setup


async def open_agent(setup: Setup) -> Agent:
    settings = setup.settings
    tools = Tools(setup.layout, setup.shell, setup.masker, settings.command_seconds)
    model = Model(settings)
    await model.look_up(model.name)  # so that the first prompt is made for the right window
    habits = Habits(model.server, settings.edits, model.parameters_of)
    return BuiltinAgent(model, tools, habits, billed=not settings.subscription)
