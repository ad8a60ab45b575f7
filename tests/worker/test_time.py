from datetime import datetime

import pytest

from support.evidence import judgements, ran, turn
from unstall.judge import ladder
from unstall.worker.budget import next_active
from unstall.worker.schedule import poll_delay, retry_delay


@pytest.mark.parametrize(
    ("hours", "opening"),
    [
        ("", None),
        ("9:00-17:00", None),
        ("00:00-00:00", None),
        ("11:00-06:00", None),
        ("22:00-06:00", datetime(2027, 1, 2, 22)),
        ("06:00-12:00", datetime(2027, 1, 3, 6)),
    ],
)
def test_active_hours(hours, opening):
    assert next_active(hours, datetime(2027, 1, 2, 12)) == opening


def test_delays_grow_and_are_capped():
    assert [poll_delay(waits, 0) for waits in (1, 2, 3, 5000)] == [1, 2, 4, 600]
    assert [retry_delay(failures, None) for failures in (1, 2, 3, 5000)] == [1, 2, 4, 300]
    assert [retry_delay(1, 0), retry_delay(1, 900), retry_delay(20, 1)] == [1, 900, 300]


def test_a_wait_is_parked_after_an_hour_and_uses_up_no_turns():
    standing, evidence = ladder.Standing(), turn("WAITING: the build", ran("cat status", "building"))
    [judgement] = judgements(evidence)
    decisions = []
    for now in (1, 1800, 3601):
        standing = ladder.advance(standing, "heartbeat", evidence, judgement, now)
        decisions.append(ladder.decide(standing, evidence, judgement, ladder.Limits(turns=1, attempts=1), now))
    assert [decision.step for decision in decisions] == ["continue", "continue", "park"]
    assert "the build" in decisions[2].why
