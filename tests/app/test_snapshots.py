"""The main states as text, and one in colour. After a deliberate change: `pytest tests/app --snapshot-update`."""

import time

import pytest

from support.stage import TASK, Stage, seated
from unstall.app.main import prepare
from unstall.app.remembered import remember
from unstall.app.session import Mode
from unstall.tasks import TaskFile, park, tick

NOW = 1_780_000_000


@pytest.fixture
def stage(root, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "UTC")
        patch.delenv("OPENAI_BASE_URL")
        patch.setattr(time, "time", lambda: NOW)
        patch.setattr("unstall.app.recent_files.RecentFiles.read", lambda *_: ())  # When a watch begins is up to luck.
        time.tzset()
        stage = Stage(root, NOW)
        remember(stage.folder, seen=99)
        yield stage
        stage.close()
    time.tzset()


def first_run(stage):
    stage.die()


def empty(stage):
    stage.set(next_beat=NOW + 45)


def running(stage):
    stage.story()


def needs_human(stage):
    stage.story()
    TaskFile(stage.task_file).update(lambda source: park(source, TASK, "Four stalls in a row."))
    stage.end_turn("needs_human", note="The task is parked with its work half done.", half_done=("text.py",))


def finished(stage):
    stage.story()
    file = TaskFile(stage.task_file)
    while task := file.read().next_auto:
        file.update(lambda source, task=task: tick(source, task.text))
    stage.end_turn("finished", note="Every task is done. Add one to TASKS.md, and it starts.")
    stage.set(task="", meter=0, rung="heartbeat", reason="")


@pytest.mark.parametrize("size", [(80, 24), (120, 40)], ids=["80x24", "120x40"])
@pytest.mark.parametrize(
    ("state", "keys"),
    [
        (first_run, ()),
        (empty, ()),
        (running, ()),
        (needs_human, ()),
        (finished, ()),
        (running, ("k", "k", "k", "enter")),
    ],
    ids=["first_run", "empty", "running", "needs_human", "finished", "turn"],
)
async def test_screen(stage, snapshot, state, keys, size):
    state(stage)
    async with seated(stage.root, size) as seat:
        await seat.press(*keys)
        await seat.pilot.pause()
        assert seat.text == snapshot


def test_colours(stage, snap_compare):
    stage.story()
    assert snap_compare(prepare(stage.root, {}, Mode()), terminal_size=(80, 24))
