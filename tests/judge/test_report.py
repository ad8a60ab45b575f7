import pytest

from unstall.judge.report import Report, read_report


@pytest.mark.parametrize(
    "reply", ["DONE", "Fixed.\nDONE.", "**DONE**", "DONE: all four pass\r\n", "```\nDONE\n```", "## DONE"]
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


def test_a_question_in_the_middle_is_none():
    assert not read_report("Why does it fail? The cache.").question
