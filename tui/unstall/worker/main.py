"""Puts a worker together, runs it, and takes it apart."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import asynccontextmanager
from pathlib import Path

from unstall.agents import registry
from unstall.agents.base import Agent
from unstall.agents.masked import MaskedAgent
from unstall.agents.registry import Setup
from unstall.sandbox import Shell
from unstall.tasks import TaskFile, find_task_file
from unstall.worker.aftermath import Aftermath
from unstall.worker.agent_health import AgentHealth
from unstall.worker.agent_runner import AgentRunner
from unstall.worker.alerts import Alerts
from unstall.worker.backlog import Backlog
from unstall.worker.budget import Budget
from unstall.worker.checks import Checks
from unstall.worker.conclusion import Conclusion
from unstall.worker.corrections import Corrections
from unstall.worker.dispatcher import Dispatcher
from unstall.worker.gate import Gate
from unstall.worker.git import Git
from unstall.worker.jobs import Jobs
from unstall.worker.judging import Judging
from unstall.worker.listening import TaskFileListener, listening
from unstall.worker.live_settings import LiveSettings
from unstall.worker.loop import Worker
from unstall.worker.messages import Messages
from unstall.worker.new_tasks import NewTasks
from unstall.worker.outcomes import Outcomes
from unstall.worker.permissions import Permissions
from unstall.worker.preparation import Preparation
from unstall.worker.prompts import Prompts
from unstall.worker.recovery import Recovery
from unstall.worker.regressions import Regressions
from unstall.worker.requests import Requests
from unstall.worker.review import Reviewer
from unstall.worker.sandbox_news import SandboxNews
from unstall.worker.schedule import Schedule
from unstall.worker.services import Services, open_services, through_damage
from unstall.worker.shelf import Shelf
from unstall.worker.status_publisher import Listener
from unstall.worker.steering import Steering
from unstall.worker.task_commits import TaskCommits
from unstall.worker.task_file_guard import TaskFileGuard
from unstall.worker.turn import TurnPlayer
from unstall.workspace.layout import Layout

OpenAgent = Callable[[Setup], Awaitable[Agent]]


async def run_worker(root: Path, flags: Mapping[str, object], listener: Listener) -> int:
    """Returns the exit code. Raises UnstallError for what waiting cannot fix."""
    return await through_damage(lambda: _run(root, flags, listener))


async def _run(root: Path, flags: Mapping[str, object], listener: Listener) -> int:
    async with open_worker(root, flags, listener, registry.open_agent) as (worker, steering):
        serving = asyncio.create_task(steering.serve())
        serving.add_done_callback(lambda _: worker.interrupts.stop())  # Nobody could steer it any more.
        try:
            return await worker.run()
        finally:
            if not serving.cancel():
                serving.result()


@asynccontextmanager
async def open_worker(
    root: Path, flags: Mapping[str, object], listener: Listener, open_agent: OpenAgent
) -> AsyncIterator[tuple[Worker, Steering]]:
    settings = LiveSettings(root, flags)
    layout = Layout(root, find_task_file(root, settings.now.tasks), settings.now)
    if not layout.task_file.exists():
        TaskFile(layout.task_file).read()  # Its error says what to do.
    async with open_services(layout, settings, listener, watching=False) as services:
        permissions = Permissions(services.folder, services.status, services.masker)
        shell = await Shell.open(settings.now, layout, services.folder)
        services.stack.push_async_callback(shell.close)
        agent = await open_agent(Setup(settings.now, layout, services.folder, shell, permissions.ask, services.masker))
        services.stack.push_async_callback(agent.close)
        services.status.update(agent=agent.capabilities.label, turn=services.journal.last_number())
        yield _assemble(services, settings, shell, MaskedAgent(agent, services.masker), permissions)


def _assemble(
    services: Services, settings: LiveSettings, shell: Shell, agent: Agent, permissions: Permissions
) -> tuple[Worker, Steering]:
    journal, recorder, snapshots = services.journal, services.recorder, services.snapshots
    status, interrupts, layout = services.status, services.interrupts, snapshots.layout

    # The workspace
    git, jobs = Git(shell, snapshots), Jobs(shell, snapshots)
    guard = TaskFileGuard(TaskFile(layout.task_file), layout.task_name)
    backlog = Backlog(guard, journal, snapshots.store, recorder.clean)
    commits = TaskCommits(git, snapshots.store, journal, backlog, recorder.clean)
    shelf = Shelf(snapshots, commits, backlog, jobs, agent)
    aftermath = Aftermath(snapshots, git, backlog)

    # The person, the time and the money
    alerts, messages = Alerts(services.notifier, journal), Messages(journal, status)
    budget = Budget(settings, journal, lambda: agent.capabilities.billed)
    schedule = Schedule(settings, budget, journal, alerts)

    # The agent and the gate
    prompts = Prompts(settings, layout, agent)
    runner = AgentRunner(agent, settings, budget, recorder, status)
    checks = Checks(shell, jobs, snapshots, settings, recorder, status)
    regressions = Regressions(checks, snapshots, journal, settings)
    gate = Gate(checks, regressions, Reviewer(runner, prompts, snapshots), snapshots, settings)

    worker = Worker(
        Dispatcher(backlog, schedule, budget, journal, snapshots, agent, settings, status, alerts, interrupts),
        Recovery(journal, recorder, snapshots, guard, backlog, aftermath),
        Preparation(snapshots, shell, jobs, git, journal, shelf, checks, regressions),
        Requests(agent, prompts, checks, shell, backlog, messages, journal, recorder, status),
        TurnPlayer(runner, jobs, snapshots, guard, aftermath, journal, recorder, interrupts, settings),
        Judging(snapshots.store, checks, gate, AgentHealth(journal, agent), messages, interrupts, settings),
        SandboxNews(shell),
        Conclusion(journal, recorder, backlog, NewTasks(backlog, journal, alerts, settings), snapshots, agent),
        Outcomes(journal, backlog, snapshots, shelf, commits, regressions, alerts, settings, recorder.clean),
        interrupts,
    )
    corrections = Corrections(journal, backlog, guard, snapshots, git, commits)
    steering = Steering(
        *(journal, recorder, backlog, guard, schedule, messages),
        *(corrections, worker.outcomes, permissions, agent, interrupts, status),
    )
    task_file = TaskFileListener(guard, backlog, worker.player, journal, interrupts)
    watches = listening(services.folder, layout.task_file, steering.has_mail.set, task_file.changed)
    worker.dispatcher.renew_watches = services.stack.enter_context(watches)
    services.stack.callback(worker.preparation.close)
    return worker, steering
