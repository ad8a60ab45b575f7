"""Real work that resembles a stall, each beside the stall that it resembles."""

import pytest

from support.evidence import change, check, judgements, ran, read, turn, verdicts, wrote
from unstall.records import Action

CODE = "def f():\n    return 1\n"


@pytest.mark.parametrize(
    ("task", "each"),
    [
        ("Cover the parser", change("tests/golden/empty.out", None, "0 rows\n")),
        ("Cover the parser", change("pkg/testdata/access.log", None, "GET /\n")),
        ("Darken the theme", change("theme.ini", "paper = #ffffff\n", "paper = #101010\n")),
        ("Summarise the outage", change("SUMMARY.md", None, "The disk filled.\n")),
        ("Investigate the outage", change("outage-report.md", None, "The disk filled.\n")),
        ("Write a report on the outage", change("FINDINGS.md", None, "The disk filled.\n")),
        ("Comment price.py", change("price.py", CODE, "# Rounds up to the next cent.\n" + CODE)),
        ("Mark each stub with a TODO", change("price.py", CODE, "# TODO: a stub\n" + CODE)),
        ("Remove dead code", change("price.py", "# a()\n# b()\n# c()\n# d()\n" + CODE, CODE)),
        ("Clear out the clutter", change("price.py.orig", CODE, None)),
    ],
)
def test_work(task, each):
    assert verdicts(turn("", each, task=task)) == "progress"


def test_deleting_its_own_plan_is_no_work():
    turns = turn("", change("PLAN.md", None, "Soon.\n")), turn("", change("PLAN.md", "Soon.\n", None))
    assert verdicts(*turns) == "bookkeeping bookkeeping"


def test_a_time_that_sed_edits_is_work():
    each = change("hours.json", '{"opens": "09:00:00"}', '{"opens": "10:00:00"}')
    assert verdicts(turn("", ran("sed -i s/09/10/ hours.json"), each)) == "progress"


@pytest.mark.parametrize(
    ("command", "each"),
    [
        ("test -s STATUS.md", change("STATUS.md", None, "Open.\n")),
        ("ruff format --check", change("price.py", CODE + "f()\n", CODE + "\n\nf()\n")),
    ],
)
def test_what_the_check_asks_for_is_work(command, each):
    assert verdicts(turn("", each, check=check(False, True, command))) == "done"


@pytest.mark.parametrize(
    ("command", "output"),
    [
        ("python bench.py --rows {n}", "0.{n}1s"),
        ("python -c 'print(key({n}))'", "{n}23456789012"),
        ("./t {n} && echo 'it passes' || echo 'it fails'", "it fails"),
        ("python -c \"print('all good' if f({n}) else 'not good')\"", "not good"),
        ("echo \"size=$(python -c 'print(len(f({n})))')\"", "size={n}"),
        ("./t {n}; echo '- tried' >> TASKS.md", "False"),
        ("echo 'Word {n}' | sed -f slug.sed", "word-{n}"),
    ],
)
def test_experiments_last_until_one_is_repeated(command, output):
    turns = [turn("", ran(command.format(n=n), output.format(n=n))) for n in (*range(10), 9)]
    assert verdicts(*turns).split() == ["exploring"] * 10 + ["repeat"]


def test_output_that_goes_through_a_log_is_a_result():
    def through_log(before, now):
        return turn("", ran("./t 2>&1 | tee run.log", now), change("run.log", before, now))

    turns = through_log(None, "3 rows lost\n"), through_log("3 rows lost\n", "2 rows lost\n")
    assert verdicts(*turns) == "exploring exploring"


@pytest.mark.parametrize(
    "action",
    [
        ran("cat TASKS.md; grep -rn rounding src", "src/tax.py:3:import rounding"),
        Action("read", "search", "MEMORY.md", "load.py:3:FILE = name"),
    ],
)
def test_a_look_at_the_work_counts_beside_a_control_file(action):
    assert verdicts(turn("", action)) == "exploring"


def test_reading_an_earlier_turns_plan_shows_nothing():
    old, new = "First the parser.\n", "The parser first.\n"
    second = turn("", read("PLAN.md", old), wrote("PLAN.md"), change("PLAN.md", old, new))
    assert verdicts(turn("", wrote("PLAN.md"), change("PLAN.md", None, old)), second) == "bookkeeping bookkeeping"


def test_a_claim_on_work_in_an_unwatched_folder_is_no_stall():
    evidence = turn("DONE", ran("cp a.py ../app"), unwatched="../app", check=check(False, False))
    assert verdicts(evidence) == "blocked"


def test_a_name_that_is_not_utf8_can_be_remembered():
    last = judgements(turn("", change("tests/caf\udce9.py", "a()", "b()"), check=check(False, False, "pytest")))[-1]
    assert last.memory.touched_check == ("tests/caf\ufffd.py",)
