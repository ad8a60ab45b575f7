"""When a task is repaired, started again or given up, from the evidence of its turns alone."""

from dataclasses import replace

from support.evidence import change, turn, wrote
from unstall.judge import Checked, judge, ladder
from unstall.judge.ladder import Limits, Standing
from unstall.judge.scores import read_score
from unstall.records import CheckResult

ORIGINAL = "rate = 0\n"


def steps(*answers, as_text=False, attempts=6, same_failure=False):
    """Plays wrong answers to price.py, each a rate or (rate, tests that pass). Returns the step after each."""
    standing, text, taken = Standing(), ORIGINAL, []
    for number, answer in enumerate(answers, 1):
        rate, passing = answer if isinstance(answer, tuple) else (answer, 0)
        before, text = text, f"rate = {rate}\n"
        output = f"{9 - passing} failed, {passing} passed in 0.01s\n"
        result = CheckResult("pytest", False, output, score=read_score(output))
        happened = [wrote("price.py")] + [change("price.py", before, text)] * (text != before)
        check = Checked(False, result, same_failure)
        evidence = turn("" if as_text else "DONE", *happened, check=check, offered=as_text)
        evidence = replace(evidence, turn=number, has_work=text != ORIGINAL)
        judgement = judge(evidence, standing.history)
        standing = ladder.advance(standing, standing.rung, evidence, judgement, 0)
        taken.append(ladder.decide(standing, evidence, judgement, Limits(25, attempts), 0).step)
        if taken[-1] == "try_again":
            goes_back = ladder.is_short(standing.attempt) and not standing.attempt.improved
            standing, text = ladder.next_attempt(standing, files_went_back=goes_back), ORIGINAL if goes_back else text
    return " ".join(taken)


def test_a_model_that_edits_in_text_starts_again_twice_repairs_once_and_stops():
    assert steps(1, 2, 3, 4, as_text=True) == "try_again try_again continue park"


def test_it_gets_no_repair_if_the_check_has_nothing_new_to_say():
    assert steps(1, 2, 3, as_text=True, same_failure=True) == "try_again try_again park"
    assert steps(1, 2, 3, same_failure=True) == "try_again try_again continue"


def test_code_that_comes_back_unchanged_is_a_failed_answer():
    assert steps(0, 0, 0, 0, as_text=True) == "try_again try_again continue park"


def test_a_model_with_tools_goes_on_while_its_answers_are_new():
    assert steps(1, 2, 3, 4, 5, 6) == "try_again try_again continue continue try_again continue"


def test_the_same_answer_to_every_fresh_start_still_gets_a_repair():
    assert steps(1, 1, 1) == "try_again try_again continue"


def test_a_repair_that_returns_to_a_failed_answer_ends_the_task():
    assert steps(1, 2, 3, 1) == "try_again try_again continue park"


def test_an_attempt_that_passes_more_tests_keeps_its_context():
    assert steps((1, 1), (2, 2), (3, 3), (4, 4), as_text=True) == "continue continue continue continue"


def test_a_lone_attempt_is_repaired_before_it_is_parked():
    assert steps(1, 2, as_text=True, attempts=1) == "continue park"
