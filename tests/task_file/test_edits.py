import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from support.task_forms import FORMS, SAVES, TRICKS
from unstall.errors import UnstallError
from unstall.tasks import add_discovery, add_task, park, parse, put_before, reopen, tick

TEXTS = st.lists(
    st.sampled_from(["Fix the sum", "Use list[int]", "Run `a && b`", "修复总价", "Écrire: vite", "Edit __init__.py"]),
    min_size=2,
    max_size=4,
    unique=True,
)
AGENT_TEXT = st.lists(st.sampled_from([*TRICKS, "word"]), min_size=1, max_size=5).map("".join)
SAVE = st.sampled_from(list(SAVES.values()))

every_form = pytest.mark.parametrize("form", FORMS)
quick = settings(max_examples=12)


def facts(source, but=()):
    return {(t.text, t.state, t.check, t.note) for t in parse(source).tasks if t.text not in but}


def assert_only_touches(before, after, *own):
    """Every line that does not speak of `own` or of a key is still there, in order, byte for byte."""
    is_own = re.compile(
        "|".join([*map(re.escape, own), "(?i:next.(auto|human)|check|status)", "make first", "```", "none"])
    )
    remaining = iter(after.removeprefix("\ufeff").splitlines())
    assert all(line in remaining for line in before.removeprefix("\ufeff").splitlines() if not is_own.search(line))
    assert before.startswith("\ufeff") == after.startswith("\ufeff")
    assert set(re.findall(r"\r\n|\r|\n", after)) == set(re.findall(r"\r\n|\r|\n", before))
    assert before[-1].isspace() == after[-1].isspace()


@every_form
@quick
@given(TEXTS, SAVE)
def test_ticking_runs_through_the_tasks_in_order(form, texts, save):
    source = save(FORMS[form](texts))
    for text in texts:
        assert parse(source).next_auto.text == text
        ticked = tick(source, text)
        assert parse(ticked).find(text).state == "done"
        assert facts(ticked, but=(text, "Release")) == facts(source, but=(text, "Release"))
        assert_only_touches(source, ticked, text, "Release")
        assert tick(ticked, text) == ticked
        source = ticked
    assert parse(source).next_auto is None
    assert parse(source).find(texts[0]).check == "make first"


@every_form
@quick
@given(TEXTS, SAVE, AGENT_TEXT, AGENT_TEXT)
def test_a_parked_task_waits_until_it_is_reopened(form, texts, save, why, answer):
    source, text = save(FORMS[form](texts)), texts[0]
    for _ in range(2):
        parked = park(source, text, why)
        found = parse(parked)
        assert (found.find(text).state, found.find(text).check) == ("blocked", "make first")
        assert text in found.next_human
        assert found.next_auto.text == texts[1]
        assert facts(parked, but=[text]) == facts(source, but=[text])
        assert_only_touches(source, parked, text, "ANSWER")
        assert park(parked, text, why) == parked
        reopened = reopen(parked, text, f"{answer} use dashes")
        assert facts(reopened) == facts(source)
        assert "use dashes" in parse(reopened).find(text).details
        source = reopened


@every_form
def test_every_task_can_be_parked_and_then_ticked(form):
    source, texts = FORMS[form](["One", "Two", "Three"]), ["Two", "One", "Three"]
    waiting = parse(source).next_human
    for text in texts:
        source = park(source, text, f"why {text}")
    assert parse(source).next_auto is None
    assert [parse(source).find(text).note for text in texts] == [f"why {text}" for text in texts]
    for text in texts:
        source = tick(source, text)
    assert parse(source).next_human == waiting


@every_form
@quick
@given(TEXTS, SAVE, AGENT_TEXT)
def test_an_added_task_is_one_inert_task(form, texts, save, text):
    source = save(FORMS[form](texts))
    added = add_task(source, text)
    if any(map(str.isalnum, text)):
        ((_, *rest),) = facts(added) - facts(source)
        assert rest == ["ready", "", ""]
    assert facts(added) >= facts(source)
    assert parse(added).next_auto.text == texts[0]
    assert_only_touches(source, added)
    assert add_task(added, text) == added


