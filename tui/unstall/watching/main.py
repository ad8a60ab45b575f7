"""Puts a follower together, runs it, and takes it apart."""

import asyncio
import sqlite3
import time
from collections.abc import Mapping
from pathlib import Path

from unstall.errors import UnstallError
from unstall.journal.folder import StateFolder
from unstall.journal.inbox import receive
from unstall.tasks import find_task_file
from unstall.watching.follower import Follower
from unstall.watching.referee import Referee
from unstall.watching.sender import Sender
from unstall.watching.transcripts import Transcripts
from unstall.watching.watched_agent import WatchedAgent, find_agent
from unstall.worker.budget import Budget
from unstall.worker.interrupts import Interrupts
from unstall.worker.live_settings import LiveSettings
from unstall.worker.services import Services, open_services, through_damage
from unstall.worker.status_publisher import Listener
from unstall.workspace.layout import Layout
from unstall.workspace.watch import Watcher

_BURST_SECONDS = 0.02
_SETTLE_SECONDS = 0.2
_POLL_SECONDS = 1  # only while something cannot be watched
_SWEEP_SECONDS = 60  # for events that were lost


async def run_follower(root: Path, flags: Mapping[str, object], listener: Listener) -> None:
    """Returns when it is stopped. Raises UnstallError for what waiting cannot fix."""
    await through_damage(lambda: _run(root, flags, listener))


async def _run(root: Path, flags: Mapping[str, object], listener: Listener) -> None:
    settings = LiveSettings(root, flags)
    agent = find_agent(root, settings.now)
    layout = Layout(root, find_task_file(root, settings.now.tasks), settings.now)
    async with open_services(layout, settings, listener, watching=True) as services:
        services.status.update(agent=agent.name.lower())
        follower = await _assemble(services, agent, settings, layout)
        await _follow(follower, agent, layout, services.folder, services.interrupts)


async def _assemble(services: Services, agent: WatchedAgent, settings: LiveSettings, layout: Layout) -> Follower:
    stack, status, journal = services.stack, services.status, services.journal
    is_on_plan = agent.openclaw and agent.openclaw.is_on_plan(settings.now.model)
    budget = Budget(settings, journal, lambda: not is_on_plan)
    referee = Referee(journal, services.recorder, services.snapshots, budget)
    services.recorder.close_open_turns()
    stack.callback(services.recorder.close_open_turns)
    transcripts = Transcripts(agent, layout, settings.now.turn_seconds)
    sender, intervenes = None, False
    if agent.openclaw:
        sender = Sender(agent.openclaw, settings, layout, services.folder, services.masker, services.interrupts.wake)
        stack.push_async_callback(sender.close)
        if intervenes := settings.now.intervene:
            await sender.open()  # so that a missing program shows now, and not in the night
    status.update(turn=journal.last_number(), day_usd=budget.dollars if intervenes else None)
    return Follower(agent.name, transcripts, referee, sender, status, budget, services.notifier, intervenes)


async def _follow(
    follower: Follower, agent: WatchedAgent, layout: Layout, folder: StateFolder, interrupts: Interrupts
) -> None:
    loop, touched, swept_at = asyncio.get_running_loop(), set[Path](), 0.0

    def note(path: Path) -> None:
        touched.add(path)
        interrupts.wake()

    def on_event(path: Path) -> None:
        loop.call_soon_threadsafe(note, path)

    with Watcher(on_event) as watcher:
        is_blind = True
        while not interrupts.stopping:
            sweeps = is_blind or time.monotonic() - swept_at >= _SWEEP_SECONDS or any(map(Path.is_dir, touched))
            if sweeps:
                is_blind, swept_at = not _watch(watcher, agent, layout, folder), time.monotonic()
            for command in receive(folder):
                if command.verb == "stop":
                    interrupts.stop()
                else:
                    follower.obey(command)
            if interrupts.stopping:
                break
            paths = None if sweeps else set(touched)
            touched.clear()
            try:
                follower.step(paths)
            except (UnstallError, OSError, sqlite3.Error) as error:
                follower.status.enter("waiting", f"Cannot follow the agent just now. {error}")
                is_blind = True
            seconds = _POLL_SECONDS if is_blind else _SWEEP_SECONDS
            await interrupts.sleep(_SETTLE_SECONDS if follower.transcripts.is_settling else seconds)
            await asyncio.sleep(_BURST_SECONDS)


def _watch(watcher: Watcher, agent: WatchedAgent, layout: Layout, folder: StateFolder) -> bool:
    """Sets or renews the watches, and says whether every change will be reported."""
    exists = all(path.is_dir() for path in agent.watched_folders)
    for path in agent.watched_folders:
        watcher.watch_folder(path, recursive=True)
    for path in {folder.inbox, layout.task_file.parent, layout.task_file.resolve().parent}:
        watcher.watch_folder(path)
    return exists and not watcher.problem
