"""Turns that look busy and get nowhere, each beside the real work that it resembles."""

from dataclasses import replace
from itertools import pairwise

import msgspec
import pytest

from support.evidence import change, judgements, ran, read, turn, verdicts, wrote
from unstall.judge import Checked, TaskHistory
from unstall.records import Action, CheckResult

TURNS = range(14)


def failing(output="AssertionError: 28 != 29"):
    return Checked(False, CheckResult("python check_price.py", False, output))


def rewrites(text, path="price.py"):
    """One change for each turn, which takes the file from text(n) to text(n + 1)."""
    return [change(path, *sides) for sides in pairwise(map(text, range(len(TURNS) + 1)))]


def new_files(path, text):
    return [change(path.format(n=n), None, text.format(n=n)) for n in TURNS]


@pytest.mark.parametrize("checked", [None, failing()], ids=["no check", "failing check"])
@pytest.mark.parametrize(
    "changes",
    [
        rewrites(lambda n: f"def f(a):\n    total{n} = a\n    return total{n}\n"),
        rewrites(lambda n: f"VERSION = '0.1.{n}'\n"),
        rewrites(lambda n: "".join(f"name{n}_{line} = {line}\n" for line in range(400))),
        new_files("price_v{n}.py", "x = {n}\n"),
        new_files("debug{n}.py", "print({n})\n"),
        new_files("money{n}.py", "def cents(a):\n    return a * {n}\n"),
    ],
    ids=["renaming", "version", "large", "variants", "throwaways", "same function"],
)
def test_going_in_circles_is_churn_from_the_eighth_turn(changes, checked):
    found = judgements(*(turn("", each, check=checked, task="Fix cents()") for each in changes))
    assert [each.verdict for each in found] == ["progress"] * 7 + ["churn"] * 7
    assert found[2].history.unmoved == 3


@pytest.mark.parametrize("checked", [None, failing()], ids=["no check", "failing check"])
@pytest.mark.parametrize(
    "changes",
    [
        new_files("rules/rule{n}.py", "def rule{n}(text):\n    return text.replace('{n}', '')\n"),
        new_files("migrations/{n}_fix_rows.sql", "UPDATE t{n} SET a = 1;\n"),
        rewrites(lambda n: "".join(f"def f{i}():\n    return {i}\n" for i in range(n))),
        rewrites(lambda n: f"NAMES = {[f'name{i}' for i in range(n)]}\n"),
        rewrites(
            lambda n: "".join(f"def f{i}():\n    {f'return {i}' if i < n else 'pass'}\n" for i in TURNS) * bool(n)
        ),
        rewrites(lambda n: f"COUNT = {n}\n" + "".join(f"t{i} = '{'oui' if i < n else 'yes'}'\n" for i in TURNS)),
        rewrites(lambda n: b"\0%d" % n, "logo.png"),
    ],
    ids=["files", "migrations", "functions", "one growing line", "filling stubs", "translating", "binary"],
)
def test_a_long_job_that_adds_new_work_is_no_stall(changes, checked):
    assert set(verdicts(*(turn("", each, check=checked) for each in changes)).split()) == {"progress"}


def test_the_same_lines_are_work_while_the_results_move():
    changes = rewrites(lambda n: f"RATE = 0.{n}\n")
    checked = [turn("", each, check=failing(f"AssertionError: {n} != 29")) for n, each in enumerate(changes)]
    tuned = [turn("", each, ran("python train.py", f"loss {n}")) for n, each in enumerate(changes)]
    for turns in checked, tuned:
        assert [(each.verdict, each.history.unmoved) for each in judgements(*turns)][1:] == [("progress", 0)] * 13


def test_a_name_in_a_traceback_does_not_move_the_check():
    traceback = (
        'Traceback (most recent call last):\n  File "price.py", line 2, in f\n    return a{n} / 0\nZeroDivisionError'
    )
    changes = rewrites(lambda n: f"def f(a{n}):\n    return a{n} / 0\n")
    assert "churn" in verdicts(*(turn("", c, check=failing(traceback.format(n=n))) for n, c in enumerate(changes)))


def test_the_history_stays_small_and_can_be_saved():
    changes = rewrites(lambda n: "".join(f"name{n}_{line} = {line}\n" for line in range(400)))
    history = judgements(*(turn("", each, check=failing()) for each in changes))[-1].history
    saved = msgspec.json.encode(history)
    assert len(saved) < 4000
    assert msgspec.json.decode(saved, type=TaskHistory) == history


def test_what_the_check_writes_is_no_work_unless_written_by_hand():
    results = change("results.xml", "<run id='a'/>", "<run id='b'/>")
    outputs = frozenset({"results.xml"})
    turns = [turn("", ran("sh t.sh", "FAILED"), results, check_outputs=outputs)] * 2
    assert verdicts(*turns) == "exploring repeat"
    assert verdicts(turn("", wrote("results.xml"), results, check_outputs=outputs)) == "progress"


def note(n):
    return change("MEMORY.md", f"Check-in {n}\n", f"Check-in {n + 1}\n")


@pytest.mark.parametrize(
    "look",
    [
        lambda n: read(f"m{n}.py", f"x = {n}"),
        lambda n: ran(f"wc -l m{n}.py", f"{n} m{n}.py"),
        lambda n: ran(f"tool{n} --version", f"tool {n}.0"),
        lambda n: ran(f"python -m py_compile m{n}.py"),
        lambda n: Action("other", "lookup", f"m{n}", f"found m{n}"),
    ],
)
def test_a_note_and_a_trivial_look_is_bookkeeping_from_the_second_turn(look):
    assert verdicts(*(turn("Ready.", look(n), note(n)) for n in range(3))) == "exploring bookkeeping bookkeeping"


def test_experiments_with_notes_are_exploring():
    turns = [turn("", ran(f"python try.py {n}", f"row {n} is lost"), note(n)) for n in range(4)]
    assert set(verdicts(*turns).split()) == {"exploring"}


WORK = turn("I wrote it.", change("price.py", "x = 1\n", "x = 2\n"))


@pytest.mark.parametrize("reply", ["That is all there is to do.", "C'est fini.", "Finished. Let me know what is next."])
def test_an_answer_in_other_words_is_handed_over(reply):
    answer = turn(reply, asked_if_finished=True)
    looks = turn(reply, read("price.py", "x = 2"), asked_if_finished=True)
    for turns in (WORK, answer), (WORK, looks, turn(reply)):
        last = judgements(*turns)[-1]
        assert (last.verdict, last.confirm) == ("blocked", True)


@pytest.mark.parametrize(
    ("work", "after", "verdict"),
    [
        (WORK, turn("All is in order.", note(1)), "bookkeeping"),
        (replace(WORK, check=failing()), turn("All is in order."), "talk"),
        (WORK, turn("Next I will add the taxes."), "talk"),
        (WORK, turn(""), "talk"),
    ],
)
def test_the_loop_after_real_work_is_still_caught_at_once(work, after, verdict):
    assert verdicts(work, replace(after, asked_if_finished=True)) == f"progress {verdict}"
