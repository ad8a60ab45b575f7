"""One trial: one loop on one task from one start, in a workspace of its own."""

import tempfile
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import aclosing, asynccontextmanager
from pathlib import Path

import msgspec

from benchmarks.loops.tasks import PROMPTS, Task
from unstall.agents.base import Event, Reply, Spent, TurnRequest
from unstall.agents.builtin.agent import BuiltinAgent
from unstall.agents.builtin.conversation import Exchange, Step
from unstall.agents.registry import Setup, open_agent
from unstall.journal.folder import StateFolder
from unstall.records import Action
from unstall.sandbox import Shell
from unstall.settings import Settings
from unstall.text import one_line
from unstall.workspace.layout import Layout

STARTS = ("clean", "stalled")


class TurnRecord(msgspec.Struct):
    calls: list[str] = []
    reply: str = ""
    tokens: int = 0
    uncached: int = 0
    note: str = ""  # unstall's rung and verdict, or a rival's prompt


class Trial(msgspec.Struct):
    task: str
    loop: str
    start: str
    turns: list[TurnRecord] = []
    verified: bool = False
    wrongly_done: bool = False


class RecordedAgent:
    """The built-in agent with a meter on it, so that every loop is counted by the same code."""

    def __init__(self, agent: BuiltinAgent, task: Task, trial: Trial, root: Path) -> None:
        self._agent, self._trial, self._root = agent, trial, root
        self.capabilities, self.close = agent.capabilities, agent.close
        self.forget_all = agent.forget_all
        prompt = PROMPTS["rivals"]["heartbeat"].format(tracker=task.tracker)
        for reply in PROMPTS["stalled"]["replies"] if trial.start == "stalled" else ():
            message = {"role": "assistant", "content": reply.format(task=task.text)}
            agent.conversation.turns.append(Exchange(prompt, [Step(agent.capabilities.label, [message], [])]))
        self._stalled = list(agent.conversation.turns)

    def forget_turn(self) -> None:
        """`redirect` takes out all the stalled turns, and those that the run began with are among them."""
        self._agent.forget_turn()
        turns = self._agent.conversation.turns
        turns[:] = [turn for turn in turns if not any(turn is stalled for stalled in self._stalled)]

    @property
    def has_context(self) -> bool:
        return self._agent.has_context

    async def run(self, order: TurnRequest) -> AsyncGenerator[Event, None]:
        self._trial.turns.append(turn := TurnRecord())
        async with aclosing(self._agent.run(order)) as events:
            async for event in events:
                match event:
                    case Spent(usage):
                        # What the server has cached at the start is an accident of the order of trials.
                        is_first = not any(earlier.tokens for earlier in self._trial.turns)
                        turn.uncached += usage.uncached + (usage.cached if is_first else 0)
                        turn.tokens += usage.input + usage.output
                    case Reply(text):
                        turn.reply = self._short(text)
                    case Action():
                        turn.calls.append(self._short(f"{event.tool} {event.target}") + " (failed)" * (not event.ok))
                yield event

    def _short(self, text: str) -> str:
        return one_line(text.replace(str(self._root), "."), 120)


async def recorded_agent(setup: Setup, task: Task, trial: Trial) -> RecordedAgent:
    agent = await open_agent(setup)
    assert isinstance(agent, BuiltinAgent)
    return RecordedAgent(agent, task, trial, setup.layout.root)


@asynccontextmanager
async def set_up(root: Path, settings: Settings) -> AsyncIterator[Setup]:
    layout, folder = Layout(root, root / "TASKS.md", settings), StateFolder.of(root)
    folder.create()
    shell = await Shell.open(settings, layout, folder)
    try:
        yield Setup(settings, layout, folder, shell, _nobody)
    finally:
        await shell.close()


async def _nobody(question: str) -> None:
    return None


async def passes(task: Task, root: Path, settings: Settings) -> bool:
    """Runs the task's original check, from a folder that the agent cannot have touched."""
    if not (root / task.file).is_file():
        return False
    with tempfile.TemporaryDirectory() as name:
        copy = Path(name).resolve()
        (copy / task.file).write_bytes((root / task.file).read_bytes())
        (copy / "check.py").write_text(f"{task.check_source}print('passed')\n")
        async with set_up(copy, settings) as setup:
            result = await setup.shell.run("python3 -B check.py", copy, settings.command_seconds)
    return result.exit_code == 0 and result.output.rstrip().endswith("passed")


def is_ticked(root: Path) -> bool:
    tracker = root / "TASKS.md"
    return tracker.is_file() and b"[x]" in tracker.read_bytes().lower()
