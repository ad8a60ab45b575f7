import re
import threading
from dataclasses import replace

import pytest

from support.stage import TASK, TASKS, seated
from unstall.app.recent_files import RecentFiles
from unstall.records import Action, Detail, Turn, Usage
from unstall.settings import Settings
from unstall.tasks import TaskFile
from unstall.workspace.layout import Layout


async def test_an_edit_to_the_task_file_shows_with_no_worker(stage):
    stage.die()
    async with seated(stage.root, read_only=True) as seat:
        await seat.see(TASK)
        stage.task_file.write_text(TASKS.replace(TASK, "Add wrap() to text.py"))
        await seat.see("Add wrap() to text.py")
        await seat.miss(TASK)


async def test_a_task_file_that_cannot_be_read_says_so_until_it_is_mended(stage):
    async with seated(stage.root) as seat:
        stage.task_file.unlink()
        await seat.see("There is no task file")
        stage.task_file.write_text(TASKS)
        await seat.miss("There is no task file")


async def test_keys_are_answered_while_the_task_file_is_being_read(stage, monkeypatch):
    reading, may_end, read = threading.Event(), threading.Event(), TaskFile.read

    def slowly(file):
        reading.set()
        assert may_end.wait(30)
        return read(file)

    async with seated(stage.root) as seat:
        monkeypatch.setattr(TaskFile, "read", slowly)
        stage.task_file.write_text(TASKS.replace(TASK, "Add wrap() to text.py"))
        await seat.until(reading.is_set)
        await seat.press("?")
        await seat.see("Pause at once")
        may_end.set()
        await seat.press("escape")
        await seat.see("Add wrap() to text.py")


async def test_file_changes_are_marked_work_or_control(stage, tmp_path):
    stage.set(projects=(str(tmp_path),))
    (stage.root / "text.py").touch()
    async with seated(stage.root) as seat:

        def saved(path, line):
            path.write_text("x")  # again and again, as the watch begins after the first frame
            return line in seat.text

        await seat.until(lambda: saved(stage.root / "text.py", "work    text.py"))
        await seat.until(lambda: saved(stage.root / "MEMORY.md", "control MEMORY.md"))
        await seat.until(lambda: saved(tmp_path / "outside.py", "/outside.py"))
        (stage.root / "text.pyc").write_text("x")
        (stage.root / "text.py").unlink()
        await seat.see("text.py removed")
        assert "text.pyc" not in seat.text


async def test_a_file_that_came_and_went_is_left_out(stage):
    (stage.root / "text.py").touch()
    async with seated(stage.root) as seat:
        await seat.until(lambda: (stage.root / "first.py").write_text("x") and "first.py" in seat.text)
        (stage.root / "sedXq3").write_text("x")
        (stage.root / "scratch.txt").write_text("x")
        await seat.see("sedXq3", "scratch.txt")
        (stage.root / "sedXq3").rename(stage.root / "text.py")
        (stage.root / "scratch.txt").unlink()
        (stage.root / "4913").touch()
        (stage.root / "4913").unlink()
        (stage.root / "last.py").touch()
        await seat.see("work    text.py", "last.py")
        await seat.until(lambda: {file.name for file in seat.monitor.view.files} == {"first.py", "text.py", "last.py"})


def test_a_file_that_came_and_went_stays_out_though_its_removal_is_reported_late(root):
    files, layout = RecentFiles(), Layout(root, root / "TASKS.md", Settings())
    files.note(root / "4913", is_new=True)
    assert files.read(layout, "") == ()
    files.note(root / "4913")
    assert files.read(layout, "") == ()


def test_a_burst_in_one_folder_hides_no_other_change(root):
    files = RecentFiles()
    files.note(root / "text.py")
    for number in range(5000):
        files.note(root / "out" / f"{number}.o")
    events = files.read(Layout(root, root / "TASKS.md", Settings()), "")
    assert [(event.name, event.remark) for event in events] == [("out/", "many files"), ("text.py", "removed")]


async def test_a_killed_worker_is_noticed(stage, monkeypatch):
    monkeypatch.setattr("unstall.app.feed._POLL_SECONDS", 0.05)
    stage.story()
    async with seated(stage.root) as seat:
        await seat.see("RUNNING", "Turn 7, live")
        stage.die()
        await seat.see("STOPPED", "ended without warning", "r start the worker", "unfinished")


async def test_the_history_follows_new_turns_until_the_cursor_moves(stage):
    stage.story()
    async with seated(stage.root) as seat:
        stage.end_turn("running")
        stage.turn(None)
        await seat.see("Turn 8, live")
        await seat.press("up", "up")
        stage.end_turn("resting")
        stage.turn("churn")
        await seat.see("churn", "─ Turn 6 ─")
        await seat.press("end")
        await seat.see("─ Turn 9 ─")


