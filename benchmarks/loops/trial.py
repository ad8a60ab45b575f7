"""One trial: one loop on one task, in a workspace and a network namespace of its own."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import msgspec

from benchmarks.loops.loops import LOOPS, PROGRAMS, STALLED_REPLIES, Installed, Start
from benchmarks.loops.relay import Relay, Server
from benchmarks.loops.tasks import FILE, Task
from benchmarks.meter import Cost

_PORT = 8080  # inside the namespace, where nothing else listens


class Trial(msgspec.Struct, frozen=True):
    task: str
    loop: str
    solved: bool  # the hidden test passes
    check_passes: bool
    marked_done: bool
    costs: list[Cost]

    @property
    def tokens(self) -> int:
        return sum(cost.input + cost.output for cost in self.costs)

    @property
    def uncached(self) -> int:
        return self.tokens - sum(cost.cached for cost in self.costs)


class BrokenTrial(Exception):
    """The server or the program failed, so the trial says nothing about the loop."""


def run_trial(task: Task, loop_name: str, server: Server, installed: Installed, folder: Path) -> Trial:
    """`folder` gets the transcript."""
    loop = LOOPS[loop_name]
    scripted = [reply.format(task=task.text) for reply in STALLED_REPLIES] if loop.stalled else []
    with tempfile.TemporaryDirectory(prefix="") as root_name, tempfile.TemporaryDirectory() as home_name:
        root, home = Path(root_name).resolve(), Path(home_name).resolve()
        task.lay_out(root)
        failure = task.visible_failure(task.buggy_code) or ""
        command = loop.prepare(Start(task, failure, root, home, f"http://127.0.0.1:{_PORT}/v1", server, installed))
        with Relay(home / "socket", server, task.task_id, scripted) as relay:
            result = _run_offline(command, root, home)
        code, task_file = _text_of(root / FILE), _text_of(root / "TASKS.md")

    transcript = folder / f"{loop_name}-{task.task_id.replace('/', '-')}.json"
    folder.mkdir(parents=True, exist_ok=True)
    transcript.write_text(json.dumps({"exchanges": relay.transcript, "output": result.stdout, "code": code}, indent=1))
    if relay.outage:
        raise BrokenTrial(f"{server.base_url} failed: {relay.outage}")
    if result.returncode not in loop.exit_codes or not relay.costs:
        raise BrokenTrial(f"{loop_name} broke, with exit code {result.returncode}. Its output is in {transcript}.")

    check_passes = task.visible_failure(code) is None
    marked_done = "[x]" in task_file.lower() or (check_passes and not loop.ticks)
    return Trial(task.task_id, loop_name, task.is_solved_by(code), check_passes, marked_done, relay.costs)


def _run_offline(command: list[str], root: Path, home: Path) -> subprocess.CompletedProcess[str]:
    environment = {
        "HOME": str(home),
        "PATH": f"/usr/bin:/bin:/usr/sbin:/sbin:{os.environ['PATH']}",
        "LANG": "C.UTF-8",
        "OPENAI_API_KEY": "dummy",
        "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    }
    offline = [sys.executable, str(PROGRAMS / "offline.py"), str(home / "socket"), str(_PORT)]
    return subprocess.run(
        ["unshare", "--map-root-user", "--net", *offline, *command],
        cwd=root,
        env=environment,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        errors="replace",
    )


def _text_of(path: Path) -> str:
    return path.read_text(errors="replace") if path.is_file() else ""
