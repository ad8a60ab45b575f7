"""The four loops. They share the agent, the tools, the rules, the settings and the limits."""

import re
import tempfile
from contextlib import aclosing
from pathlib import Path
from unittest import mock

from benchmarks.loops.tasks import CHECK, PROMPTS, Task
from benchmarks.loops.trial import RecordedAgent, Trial, is_ticked, passes, recorded_agent, set_up
from unstall.agents.base import AgentError, Reply, TurnRequest
from unstall.records import Action, Turn
from unstall.settings import Settings
from unstall.worker import duty
from unstall.worker import main as worker

LOOPS = {
    "rules": "Written rules only",
    "nudge": "Rules, and an act-now message",
    "fresh": "A fresh context every turn",
    "unstall": "unstall",
}
_CLAIM = re.compile(r"\bDONE\b")


async def run_trial(task: Task, loop: str, start: str, settings: Settings) -> Trial:
    trial = Trial(task.name, loop, start)
    with tempfile.TemporaryDirectory() as name:
        root = Path(name).resolve()
        task.lay_out(root)
        await (_unstall if loop == "unstall" else _rival)(task, trial, root, settings)
    return trial


async def _unstall(task: Task, trial: Trial, root: Path, settings: Settings) -> None:
    """The real worker. Only its agent is wrapped, to be counted and to begin with the stalled conversation."""

    def note(news: object) -> None:
        if isinstance(news, Turn) and news.verdict:
            trial.turns[-1].note = f"{news.rung}: {news.verdict}"

    with (
        mock.patch.object(worker, "open_agent", lambda setup: recorded_agent(setup, task, trial)),
        mock.patch.object(duty, "stop_on_signals"),  # Ctrl-C is to end the run, and not to score as a failure
    ):
        await worker.run_worker(root, settings, note)
    passed = await passes(task, root, settings)
    trial.verified, trial.wrongly_done = passed, is_ticked(root) and not passed


async def _rival(task: Task, trial: Trial, root: Path, settings: Settings) -> None:
    """Stops for free as soon as the check passes, and loses no turn to a false claim, unlike the real tools."""
    texts = PROMPTS["rivals"]
    instructions = texts["system"].format(rules=PROMPTS["rules"])
    was_idle = trial.start == "stalled"
    async with set_up(root, settings) as setup:
        agent = await recorded_agent(setup, task, trial)
        try:
            while not trial.verified and len(trial.turns) != settings.max_turns:
                name = (
                    "fresh" if trial.loop == "fresh" else "nudge" if trial.loop == "nudge" and was_idle else "heartbeat"
                )
                if name == "fresh":
                    agent.forget_all()
                prompt = texts[name].format(task=task.text, check=CHECK, tracker=_tracker(root))
                reply = await _turn(agent, TurnRequest(prompt, instructions), settings.turn_calls)
                trial.turns[-1].note, was_idle = name, not trial.turns[-1].calls
                trial.verified = await passes(task, root, settings)
                # A heartbeat goes by its tracker, and a fresh-context runner by the word in the reply.
                marked = bool(_CLAIM.search(reply)) if name == "fresh" else is_ticked(root)
                trial.wrongly_done |= marked and not trial.verified
        finally:
            await agent.close()


def _tracker(root: Path) -> str:
    path = root / "TASKS.md"
    return path.read_text(errors="replace") if path.is_file() else ""


async def _turn(agent: RecordedAgent, order: TurnRequest, most_calls: int) -> str:
    reply, calls = "", 0
    try:
        async with aclosing(agent.run(order)) as events:
            async for event in events:
                reply = event.text if isinstance(event, Reply) else reply
                calls += isinstance(event, Action)
                if calls == most_calls:
                    break
    except AgentError as error:
        if error.fatal:
            raise
    return reply
