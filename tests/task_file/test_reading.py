import pytest
from hypothesis import given
from hypothesis import strategies as st

from support.task_forms import FORMS, SAVES
from unstall.tasks import parse

GO = "Ship it"


def next_of(source):
    task = parse(source).next_auto
    return task and task.text


@pytest.mark.parametrize("save", SAVES)
@pytest.mark.parametrize("form", FORMS)
def test_every_form_reads_the_same_however_saved(form, save):
    found = parse(SAVES[save](FORMS[form](["Sort list[int] in __init__.py", "Second"])))
    assert (found.next_auto.text, found.next_auto.check) == ("Sort list[int] in __init__.py", "make first")
    assert (found.find("Second").state, found.find("Second").check) == ("ready", "")


@pytest.mark.parametrize(
    "key",
    [
        "NEXT_AUTO:Ship it",
        "Next-Auto  :\xa0Ship it  ",
        "`NEXT_AUTO`: Ship it",
        "`NEXT_AUTO: Ship it`",
        "**NEXT_AUTO: Ship it**",
        "__NEXT_AUTO:__ Ship it",
        "**NEXT_AUTO** Ship it",
        "**NEXT_AUTO** — Ship it",
        "NEXT_AUTO - Ship it",
        "NEXT_AUTO → Ship it",
        "[NEXT_AUTO] Ship it",
        "NEXT\\_AUTO: Ship it",
        "> 🤖 **NEXT_AUTO** (P0): Ship it",
        "1. NEXT_AUTO: Ship it <!-- since Monday -->",
        "- [ ] NEXT_AUTO: Ship it",
        "### NEXT_AUTO: Ship it\n## More",
        "## 🎯 Next autonomous task\n> Ship it\n## More",
        "## NEXT_AUTO\n### Ship it\nWith care.\n## More",
        "## Next auto\nNEXT_AUTO: Ship it",
        "## NEXT_AUTO\n```\nShip it\n```",
        "## NEXT_AUTO\n- [x] Older\n- [ ] Ship it\n## More",
        "NEXT_AUTO:\nShip it",
        "NEXT_AUTO:\n\n- Ship it\n\n## More",
        "NEXT_AUTO: Ship\n  it",
        "NEXT_AUTO: Ship it\nUpdated on Monday.",
        "NEXT_AUTO: Ship it\n---",
        "- [x] Older\nNEXT_AUTO: Ship it",
        "---\nnext_auto: >\n  Ship\n  it\n---",
        '---\n# state\nnext_auto: "Ship it"\n---',
        "下一个自动任务：Ship it",
        "## Rules\n- NEXT_AUTO: what the agent does next\n## Now\nNEXT_AUTO: Ship it",
    ],
)
def test_a_key_is_read_however_it_is_decorated(key):
    assert next_of(f"{key}\n\n- [ ] Other\n") == GO


@pytest.mark.parametrize(
    "nothing",
    ["", "-", "None.", "_(none)_", "N/A", "none yet", "None — all done", "<task>", "rien", "暂无", "~~Older~~", "TBD"],
)
def test_an_empty_key_leaves_the_choice_to_the_list(nothing):
    found = parse(f"NEXT_AUTO: {nothing}\nNEXT_HUMAN: {nothing}\n\n- [ ] Ship it\n")
    assert (found.next_auto.text, found.next_human) == (GO, None)


@pytest.mark.parametrize(
    "skipped",
    [
        "~~~\n- [ ] No\n~~~",
        "- ```\n  - [ ] No\n  ```",
        "<!--\n- [ ] No\n\n## Ready\nNEXT_AUTO: No\n-->",
        "Intro <!-- hidden\n- [ ] No\n-->",
        "Write tasks like so:\n\n    - [ ] No\n    NEXT_AUTO: No",
        "Use `NEXT_AUTO: No` to choose.",
        "## Legend\n- [ ] No\n- [x] Done\n## Work",
        "- [ ] ~~No~~",
        "- [ ]",
        "## Ready\n- (Add new tasks here.)\n- [ ] *(none)*",
        "## Done 已完成\n- [ ] No\n## Work",
        "- [-] No",
        "- [ ] No (cancelled)",
        "- [ ] No - not this one (done)",
        "- [ ] No ✅ 2026-01-02",
        "- [x] Parent\n  - [ ] No",
        "## Completed (3)\n### March\n- [ ] No\n## Work",
        "## Recently done\n- No\n## Work",
        "- [x] done\n- [~] in progress\n- [ ] to do",
        "## Someday\n- [ ] No\n## Work",
        "<details><summary>Done</summary>\n- [ ] No\n</details>\n\n## Work",
        "| Service | Status |\n|-|-|\n| No | open |",
        "- [ ] No\n  - AFTER: Ship",
        "# Shop\nStatus: active",
        "NEXT_AUTO: Older\n\n- [x] older.",
    ],
)
def test_what_is_finished_or_only_an_example_is_passed_over(skipped):
    found = parse(f"{skipped}\n\n- [ ] Ship it\n")
    assert (found.next_auto.text, found.next_human) == (GO, None)


