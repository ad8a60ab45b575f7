"""What the first release stored opens whole."""

import json
import shutil
import sqlite3
import time
from contextlib import closing
from pathlib import Path

import pytest

from support.core import Core
from support.scripts import edit, turn, write
from support.worker import unstall
from unstall.errors import UnstallError
from unstall.journal import client, migration
from unstall.journal.folder import StateFolder
from unstall.journal.store import Journal

STORED = Path(__file__).with_name("format1")
CART = "def total(prices):\n    return sum(prices)\n"


@pytest.fixture(autouse=True)
def folder(root):
    folder = StateFolder.of(root)
    for source, target in (STORED / "workspace", root), (STORED / "state", folder.path):
        shutil.copytree(source, target, dirs_exist_ok=True)
    for path in root.iterdir():
        path.chmod(0o644)
    folder.status.write_text(folder.status.read_text().replace("/tmp/example/shop", str(root)))
    return folder


def test_the_history_and_the_spend(root, folder):
    turns = [json.loads(line) for line in unstall("history", root, "--json").stdout.splitlines()]
    assert [turn["verdict"] for turn in turns] == ["bookkeeping", "done", "blocked", "progress", "blocked"]
    assert (turns[1]["verified"], turns[1]["proof"]) == (True, "verified")
    with closing(Journal(folder)) as journal:
        assert "+def refund" in journal.detail(4).diff
        assert journal.totals_since(0).usage.cost == pytest.approx(0.02925)


async def test_todays_spend_still_counts_against_the_limit(root, folder):
    with closing(sqlite3.connect(folder.journal)) as journal, journal:
        journal.execute("UPDATE turns SET started = ?", (time.time(),))
    async with Core(root, day_usd=0.02) as core:
        await core.tell("resume")
        assert "`day_usd`" in (await core.why_idle()).note


async def test_a_kept_version_has_the_number_that_its_warning_gave(root):
    async with Core(root) as core:
        await core.tell("restore", version=1)
        assert "Fact number 19" in core.text("MEMORY.md")


def test_the_held_work_can_be_seen_and_rolled_back_with_no_worker(root):
    record = client.find_record(client.task_records(root), "refunds")
    assert record.holding and "+def refund" in client.task_diff(root, record)
    assert "tax.py" in unstall("rollback", root, input="y\n").stdout
    assert ((root / "cart.py").read_text(), (root / "tax.py").exists()) == (CART, False)


async def test_the_run_stays_held_and_the_parked_tasks_go_on_once_answered(root):
    async with Core(root) as core:
        assert "held" in (await core.why_idle()).note
        await core.tell("answer", task="Add refunds to cart.py", text="Euros")
        done = await core.play(turn("DONE", edit("cart.py", "amount = 0", "return amount")))
        assert (done.number, done.proof, core.record("refunds").file_count) == (6, "verified", 2)
        assert "in cents" in core.prompt
        await core.tell("answer", task="Choose a name", text="Shop")
        assert (await core.play(turn("DONE", write("NAME", "Shop\n")))).task_id == core.record("a name").id


def test_a_migration_that_is_cut_off_runs_again(root, folder, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(migration, "_states", lambda *_: (_ for _ in ()).throw(KeyboardInterrupt))
        Journal(folder)
    assert [record.text for record in client.task_records(root)] == ["Choose a name", "Add refunds to cart.py"]
    assert client.kept_content(root, 1)[0] == "MEMORY.md"


def test_nothing_is_migrated_under_a_worker_of_the_first_release(folder):
    folder.status.write_text(folder.status.read_text().replace('"stopped"', '"resting"'))
    with folder.held(), pytest.raises(UnstallError, match="older unstall"):
        Journal(folder)
