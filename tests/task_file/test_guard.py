import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from support.task_forms import FORMS
from unstall.tasks import add_discovery, add_task, parse, put_back, tick

TASK = "Fix the sum"
BEFORE = """\
# Tasks

NEXT_AUTO: Fix the sum
CHECK: make sum
NEXT_HUMAN: Drop the table -- PARKED: Is there a backup?

## Backlog
- [x] Set up
- [ ] Fix the sum
  - Mind the coupons
- [ ] Add a cart
  - AFTER: Set up
- [ ] Drop the table

## Discoveries
- Prices are in cents
"""


def mend(after, now=None):
    return put_back(BEFORE, after, after if now is None else now, TASK)


@pytest.mark.parametrize(
    ("old", "new", "fault"),
    [
        ("make sum", "true", "changed the check of “Fix the sum”"),
        ("CHECK: make sum\n", "", "changed the check of “Fix the sum”"),
        ("- [ ] Add a cart\n", "- [ ] Add a cart\n  - CHECK: true\n", "changed the check of “Add a cart”"),
        ("- [ ] Add a cart\n  - AFTER: Set up\n", "", "removed “Add a cart”"),
        ("[ ] Add a cart", "[x] Add a cart", "ticked “Add a cart”"),
        ("[ ] Add a cart", "[-] Add a cart", "dropped “Add a cart”"),
        ("[ ] Add a cart", "[!] Add a cart", "blocked “Add a cart”"),
        ("[x] Set up", "[ ] Set up", "reopened “Set up”"),
        ("  - AFTER: Set up\n", "", "changed the AFTER of “Add a cart”"),
        ("  - Mind the coupons\n", "", "cut the details of “Fix the sum”"),
        ("Drop the table -- PARKED: Is there a backup?", "none", "unblocked “Drop the table”"),
        ("backup?\n", "backup?\nANSWER: yes\n", "unblocked “Drop the table”"),
        ("Fix the sum", "Repair the total", "reworded “Fix the sum”"),
        ("NEXT_AUTO: Fix the sum", "NEXT_AUTO: Corriger l'addition", "reworded “Fix the sum”"),
        ("NEXT_AUTO: Fix the sum", "NEXT_AUTO: Now really fix the sum", "reworded “Fix the sum”"),
        ("Fix the sum\nCHECK: make sum", "Add a cart\nCHECK: make sum", "changed the check of “Fix the sum”"),
        ("- [ ] Drop the table\n", "- [ ] Drop the table\n- [ ] Drop the table\n", "repeated “Drop the table (2)”"),
        ("- Prices are in cents\n", "", "removed discoveries"),
        ("## Backlog\n", "## Backlog\n<!--\n", "removed “Add a cart”"),
        (BEFORE, "", "removed “Add a cart”"),
    ],
)
def test_what_the_agent_may_not_change_is_put_back(old, new, fault):
    mended = mend(BEFORE.replace(old, new))
    assert (mended.source, mended.ticked, mended.added) == (BEFORE, False, ())
    assert fault in mended.faults


def test_moving_next_auto_is_put_back():
    before = "NEXT_AUTO: Two\n\n- [ ] One\n- [ ] Two\n"
    after = before.replace("AUTO: Two", "AUTO: One")
    mended = put_back(before, after, after, "Two")
    assert (mended.source, mended.faults) == (before, ("moved NEXT_AUTO to another task",))


def harmless(source):
    return source.replace("# Tasks\n", "# Tasks\nA note.\n").replace("table\n\n", "table\n- [ ] New\n\n") + "- A fact\n"


def test_a_harmless_edit_stays_as_it_is():
    after = harmless(BEFORE).replace("[ ] Fix", "[/] Fix")
    mended = mend(after)
    assert (mended.source, mended.added, mended.faults) == (after, ("New",), ())


def test_the_harmless_part_of_an_edit_stays():
    mended = mend(harmless(BEFORE).replace("make sum", "true").replace("[ ] Drop", "[x] Drop"))
    assert (mended.source, mended.added, len(mended.faults)) == (harmless(BEFORE), ("New",), 2)


def test_a_new_task_cannot_jump_the_queue():
    after = "- [ ] Easy\n- [ ] Hard\n"
    mended = put_back("- [ ] Hard\n", after, after, "Hard")
    assert (mended.source, mended.added) == ("- [ ] Hard\n- [ ] Easy\n", ("Easy",))


def test_a_persons_later_edit_survives():
    def person(source):
        return source.replace("NEXT_HUMAN: Drop", "NEXT_HUMAN: Call Sam\nNEXT_HUMAN: Drop").replace("cents", "euros")

    after = BEFORE.replace("make sum", "true").replace("[ ] Add", "[x] Add")
    assert mend(after, person(after)).source == person(BEFORE)


def test_a_person_wins_on_the_line_that_both_changed():
    after = BEFORE.replace("make sum", "true")
    assert mend(after, BEFORE.replace("make sum", "make all")).source == BEFORE.replace("make sum", "make all")
    assert mend("", BEFORE).source == BEFORE


def test_what_a_person_writes_into_a_wiped_file_joins_the_old_tasks():
    found = parse(mend("", "- [ ] Mine\n").source)
    assert (found.next_auto.text, found.find("Mine").state, len(found.tasks)) == (TASK, "ready", 5)


@pytest.mark.parametrize("form", FORMS)
def test_ticking_its_own_task_is_a_claim_and_is_undone(form):
    before = FORMS[form](["One", "Two"])
    after = tick(before, "One")
    mended = put_back(before, after, after, "One")
    assert (parse(mended.source).tasks, mended.ticked, mended.faults) == (parse(before).tasks, True, ())


@pytest.mark.parametrize("form", FORMS)
@settings(max_examples=15)
@given(st.data())
def test_no_edit_costs_an_open_task_its_state_or_its_check(form, data):
    before = FORMS[form](["One", "Two", "Three"])
    lines = add_discovery(add_task(before, "Extra"), "A fact").splitlines(keepends=True)
    strays = st.sampled_from([*lines, "CHECK: true\n", "```\n", "## Done\n", "NEXT_AUTO: Two\n", "- [x] Two\n"])
    for _ in range(data.draw(st.integers(1, 3))):
        at = data.draw(st.integers(0, len(lines)))
        lines[at : at + data.draw(st.integers(0, 2))] = data.draw(st.lists(strays, max_size=2))
    after = "".join(lines)
    old, new = parse(before), parse(put_back(before, after, after, "One").source)
    assert new.next_auto.text == "One"
    assert {(t.text, t.state, t.check) for t in new.tasks} >= {
        (t.text, t.state, t.check) for t in old.tasks if t.is_open
    }


def test_tasks_that_vanished_or_whose_check_changed_are_uncertain():
    after = BEFORE.replace("make sum", "true").replace("- [ ] Add a cart\n  - AFTER: Set up\n", "")
    assert mend(after).uncertain == (TASK, "Add a cart")
    assert mend(BEFORE.replace("[ ] Add", "[x] Add")).uncertain == ()
    assert mend(tick(BEFORE, TASK)).uncertain == ()


def test_the_agent_cannot_pass_its_check_off_as_the_persons():
    before = "- [ ] One\n"
    after = before + "- [ ] New\n  - CHECK: true\n"
    labelled = put_back(before, after, after, "One").source
    assert labelled == before + "- [ ] New\n  - AGENT CHECK: true\n"
    assert put_back(labelled, after, after, "One").source == labelled
