"""A state folder that is damaged, or deleted."""

import json
import shutil
import sqlite3
from contextlib import closing

import pytest
from click.testing import CliRunner

from support.scripts import Answer, turn, write
from support.worker import FIXED, run, shop, wait_for, working
from unstall.cli import main
from unstall.database import Damaged
from unstall.journal.folder import StateFolder
from unstall.journal.rebuilding import rebuild_damaged
from unstall.journal.store import Journal
from unstall.records import Detail, TaskRecord, Turn, Version
from unstall.workspace.store import Store

PAGE = 4096
STEP = turn("Going on.", write("part.py", "n = 1\n"))
SOLVE = turn("DONE", write("cart.py", FIXED))


def junk(data):
    return b"junk" * 2000


def cut_short(data):
    return data[: len(data) * 3 // 4]


def hole(data):
    middle = len(data) // PAGE // 2 * PAGE
    return data[:middle] + b"\xff" * 8 * PAGE + data[middle + 8 * PAGE :]


def garbled_row(data):
    return data.replace(b'"number":700,', b'"number":\xff\xff\xff,')


def damage(path, how):
    path.write_bytes(how(path.read_bytes()))


def invoke(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


@pytest.mark.parametrize(("how", "least"), [(junk, 0), (cut_short, 500), (hole, 900), (garbled_row, 999)])
def test_a_damaged_journal_is_named_and_then_rebuilt_from_what_can_be_read(root, how, least):
    folder = StateFolder.of(root)
    with closing(Journal(folder)) as journal, journal.transaction():
        journal.save_task(TaskRecord(1, "Sum it", "parked", shelved=True))
        journal.save("paused", True)
        for number in range(1, 1001):
            journal.record(Turn(number, number, "Sum it", "heartbeat", "talk"), Detail("The prompt."))
    damage(folder.journal, how)

    history = invoke("history", root)
    assert history.exit_code == 1 and f"{folder.journal} is damaged" in history.output
    assert "`unstall run` rebuilds it" in history.output
    (told,) = rebuild_damaged(folder)
    assert "journal.db.damaged" in told and not rebuild_damaged(folder)
    with closing(Journal(folder)) as journal:
        journal.require_whole()
        turns = list(journal.turns())
        assert sum(each.verdict == "talk" for each in turns) >= least
        assert [each.number for each in turns] == list(range(1, len(turns) + 1))
        assert not least or (journal.load("paused", bool) and journal.task_record(1).shelved and journal.detail(1))


def test_a_reader_of_the_old_file_marks_nothing_and_follows_the_new_one(root):
    folder = StateFolder.of(root)
    with closing(Journal(folder)) as journal:
        for number in (699, 700, 701):
            journal.record(Turn(number, 0, "Sum it", "heartbeat", "talk"))
    damage(folder.journal, garbled_row)
    with closing(Journal(folder)) as reader:
        for is_rebuilt in (False, True):
            with pytest.raises(Damaged):
                reader.turn(700)
            assert bool(rebuild_damaged(folder)) != is_rebuilt
        reader.follow_replacement()
        assert "was lost" in reader.turn(700).reason


def test_a_running_worker_rebuilds_what_another_command_finds_damaged(root):
    shop(root)
    with working(root, Answer("Thinking", end="silence"), SOLVE, flags=("--until-done",)) as worker:
        wait_for(lambda: worker.server.requests)
        with closing(sqlite3.connect(worker.folder.snapshots)) as connection, connection:
            connection.execute("INSERT INTO contents VALUES ('spoilt', 4, x'00112233')")
        assert "snapshots.db is damaged" in invoke("doctor", root, "--sandbox", "off").output
        assert "is rebuilt" in worker.next(state="starting")["note"] and worker.wait() == 0
    assert worker.verdicts == ["error", "done"]


def test_a_damaged_version_is_never_restored_and_the_others_are_saved(root):
    folder = StateFolder.of(root)
    folder.create()
    with closing(Store(folder.snapshots)) as store:
        spoilt, sound = (store.keep("a.py", text, 1, "replaced") for text in (b"the first text", b"another text"))
    damage(folder.snapshots, lambda data: data.replace(b"the first text", b"the worst text"))
    with closing(Store(folder.snapshots)) as store, pytest.raises(Damaged, match=r"snapshots\.db"):
        store.data(store.revision(spoilt).before)
    assert "1 earlier version of files" in rebuild_damaged(folder)[0]
    with closing(Store(folder.snapshots)) as store:
        assert [store.data(each.before) for each in store.restorable()] == [b"another text"]
        assert store.latest == sound and store.data(Version("none")) is None


@pytest.mark.parametrize("name", ["journal.db", "snapshots.db"])
def test_doctor_names_the_damage_and_a_run_goes_on_with_the_task(root, name):
    shop(root)
    first = run(root, STEP)
    whole = (first.folder.path / name).read_bytes()
    damage(first.folder.path / name, junk)
    findings = json.loads(invoke("doctor", root, "--json", "--sandbox", "off").stdout)["findings"]
    assert any(name in each["text"] and "unstall run" in each["fix"] for each in findings if each["level"] == "fail")

    # A worker finds the damage by itself too.
    (first.folder.path / f"{name}.needs-rebuilding").unlink()
    with working(root, SOLVE, flags=("--until-done",)) as second:
        assert name in second.next(state="starting")["note"] and second.wait() == 0
    assert second.turns[-1]["verified"] and (first.folder.path / f"{name}.damaged").read_bytes() == junk(whole)
    assert second.status.today.input == sum(each["input_tokens"] for each in (*first.turns, *second.turns))


def test_a_worker_whose_state_is_deleted_stops_before_another_starts(root):
    shop(root)
    with working(root, Answer("Thinking", end="silence")) as first:
        wait_for(lambda: first.server.requests)
        shutil.rmtree(first.folder.path)
        with working(root, SOLVE, flags=("--until-done",)) as second:
            second.next(state="running")
            assert first.status.pid == second.process.pid
            assert (first.wait(), second.wait()) == (1, 0)
    assert "deleted or replaced" in first.errors and len(first.server.requests) == 1
    assert second.turns[-1]["verified"]
