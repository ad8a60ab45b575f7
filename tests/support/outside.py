"""Helpers for tests of the outside agents' adapters and readers."""

import json
import shlex
import sys
from pathlib import Path

from support.agents import nobody
from unstall.agents.registry import Setup, open_agent
from unstall.journal.folder import StateFolder
from unstall.settings import Settings
from unstall.workspace.layout import Layout

HERE = Path(__file__).parents[1] / "outside"
RECORDED = HERE / "recorded"


def setup_for(root, ask=nobody, **settings):
    chosen = Settings(**settings)
    # Outside agents run their own commands, so none of them uses the shell.
    return Setup(chosen, Layout(root, root / "TASKS.md", chosen), StateFolder.of(root), None, ask)


async def opened(root, **settings):
    return await open_agent(setup_for(root, **settings))


def python(*arguments):
    return shlex.join((sys.executable, *map(str, arguments)))


def recorded(name):
    return [json.loads(line) for line in (RECORDED / f"{name}.jsonl").read_text().splitlines()]


def read_all(reader, records):
    return [item for record in records for item in reader.feed(record)] + reader.finish()


def rollout_line(kind, **payload):
    return {"timestamp": "2026-01-01T00:00:00Z", "type": kind, "payload": payload}


def claude_turn(*calls, reply="Finished.", session="s", **result):
    """A turn in Claude Code's grammar, made up. A call is its tool, its input and its output."""
    records = [{"type": "system", "subtype": "init", "cwd": "/srv/workspace"}]
    for number, (tool, given, output) in enumerate(calls):
        use = {"type": "tool_use", "id": str(number), "name": tool, "input": given}
        answer = {"type": "tool_result", "tool_use_id": str(number)}
        answer |= output if isinstance(output, dict) else {"content": output}
        message = {"id": str(number), "content": [use], "usage": {"input_tokens": 7}}
        records += [{"type": "assistant", "message": message}, {"type": "user", "message": {"content": [answer]}}]
    records.append({"type": "assistant", "message": {"content": [{"type": "text", "text": reply}]}})
    usage = {"input_tokens": 100, "cache_read_input_tokens": 900, "output_tokens": 10}
    records.append({"type": "result", "subtype": "success", "total_cost_usd": 0.25, "usage": usage} | result)
    return [record | {"session_id": session} for record in records]


def session_line(role, content, time="2026-01-01T00:00:00Z", message=None, **fields):
    """A record of one of Claude Code's own session files, made up."""
    said = {"role": role, "content": content} | (message or {})
    return {"type": role, "sessionId": "s", "cwd": "/srv/workspace", "timestamp": time, "message": said} | fields


def claude_session(prompt, call, reply, **fields):
    """One turn of a session file. `call` is a tool and its input, or None."""
    records = [session_line("user", prompt, **fields)]
    if call:
        use = {"type": "tool_use", "id": "t", "name": call[0], "input": call[1]}
        usage = {"id": "m", "usage": {"input_tokens": 5, "cache_creation_input_tokens": 20}}
        records += [session_line("assistant", [part], message=usage, **fields) for part in ({"type": "thinking"}, use)]
        records.append(session_line("user", [{"type": "tool_result", "tool_use_id": "t", "content": "ok"}], **fields))
    return [*records, session_line("assistant", [{"type": "text", "text": reply}], **fields)]
