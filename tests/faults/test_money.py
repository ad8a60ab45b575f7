"""The day's limits."""

import time
from datetime import date, datetime, timedelta

import pytest

from support.scripts import Answer, read, turn, write
from support.worker import FIXED, configure, run, shop, wait_for, working
from unstall.journal.folder import StateFolder
from unstall.journal.store import Journal
from unstall.records import Usage
from unstall.worker.budget import Budget
from unstall.worker.live_settings import LiveSettings

PRICED = ("--model", "gpt-5.4")
DEAR = Usage(input=1000, output=400_000)  # about six dollars


def step(number, usage=Usage(input=1000)):
    return turn("Going on.", Answer(calls=(write(f"part{number}.py", f"n = {number}\n"),), usage=usage))


@pytest.fixture(autouse=True)
def workspace(root):
    shop(root)


def test_the_default_limit_cuts_a_turn_and_outlasts_a_restart(root):
    calls = [Answer(calls=(write(f"part{n}.py", "n = 1\n"),), usage=DEAR) for n in range(5)]
    first = run(root, turn("DONE", *calls), step(9), flags=PRICED)
    assert first.code == 4 and len(first.server.requests) == 2 and not (root / "part1.py").exists()
    assert first.verdicts == ["error"] and "$10.00" in first.turns[0]["reason"] and first.turns[0]["meter"] == 0

    second = run(root, step(9), flags=PRICED)
    assert second.code == 4 and not second.server.requests
    assert "day_usd" in second.status.note and second.status.today.cost == pytest.approx(first.turns[0]["cost"])


def test_what_a_killed_turn_spent_still_counts(root):
    configure("day_usd = 5")
    paid = Answer(calls=(read("cart.py"),), usage=Usage(input=1000, output=300_000))
    with working(root, turn(Answer("Thinking", end="silence"), paid), flags=PRICED) as first:
        wait_for(lambda: len(first.server.requests) == 2)
        first.process.kill()
    second = run(root, step(1, Usage(input=1000, output=100_000)), step(2), flags=PRICED)
    assert second.code == 4 and len(second.server.requests) == 1


@pytest.mark.parametrize(("setting", "turns"), [("day_turns = 2", 2), ("day_tokens = 1500", 1)])
def test_a_limit_says_why_and_when_work_goes_on(root, setting, turns):
    configure(setting)
    with working(root, *map(step, range(5))) as worker:
        limit = worker.next(state="limit")
    assert setting.split()[0] in limit["note"] and len(worker.turns) == turns
    assert datetime.fromtimestamp(limit["next_beat"]).strftime("%H:%M") == "00:00"


def test_work_goes_on_at_midnight(root, monkeypatch):
    """The worker's time zone is one in which the day has only seconds left. A slow start gets a longer lead."""
    configure("day_turns = 1")
    assert run(root, step(0)).verdicts == ["progress"]
    for lead in (3, 15, 60):
        offset = (int(time.time()) + lead) % 86400
        monkeypatch.setenv("TZ", f"AAA+{timedelta(seconds=offset)}")
        with working(root, then=turn("DONE", write("cart.py", FIXED))) as worker:
            while (state := worker.next(event="state")["state"]) not in ("limit", "running"):
                pass
            if state == "limit":
                assert worker.next_turn()["verdict"] == "done"
                return
        shop(root)
    pytest.fail("The limit never held.")


def test_an_unknown_price_is_not_zero(root):
    worker = run(root, step(1))
    assert worker.turns[0]["cost"] is None and worker.turns[0]["input_tokens"] == 2000


def test_a_subscription_has_no_dollar_limit(root):
    configure("subscription = true")
    worker = run(root, *(step(n, DEAR) for n in range(3)), flags=PRICED)
    assert worker.verdicts == ["progress"] * 3 and worker.status.day_usd is None


def test_no_call_is_made_outside_the_active_hours(root):
    start, end = (datetime.now() + timedelta(hours=hours) for hours in (2, 3))
    configure(f'active_hours = "{start:%H:%M}-{end:%H:%M}"')
    with working(root, step(1)) as worker:
        waiting = worker.next(state="waiting")
    assert "active hours" in waiting["note"] and not worker.server.requests
    assert f"{datetime.fromtimestamp(waiting['next_beat']):%H:%M}" == f"{start:%H:%M}"


def test_a_cut_stream_counts_and_is_not_sent_again_past_the_limit(root):
    configure("day_tokens = 500")
    with working(root, then=Answer("Half of it. " * 200, end="drop"), flags=("--until-done",)) as worker:
        assert worker.wait() == 4
    assert len(worker.server.requests) == 1 and worker.turns[0]["output_tokens"] > 500


def test_a_stream_that_goes_on_and_on_is_ended_by_the_limit_and_counted(root):
    configure("day_tokens = 5000")
    worker = run(root, Answer(("word" * 50 + " ") * 200, end="silence"), step(1))
    assert worker.code == 4 and "day_tokens" in worker.turns[0]["reason"]
    assert worker.turns[0]["input_tokens"] + worker.turns[0]["output_tokens"] == worker.status.today.uncached >= 5000


def budget_of(root):
    return Budget(LiveSettings(root, {}), Journal(StateFolder.of(root)), lambda: True)


def test_a_response_counts_on_its_own_day_and_after_a_restart(root, monkeypatch):
    budget = budget_of(root)
    budget.spend(Usage(100, cost=11))
    assert budget.overspent()

    class Tomorrow(date):
        today = staticmethod(lambda: date.today() + timedelta(days=1))

    monkeypatch.setattr("unstall.worker.budget.date", Tomorrow)
    budget.spend(Usage(100, cost=6))
    assert not budget.overspent()
    budget.expect(Usage(100, cost=4))
    assert "day_usd" in budget_of(root).overspent()


@pytest.mark.parametrize(("setting", "paid_for"), [("", 4), ("total_day_usd = 17", 2), ("day_usd = 100", 5)])
def test_all_workspaces_share_a_limit(root, setting, paid_for):
    configure(setting)
    budgets = [budget_of(root / str(number)) for number in range(5)]
    for budget in budgets:
        if not budget.reached():
            budget.spend(Usage(100, cost=9))
    assert sum(bool(budget.usage.cost) for budget in budgets) == paid_for
    assert ("total_day_usd" in budgets[0].reached()) == (paid_for < 5)
