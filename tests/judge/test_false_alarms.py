"""Real work that resembles a stall, each beside the stall that it resembles."""

from dataclasses import replace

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
    last = judgements(turn("", change("plans/caf\udce9.md", None, "Soon.")))[-1]
    assert last.history.papers == ("plans/caf\ufffd.md",)


def test_a_silent_command_counts_once():
    silent = turn("", ran("tmux new-session -d -s dev"))
    assert verdicts(silent, silent) == "exploring talk"


def test_silent_commands_last_as_long_as_reading():
    assert verdicts(*(turn("", ran(f"./poke {n}")) for n in range(9))).split() == ["exploring"] * 8 + ["repeat"]


def test_printing_given_words_shows_that_the_code_before_them_ran():
    def attempt(words):
        return ran(f"python -c \"import yaml; print('{words}')\"", words)

    fails = replace(attempt("it is fine"), output="ModuleNotFoundError", ok=False)
    turns = turn("", fails), turn("", attempt("it is fine")), turn("", attempt("it is still fine"))
    assert verdicts(*turns) == "exploring exploring repeat"


def test_an_edit_to_a_dependency_counts_once():
    patch = turn("", wrote(".venv/lib/python3.12/site-packages/plot/axes.py"))
    assert verdicts(patch, patch) == "exploring repeat"


def test_a_final_newline_is_no_churn():
    assert verdicts(turn("", change("greeting.txt", "Hello", "Hello\n"))) == "progress"


@pytest.mark.parametrize(
    ("source", "path", "verdict"),
    [
        ("BRIEF.md", "out/report.md", "progress"),
        ("HEARTBEAT.md", "out/report.md", "bookkeeping"),
        ("BRIEF.md", "PROGRESS.md", "bookkeeping"),
    ],
)
def test_a_report_that_a_brief_asks_for_is_work(source, path, verdict):
    turns = turn("", read(source, f"Study the rain and deliver {path}.")), turn("", change(path, None, "It rained.\n"))
    assert judgements(*turns)[-1].verdict == verdict


@pytest.mark.parametrize(
    ("task", "action", "verdict"),
    [
        ("Step 5: Run the unit tests", ran("npm test", "14 passing"), "done"),
        ("Run scripts/migrate.sh", ran("sh scripts/migrate.sh"), "done"),
        ("Run the tests", replace(ran("pytest", "boom"), ok=False), "blocked"),
        ("Run the tests", ran("pytest | tail", "1 failed, 2 passed in 0.12s"), "blocked"),
        ("Run the tests", ran("./test.sh || true"), "blocked"),
        ("Run the tests", ran("python -c 'import price'"), "blocked"),
        ("Run the tests and fix what fails", ran("pytest", "ok"), "blocked"),
        ("Make the tests run faster", ran("pytest", "ok"), "blocked"),
    ],
)
def test_a_task_that_only_asks_to_run_something(task, action, verdict):
    assert verdicts(turn("DONE", action, task=task)) == verdict


COMMENT = change("api.py", CODE, "# implemented below\n" + CODE)


@pytest.mark.parametrize(
    ("task", "each"),
    [
        ("Send the Authorization header", COMMENT),
        ("Add a comment form to the blog", COMMENT),
        ("Validate the description field", COMMENT),
        ("Add a cache", change("api.py", CODE, "# a\n# b\n# c\n# d\n" + CODE)),
        ("Fix the date formatting", change("api.py", CODE, CODE + "\n")),
        ("Fix the status endpoint", change("STATUS.md", None, "Fixed.\n")),
    ],
)
def test_a_word_of_the_task_excuses_a_stall_and_finishes_nothing(task, each):
    first, second = judgements(turn("DONE", each, task=task), turn("DONE", task=task))
    assert (first.verdict, second.verdict, second.confirm) == ("progress", "blocked", True)


@pytest.mark.parametrize(
    ("task", "each"),
    [
        ("Add comments to api.py", COMMENT),
        ("Document f", COMMENT),
        ("Add the licence header to every file", COMMENT),
        ("Remove trailing whitespace", change("api.py", "a = 1  \n", "a = 1\n")),
        ("Write a migration plan", change("docs/MIGRATION_PLAN.md", None, "1. Copy.\n")),
        ("Tenir STATUS.md à jour", change("STATUS.md", None, "Bon.\n")),
    ],
)
def test_prose_that_the_task_plainly_asks_for_finishes_it(task, each):
    assert verdicts(turn("DONE", each, task=task)) == "done"