@every_form
@quick
@given(TEXTS, SAVE, AGENT_TEXT)
def test_a_prerequisite_runs_first_and_the_former_task_resumes(form, texts, save, text):
    source = save(FORMS[form](texts))
    added = add_task(source, f"{text}first", before=texts[0])
    first = parse(added).next_auto
    assert ("first" in first.text, first.check) == (True, "")
    assert facts(added, but=[first.text]) == facts(source)
    deeper = tick(add_task(added, "Even earlier", before=first.text), "Even earlier")
    assert parse(deeper).next_auto.text == first.text
    resumed = parse(tick(deeper, first.text)).next_auto
    assert (resumed.text, resumed.check) == (texts[0], "make first")


@every_form
@quick
@given(TEXTS, SAVE, AGENT_TEXT)
def test_a_discovery_is_one_inert_line(form, texts, save, fact):
    source = save(FORMS[form](texts))
    added = add_discovery(add_discovery(source, f"{fact}fact"), "Prices are in cents")
    assert len(parse(added).discoveries) == 2
    assert facts(added) == facts(source)
    assert_only_touches(source, added)
    assert add_discovery(added, f"{fact}fact") == added


@every_form
def test_a_finished_task_can_be_reopened(form):
    source = FORMS[form](["One", "Two"])
    assert facts(reopen(reopen(tick(tick(source, "One"), "Two"), "One"), "Two")) == facts(source)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("* [X] Old\n* [ ] Go\n", "* [X] Old\n* [X] Go\n"),
        ("- [] Go **TODO**\n", "- [x] Go **DONE**\n"),
        ("- ⬜ Go\n", "- ✅ Go\n"),
        ("## En cours\n- Go\n", "## En cours\n- Go (terminé)\n"),
        ("## Ready\n- Go\n- [ ] More\n", "## Ready\n- [x] Go\n- [ ] More\n"),
        ("## Go\nStatut : **À faire** (lundi)\n", "## Go\nStatut : **Terminé** (lundi)\n"),
        ("Task|Status\n-|-\nOld|✅ Closed\nGo|🔄 Open\n", "Task|Status\n-|-\nOld|✅ Closed\nGo|✅ Closed\n"),
        ("|Task|Status|\n|-|-|\n|Old|done|\n|Go|  |\n", "|Task|Status|\n|-|-|\n|Old|done|\n|Go| done |\n"),
        ("- [ ] All\n  - [ ] Go\n", "- [x] All\n  - [x] Go\n"),
        ("- [ ] All\n  - CHECK: x\n  - [ ] Go\n", "- [ ] All\n  - CHECK: x\n  - [x] Go\n"),
        (
            "NEXT_AUTO: Go\nCHECK: a\n\n- [ ] Go\n- [ ] On\n  - CHECK: b\n",
            "NEXT_AUTO: On\n\n- [x] Go\n  - CHECK: a\n- [ ] On\n  - CHECK: b\n",
        ),
        ("NEXT_AUTO: Go\n- far\n", "NEXT_AUTO: none\n\n## Backlog\n- [x] Go\n  - far\n"),
    ],
)
def test_a_tick_is_in_the_files_own_style(before, after):
    assert tick(before, "Go") == after


PARKED = park("NEXT_AUTO: Go\nNEXT_HUMAN: none\n\n- [ ] Go\n", "Go", "Which way?")


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("NEXT_HUMAN: Go -- PARKED: Which way?\n", ""),
        ("Go -- PARKED: Which way?", "none"),
        ("Go -- PARKED: Which way?", ""),
        ("NEXT_AUTO: none", "NEXT_AUTO: Go"),
        ("Which way?\n", "Which way?\nANSWER: left\n"),
        ("Which way?\n", "Which way? ANSWER: left\n"),
        ("- [ ] Go\n", "- [ ] Go\n  - Answer: left\n"),
    ],
)
def test_a_person_unblocks_a_parked_task_by_hand(old, new):
    edited = PARKED.replace(old, new)
    found = parse(edited)
    assert (found.next_auto.text, found.next_human) == ("Go", None)
    assert ("left" in found.next_auto.details) == ("left" in new)
    again = parse(park(edited, "Go", "And now?"))
    assert (again.next_auto, again.next_human) == (None, "Go — And now?")
    assert ("left" in again.find("Go").details) == ("left" in new)


