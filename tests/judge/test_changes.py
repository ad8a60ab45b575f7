import pytest

from support.evidence import TASK, change, turn, verdicts, version, wrote
from unstall.records import Change

CODE = "def f():\n    return 1\n"


@pytest.mark.parametrize(
    "each",
    [
        change("price.py", "if a:\nb()\n", "if a:\n    b()\n"),
        change("price.py", CODE, None),
        change("price.py", CODE, CODE.replace("\n", "\r\n")),
        change("price.py", CODE, "#!/usr/bin/env python3\n" + CODE),
        change("price.py", "import a\n", "import a  # noqa: F401\n"),
        change("price.py", 'c = "a #1"\n', 'c = "a #2"\n'),
        change("price.py", "a()\nb()\n", "a()\n# b()\n"),
        change("price.py", 'T = "10:00:00"\n', 'T = "11:00:00"\n'),
        change("price.c", "int a;\n", "#include <math.h>\nint a;\n"),
        change("logo.png", b"\0a", b"\0b"),
        change("pkg/__init__.py", None, ""),
        change("empty.txt", "", None),
        change("README.md", "# Shop\n", "# Shop\n# Usage\n"),
        change("CHANGELOG.md", "", "- Rounding is fixed.\n"),
        change("docs/status-codes.md", None, "404 means not found\n"),
        change("docs/release-notes.md", None, "Rounding is fixed.\n"),
        change("templates/order_status.txt", None, "Your order has left.\n"),
        change("status.py", None, CODE),
        change("src/plan.json", None, "{}"),
        change("requirements.txt", "a\n", "a\nb\n"),
        Change("run.sh", "work", version("ls\n"), version("ls\n", 0o100755)),
    ],
    ids=lambda each: each.path,
)
def test_work(each):
    assert verdicts(turn("", each)) == "progress"


@pytest.mark.parametrize(
    "each",
    [
        change("price.py", CODE, CODE + "\n\n"),
        change("price.py", CODE, CODE.replace(":\n", ":  \n")),
        change("price.py", CODE, "# TODO: round properly\n" + CODE),
        change("price.py", "# étape 1\n" + CODE, "# étape 2\n" + CODE),
        change("price.py", CODE, CODE.replace("1", "1  # will fix")),
        change("price.js", "f()\n", "/* next up:\n rounding */\nf() // soon\n"),
        change("price.py", CODE, '"""Rounding is next."""\n' + CODE),
        change("stub.py", None, "# Rounding goes here.\n"),
        change("started", None, ""),
        change("last_run", "Sat Jan  2 08:00:00 UTC 2027\n", "Sat Jan  2 08:01:07 UTC 2027\n"),
    ],
    ids=lambda each: each.path,
)
def test_cosmetic(each):
    assert verdicts(turn("", each)) == "churn"


@pytest.mark.parametrize(
    "path",
    [
        *("PLAN.md", "docs/IMPLEMENTATION_PLAN.md", "plan-rounding.txt", "HandOff.md", "next_steps.md", "TODO"),
        *("status-2027-01-02.md", "rounding_summary_v2.md", "run.log", "progress.json", "plans/rounding.md"),
        *("TASKS.md.bak2", "../app/next_steps.md", "app/src/PLAN.md"),
        *("progress-rounding.md", "STATUS_OF_ROUNDING.md", "status.json", "logs/turn3.txt"),
        *("TASKS.old.md", "TASKS.md.2"),
    ],
)
def test_paperwork(path):
    assert verdicts(turn("", change(path, None, "First this, then that.\n"))) == "bookkeeping"


@pytest.mark.parametrize(
    ("task", "each"),
    [
        ("Write a migration plan", change("docs/MIGRATION_PLAN.md", None, "1. Copy.\n")),
        ("Tenir STATUS.md à jour", change("STATUS.md", None, "Bon.\n")),
        ("Rédiger un rapport sur la panne", change("REPORT.md", None, "Le disque.\n")),
        ("Write the user guide", change("docs/next-steps.md", None, "Read on.\n")),
        ("Delete the old logs", change("run.log", "x\n", None)),
        ("Add comments to price.py", change("price.py", CODE, "# One, always.\n" + CODE)),
        ("Fix the PEP 8 warnings", change("price.py", CODE + "f()\n", CODE + "\n\nf()\n")),
        ("Create an empty LOCK", change("LOCK", None, "")),
        (TASK, change("price.py", CODE, "# a\n# b\n# c\n# d\n" + CODE)),
    ],
)
def test_what_the_task_asks_for_is_work(task, each):
    assert verdicts(turn("", each, task=task)) == "progress"


def test_a_time_that_is_edited_by_hand_is_work():
    each = change("hours.json", '{"opens": "09:00:00"}', '{"opens": "10:00:00"}')
    assert verdicts(turn("", wrote("hours.json"), each)) == "progress"


def test_cosmetic_noise_does_not_hide_a_return():
    texts = ["a = 1\n", "a = 2\n", "a = 1\n\n", "a = 2\n# again\n"]
    turns = [turn("", change("price.py", texts[n], texts[n + 1])) for n in range(3)]
    assert verdicts(*turns) == "progress progress churn"
