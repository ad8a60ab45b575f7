"""Opens the real built-in agent on a scripted server."""

from contextlib import asynccontextmanager

from support.agents import events_of, nobody, only
from support.scripts import play, turn
from unstall.agents.registry import Setup, open_agent
from unstall.demo.server import ScriptedServer
from unstall.journal.folder import StateFolder
from unstall.masking import Masker
from unstall.records import Action
from unstall.sandbox import Shell
from unstall.settings import Settings
from unstall.workspace.layout import Layout


@asynccontextmanager
async def opened(root, **options):
    settings = Settings(**{"sandbox": "off"} | options)
    layout, folder = Layout(root, root / "TASKS.md", settings), StateFolder.of(root)
    folder.create()
    shell = await Shell.open(settings, layout, folder)
    try:
        agent = await open_agent(Setup(settings, layout, folder, shell, nobody, Masker.for_workspace(layout)))
        try:
            yield agent
        finally:
            await agent.close()
    finally:
        await shell.close()


@asynccontextmanager
async def scripted(root, script, **options):
    with ScriptedServer(script) as server:
        async with opened(root, base_url=server.url, **{"model": "scripted"} | options) as agent:
            yield agent, server


async def actions_of(root, *calls, work_only=None, **options):
    """Makes the calls in one turn. Returns their actions, and what the model was told of each."""
    async with scripted(root, play(turn("Over.", *calls)), **options) as (agent, server):
        return only(Action, await events_of(agent, work_only=work_only)), server.requests[-1].results
