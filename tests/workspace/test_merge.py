from hypothesis import given
from hypothesis import strategies as st

from unstall.workspace.merge import merge

BASE = [f"line {n}\n".encode() for n in range(12)]
EDITS = st.dictionaries(st.integers(0, 11), st.sampled_from(["drop", "change", "add"]), max_size=5)


def edited(*edits):
    lines = []
    for number, line in enumerate(BASE):
        author, how = next(((n, each[number]) for n, each in enumerate(edits) if number in each), (0, "keep"))
        new = f"new {author} {number}\n".encode()
        lines += {"keep": [line], "drop": [], "change": [new], "add": [line, new]}[how]
    return b"".join(lines)


@given(EDITS, EDITS)
def test_edits_of_different_lines_are_both_kept(ours, theirs):
    ours = {2 * (number // 4): how for number, how in ours.items()}
    theirs = {7 + number // 3: how for number, how in theirs.items()}
    assert merge(b"".join(BASE), edited(ours), edited({}, theirs)) == edited(ours, theirs)


@given(EDITS)
def test_the_same_edit_on_both_sides_is_made_once(edits):
    assert merge(b"".join(BASE), edited(edits), edited(edits)) == edited(edits)


def test_different_edits_of_one_line_conflict():
    assert merge(b"a\nb\n", b"a\nB\n", b"a\nC\n") is None
    assert merge(b"a\nb\n", b"a\n", b"a\nC\n") is None


def test_additions_at_the_end_are_joined_with_their_line_ends():
    assert merge(b"a\r\n", b"a\r\nb\r\n", b"a\r\nc") == b"a\r\nb\r\nc"
    assert merge(b"a\n", b"a\nb", b"a\nc\n") == b"a\nb\nc\n"
