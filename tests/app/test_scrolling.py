"""A long diff in the review, and the lines that its pager keeps from one key to the next."""

import gc

import pytest
from textual.strip import Strip

from support.stage import seated
from unstall.app.diff import layout
from unstall.app.panels.task_record import TaskPager
from unstall.records import Change, ChangedFile, Version
from unstall.workspace.store import Store

NAMES = ("first", "second", "third")
LINES = 1000


@pytest.fixture
def long_diff(stage):
    store = Store(stage.folder.snapshots)
    sources = {f"{name}.py": "".join(f"{name}_{n} = {n}\n" for n in range(1, LINES + 1)) for name in NAMES}
    changes = [Change(path, "work", None, Version(store.put(text.encode()))) for path, text in sources.items()]
    store.save_patch(stage.journal.next_task_id(), changes)
    store.close()
    files = tuple(ChangedFile(path, LINES) for path in sources)
    stage.task("Number the lines", "landed", proof="claimed", files=files, file_count=len(files))
    return stage


async def open_diff(seat):
    await seat.press("enter")
    await seat.see("Task 1 of 1", "first_1 = 1")
    return seat.monitor.screen.query_one(TaskPager)


def painted(pager):
    return [list(strip) for strip in pager.render_lines(pager.outer_size.region)]


async def test_lines_that_were_kept_look_like_ones_painted_afresh(long_diff):
    async with seated(long_diff.root, (80, 24)) as seat:
        pager = await open_diff(seat)
        for key in ("j", "space", "k", "T", "tab", "G", "g"):
            before = painted(pager)
            await seat.press(key)
            await seat.until(lambda before=before: painted(pager) != before)
            await seat.pilot.pause()
            kept = painted(pager)
            pager.notify_style_update()
            assert kept == painted(pager), key
        await seat.pilot.resize_terminal(100, 24)
        assert {len(line) for line in seat.text.split("\n") if "first_1 " in line} == {100}


async def test_each_page_that_a_key_can_reach_is_coloured_before_that_key(long_diff, monkeypatch):
    async with seated(long_diff.root, (80, 24)) as seat:
        pager = await open_diff(seat)
        for move, text in [("G", "third_1000 "), ("g", "first_1 "), ("tab", "first_9 "), ("tab", "second_1 ")]:
            await seat.until(lambda: not any(worker.node is pager for worker in seat.monitor.workers))
            with monkeypatch.context() as patch:
                patch.setattr(layout, "coloured", lambda _: pytest.fail("A key had to wait for colours."))
                patch.setattr(pager, "_colour_ahead", lambda: None)
                await seat.press(move)
                await seat.see(text)
            pager.go_to(pager.top)


async def test_scrolling_leaves_no_lines_for_the_garbage_collector(long_diff):
    def lines_alive():
        return sum(isinstance(each, Strip) for each in gc.get_objects())

    async with seated(long_diff.root, (80, 24)) as seat:
        await open_diff(seat)
        gc.collect()
        gc.disable()
        try:
            before = lines_alive()
            for _ in range(5):
                await seat.press("space")
                assert "first_" in seat.text
            assert lines_alive() - before < 24
        finally:
            gc.enable()
