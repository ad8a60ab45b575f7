"""Has the agent draft tasks from a goal. It runs apart from any worker, and leaves the project as it found it."""

import asyncio
import re
import tempfile
import time
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import AsyncExitStack, aclosing, asynccontextmanager, closing
from pathlib import Path

from unstall.agents import registry
from unstall.agents.base import Agent, AgentError, Spending, Spent, Started, TurnRequest
from unstall.agents.masked import MaskedAgent
from unstall.errors import UnstallError
from unstall.journal.folder import StateFolder
from unstall.journal.store import Journal
from unstall.judge.report import own_words, read_report
from unstall.masking import Masker
from unstall.prices import priced
from unstall.processes import end_leftovers
from unstall.sandbox import Shell
from unstall.tasks import TaskList, find_task_file, parse
from unstall.tasks.batch import NewTask
from unstall.text import one_line
from unstall.turns import TurnLog
from unstall.worker.budget import Budget
from unstall.worker.live_settings import LiveSettings
from unstall.worker.plan_guard import leaving_files_alone
from unstall.worker.prompts import plan_request
from unstall.worker.services import stop_on_signals
from unstall.workspace.layout import Layout

Tell = Callable[[str], None]

_MOST_TASKS = 100
_NUMBERED_TASK = re.compile(r"^[ \t*_#]*(?:\d+[.)][ \t*_]*)?(?i:task)(?: ?\d+)?(?=[*_]*:)", re.MULTILINE)
_GAP_BEFORE_CHECK = re.compile(r"\s*\n[\s*_-]*(?i:check)(?=[*_]*:)")


async def draft_plan(root: Path, flags: Mapping[str, object], goal: str, known: TaskList, tell: Tell) -> list[NewTask]:
    """`known` are the tasks that the project has already. `tell` is given each thing that the person should see."""
    if running := asyncio.current_task():
        stop_on_signals(lambda: _cancel_once(running))  # Files are put back even if the terminal hangs up.
    settings = LiveSettings(root, flags)
    layout = Layout(root, find_task_file(root, settings.now.tasks), settings.now)
    layout.require_folders()
    folder, masker = StateFolder.of(root), Masker.for_workspace(layout, *settings.now.notify)
    folder.create()
    log = TurnLog(time.time(), masker.mask, str)
    with closing(Journal(folder)) as journal, tempfile.TemporaryDirectory(prefix="plan-", dir=folder.path) as own:
        scratch = StateFolder(Path(own))  # A running worker's processes and conversation are not to be disturbed.
        async with _open_agent(settings, layout, scratch, masker) as agent:
            budget = Budget(settings, journal, lambda: agent.capabilities.billed)
            request = plan_request(layout, agent.capabilities, goal, known)
            with leaving_files_alone(layout, settings.now, scratch, agent, log, tell):
                await _ask(agent, request, budget, log, settings.now.turn_seconds, tell)
    if not (tasks := read_draft(log.reply)):
        reply = one_line(own_words(log.reply), 600) or "nothing"
        raise UnstallError(f"The agent drafted no tasks. It said: {reply}")
    return tasks


def _cancel_once(task: asyncio.Task[object]) -> None:
    if not task.cancelling():
        task.cancel()


@asynccontextmanager
async def _open_agent(
    settings: LiveSettings, layout: Layout, scratch: StateFolder, masker: Masker
) -> AsyncIterator[Agent]:
    async def deny(_request: str) -> bool:
        return False

    scratch.create()
    async with AsyncExitStack() as stack:
        stack.callback(end_leftovers, scratch)
        shell = await Shell.open(settings.now, layout, scratch)
        stack.push_async_callback(shell.close)
        agent = await registry.open_agent(registry.Setup(settings.now, layout, scratch, shell, deny, masker))
        stack.push_async_callback(agent.close)
        yield MaskedAgent(agent, masker)


async def _ask(agent: Agent, request: TurnRequest, budget: Budget, log: TurnLog, seconds: float, tell: Tell) -> None:
    if limit := budget.overspent():
        raise UnstallError(limit)
    tell(f"{agent.capabilities.label} is looking at the project…")
    try:
        async with asyncio.timeout(seconds), aclosing(agent.run(request)) as events:
            async for event in events:
                action = log.take(event, time.time())
                if isinstance(event, Spent):
                    budget.spend(priced(event.usage, event.model))
                elif isinstance(event, Spending):
                    budget.expect(priced(event.usage, event.model))
                elif isinstance(event, Started) and (limit := budget.overspent()):
                    raise UnstallError(limit)
                elif action and not isinstance(event, Started):
                    tell(f"  {action.tool} {one_line(action.target, 100)}")
    except TimeoutError:
        raise AgentError(f"The agent drafted nothing in {seconds:g} s (`turn_seconds`).") from None


def read_draft(reply: str) -> list[NewTask]:
    """The reply's TASK lines with their checks, or else its boxes. Models number and space them as they like."""
    text = own_words(reply)
    report = read_report(_GAP_BEFORE_CHECK.sub("\nCHECK", _NUMBERED_TASK.sub("TASK", text)))
    checks = dict(report.task_checks)
    drafted = [NewTask(task, check=checks.get(task, "")) for task in report.tasks]
    if not drafted and "[ ]" in text:
        drafted = [NewTask(task.text, check=task.check) for task in parse(text).tasks if task.is_open]
    if len(drafted) > _MOST_TASKS:
        raise UnstallError(f"The agent drafted over {_MOST_TASKS} tasks. Plan a part of the goal at a time.")
    return drafted
