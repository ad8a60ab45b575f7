import json
import os
import signal

import psutil
import pytest

from support.processes import is_alive
from support.terminal import Terminal
from support.worker import UNSTALL, configure, unstall, wait_for
from unstall.demo import project, stage
from unstall.tasks import TaskFile

STORY = [
    (project.SLUGIFY, "heartbeat", "bookkeeping"),
    (project.SLUGIFY, "redirect", "bookkeeping"),
    (project.SLUGIFY, "force", "verified"),
    (project.TRUNCATE, "heartbeat", "refused"),
    (project.TRUNCATE, "heartbeat", "verified"),
    (project.PLURAL, "heartbeat", "progress"),
    (project.PLURAL, "heartbeat", "verified"),
    (project.HOPELESS, "heartbeat", "progress"),
    (project.HOPELESS, "heartbeat", "talk"),
    (project.HOPELESS, "redirect", "talk"),
    (project.HOPELESS, "force", "talk"),
    (project.HOPELESS, "shrink", "talk"),
    (project.INITIALS, "heartbeat", "claimed"),
]


@pytest.mark.parametrize("problem", [None, "There is no sandbox."], ids=["this system", "no sandbox"])
def test_the_story_plays_out_whatever_the_user_has_set_up(home, monkeypatch, problem):
    configure("this is not TOML")
    monkeypatch.setenv("OPENAI_API_KEY", "not a key …")
    monkeypatch.setenv("http_proxy", "http://127.0.0.1:9")
    monkeypatch.setenv("PATH", "/usr/bin:/bin")
    if problem:
        monkeypatch.setattr(stage, "sandbox_problem", lambda: problem)
    files, environment = sorted(home.rglob("*")), dict(os.environ)
    with stage.staged(slowness=0) as (root, flags):
        arguments = [f"--{name.replace('_', '-')}={value}" for name, value in flags.items()]
        result = unstall("run", root, *arguments, "--until-done", "--json")
        tasks = TaskFile(root / "TASKS.md").read()
        readme = (root / "README.md").read_text()
    turns = [event for event in map(json.loads, result.stdout.splitlines()) if event["event"] == "turn"]
    endings = ["refused" if turn["refused"] else turn["proof"] or turn["verdict"] for turn in turns]
    assert [(turn["task"], turn["rung"], ending) for turn, ending in zip(turns, endings, strict=True)] == STORY
    assert [turn["turn"] for turn in turns if turn["attempt"] == 2] == [7]
    assert readme == "# Text utilities\n", "the parked task's outline is shelved"
    assert (result.returncode, project.HOPELESS in tasks.next_human) == (3, True)
    assert not root.parent.exists()
    assert (sorted(home.rglob("*")), dict(os.environ)) == (files, environment)


@pytest.mark.parametrize("ending", ["q", signal.SIGHUP, signal.SIGTERM, signal.SIGKILL])
def test_it_says_that_it_is_scripted_and_leaves_nothing_behind(tmp_path, ending):
    with Terminal(UNSTALL, "demo", TMPDIR=str(tmp_path)) as terminal:
        terminal.see("the model is scripted", project.SLUGIFY, "read_file")
        children = [child.pid for child in psutil.Process(terminal.child.pid).children(recursive=True)]
        if ending == "q":
            terminal.type("p")  # with a turn running, quitting would ask first
            terminal.see("PAUSED")
            terminal.type("q")
        else:
            terminal.child.kill(ending)
        terminal.exit_code()
    assert children
    wait_for(lambda: not any(map(is_alive, children)))
    assert list(tmp_path.iterdir()) == []
