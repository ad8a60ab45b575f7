"""What is no task never runs, what does not run is reported, and plans keep their order."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from support.task_forms import FORMS, SAVES
from unstall.tasks import add_task, answer_task, park, parse, put_back, reopen, tick


def run_order(source):
    order = []
    while task := parse(source).next_auto:
        order.append(task.text)
        source = tick(source, task.text)
    return order


@pytest.mark.parametrize(
    "remarks",
    [
        "House rules:\n1. Label each card (To do, Blocked, Done).",
        "## Workflow\n- **In progress** means that someone has it",
        "## Im Gange 🚧\n(leer)",
        "## In progress\n### Nothing much\n",
        "## Phase 9: Polish (in progress)\nTo be planned.",
        "## Notes\n### Next steps\n- Look at it again",
        "## Monday\n**To do:**\n- Look at it again",
        "## Task 7: Dream a little\nNo steps yet.",
        "## Overview of owners\n| # | Task |\n|-|-|\n| 1 | Everything |",
        "## Tasks\n- Keep each one small",
        "## Blockers\nIf you get stuck:\n- Ask",
    ],
)
def test_beside_boxes_nothing_else_runs_even_once_they_are_ticked(remarks):
    heading = "" if remarks.startswith("## Tasks") else "## Shop\n"
    source = f"# Board\n{remarks}\n\n{heading}- [ ] Ship it\n"
    assert run_order(source) == ["Ship it"]
    assert parse(source).next_human is None


def test_rules_at_the_top_do_not_run_once_every_box_has_moved_to_done():
    assert run_order("1. Add an entry when you begin.\n## Done\n- [x] Ship it\n") == []


def test_a_guess_that_is_dropped_is_reported():
    (left,) = parse("- [ ] Ship it\n- Paint it\n").left_out
    assert (left.line, left.text) == (2, "Paint it")


@pytest.mark.parametrize(
    "source",
    [
        "## To do\n- One\n## Shop\n- [ ] Two\n",
        "## Task 1: One\nWords.\n## Task 2: Two\nWords.\n",
        "# TODO\n## Bugs\n- One\n## Wishes\n- Two\n",
        "## Base\n| # | Task |\n|-|-|\n| 1 | One |\n## Top\n| # | Task |\n|-|-|\n| 2 | Two |\n",
        "## Backlog\n### Before the next release\n| Task |\n|-|\n| One |\n| Two |\n",
        "## T-1 One\nStatus: open\n\nSo far:\n- ✅ A part\n## T-2 Two\nStatus: open\n- Exit criteria:\n  - [ ] Fast\n",
        "## To do\n### Before the release\n| Task |\n|-|\n| One |\n### Soon after\n- [ ] Two\n",
        "- [x] Old\n\x1b[1;32m- [ ] One\x1b[0m\n- [\u200b ] Two\n",
    ],
)
def test_tasks_are_found_and_stay_found_as_the_file_is_edited(source):
    assert [text[-3:] for text in run_order(source)] == ["One", "Two"]
    assert sorted(text[-3:] for text in run_order(add_task(source, "New"))) == ["New", "One", "Two"]


SPEC_KIT = """\
# Tasks: Ferry
## Phase 1: Setup
**Purpose**: a skeleton
- [ ] T001 A
## Phase 2: User Story 1 (Priority: P1)
### Tests (OPTIONAL)
- [ ] T002 [P] [US1] B
### Example: timetable
- [ ] T003 [US1] C
## Phase 3: User Story 2 (Priority: P0)
- [ ] T004 [US2] D (P0)
## Validation Checklist
- [ ] Every story has tests
"""
KIRO = """\
- [-] 1. Parent
  - Keep it small
  - [-] 1.1 A
    - _Requirements: 1.1_
  - [ ]* 1.2 B
- [ ] 2. C
- [~] 3. D
"""
OPENSPEC = "## 1. Template\n- [ ] 1.1 A\n## 2. Rules\n- [ ] 2.1 B\n## 3. History\n- [ ] 3.1 C\n- [ ] 3.2 D\n"
SUPERPOWERS = """\
# Ferry plan
**Goal:** sail

### Task 1: Hull
**Files:**
- Create: `hull.py`

- [ ] **Step 1: A**

```python
def hull(): ...
```

- [ ] **Step 2: B**

Run: `pytest`

### Task 2: Mast
- [ ] **Step 1: C**
- [ ] **Step 2: D**

