import pytest

from unstall.judge.gate import read_review
from unstall.judge.report import Report, read_report


@pytest.mark.parametrize(
    "reply",
    [
        "DONE",
        "Fixed.\nDONE.",
        "**DONE**",
        "DONE: all four pass\r\n",
        "```\nDONE\n```",
        "## DONE",
        "Done.",
        "done",
        "I added the helper. Done!",
        "All done ✅",
        "Done — the helper is in text.py.",
        "Status: DONE",
        "Done. Shall I add tests too?",
        "<think>Is it finished?</think>DONE",
        "<final>DONE</final>",
        "No test has failed so far.\nDONE",
        "已完成。DONE",
    ],
)
def test_claims(reply):
    assert read_report(reply).claim


@pytest.mark.parametrize(
    "reply",
    [
        "Not DONE yet.",
        "Done reading.",
        "DONE? No.",
        "DONE_FLAG is unset",
        "- DONE: one\n- TODO: two",
        "* DONE: one",
        "DONE so far: lower case.\nSTILL OPEN: the hyphens.",
        "DONE: lower case.\nTODO: the hyphens.",
        "Done. The hyphens are still open.",
        "Done:\n- one\nNext:\n- two",
        "1. Parser. Done.\n2. Printer.",
        "<think>\nDONE\n</think>I will start.",
        "I could say this.\nDONE\n</think>I will start.",
        "<think>Then I reply.\nDONE",
        "The log ends:\n> DONE",
        'It printed "Copied. Done." and hung.',
        "I will reply `DONE` later.",
        "FOUND: the script prints. Done.",
        "Log:\n```\nDONE\n```",
    ],
)
def test_no_claim(reply):
    assert not read_report(reply).claim


def test_lines():
    reply = "**BLOCKED:** no key\n- FOUND: __init__ is slow\nFOUND: __init__ is slow\n"
    reply += "TASK: a\nFIRST：b\nNEEDS_HUMAN: none\nWAITING"
    assert read_report(reply) == Report(
        blocked="no key", waiting="no reason given", found=("__init__ is slow",), tasks=("a",), first=("b",)
    )


@pytest.mark.parametrize("reply", ["Ready.\nShall I?", "**Shall I?**\n", "可以吗？", "هل أبدأ؟"])
def test_questions(reply):
    assert read_report(reply).question == reply.strip().splitlines()[-1]


@pytest.mark.parametrize(
    "after",
    [
        "\n\n1. Remove them\n2. Move them aside",
        " I will wait for your answer.",
        "\n```sh\nrm data/*\n```",
        " (yes/no)",
        "\n" + "- An option that takes many words to describe in full.\n" * 12 + "Let me know.",
        "\nFOUND: they are from 2019",
    ],
)
def test_a_question_near_the_end(after):
    assert read_report(f"They are old.\nMay I remove them?{after}").question == "May I remove them?"


@pytest.mark.parametrize(
    "reply",
    [
        "Why does it fail? " + "The cache holds a stale row. " * 20,
        "It fetches /items?page=2 now.",
        "The pattern is `colou?` now.",
        "<think>Should I ask?</think>Starting.",
        "It is a ? b : c now.",
    ],
)
def test_no_question(reply):
    assert not read_report(reply).question


def test_checks():
    report = read_report("TASK: a\n  - CHECK: `make a`\nTASK: b\nTASK: c CHECK: test -s c\nFixed.\nCHECK: pytest -k x")
    assert (report.tasks, report.check) == (("a", "b", "c"), "pytest -k x")
    assert report.task_checks == (("a", "make a"), ("c", "test -s c"))


@pytest.mark.parametrize(
    ("line", "command"),
    [
        ("`pytest -q` should pass after this", "pytest -q"),
        ("Run `make test`.", "make test"),
        ("`` test -s `cat name` ``", "test -s `cat name`"),
        ("test -s `cat name`", "test -s `cat name`"),
    ],
)
def test_a_remark_is_no_part_of_a_check(line, command):
    assert read_report(f"CHECK: {line}").check == command


@pytest.mark.parametrize("opening", ["<think>", "<THOUGHT>", ""])
def test_a_reviewers_reasoning_is_no_answer(opening):
    closing = opening.replace("<", "</") or "</think>"
    assert read_review(f"{opening}Perhaps:\nMISSING: a test\nNo, it has one.{closing}\nCOMPLETE") == (True, "")
