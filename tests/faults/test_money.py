"""The day's limits."""

import time
from datetime import datetime, timedelta

import pytest

from support.scripts import Answer, read, turn, write
from support.worker import FIXED, configure, run, shop, wait_for, working
from unstall.records import Usage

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