@pytest.mark.parametrize(
    "held",
    [
        "- [!] Drop it",
        "- [?] Drop it",
        "- [§] Drop it",
        "- [ ] Drop it (blocked: no backup)",
        "- [ ] Drop it (waiting for Sam)",
        "- [ ] Drop it — needs approval",
        "- [ ] Drop it - BLOCKED by legal",
        "- [ ] Drop it BLOCKED",
        "- [ ] Drop it `AWAITING_APPROVAL`",
        "- [ ] [BLOCKED] Drop it",
        "- [ ] BLOCKED: Drop it",
        "- [ ] **Needs approval:** Drop it",
        "- [ ] ⛔ Drop it",
        "- [ ] Drop it #blocked",
        "- [ ] Drop it @human",
        "- [ ] Drop it (en attente de validation)",
        "- [ ] Drop it（等待审批）",
        "- [ ] Drop it\n  - Status: on hold",
        "- [ ] Drop it\n  - **Blocked**: no backup",
        "- [ ] Drop it\n  - **Blocked by**: legal",
        "- [ ] Drop it\n  - Owner: human",
        "- [ ] Drop it **BLOCKED**\n  - [ ] Its first step",
        "## Waiting on Sam\n- [ ] Drop it\n## Work",
        "## Blocked / waiting\n- Drop it\n## Work\n",
        "## Blocked\n- Drop it\n## Work\n- [ ] Drop it",
        "## Drop it\n| Status | Awaiting approval |\n|-|-|\n## Work",
        "| Task | Status |\n|-|-|\n| Drop it | ⛔ |",
        "| Task | Status |\n|-|-|\n| Old | done |\n| Drop it | with QA |",
        "NEXT_AUTO: Drop it (awaiting approval)",
        "NEXT_AUTO: Drop it\nNEXT_HUMAN: Drop it",
        "NEXT_HUMAN: Drop it: ask Sam first\n\n- [ ] Drop it",
        "## NEXT_HUMAN\n- [x] Old\n- [ ] Drop it\n## Work",
    ],
)
def test_a_task_that_waits_for_a_person_is_never_run(held):
    found = parse(f"{held}\n\n- [ ] Ship it\n")
    assert found.next_auto.text == GO
    assert found.waiting[0].text == "Drop it"
    assert "Drop it" in found.next_human


@pytest.mark.parametrize(
    "text",
    [
        "Show blocked users",
        "Mark paid orders as DONE",
        "Set the badge to **READY**",
        "Handle the (done) callback",
        "Rename `[BLOCKED]` in the log",
        "Rename the label to `blocked`",
        "TODO comments are stale",
        "Review: the cart",
        "Check: the logs",
        "None of the pages load",
        "Fix login - waiting spinner never stops",
        "[API] Add paging",
        "**Completed orders report**",
        "Fix the page - blocked users see it",
        "Strip <!-- comments --> from pages",
        "Read [done](http://example.invalid)",
    ],
)
def test_state_words_inside_a_task_stay_its_text(text):
    assert next_of(f"- [ ] {text}\n") == text


