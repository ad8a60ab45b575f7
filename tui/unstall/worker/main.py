"""Puts a worker together, runs it, and takes it apart."""

import asyncio
from collections.abc import Callable
from contextlib import AsyncExitStack
from pathlib import Path

from unstall.agents.registry import Setup, open_agent
from unstall.journal.folder import StateFolder
from unstall.journal.inbox import receive
from unstall.sandbox import Shell
from unstall.settings import Settings
from unstall.tasks import TaskFile, find_task_file
from unstall.worker.budget import Budget
from unstall.worker.duty import Duty, on_duty
from unstall.worker.parts import Parts
from unstall.worker.permissions import Permissions
from unstall.worker.prompts import Prompts
from unstall.worker.state import State
from unstall.worker.status_publisher import Listener
from unstall.worker.steering import Steering
from unstall.worker.tracker import Tracker
from unstall.worker.worker import Worker
from unstall.workspace.layout import Layout
from unstall.workspace.watch import Watcher

_POLL_SECONDS = 0.5  # only where files cannot be watched


async def run_worker(root: Path, settings: Settings, listener: Listener) -> int:
    """Returns the exit code. Raises UnstallError for what waiting cannot fix."""
    layout = Layout(root, find_task_file(root, settings.tasks), settings)
    if not layout.task_file.exists():
        TaskFile(layout.task_file).read()  # Its error says what to do.
    async with on_duty(layout, settings, listener, watching=False) as duty:
        permissions = Permissions(duty.folder, duty.board, duty.masker)
        parts = await _assemble(duty, settings, layout, permissions)
        steering = Steering(parts, duty.signals, permissions)
        worker = Worker(parts, duty.signals, steering)
        return await worker.run(on_recovery=_listen(duty.stack, duty.folder, layout, worker, steering))


async def _assemble(duty: Duty, settings: Settings, layout: Layout, permissions: Permissions) -> Parts:
    shell = await Shell.open(settings, layout, duty.folder)
    duty.stack.push_async_callback(shell.close)
    agent = await open_agent(Setup(settings, layout, duty.folder, shell, permissions.ask))
    duty.stack.push_async_callback(agent.close)
    budget = Budget(settings, duty.journal, billed=agent.capabilities.billed)
    duty.board.update(agent=agent.capabilities.label, day_usd=budget.dollars, turn=duty.journal.last_number())
    return Parts(
        settings=settings,
        layout=layout,
        journal=duty.journal,
        state=State.load(duty.journal),
        board=duty.board,
        recorder=duty.recorder,
        tracker=Tracker(TaskFile(layout.task_file), layout.task_name),
        tree=duty.tree,
        shell=shell,
        agent=agent,
        prompts=Prompts(settings, layout, agent.capabilities),
        budget=budget,
        notifier=duty.notifier,
    )


def _listen(
    stack: AsyncExitStack, folder: StateFolder, layout: Layout, worker: Worker, steering: Steering
) -> Callable[[], None]:
    """Passes on commands and edits of the task file. Returns a function that renews the watches."""
    loop = asyncio.get_running_loop()
    task_files = {layout.task_file, layout.task_file.resolve()}
    task_folders = {path.parent for path in task_files}
    listening = True

    def obey() -> None:
        for command in receive(folder) if listening else ():
            steering.obey(command)

    def on_event(path: Path) -> None:
        if folder.inbox in (path, path.parent):
            loop.call_soon_threadsafe(obey)
        elif path in task_files or path in task_folders:
            loop.call_soon_threadsafe(worker.task_file_changed)

    def watch() -> None:
        for path in (folder.inbox, *task_folders):
            watcher.watch_folder(path)

    def poll() -> None:
        obey()
        worker.task_file_changed()
        loop.call_later(_POLL_SECONDS, poll)

    def stop_listening() -> None:
        nonlocal listening
        listening = False

    watcher = stack.enter_context(Watcher(on_event))
    stack.callback(stop_listening)
    watch()
    (poll if watcher.problem else obey)()
    return watch
