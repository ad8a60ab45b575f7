import json
import os
import shutil
from contextlib import asynccontextmanager

import pytest

from support.stage import TASK, Seat, Stage
from support.terminal import Terminal
from support.worker import UNSTALL, unstall
from unstall.app.overview import Overview
from unstall.journal.inbox import Command
from unstall.records import Usage
from unstall.settings import Settings
from unstall.tasks import TaskFile, park

ASKS = "Describe the helpers in README.md"


@pytest.fixture(autouse=True)
def looking_often(monkeypatch):
    monkeypatch.setattr("unstall.app.overview._POLL_SECONDS", 0.05)


@pytest.fixture
def shop(home):
    """A second workspace, in which a task waits for an answer."""
    (home / "shop").mkdir()
    stage = Stage((home / "shop").resolve())
    TaskFile(stage.task_file).update(lambda source: park(source, ASKS, "In which [b]language?"))
    stage.set(state="running", meter=2, today=Usage(900, 0, 100, 1.25), today_turns=3)
    yield stage
    stage.close()


@asynccontextmanager
async def overlooking(size=(80, 24)):
    async with Overview(Settings()).run_test(size=size, notifications=True) as pilot:
        await pilot.pause()
        yield Seat(pilot)


async def test_every_workspace_shows_live(stage, shop):
    async with overlooking() as seat:
        await seat.see("2 workspaces", "1 for you", "textutil", "RESTING", "RUNNING", "2/4", "1/4", "$1.25", TASK)
        await seat.see(f"! In which [b]language?  {ASKS}")
        stage.set(permission="Run: make deploy")
        shop.die()
        await seat.see("NEEDS YOU", "The agent asks: Run: make deploy", "STOPPED", "2 for you")


async def test_a_question_is_answered_in_its_own_workspace(stage, shop):
    async with overlooking() as seat:
        await seat.press("a")
        await seat.see("No task waits for you.")
        await seat.press("end", "a", *"French", "enter")
        await seat.until(lambda: any(shop.folder.inbox.glob("[0-9]*")))
    assert (stage.commands(), shop.commands()) == ([], [Command("answer", text="French", task=ASKS)])


async def test_the_cursor_stays_on_its_workspace_when_rows_come_above_it(stage, shop):
    async with overlooking() as seat:
        await seat.press("down")
        stage.set(permission="Run: ls")
        await seat.see("Run: ls")
        await seat.press("p")
    assert (stage.commands(), shop.commands()) == ([], [Command("pause")])


async def test_with_no_workspace_it_says_what_to_do():
    async with overlooking() as seat:
        await seat.press("enter", "a")
        await seat.see("No worker has run on this machine yet.", "There is no workspace.")


def test_enter_opens_a_workspace_without_starting_it_and_q_comes_back(stage, shop):
    shop.die()
    with Terminal(UNSTALL, "overview") as terminal:
        terminal.see("OVERVIEW", "STOPPED")
        terminal.type("G\r")
        terminal.see("Turn history", "~/shop", "start the worker")
        terminal.type("q")
        terminal.see("OVERVIEW", "▌shop")
        for _ in range(10):  # The frame may still be on its way.
            terminal.read(0.05)
        before = terminal.output
        stage.set(said="Words that the overview does not show")
        terminal.read(2.5)
        assert terminal.output == before
        terminal.type("q")
        assert terminal.exit_code() == 0
    assert not shop.folder.has_worker()


def test_list_has_the_same_columns(stage, shop):
    head, first, second, question = unstall("list").stdout.splitlines()
    assert head.split() == ["workspace", "state", "meter", "done", "today", "task"]
    assert first.split()[:5] == [str(stage.root), "resting", "0/4", "1/4", "$0.00"]
    assert second.split() == [str(shop.root), "running", "2/4", "1/4", "$1.25", *TASK.split()]
    assert question == f"  ! {ASKS}: In which [b]language?"
    listed = json.loads(unstall("list", "--json").stdout.splitlines()[1])
    assert (listed["state"], listed["tasks_done"], listed["tasks_total"]) == ("running", 1, 4)
    assert listed["questions"] == [{"task": ASKS, "text": "In which [b]language?"}]


def test_list_leaves_out_a_deleted_workspace_and_an_earlier_day_s_spend(stage, shop):
    stage.die()
    shutil.rmtree(stage.root)
    os.utime(shop.folder.status, (0, 0))
    (listed,) = map(json.loads, unstall("list", "--json").stdout.splitlines())
    assert (listed["workspace"], listed["today_turns"], listed["today"]["cost"]) == (str(shop.root), 0, None)