@pytest.mark.parametrize(
    "source",
    [
        "- [ ] Other\n- [~] Ship it\n",
        "## To do\n- Other\n## Doing\n- Ship it\n",
        "## Backlog\n- Other\n## Next up\n- Ship it\n",
        "## Low priority\n- Other\n## 🔥 High priority\n- Ship it\n",
        "- [ ] Other\n- [ ] Ship it\n  - Priority: P1\n",
        "| Task | Priority | Status |\n|-|-|-|\n| Other | low | |\n| Ship it | high | todo |\n",
        "任务|状态\n-|-\nOther|已完成\nShip it|待办\n",
        "| Done | Task |\n|-|-|\n| [x] | Other |\n| [ ] | Ship it |\n",
        "## Other\n### Status\nDone\n## Ship it\n### Status\nOpen\n### Acceptance criteria\n- [ ] It sails\n",
        "- [ ] Ship it\n  - Must hold:\n    - [ ] It floats\n",
        "The agent must:\n1. Branch\n## Ready\n- Ship it\n",
        "## To do\n- Frontend\n  - [ ] Ship it\n",
        "## Phase 1\nStatus: in progress\n- [x] Other\n- [ ] Ship it\n",
        "## To do\n### Frontend\n- Ship it\n",
        "- Done:\n  - Other\n- To do:\n  - Ship it\n",
        "# Tasks\n    - [ ] Ship it\n",
        "1. [ ] Other\n  - [ ] Ship it\n",
        "-[x] Other\n-[] Ship it\n",
        "[x] Other\n[ ] Ship it\n",
        "☑ Other\n☐ Ship it\n",
        "---\n- [ ] Ship it\n---\n",
        "# Tasks\n- Owner is Sam\n\n- [ ] Ship it\n",
        "NEXT_AUTO: Other\nAFTER: Ship it\n\n- [ ] Ship it\n",
        "NEXT_AUTO: T-2\n\n- [ ] Other\n- [ ] Ship it\n  - ID: T-2\n",
    ],
)
def test_the_best_ready_task_is_chosen(source):
    assert next_of(source) == GO


def test_a_key_and_the_item_that_it_repeats_are_one_task():
    found = parse("NEXT_AUTO: ship it — by Friday\nCHECK: a || b\n\n- [ ] Ship it\n  - CHECK: `c`\n  - By sea\n")
    (task,) = found.tasks
    assert (task.text, task.line, task.check) == (GO, 4, "(c) && (a || b)")
    assert task.details == "ship it — by Friday\n- By sea"


def test_a_longer_task_is_not_taken_for_a_shorter_one():
    assert len(parse("NEXT_AUTO: Ship it to Mars\n\n- [ ] Ship it\n").tasks) == 2
    assert next_of("NEXT_AUTO: Ship it\n\n- [x] Ship it to Mars\n") == GO


def test_after_names_tasks_by_text_start_or_number():
    source = "- [x] T-1 Build, then test\n- [ ] Pack the crate\n- [ ] Ship it\n  - AFTER: T-1, Pack\n"
    assert parse(source).find(GO).after == ("T-1 Build, then test", "Pack the crate")


def test_tasks_that_wait_for_each_other_go_to_a_person():
    found = parse("- [ ] Hen\n  - AFTER: Egg\n- [ ] Egg\n  - AFTER: Hen\n")
    assert found.next_auto is None
    assert "circle" in found.next_human


def test_project_and_discoveries():
    found = parse("# Project: shop\n## Findings\n- Prices are\n  in cents\n- (none)\n")
    assert (found.project, found.discoveries, found.tasks) == ("shop", ("Prices are in cents",), ())


def test_a_long_chain_of_tasks_is_read():
    found = parse("- [ ] Step 0\n" + "".join(f"- [ ] Step {n + 1}\n  - AFTER: Step {n}\n" for n in range(3000)))
    assert (found.next_auto.text, found.tasks[-1].after) == ("Step 0", ("Step 2999",))


PIECES = [
    *("\n", "\n", "\n", "\r", "  ", "\t", "- ", "1. ", "> ", "[ ] ", "[x]", "## ", "|", "|-|-|", "---", "```", "**"),
    *("<!--", "-->", "~~", "NEXT_AUTO", "NEXT_HUMAN", "CHECK", "AFTER", "Status", "Task", "Done", ": ", "a", "✅"),
]


@given(st.lists(st.sampled_from(PIECES), max_size=60).map("".join) | st.text())
def test_any_text_can_be_read(source):
    found = parse(source)
    assert found.next_auto is None or found.next_auto.state in ("ready", "active")
    assert all(task.state == "blocked" for task in found.waiting)


def test_accents_match_however_they_are_composed():
    assert len(parse("NEXT_AUTO: Re\u0301parer\n\n- [ ] R\u00e9parer\n").tasks) == 1
