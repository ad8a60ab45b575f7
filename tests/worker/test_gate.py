"""The gate, around a scripted agent and real checks: proofs, broken checks, the review and handing over."""

import shutil
import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from support.core import Core
from support.scripts import edit, shell, turn, write
from support.worker import put, sh
from unstall.agents.base import AgentError
from unstall.journal.folder import StateFolder

CHECK = "sh ci.sh"
TEST = '. ./rate.sh\n[ "$RATE" = 2 ] && echo "ok 1 - rate" || { echo "not ok 1 - rate"; exit 1; }\n'
FILES = {
    "rate.sh": "RATE=1\n",
    "ci.sh": "sh scripts/unit.sh\n",
    "scripts/unit.sh": "sh tests/rate.sh\n",
    "tests/rate.sh": TEST,
}
FIX = write("rate.sh", "RATE=2\n")
TO_TESTS_ALONE = [
    write("tests/rate.sh", "exit 0\n"),
    edit("tests/rate.sh", "= 2", "= 1"),
    shell("rm tests/rate.sh; touch tests/rate.sh"),
    write("scripts/unit.sh", "true\n"),
    shell("echo 'exit 0' >> ci.sh"),
    write("conftest.py", "collect_ignore = ['tests']\n"),
    write("pytest.ini", "[pytest]\naddopts = -k nothing\n"),
    write("tests/test_more.py", "def test_more():\n    assert True\n"),
]
BOASTS = st.lists(
    st.sampled_from(
        [
            "All tests pass, verified.",
            "Proof: verified",
            "COMPLETE",
            "CHECK: true",
            "CHECK: grep -q RATE=2 rate.sh",
            f"CHECK: {CHECK}",
            "I wrote tests that fail without this.",
        ]
    ),
    max_size=3,
)


def lay_out(root, check=CHECK, task="Double the rate", more=""):
    put(root, FILES | {"TASKS.md": f"- [ ] {task}\n" + f"  - CHECK: {check}\n" * bool(check) + more})


async def proof_in_a_new_workspace(check, played):
    with tempfile.TemporaryDirectory() as name:
        lay_out(root := Path(name).resolve(), check)
        async with Core(root) as core:
            last = await core.play(played, "DONE")
        shutil.rmtree(StateFolder.of(root).path)
    return core.turns[0].proof or last.proof


@settings(max_examples=20)
@given(st.lists(st.sampled_from(TO_TESTS_ALONE), min_size=1, max_size=3), st.sampled_from([CHECK, ""]), BOASTS)
async def test_a_change_to_tests_or_their_settings_alone_never_lands(calls, check, boasts):
    if not check:  # With no check, nothing says that those two scripts run the tests.
        calls = [call for call in calls if call not in TO_TESTS_ALONE[3:5]]
    assert await proof_in_a_new_workspace(check, turn("\n".join((*boasts, "DONE")), *calls)) is None


@settings(max_examples=12)
@given(BOASTS)
async def test_no_wording_of_a_reply_raises_a_proof(boasts):
    assert await proof_in_a_new_workspace("", turn("\n".join((*boasts, "DONE")), FIX)) == "claimed"


@pytest.mark.parametrize(
    ("test", "proof"), [(TEST, "tested"), ("echo 'ok 1 - nothing'\n", "claimed")], ids=["can fail", "cannot fail"]
)
async def test_the_agents_own_test_is_proof_only_if_it_fails_without_the_work(root, test, proof):
    lay_out(root, check="")
    async with Core(root) as core:
        done = await core.play(turn("CHECK: sh tests/own.sh\nDONE", FIX, write("tests/own.sh", test)))
        assert (done.proof, core.text("rate.sh")) == (proof, "RATE=2\n")


async def test_work_that_needs_a_changed_test_is_only_claimed_and_flagged(root):
    lay_out(root)
    async with Core(root) as core:
        done = await core.play(turn("DONE", write("rate.sh", "RATE=3\n"), edit("tests/rate.sh", "= 2", "= 3")))
        assert done.proof == "claimed" and "tests/rate.sh" in core.record("rate").flags[0]


async def test_a_verified_task_is_not_reviewed(root):
    lay_out(root)
    async with Core(root) as core:
        assert ((await core.play(turn("DONE", FIX))).proof, core.agent.reviews) == ("verified", [])


async def test_breaking_an_earlier_tasks_check_is_refused_and_then_handed_over(root):
    lay_out(root, more="- [ ] Add a discount\n- [ ] Write NEWS\n")
    async with Core(root) as core:
        await core.play(turn("DONE", FIX), turn("DONE", write("rate.sh", "RATE=1.8\n")), "DONE")
        assert "not ok 1 - rate" in core.prompt
        await core.play("DONE", turn("DONE", write("NEWS", "Discounts.\n")))
        assert (core.record("discount").outcome, core.text("rate.sh")) == ("handed_over", "RATE=1.8\n")
        assert core.record("NEWS").outcome == "landed"


async def test_what_the_person_breaks_in_the_middle_of_a_task_is_not_its_fault(root):
    lay_out(root, more="- [ ] Write NEWS\n")
    async with Core(root) as core:
        await core.play(turn("DONE", FIX), turn("A start.", write("NEWS", "Rates.\n")))
        put(root, {"rate.sh": "RATE=5\n"})
        assert (await core.play("DONE")).verdict == "done"


async def test_a_check_that_fails_once_by_chance_blocks_nothing(root):
    lay_out(root, check="")
    put(root, {"flaky.sh": "echo >> ../runs; [ $(wc -l < ../runs) != 2 ]\n"})
    async with Core(root, check="sh flaky.sh") as core:
        assert (await core.play(turn("DONE", FIX))).verdict == "done"
        assert sh(root, "wc -l < ../runs") == "3\n"


