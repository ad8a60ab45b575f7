"""The first-run page, and which worker is started. The real one is started in test_real_terminal.py."""

import subprocess
import sys

import pytest

from support.stage import TASK, TASKS, seated
from unstall.app.screens.welcome import project_folder
from unstall.journal.folder import StateFolder


@pytest.fixture
def started(root, monkeypatch):
    """Each start's command and flags. The process that stands in for the worker fails as one does."""
    starts = []

    def start_worker(root, flags, command):
        starts.append((command, flags))
        with StateFolder.of(root).log.open("wb") as log:
            return subprocess.Popen([sys.executable, "-c", "exit('Error: Set the key first.')"], stderr=log)

    monkeypatch.setattr("unstall.app.session.start_worker", start_worker)
    (root / "TASKS.md").write_text(TASKS)
    return starts


async def test_a_damaged_journal_is_rebuilt_on_the_way_in(root, started):
    StateFolder.of(root).create()
    StateFolder.of(root).journal.write_text("junk" * 2000)
    async with seated(root) as seat:
        await seat.see(TASK)
    assert (StateFolder.of(root).path / "journal.db.damaged").exists()


async def test_the_first_run_waits_for_a_key_and_later_ones_do_not(root, started):
    async with seated(root, flags={"check": "make lint"}) as seat:
        await seat.see(TASK, "gpt-5.4", "~/code/textutil", "make lint", "-k address", "confined", "$10.00")
        await seat.press("p", "y", "q")
    assert started == []
    async with seated(root) as seat:
        await seat.press("enter")
        await seat.see("FAILED", "Set the key first.")
    async with seated(root) as seat:
        await seat.see("Set the key first.")
    assert started == [("run", {})] * 2


async def test_the_first_run_page_says_what_will_not_be_checked_or_run(root, started):
    (root / "Makefile").write_text("test:\n\tsh tests.sh\n")
    (root / "TASKS.md").write_text(TASKS + "\n```\n- [ ] An example\n```\n")
    async with seated(root, (80, 24)) as seat:
        await seat.see("make test  found in the project", "1 of 3 tasks has no check", "left out line 14: ")


@pytest.mark.parametrize("key", ["y", "enter"])
async def test_the_active_project_is_offered_and_the_answer_remembered(root, started, key):
    (root.parent / "shop").mkdir()
    (root / "TASKS.md").write_text(TASKS.replace("text utilities", "the shop (~/code/shop)"))
    async with seated(root) as seat:
        await seat.see("ACTIVE_PROJECT names ~/code/shop")
        await seat.press(key)
    async with seated(root) as seat:
        await seat.see("FAILED")
    assert started == [("run", {"project": (str(root.parent / "shop"),)} if key == "y" else {})] * 2


@pytest.mark.parametrize("project", ["text utilities", "~", "/", "src", ".", "~nobody-here/x", "a\0b", "x" * 5000])
def test_what_is_no_project_folder(root, project):
    (root / "src").mkdir()
    assert project_folder(project, root) is None


async def test_watching_needs_no_task_file_and_no_first_run_page(root, started):
    (root / "TASKS.md").unlink()
    async with seated(root, flags={"agent": "codex"}, watching=True) as seat:
        await seat.until(lambda: started)
    assert started == [("watch", {"agent": "codex", "headless": True})]


async def test_read_only_starts_nothing(root, started):
    async with seated(root, read_only=True) as seat:
        await seat.see("STOPPED", "read-only", TASK)
    assert started == []
