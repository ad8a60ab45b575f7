from dataclasses import replace

from support.evidence import change, check, judgements, ran, read, turn
from unstall.judge.lessons import remember

DIAGNOSIS = "The total is wrong because int() cuts 28.999 down to 28."
FIX = change("price.py", "return int(amount)\n", "return math.ceil(amount)\n")


def told(*turns):
    lessons = ()
    for number, (evidence, judgement) in enumerate(zip(turns, judgements(*turns), strict=True), 1):
        lessons = remember(lessons, replace(evidence, turn=number), judgement)
    return "\n".join(lessons)


def test_a_diagnosis_is_kept_with_its_sources():
    first = turn(f"{DIAGNOSIS} I will fix it next.", read("price.py", "x = 1"), ran("python try.py", "28.999"))
    assert told(first, turn("Ready to begin the work.")) == f"Read price.py\n$ python try.py\n28.999\n{DIAGNOSIS}"


def test_a_rejected_claim_and_its_code_are_dropped():
    reply = "Rounding up is what the tests want.\n```\nreturn math.ceil(amount)\n```\nDONE"
    assert not told(turn(reply, FIX, ran("cat price.py", "return math.ceil(amount)"), check=check(False, False)))


def test_a_failed_fix_keeps_its_diagnosis_but_not_its_code():
    reply = f"{DIAGNOSIS} So it calls ceil instead. The rounding is fixed."
    assert told(turn(reply, FIX, check=check(False, False))) == DIAGNOSIS


def test_a_sentence_that_turns_repeat_is_dropped():
    turns = [turn(f"The next step is confirmed, as of look {n}.", read(f"m{n}.py", f"x = {n}")) for n in range(7)]
    for count in range(2, 8):
        assert "confirmed" not in told(*turns[:count])


def test_a_diagnosis_outlasts_much_output():
    experiments = [turn("", ran(f"python try.py {n}", f"row {n} " * 50)) for n in range(30)]
    lessons = told(turn(DIAGNOSIS, read("price.py", "x = 1")), *experiments)
    assert DIAGNOSIS in lessons
    assert "try.py 29" in lessons
    assert len(lessons) < 2500