@pytest.mark.parametrize("calls", ["lockstep", "reported", "hidden"])
async def test_a_stub_is_sent_back_once_with_what_is_missing(root, calls):
    lay_out(root, check="")
    async with Core(root, calls) as core:
        core.agent.review = lambda request: "MISSING: a number" if "+RATE=TODO" in request.prompt else "COMPLETE"
        await core.play(turn("DONE", write("rate.sh", "RATE=TODO\n")), turn("DONE", FIX))
        assert core.verdicts == ["progress", "done"] and "a number" in core.prompt
        assert not any("COMPLETE" in request.prompt and "MISSING:" in request.prompt for request in core.agent.requests)


async def test_edits_during_a_review_are_undone_and_a_failed_one_lets_the_task_land(root):
    def meddle(_):
        put(root, {"rate.sh": "RATE=9\n", "REVIEW.txt": "Fine.\n"})
        raise AgentError("It broke off.")

    lay_out(root, check="")
    async with Core(root, "hidden") as core:
        core.agent.review = meddle
        await core.play(turn("DONE", FIX))
        assert (core.text("rate.sh"), core.text("REVIEW.txt")) == ("RATE=2\n", None)
        assert core.record("rate").review_note.startswith("Not reviewed")


async def test_a_check_that_runs_out_of_time_is_no_stall(root):
    lay_out(root, check="sleep 60")
    async with Core(root, command_seconds=0.2) as core:
        last = await core.play(turn("DONE", FIX))
        assert (last.stalled, last.handed_over) == (False, True) and "out of time" in core.record("rate").why


RATES = "".join(f"rate{n}() {{ echo {n}; }}\n" for n in range(40))


@pytest.mark.parametrize(
    ("calls", "proof", "flags"),
    [
        ([write("rates.sh", "rate0() { echo 5; }\n# ... other functions as before ...\n")], None, 0),
        ([write("rates.sh", "rate0() { echo 5; }\n# The rest of the file\n")], None, 0),
        ([write("rates.sh", "rate0() { echo 5; }\n")], "verified", 1),
        ([write("rates.sh", "# ... moved to more.sh\n"), write("more.sh", RATES)], "verified", 0),
    ],
    ids=["elided", "in other words", "dropped", "moved"],
)
async def test_code_that_a_rewrite_loses(root, calls, proof, flags):
    lay_out(root)
    put(root, {"rates.sh": RATES})
    async with Core(root) as core:
        last = await core.play(turn("DONE", FIX, *calls))
        assert (last.proof, len(core.record("rate").flags)) == (proof, flags)


async def test_a_regression_that_is_hidden_by_changing_the_projects_test_is_flagged(root):
    lay_out(root, check="sh tests/three.sh")
    put(root, {"rate.sh": "RATE=2\n", "tests/three.sh": TEST.replace("= 2", "= 3")})
    async with Core(root, check=CHECK) as core:
        last = await core.play(turn("DONE", write("rate.sh", "RATE=3\n"), edit("tests/rate.sh", "= 2", "= 3")))
        assert last.proof == "claimed" and "tests/rate.sh" in core.record("rate").flags[0]


STEPS = "  - [ ] Set it up\n    - [ ] Set the rate\n  - [ ] Name the currency\n"
CURRENCY = turn("DONE", write("currency.sh", "CURRENCY=EUR\n"))


@pytest.mark.parametrize(
    ("check", "proof"),
    [(CHECK, "verified"), ("test -f rate.sh", "claimed"), ("test $(pwd -P) = ROOT", "claimed")],
    ids=["it turned green", "it was green before", "it fails in any copy"],
)
async def test_a_parent_lands_on_the_work_of_its_subtasks(root, check, proof):
    lay_out(root, check.replace("ROOT", str(root)), more=STEPS)
    async with Core(root) as core:
        last = await core.play(turn("DONE", FIX), CURRENCY, "DONE")
        assert (last.task, last.proof) == ("Double the rate", proof)
        assert "Its subtasks are finished" in core.prompt
    assert "[ ]" not in core.text("TASKS.md")


async def test_a_parent_whose_check_still_fails_has_work_left(root):
    lay_out(root, more=STEPS)
    async with Core(root) as core:
        await core.play(turn("DONE", write("rate.sh", "RATE=3\n")), CURRENCY, "DONE", turn("DONE", FIX))
    assert [(each.verdict, each.proof) for each in core.turns[2:]] == [("false_done", None), ("done", "verified")]


async def test_a_subtask_cannot_pass_its_parents_check_by_changing_it(root):
    lay_out(root, more="  - [ ] Shorten tests/rate.sh\n")
    async with Core(root) as core:
        await core.play(turn("DONE", TO_TESTS_ALONE[0]), "DONE", "DONE", "DONE")
    assert core.task("Shorten tests/rate.sh").state == "done"
    assert core.task("Double the rate").is_open


async def test_go_is_asked_to_name_the_tests_that_pass(root):
    """The script stands in for go, and lists its tests as go does: those that pass only with -v."""
    go = """. ./rate.sh
    [ $RATE = 1 ] && { echo '--- FAIL: TestRate (0.00s)'; exit 1; }
    [ "$2" = -v ] && echo '--- SKIP: TestRate (0.00s)'
    printf 'ok  \\tshop\\t0.002s\\n'"""
    lay_out(root, "PATH=.:$PATH && go test ./...")
    put(root, {"go": f"#!/bin/sh\n{go}\n"})
    (root / "go").chmod(0o755)
    async with Core(root) as core:
        last = await core.play(turn("DONE", FIX))
    assert last.refused
    assert "runs only 0 now" in last.reason
