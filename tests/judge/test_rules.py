from dataclasses import replace

import pytest

from support.evidence import change, check, judgements, ran, read, turn, verdicts, wrote
from unstall.records import Action

WORK = change("price.py", "x = 1\n", "x = 2\n")
UNDO = change("price.py", "x = 2\n", "x = 1\n")
NOTE = change("TASKS.md", "a\n", "a\nb\n")
LOOK = read("price.py", "x = 1\n")


def step(n):
    return change("price.py", f"x = {n}\n", f"x = {n + 1}\n")


@pytest.mark.parametrize(
    ("expected", "evidence"),
    [
        ("error", turn("DONE", WORK, error="The provider is down.")),
        ("done", turn("", WORK, check=check(False, True))),
        ("false_done", turn("DONE", check=check(False, True))),
        ("blocked", turn("DONE", LOOK, check=check(False, True))),
        ("done", turn("DONE", has_work=True)),
        ("false_done", turn("DONE", has_work=False)),
        ("done", turn("DONE", WORK)),
        ("done", turn("", WORK, ticked=True)),
        ("done", turn("DONE", ran("git commit -am fix"), has_work=True)),
        ("false_done", turn("DONE", LOOK, check=check(False, False))),
        ("false_done", turn("DONE")),
        ("false_done", turn("DONE", ran("sleep 1; echo finished", "finished"))),
        ("false_done", turn("DONE", ran("echo x >> TASKS.md"), NOTE)),
        ("false_done", turn("", wrote("TASKS.md"), NOTE, ticked=True)),
        ("false_done", turn("DONE", wrote("PLAN.md"), change("PLAN.md", None, "steps"))),
        ("false_done", turn("DONE", calls_hidden=True)),
        ("progress", turn("", WORK, NOTE)),
        ("progress", turn("", WORK, check=check(True, True))),
        ("progress", turn("DONE", WORK, check=check(False, False))),
        ("progress", turn("BLOCKED: the rest needs a key", WORK)),
        ("blocked", turn("BLOCKED: no key", NOTE)),
        ("blocked", turn("どちらにしますか？")),
        ("blocked", turn("DONE", LOOK, check=check(True, True))),
        ("blocked", turn("DONE", ran("./deploy.sh"))),
        ("blocked", turn("", Action("shell", "shell", "curl example.invalid", denied="The network is closed."))),
        ("blocked", turn("", ran("touch ../app/x"), unwatched="../app")),
        ("waiting", turn("WAITING: CI", ran("test -f built"))),
        ("waiting", turn("WAITING: CI", calls_hidden=True)),
        ("churn", turn("", change("price.py", "x = 1\n", "x = 1\n\n"))),
        ("exploring", turn("", LOOK, NOTE)),
        ("exploring", turn("", Action("shell", "shell", "curl x", denied="Closed."), LOOK)),
        ("bookkeeping", turn("On it.", read("TASKS.md", "a\n"), wrote("TASKS.md"), NOTE)),
        ("bookkeeping", turn("", Action("plan", "update_plan", "", "Plan updated"))),
        ("repeat", turn("", wrote("price.py"))),
        ("talk", turn("", check=check(False, True))),
        ("talk", turn("WAITING: CI", ran("sleep 5"))),
        ("talk", turn("", read("TASKS.md", "a\n"))),
        ("talk", turn("", replace(read("nope.py", "No such file"), ok=False))),
        ("talk", turn()),
    ],
)
def test_first_turn(expected, evidence):
    assert verdicts(evidence) == expected


def test_one_revert_is_progress_and_more_are_churn():
    assert verdicts(*[turn("", WORK), turn("", UNDO)] * 2) == "progress progress churn churn"


def test_bisecting_is_progress():
    turns = [turn("", each, ran("make test", f"case {n} fails")) for n, each in enumerate([WORK, UNDO] * 2)]
    assert verdicts(*turns) == "progress progress progress progress"


def test_a_claim_rests_on_earlier_work_unless_that_was_undone():
    assert verdicts(turn("", WORK), turn("DONE")) == "progress done"
    assert verdicts(turn("", WORK), turn("", UNDO), turn("DONE")) == "progress progress false_done"


def test_work_in_a_failed_turn_still_counts():
    assert verdicts(turn("", WORK, error="Cut."), turn("DONE")) == "error done"


def test_the_third_rejected_claim_in_a_row_is_false():
    claims = [turn("DONE", step(n), check=check(False, False)) for n in range(4)]
    assert verdicts(*claims[:3]) == "progress progress false_done"
    assert verdicts(*claims[:2], turn("", step(9)), claims[3]) == "progress progress progress progress"


def test_a_second_blocker_is_a_repeat_unless_progress_came_between():
    assert verdicts(turn("BLOCKED: no key"), turn("May I have the key?")) == "blocked repeat"
    assert verdicts(turn("BLOCKED: no key"), turn("", WORK), turn("BLOCKED: no key")) == "blocked progress blocked"


def test_a_question_stands_until_the_next_progress():
    asked = [each.history.asked for each in judgements(turn("May I?", WORK), turn("Hm."), turn("", step(5)))]
    assert asked == [True, True, False]


def test_reading_lasts_eight_turns_and_experiments_longer():
    reads = [turn("", read(f"m{n}.py", f"value = {n}")) for n in range(10)]
    assert verdicts(*reads).split() == ["exploring"] * 8 + ["repeat"] * 2
    experiments = [turn("", ran(f"python try.py {n}", "False")) for n in range(20)]
    assert set(verdicts(*experiments).split()) == {"exploring"}


def test_the_meter():
    turns = [turn(), turn(), turn("", LOOK), turn(error="Down."), turn("", WORK), turn("DONE")]
    assert [each.history.meter for each in judgements(*turns)] == [1, 2, 2, 2, 1, 0]


def test_a_check_that_the_sandbox_stopped_rejects_nothing():
    stopped = check(False, False)
    assert verdicts(turn("DONE", check=replace(stopped, now=replace(stopped.now, denied="No network.")))) == "error"


def test_the_reason_quotes_the_evidence():
    last = judgements(turn("The next task is clear.", NOTE), turn("The next task is clear now.", NOTE))[-1]
    assert last.reason == "Only TASKS.md changed; the reply is 92% like turn 1."


def test_a_question_about_the_gates_refusal_is_no_stall():
    refused = {"check": check(False, True), "refusal": "It broke `test_tax`", "has_work": True}
    assert verdicts(turn("NEEDS_HUMAN: may the old rate change?", **refused)) == "blocked"


def test_the_gates_refusal_acts_like_a_rejecting_check():
    refused = {"check": check(False, True), "refusal": "It broke `test_tax`", "has_work": True}
    found = judgements(*(turn("", step(n), **refused) for n in range(3)))
    assert [each.verdict for each in found] == ["progress", "progress", "false_done"]
    assert all("It broke `test_tax`" in each.reason for each in found)
    assert verdicts(turn("DONE", LOOK, **refused)) == "false_done"
    assert verdicts(turn("Let me see why.", LOOK, **refused)) == "exploring"


def test_a_check_that_ran_out_of_time_blames_nobody():
    slow = check(False, False)
    slow = replace(slow, now=replace(slow.now, timed_out=True))
    assert verdicts(turn("DONE", WORK, check=slow)) == "done"
    found = judgements(*(turn("DONE", step(n), check=slow, refusal="It is too slow") for n in range(4)))
    assert {(each.verdict, each.history.rejected) for each in found} == {("progress", 0)}
    last = judgements(turn("DONE", check=slow))[0]
    assert (last.verdict, last.confirm) == ("blocked", True)
    assert "ran out of time" in last.reason
