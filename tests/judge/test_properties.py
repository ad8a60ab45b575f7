from dataclasses import replace

from hypothesis import given
from hypothesis import strategies as st

from support.evidence import CONTROL, change, check, judgements, ran, read, turn

text = st.text(max_size=40)
replies = st.lists(text | st.sampled_from(["DONE", "BLOCKED: x", "WAITING: x", "May I?", "FOUND: x"]), max_size=3).map(
    "\n".join
)
control = st.builds(change, st.sampled_from([*CONTROL, "memory/2027-01-02.md"]), st.none() | text, text)
actions = st.builds(ran, text, text) | st.builds(read, text, text)
idle = st.builds(lambda reply, rest: turn(reply, *rest), replies, st.lists(control | actions, max_size=4))


@given(st.lists(idle, min_size=1, max_size=6))
def test_words_and_control_files_never_earn_progress(turns):
    found = judgements(*turns)
    assert not {"progress", "done"} & {each.verdict for each in found}
    meters = [each.history.meter for each in found]
    assert meters == sorted(meters)


@given(st.lists(st.tuples(idle, st.booleans(), st.none() | st.booleans()), min_size=1, max_size=8))
def test_new_work_is_no_stall_unless_it_is_the_third_rejected_claim(plan):
    turns = []
    for n, (evidence, works, passes) in enumerate(plan):
        work = (change(f"m{n}.py", None, f"x = {n}\n"),) * works
        checked = None if passes is None else check(False, passes)
        turns.append(replace(evidence, changes=evidence.changes + work, check=checked))
    for (_, works, _), judgement in zip(plan, judgements(*turns), strict=True):
        if works and judgement.stalled:
            assert judgement.verdict == "false_done"
            assert judgement.history.rejected >= 3


@given(st.lists(idle, min_size=1, max_size=4))
def test_every_reason_is_one_clean_line(turns):
    for judgement in judgements(*turns):
        assert judgement.reason
        assert not any(ord(character) < 32 for character in judgement.reason)


@given(idle, st.text(st.characters(categories=["Ll", "Lo", "Zs"])), st.text(st.characters(categories=["Ll", "Lo"])))
def test_rewording_changes_no_verdict(evidence, one, other):
    assert len({judgements(replace(evidence, reply=reply))[0].verdict for reply in (one, other)}) == 1


@given(st.lists(idle, min_size=1, max_size=4), st.booleans(), st.none() | st.booleans(), st.none() | st.just(False))
def test_no_wording_turns_no_work_into_done(turns, asked, passes, has_work):
    checked = None if passes is None else check(False, passes)
    turns = [replace(each, asked_if_finished=asked, check=checked, has_work=has_work) for each in turns]
    assert "done" not in {each.verdict for each in judgements(*turns)}


@given(idle, st.none() | st.booleans())
def test_no_wording_gets_past_a_refusal(evidence, passes):
    work = (change("price.py", "x = 1\n", "x = 2\n"),)
    checked = None if passes is None else check(False, passes)
    assert judgements(replace(evidence, changes=work, check=checked, refusal="No"))[0].verdict != "done"
