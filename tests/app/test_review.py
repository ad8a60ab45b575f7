"""The review screen on records that the test writes. test_real_worker.py takes its keys through to a worker."""

import pytest
from textual.events import Key

from support.stage import TASK, seated
from unstall.journal.inbox import Command
from unstall.records import ChangedFile, Usage
from unstall.tasks import TaskFile, park, reopen

ASKS = "Describe the helpers in README.md"
DONE = "Add truncate() to text.py"


@pytest.fixture
def morning(stage):
    stage.task("Trim the margins", "landed", proof="verified", evidence=("`make test` failed, and passes now.",))
    stage.task(DONE, "landed", proof="claimed", review_note="The reviewer found it complete.")
    stage.task("Count the words", "landed", proof="tested")
    stage.task(ASKS, "handed_over", why="It would not say.")
    TaskFile(stage.task_file).update(lambda source: park(source, ASKS, "It would not say."))
    return stage


def in_order(text, *parts):
    places = [text.index(part) for part in parts]
    return places == sorted(places)


async def test_attaching_opens_on_what_needs_the_person_and_only_once(morning):
    async with seated(morning.root, (80, 24)) as seat:
        await seat.see("REVIEW", "! 1 handed over", "? 1 claimed", "It would not say.", "$0.28")
        assert in_order(seat.text, "Needs you", ASKS, "Only claimed", DONE, "Proven", "Trim the", "Count the")
    async with seated(morning.root) as seat:
        await seat.see("Turn history", "v review 4", f"? {DONE}", "handed over")
        await seat.press("t", "home", "v")
        await seat.see("REVIEW", "The reviewer found it complete.")


async def test_a_request_for_permission_comes_before_the_review(morning):
    morning.set(permission="Run: make deploy")
    async with seated(morning.root, (80, 24)) as seat:
        await seat.see("The agent asks")
        await seat.press("v")
        await seat.see("REVIEW", "NEEDS YOU")


async def test_accepting_goes_on_to_the_next_and_no_row_moves(morning):
    async with seated(morning.root, (80, 24)) as seat:
        await seat.press("down", "y", "y")
        await seat.until(lambda: seat.text.count("accepted") == 2)
        assert in_order(seat.text, DONE, "Trim the", "▌✓ tested")
        await seat.press("y")
        await seat.see("That was the last one.")
        await seat.until(lambda: [each.accepted for each in morning.journal.task_records()] == [True] * 3 + [False])
        await seat.press("escape", "v")
        await seat.see("Accepted")


async def test_leaving_at_once_loses_no_decision(morning):
    async with seated(morning.root) as seat:
        for key in "jyyyd":
            seat.monitor.post_message(Key(key, key))
        await seat.until(lambda: seat.monitor.return_code == 0)
    assert sum(record.accepted for record in morning.journal.task_records()) == 3


async def test_sending_back_goes_on_to_the_next(morning):
    async with seated(morning.root, (80, 24)) as seat:
        await seat.press("b", *"Go on", "enter")
        await seat.see("▌? claimed")
        await seat.until(lambda: any(morning.folder.inbox.glob("[0-9]*")))
        assert morning.commands() == [Command("send_back", "Go on", task_id=4)]


async def test_a_task_s_page_has_its_files_and_attempts(stage):
    stage.turn("progress", task_id=1, refused=True, reason="Only tests changed.")
    stage.turn("progress", task_id=1, reason="The check still fails.", usage=Usage(900, 0, 100))
    files = (ChangedFile("text.py", 12, 3), ChangedFile("deep/" * 30 + "slugs.py", 1))
    stage.task(TASK, "landed", attempt=2, proof="claimed", files=files, file_count=5, flags=("It changed old tests.",))
    async with seated(stage.root, (80, 24)) as seat:
        await seat.press("enter")
        await seat.see("Task 1 of 1", "text.py", "+12 -3", "deep/slugs.py", "and 3 more", "It changed old tests.")
        await seat.see("1  turns 1-2, 40 s, $0.07", "✗ refused  Only tests changed.", "still fails", "2  turn 3")
        await seat.see("no longer in the snapshots", "y accept", "b send back", "u undo")


async def test_a_key_that_cannot_act_on_the_task_says_why(stage):
    stage.task(ASKS, "parked")
    TaskFile(stage.task_file).update(lambda source: park(source, ASKS, "Which language?"))
    async with seated(stage.root) as seat:
        for key, why in {"y": "Answer it", "u": "None of its work", "b": "Answer it"}.items():
            await seat.press(key)
            await seat.see(why)
        TaskFile(stage.task_file).update(lambda source: reopen(source, ASKS, "French"))
        await seat.see("○ open", "Nothing is left to review.")
        await seat.press("escape", ":", *"accept", "enter")
        await seat.see("Select a task in the review first.")
    assert stage.commands() == []


async def test_read_only_decides_nothing(morning):
    async with seated(morning.root, read_only=True) as seat:
        await seat.press("down", "y", "b", "u")
        await seat.see("This monitor is read-only.")
        assert "accept" not in seat.text
    assert not any(record.accepted for record in morning.journal.task_records())


async def test_it_survives_every_size_and_having_no_task(stage):
    async with seated(stage.root) as seat:
        await seat.press("v", "enter", "tab", "y", "down", "right")
        await seat.see("No task has run yet.")
        stage.task("Trim the margins", "landed", proof="verified")
        await seat.see("Proven", "Trim the margins")
        for key in ("down", "enter", "?"):
            await seat.press(key)
            for size in ((12, 4), (200, 60), (60, 20)):
                await seat.pilot.resize_terminal(*size)
                assert seat.text.strip()
        await seat.see("In the review: accept")


async def test_the_meter_tells_of_busywork(stage):
    stage.set(unmoved=3, attempt=2, task_turns=5)
    async with seated(stage.root, (80, 24)) as seat:
        await seat.see("3 turns of edits have got the task no further.", "attempt 2, 5 turns")


async def test_the_demo_s_monitor_ends_on_the_review_and_still_says_what_it_is(stage):
    async with seated(stage.root, banner="The model is scripted.", ends_on_review=True) as seat:
        stage.task(DONE, "landed", proof="claimed")
        await seat.see("v review 1")
        stage.set(state="needs_human")
        await seat.see("REVIEW", "The model is scripted.")