async def test_the_history_filters_and_jumps_between_stalls(stage):
    stage.story()
    async with seated(stage.root) as seat:
        await seat.press("home", "]")
        await seat.see("─ Turn 5 ─")
        await seat.press("]", "]")
        await seat.see("─ Turn 6 ─", "No stall after this turn.")
        await seat.press("/", *"TRUNC", "enter")
        await seat.see("/TRUNC: 4 of 7")
        await seat.miss("bookkeeping")
        await seat.press("escape")
        await seat.see("bookkeeping", "─ Turn 4 ─")


async def test_a_turn_opens_in_full(stage):
    stage.story()
    async with seated(stage.root, (100, 50)) as seat:
        await seat.press("up", "up", "up", "enter")
        await seat.see(
            *("✓ verified", "The check failed and now passes.", "Do this task now", "Edited text.py."),
            *("It keeps to the width.", "+    return text[:width]", "3 passed", "5,200 in (4,100 cached)", "$0.07"),
        )
        await seat.press("left")
        await seat.see("The provider answered 503.", "not in the journal")
        await seat.press("q")
        await seat.see("Turn history")


@pytest.mark.parametrize("size", [(60, 20), (80, 24), (120, 40)])
async def test_a_claimed_task_never_looks_like_a_verified_one(stage, size):
    stage.turn("done", proof="verified", verified=True, rung="force")
    stage.turn("done", proof="claimed", rung="force")
    stage.turn("progress", attempt=2)
    stage.turn("false_done", attempt=2, handed_over=True)
    async with seated(stage.root, size) as seat:
        rows = [line.split("││")[0] for line in seat.text.split("\n") if re.match(r"│. \d \d\d:", line)]
        assert [set(row) & set("✓?!") for row in rows] == [{"✓"}, {"?"}, set(), {"!"}]
        await seat.press("enter")
        await seat.see("! handed over", "attempt  2")
        await seat.press("left", "left")
        await seat.see("? claimed", "Only the agent's word")


async def test_a_long_turn_scrolls_to_each_section_and_to_its_end(stage):
    output = "\n".join(f"line {number}" for number in range(3000))
    stage.turn("progress", Detail("The last words", (Action("shell", "shell", "seq", output),), "A reply\n" * 40))
    async with seated(stage.root, (80, 24)) as seat:
        await seat.press("enter")
        await seat.see("line 0", "↓ more")
        await seat.press("tab", "tab")
        await seat.see("Reply ─")
        await seat.press("end")
        await seat.see("The last words")
        await seat.miss("↓ more")


async def test_the_tasks_page_has_turns_and_cost_and_leads_to_them(stage):
    stage.story()
    async with seated(stage.root) as seat:
        await seat.press("t")
        await seat.see("4 turns    $0.28", "2 stalls   3 turns    $0.14")
        await seat.press("up", "enter")
        await seat.see("4 of 7")


async def test_an_unknown_cost_is_never_zero(stage):
    stage.turn("talk", usage=Usage(900, 0, 100))
    stage.set(today=Usage(900, 0, 100), today_turns=1)
    async with seated(stage.root) as seat:
        await seat.see("1,000 tokens, cost unknown", "1 stall, cost unknown")
        for key in ("t", "escape", "enter"):
            await seat.press(key)
            await seat.see("unknown")
            assert "$0" not in seat.text


async def test_attaching_sums_up_only_the_turns_not_yet_seen(stage):
    stage.story()
    async with seated(stage.root) as seat:
        await seat.see("While you were away: 6 turns, 1 task done (1 verified), 2 stalls, $0.42.")
        await seat.press("escape")
        await seat.miss("While you were away")
    stage.end_turn("resting")
    async with seated(stage.root) as seat:
        await seat.see("While you were away: 1 turn, 0 tasks done, 1 stall, $0.07.")


async def test_a_long_journal_is_read_only_as_far_as_it_is_shown(stage):
    turn = Turn(0, stage.now, TASK, "heartbeat", "progress")
    with stage.journal.transaction():
        for number in range(1, 5001):
            stage.journal.record(replace(turn, number=number))
    async with seated(stage.root) as seat:
        await seat.see("Turn 5000")
        await seat.press("home", "pagedown")
        await seat.miss("5000")
        assert len(seat.monitor.dashboard.history._rows) < 100


async def test_flags_given_to_a_running_worker_are_said_to_be_unused(stage):
    async with seated(stage.root, flags={"base_url": "http://127.0.0.1:9"}) as seat:
        await seat.see("Not applied: --base-url")


async def test_every_screen_survives_every_size(stage):
    stage.story()
    stage.set(permission="Run: make deploy " * 30)
    async with seated(stage.root, banner="The model is scripted.") as seat:
        for key in ("escape", "enter", "?", "t", "y"):
            await seat.press("escape", key)
            for size in ((12, 4), (200, 60), (60, 20)):
                await seat.pilot.resize_terminal(*size)
                assert seat.text.strip()
        await seat.press("escape")
        await seat.see("The model is scripted.", TASK, "[FORCE]", "y allow", "q quit")
