import fcntl
import os
import sqlite3
from contextlib import closing

import pytest

from unstall.errors import UnstallError
from unstall.journal.folder import StateFolder
from unstall.journal.inbox import Command, anyone_attached, attached, receive, send
from unstall.journal.status import Status, read_status, write_status
from unstall.journal.store import FORMAT, Journal
from unstall.records import Detail, TaskRecord, Turn, Usage


@pytest.fixture
def folder(root):
    return StateFolder.of(root)


@pytest.fixture
def journal(folder):
    with closing(Journal(folder)) as opened:
        yield opened


def test_search_takes_text_as_text(journal):
    for number, task in enumerate(["Größe 100%", "it's _x_", "other"], 1):
        journal.record(Turn(number, 0, task, "heartbeat", "talk" if number == 2 else "progress"))
    assert [journal.matching(text) for text in ("GRÖSSE", "%", "'s _", "talk")] == [[1], [1], [2], [2]]
    assert (journal.stall_after(1), journal.stall_before(2)) == (2, None)


def test_an_unknown_cost_is_not_zero(journal):
    journal.record(Turn(1, 5, "a", "heartbeat", "talk", usage=Usage(10, 4, 2)))
    assert journal.totals_since(0).usage == Usage(10, 4, 2, None)


def test_pruning_drops_old_details_and_keeps_verdicts(journal):
    for number in range(1, 101):
        journal.record(Turn(number, 0, "a", "heartbeat", "talk"), Detail(diff="x" * 20_000))
    journal.prune(1_000_000)
    assert len(list(journal.turns())) == 100
    assert journal.detail(1) is None
    assert 30 < sum(bool(journal.detail(number)) for number in range(1, 101)) <= 50


def test_the_oldest_turns_go_in_the_end_with_the_tasks_that_they_finished(journal):
    for task_id, outcome in enumerate(("landed", "parked", "landed"), 1):
        journal.save_task(TaskRecord(task_id, "A task", outcome))
    for number in range(1, 701):
        journal.record(Turn(number, 0, "A task", "heartbeat", "talk", task_id=min(number, 3)))
    journal.prune(1_000_000)
    assert (journal.first_number(), journal.last_number(), len(list(journal.turns()))) == (201, 700, 500)
    assert [record.id for record in journal.task_records()] == [2, 3]


def test_dropping_one_turn_from_a_full_journal_does_not_read_the_others(journal):
    with journal.transaction():
        for number in range(1, 2002):
            journal.record(Turn(number, 0, "A task", "heartbeat", "talk", task_id=number))
    steps = []
    journal._db.set_progress_handler(lambda: steps.append(1), 1)
    journal.prune(4_000_000)
    assert journal.first_number() == 2 and len(steps) < 1000


def test_someone_who_looks_for_the_worker_is_not_taken_for_one(folder):
    with folder.held():
        assert folder.has_worker()
    with folder.lock.open("a+b") as looked_at:
        fcntl.flock(looked_at, fcntl.LOCK_SH)
        assert not folder.has_worker()


def test_what_killed_processes_left_is_removed(folder):
    folder.create()
    litter = [folder.monitors / "7", folder.status.with_name(".status.json.7")]
    with attached(folder):
        for path in (*litter, *folder.monitors.iterdir()):
            path.touch()
            os.utime(path, (0, 0))
        folder.remove_litter()
        assert anyone_attached(folder) and not any(path.exists() for path in litter)


def test_a_newer_format_is_refused_untouched(folder, journal):
    with closing(sqlite3.connect(folder.journal)) as db:
        db.execute(f"PRAGMA user_version = {FORMAT + 1}")
    with pytest.raises(UnstallError, match="newer unstall"):
        Journal(folder)


def test_a_damaged_journal_is_named(folder):
    folder.create()
    folder.journal.write_text("not a database " * 100)
    with pytest.raises(UnstallError, match=r"journal\.db"):
        Journal(folder)


def test_a_dead_workers_status_reads_as_stopped(folder, root):
    with folder.held():
        write_status(folder, Status(str(root), "running"))
        assert read_status(folder).state == "running"
    assert read_status(folder).state == "stopped"


def test_commands_arrive_in_order_and_once(folder):
    with pytest.raises(UnstallError, match="No worker"):
        send(folder, Command("pause"))
    with folder.held():
        commands = [Command("say", str(number)) for number in range(20)]
        for command in commands:
            send(folder, command)
        assert list(receive(folder)) == commands
        assert not list(receive(folder))
