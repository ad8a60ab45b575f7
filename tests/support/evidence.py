"""Short ways to write a turn's evidence."""

import hashlib
from dataclasses import replace

from unstall.judge import Checked, Evidence, TaskHistory, judge
from unstall.records import Action, Change, CheckResult, Edit, Version

TASK = "Fix the rounding in price.py"
CONTROL = ("TASKS.md", "MEMORY.md", "HEARTBEAT.md")


def is_control(path):
    return path in CONTROL or path.startswith("memory/")


def version(text, mode=0o100644):
    if text is None:
        return None
    data = text if isinstance(text, bytes) else text.encode()
    return Version(hashlib.sha256(data).hexdigest(), None if isinstance(text, bytes) else text, mode)


def change(path, before, after):
    return Change(path, "control" if is_control(path) else "work", version(before), version(after))


def ran(command, output=""):
    return Action("shell", "shell", command, output)


def read(path, output):
    return Action("read", "read_file", path, output)


def wrote(path):
    return Action("write", "write_file", path, f"Wrote {path}.", edits=(Edit(path),))


def check(before, now, command="python check_price.py"):
    return Checked(before, CheckResult(command, now))


def turn(reply="", *happened, **more):
    """Evidence from a reply and any mix of actions and changes."""
    actions = tuple(each for each in happened if isinstance(each, Action))
    changes = tuple(each for each in happened if isinstance(each, Change))
    if more.get("check"):
        more["check_command"] = more["check"].now.command
    return Evidence(1, more.pop("task", TASK), reply, actions, changes, is_control, **more)


def judgements(*turns):
    history, found = TaskHistory(), []
    for number, evidence in enumerate(turns, 1):
        found.append(judge(replace(evidence, turn=number), history))
        history = found[-1].history
    return found


def verdicts(*turns):
    return " ".join(judgement.verdict for judgement in judgements(*turns))
