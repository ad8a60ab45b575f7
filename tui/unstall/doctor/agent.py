"""Opens the agent, and examines the settings that are known to make one talk instead of work."""

from collections.abc import AsyncIterator

from msgspec.structs import replace

from unstall.agents.registry import Setup, open_agent
from unstall.doctor.finding import Finding
from unstall.doctor.outside_agents import LOW_EFFORT, examine_codex, examine_openclaw
from unstall.journal.folder import StateFolder
from unstall.sandbox import Shell
from unstall.settings import Settings, config_file
from unstall.workspace.layout import Layout


async def examine_agent(
    settings: Settings, layout: Layout, folder: StateFolder, *, call: bool
) -> AsyncIterator[Finding]:
    if settings.effort in LOW_EFFORT or (settings.agent == "openai" and not settings.effort):
        text = f"Reasoning effort is {settings.effort or 'unset'}. With little, a model tends to restate its task."
        yield Finding("agent", "warn", text, f'Set `effort = "medium"` in {config_file()}.')
    if examine_own_settings := {"codex": examine_codex, "openclaw": examine_openclaw}.get(settings.agent):
        for finding in examine_own_settings(layout):
            yield finding
    # No command is run, and a sandbox that cannot start has been reported already.
    shell = await Shell.open(replace(settings, sandbox="off"), layout, folder)
    try:
        agent = await open_agent(Setup(settings, layout, folder, shell, _nobody))
        await agent.close()
    finally:
        await shell.close()

    if settings.agent == "openai":
        from unstall.doctor.endpoint import examine_endpoint

        yield Finding("agent", "ok", f"The built-in agent, on {agent.capabilities.label}.")
        async for finding in examine_endpoint(settings, call=call):
            yield finding
    else:
        text = f"Found {agent.capabilities.label}. Its own commands run outside unstall's sandbox."
        yield Finding("agent", "ok", text)


async def _nobody(question: str) -> None:
    return None