```sh
git commit
```
"""


@pytest.mark.parametrize("plan", [SPEC_KIT, re.sub(r"Phase \d: ", "", SPEC_KIT), KIRO, OPENSPEC, SUPERPOWERS])
def test_a_plan_runs_in_its_own_order(plan):
    assert [re.search(r"\b[A-D]\b", text)[0] for text in run_order(plan)] == list("ABCD")


def test_a_step_is_shown_what_belongs_to_it_and_no_more():
    first, second, *_ = parse(SUPERPOWERS).tasks
    assert all(words in first.details for words in ("def hull", "Task 1: Hull", "hull.py", "sail"))
    assert "pytest" not in first.details
    assert "pytest" in second.details
    assert "a skeleton" in parse(SPEC_KIT).next_auto.details
    assert "Keep it small" in parse(KIRO).next_auto.details


def test_a_step_keeps_its_code():
    assert "git commit" in parse(add_task(SUPERPOWERS, "New")).find("Step 2: D").details
    cut = SUPERPOWERS.replace("def hull(): ...", "pass")
    assert "def hull" in parse(put_back(SUPERPOWERS, cut, cut, "Step 1: A").source).next_auto.details


@pytest.mark.parametrize("mark", [" — DONE", " ✅", " ✅ COMPLETE", " (Complete)", "\n**Status:** Complete"])
def test_a_box_left_open_in_a_complete_phase_waits(mark):
    source = f"## Phase 1: Hull{mark}\n- [ ] Tar\n- [ ] Paint\n## Phase 2\n- [ ] Sail\n"
    assert [task.text for task in parse(source).waiting] == ["Tar", "Paint"]
    assert run_order(source) == ["Sail"]
    assert run_order(reopen(source, "Tar", "yes")) == ["Tar", "Sail"]


def test_a_blocked_task_with_finished_parts_still_waits():
    assert parse("## Speed\nStatus: blocked\n- ✅ A part\n").waiting[0].text == "Speed"


AROUND = [
    *("", "", "```", "<!--", "-->", "---", "## Done", "## Example", "## Someday", "## To do", "## Phase 1 ✅", "Words"),
    *("## NEXT_AUTO", "NEXT_HUMAN:", "Must hold:", "- Must hold:", "- [x] Old", "- none", "| Task |\n|-|", "CHECK:"),
]
BOXES = ["- [ ] ", "  - [ ] ", "      * [ ] ", "1. [ ] ", "> - [ ] ", "[ ] ", "### [ ] ", "- ☐ ", "| [ ] ", "- [/] "]


@given(st.lists(st.sampled_from(AROUND + BOXES), max_size=14), st.sampled_from(list(SAVES.values())))
def test_every_open_box_is_listed_or_reported(pieces, save):
    lines = "\n".join(f"{piece}Job{n}x" if piece in BOXES else piece for n, piece in enumerate(pieces)).split("\n")
    found = parse(save("\n".join(lines) + "\n"))
    listed = " ".join(task.text for task in found.tasks if task.is_open)
    reported = {left.line for left in found.left_out if left.why}
    for number, line in enumerate(lines, 1):
        if name := re.search(r"Job\d+x", line):
            assert name[0] in listed or number in reported


def test_the_summary_gives_lines_and_reasons():
    found = parse("```\n- [ ] A\n- [ ] B\n```\n## Someday\n- [ ] C\n")
    assert found.left_out_summary() == [
        "lines 2, 3: it is in a code block",
        "line 6: the heading or the task above it counts as dropped",
    ]


QUESTION = "Call the bank"


@pytest.mark.parametrize("form", [form for form in FORMS if QUESTION in FORMS[form](["One", "Two"])])
def test_the_answer_to_ones_own_question_is_a_decision(form):
    source = FORMS[form](["One", "Two"])
    decided = answer_task(source, QUESTION, "No, don't do it")
    assert (run_order(decided), parse(decided).next_human) == (["One", "Two"], None)
    assert "No, don't do it" in parse(decided).discoveries[-1]
    assert QUESTION in run_order(answer_task(source, QUESTION, "Yes, do it: before noon"))


def test_an_answer_written_by_hand_is_a_decision_too():
    found = parse("NEXT_HUMAN: Publish?\nANSWER: no\n")
    assert (found.next_auto, found.next_human) == (None, None)
    assert found.discoveries == ("The person decided: Publish? → no",)


def test_a_listed_task_that_the_person_holds_waits_for_their_order():
    source = answer_task("NEXT_HUMAN: Publish\n\n- [ ] Publish\n", "Publish", "Not this month")
    assert (run_order(source), len(parse(source).discoveries)) == ([], 1)
    assert run_order(answer_task(source, "Publish", "go ahead")) == ["Publish"]


def test_the_answer_to_the_agents_question_resumes_its_task():
    source = answer_task(park("- [ ] Go\n", "Go", "Cones too?"), "Go", "No")
    assert parse(source).next_auto.details == "A person's answer: No"
