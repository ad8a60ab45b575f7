"""outputs/ holds what the real runners printed. outputs/record.sh records it again."""

import re
from pathlib import Path

import pytest
from hypothesis import given, seed
from hypothesis import strategies as st

from unstall.judge.gate import stopped_reporting
from unstall.judge.scores import failure_signature, read_score, what_failed, with_every_test_named
from unstall.records import CheckResult, Score
from unstall.text import clip

OUTPUTS = {file.stem: file.read_text() for file in (Path(__file__).parent / "outputs").glob("*.txt")}
OTHER_RUNS = {
    "cargo-broken": None,
    "go-broken": None,
    "go-passing": None,
    "traceback": None,
    "go": Score(0, 2, 0, ("Test_rounds", "Test_splits")),
    "jest-broken": Score(0, 1, 0, ("./broken.test.js",)),
    "vitest-broken": Score(0, 1, 0, ("broken.test.js",)),
    "pytest-broken": Score(0, 1, 0, ("test_broken.py",)),
    "pytest-deselected": Score(3, 0, 3),
    "pytest-none": Score(),
    "pytest-parameters": Score(1, 1, 1, ("test_words.py::test_word[a - b]",)),
    "unittest-passing": Score(1, 0, 1),
    "unittest-subtests": Score(1, 1, 0, ("test_each (test_cases.Cases.test_each)",)),
}
WHOLE_RUNS = sorted(OUTPUTS.keys() - OTHER_RUNS.keys())


def counts(score):
    return score.passed, score.failed, score.skipped


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize("name", WHOLE_RUNS)
def test_every_runner_gives_the_same_score(name, line_end):
    score = read_score(OUTPUTS[name].replace("\n", line_end))
    assert counts(score) == (3, 2, 1)
    assert sorted(re.search("rounds|splits", failure)[0] for failure in score.failures) == ["rounds", "splits"]


@pytest.mark.parametrize("name", OTHER_RUNS)
def test_other_runs(name):
    assert read_score(OUTPUTS[name]) == OTHER_RUNS[name]


@pytest.mark.parametrize("output", ["", "ok", "Copied 3 files in 0.2s", "3 files in 0.20s", "FAILED", "ok 1 thing"])
def test_unknown_output_has_no_score(output):
    assert read_score(output) is None


@pytest.mark.parametrize("check", ["go test", "go vet ./... && go test -run 'A|B$' ./...", "(cd a && CI=1 go test .)"])
def test_go_is_asked_for_names(check):
    assert with_every_test_named(check) == check.replace("go test", "go test -v")


@pytest.mark.parametrize(
    "check",
    [
        "cargo test",
        "go test -v",
        "go test -json .",
        "go test | wc -l",
        "go test > a",
        "grep 'go test' ci.yml",
        "x=$(go test)",
    ],
)
def test_other_checks_run_as_they_are(check):
    assert with_every_test_named(check) == check


@pytest.mark.parametrize(("name", "is_suspect"), [("go", False), ("go-verbose", True)])
def test_go_passing_in_silence_is_suspect_only_if_it_named_every_test_before(name, is_suspect):
    before = CheckResult("make", False, OUTPUTS[name], score=read_score(OUTPUTS[name]))
    assert stopped_reporting(before, CheckResult("make", True, OUTPUTS["go-passing"])) == is_suspect


def test_runs_add_up():
    output = "\n".join(OUTPUTS[name] for name in ("pytest", "unittest", "jest", "pytest-deselected"))
    assert counts(read_score(output)) == (12, 6, 6)


@pytest.mark.parametrize("name", ["pytest", "unittest", "jest", "vitest", "node-tap"])
def test_a_summary_survives_clipping(name):
    assert counts(read_score(clip(OUTPUTS[name], 500))) == (3, 2, 1)


def test_part_of_a_list_is_not_taken_for_fewer_tests():
    passing = "".join(f"--- PASS: Test{n} (0.00s)\n" for n in range(100))
    assert read_score(passing).passed == 100
    assert read_score(clip(passing, 500)) is None


@pytest.mark.parametrize("name", ["pytest", "pytest-xdist", "unittest-verbose", "jest", "vitest", "node-spec", "cargo"])
def test_what_failed_keeps_the_cause_and_the_place(name):
    short = what_failed(OUTPUTS[name], 2000)
    assert all(word in short for word in ("rounds", "splits", "28", "29"))
    assert re.search(r"(price\.(py|js)|lib\.rs)\D+\d", short)
    assert not re.search(r"taxes|test_zero|/env/|node:", short)
    assert len(short) < len(OUTPUTS[name]) * 0.6


def test_a_traceback_keeps_the_projects_frames():
    short = what_failed(OUTPUTS["traceback"], 2000)
    assert short.endswith("in split\n    return total // ways\nZeroDivisionError: integer division or modulo by zero")
    assert "json" not in short


def test_a_failure_in_a_long_log_is_found():
    log = [f"step {n} went well" for n in range(2000)]
    log[700] = "error: no such column: price"
    assert "no such column" in what_failed("\n".join(log), 200)


@pytest.mark.parametrize("name", ["pytest", "unittest", "jest", "vitest", "node-tap", "cargo", "go-verbose"])
def test_a_signature_follows_the_failure_alone(name):
    output = OUTPUTS[name]
    later = re.sub(r"(\.(?:py|js|rs|go):|line |' \()(\d+)", r"\g<1>1\2", output)
    later = re.sub(r"(\d)( ?m?s\b)", r"\g<1>7\2", later)
    assert later != output
    assert failure_signature(later) == failure_signature(output)
    assert failure_signature(re.sub(r"\b28\b", "27", output)) != failure_signature(output)


def test_a_signature_tells_arguments_apart():
    assert failure_signature("assert f(1) == 2") != failure_signature("assert f(3) == 2")
    assert failure_signature("<Row at 0x7f12ab34cd56>") == failure_signature("<Row at 0x7f99ab34cd00>")


LINES = sorted({line for output in OUTPUTS.values() for line in output.splitlines()})


@seed(1)
@given(st.lists(st.sampled_from(LINES) | st.text(max_size=30), max_size=30).map("\n".join), st.integers(5, 600))
def test_any_output_can_be_read(output, limit):
    score = read_score(output)
    assert score is None or min(counts(score)) >= 0
    assert len(what_failed(output, limit)) <= limit