@pytest.mark.parametrize(
    "source",
    [
        "- [!] Go\n",
        "- [ ] ⛔ Go **BLOCKED** (needs approval)\n",
        "## Blocked\n- Go\n",
        "## Go [BLOCKED]\n",
        "## Go\n- Status: blocked (no key)\n",
        "- [ ] Go\n  - Blocked by: legal\n",
        "| Task | Status |\n|-|-|\n| Go | On hold |\n",
        "NEXT_HUMAN: Go\n",
        "NEXT_AUTO: Go (blocked)\n",
    ],
)
def test_reopen_lifts_a_block_that_a_person_wrote(source):
    assert parse(reopen(source, "Go")).next_auto.text == "Go"


def test_a_task_that_is_written_twice_runs_twice_under_two_names():
    source = tick("NEXT_AUTO: Test\n\n- [ ] Test\n- [ ] Edit\n- [ ] Test\n", "Test")
    assert tick(source, "Test") == source
    assert parse(source).next_auto.text == "Edit"
    assert parse(tick(source, "Edit")).next_auto.text == "Test (2)"


def test_a_person_may_add_a_finished_task_again_but_an_agent_may_not():
    done = "## Done\n- [x] Deploy\n\n## To do\n"
    assert add_task(done, "deploy.") == done
    assert parse(done + "- [ ] Deploy\n").next_auto.text == "Deploy"
    assert tick(done + "- [ ] Deploy\n", "Deploy") == done + "- [x] Deploy\n"


def test_a_task_that_is_gone_is_left_alone():
    assert tick("- [ ] Go\n", "Gone") == park("- [ ] Go\n", "Gone", "why") == "- [ ] Go\n"
    with pytest.raises(UnstallError, match="No open task"):
        reopen("- [ ] Go\n", "Gone")


def test_an_edit_that_would_not_read_back_is_refused():
    with pytest.raises(UnstallError, match="never closed"):
        tick("NEXT_AUTO: Go\n```\n", "Go")


def test_a_task_that_next_auto_calls_done_stays_done_when_it_moves_on():
    source = "NEXT_AUTO: Old ✅\n\n- [ ] Old\n- [ ] Go\n- [ ] On\n"
    assert tick(source, "Go") == "NEXT_AUTO: On\n\n- [x] Old\n- [x] Go\n- [ ] On\n"


def test_prerequisites_nest():
    source = add_task(add_task(add_task("1. [ ] Go\n", "B", before="Go"), "C", before="Go"), "A", before="B")
    for text in ("A", "B", "C", "Go"):
        assert parse(source).next_auto.text == text
        source = tick(source, text)


@every_form
@pytest.mark.parametrize("before", [None, "One"])
@pytest.mark.parametrize("check", ["pytest -k 'a  b' | tail", "test `date +%Y` -gt 2000"])
def test_a_check_that_the_agent_proposed_reads_back_as_the_agents(form, before, check):
    source = add_task(FORMS[form](["One", "Two"]), "New", before, check=check)
    for edited in (source, park(source, "New", "why"), tick(source, "New")):
        found = parse(edited)
        assert (found.find("New").check, found.find("New").check_is_agents) == (check, True)
        assert (found.find("One").check, found.find("One").check_is_agents) == ("make first", False)


def test_a_persons_check_replaces_the_agents():
    task = parse(add_task("", "New", check="true") + "  - CHECK: make\n").next_auto
    assert (task.check, task.check_is_agents) == ("make", False)


@every_form
def test_a_goal_waits_for_the_tasks_that_it_was_split_into(form):
    source = put_before(add_task(add_task(FORMS[form](["One", "Two"]), "A", "One", "make a"), "B"), "B", "One")
    assert (parse(source).next_auto.check, parse(source).next_auto.check_is_agents) == ("make a", True)
    for text in ("A", "B", "One", "Two"):
        assert parse(source).next_auto.text == text
        source = tick(source, text)
