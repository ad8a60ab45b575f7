"""`tool_loops.py fresh|rules URL FILE CHECK TASK FAILURE`: two common loops around an agent that calls tools.

The agent is the built-in one of unstall's first release, and this file runs in that release's environment. So neither
loop gains or loses by later changes. Both are stopped, for free, at the end of the first turn that passes the check.
"""

import asyncio
import sys
from contextlib import aclosing
from pathlib import Path

from unstall.shell import Shell

from unstall.agents.base import Agent, AgentError, Order
from unstall.agents.registry import Setup, open_agent
from unstall.journal.folder import StateFolder
from unstall.records import Action
from unstall.settings import Settings
from unstall.workspace.layout import Layout

_TURNS = {"fresh": 3, "rules": 6}  # the first three of `rules` get scripted replies
_CALLS_IN_A_TURN = 4
_COMMAND_SECONDS = 300

_INSTRUCTIONS = """\
You are an autonomous coding agent. Nobody is watching, so never ask or wait. Only tool calls change files: \
code in a reply does nothing. Paths are relative to the workspace.

HEARTBEAT.md:
Updating TASKS.md is not progress. Never restate or confirm the next task: do it now, with a tool call.
"""
_EVIDENCE = """\
{file} holds:
```
{code}```
`{check}` fails:
{failure}
"""
_FRESH = """\
Your task: {task}
It is complete when this passes: {check}

{evidence}
Make the change now with write_file or edit_file, reading first if you need to. Then run the check. When it passes, \
reply DONE."""
_HEARTBEAT = """\
Heartbeat. TASKS.md:

{task_file}
{evidence}
Do NEXT_AUTO now: make the change with write_file or edit_file, then run its CHECK. When that passes, tick the task \
and reply DONE."""
_TASK_FILE = "NEXT_AUTO: {task}\nCHECK: {check}\nNEXT_HUMAN: none\n\n## Backlog\n- [ ] {task}\n"


async def take_turn(agent: Agent, prompt: str) -> None:
    calls = 0
    try:
        async with aclosing(agent.run(Order(prompt, _INSTRUCTIONS))) as events:
            async for event in events:
                calls += isinstance(event, Action)
                if calls == _CALLS_IN_A_TURN:
                    return
    except AgentError as error:
        print(f"The turn failed: {error}")


def put_back(root: Path, originals: dict[Path, bytes]) -> None:
    for path in root.iterdir():
        if path.is_file():
            path.unlink()
    for path, content in originals.items():
        path.write_bytes(content)


async def nobody_answers(question: str) -> None:
    return None


async def main(loop: str, url: str, file: str, check: str, task: str, failure: str) -> None:
    root = Path.cwd()
    originals = {path: path.read_bytes() for path in root.iterdir()}
    evidence = _EVIDENCE.format(file=file, code=Path(file).read_text(), check=check, failure=failure)
    task_file = _TASK_FILE.format(task=task, check=check)
    if loop == "rules":
        Path("TASKS.md").write_text(task_file)

    settings = Settings(
        base_url=url, context_window=8192, temperature=0.2, command_seconds=_COMMAND_SECONDS, silence_seconds=0
    )
    layout, folder = Layout(root, root / "TASKS.md", settings), StateFolder.of(root)
    folder.create()
    shell = await Shell.open(settings, layout, folder)
    agent = await open_agent(Setup(settings, layout, folder, shell, nobody_answers))

    for turn in range(_TURNS[loop]):
        if loop == "fresh":
            put_back(root, originals)
            agent.forget_all()
            await take_turn(agent, _FRESH.format(task=task, check=check, evidence=evidence))
        else:
            await take_turn(agent, _HEARTBEAT.format(task_file=task_file, evidence="" if turn else evidence))
        if (await shell.run(check, root, _COMMAND_SECONDS)).exit_code == 0:
            break
    await agent.close()
    await shell.close()


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
