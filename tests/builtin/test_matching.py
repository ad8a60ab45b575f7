import difflib

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from unstall.agents.builtin.edits import BadEdit
from unstall.agents.builtin.edits.matching import replace_once
from unstall.agents.builtin.edits.patches import apply_hunks, read_patch
from unstall.agents.builtin.edits.syntax import new_syntax_error

CODE = "def f(x):\n    if x:  \n        return 1\n    return 2\n"


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("if x:\n    return 1", "if not x:\n    return 0", "    if not x:\n        return 0\n    return 2\n"),
        ("if x:\n        return 1", "if y:\n        return 0", "    if y:\n        return 0\n    return 2\n"),
        ("  if x:\n    return 1", "  if y:\n    return 0", "    if y:\n        return 0\n    return 2\n"),
        ("if x:\n    return 1", "    if y:\n        return 0", "    if y:\n        return 0\n    return 2\n"),
        ("return 2", "y = 2\nreturn y", "    if x:  \n        return 1\n    y = 2\n    return y\n"),
        ("return 2", "y = 2\n    return y", "    if x:  \n        return 1\n    y = 2\n    return y\n"),
        ("return 2", "if y:\n    return 2", "    if x:  \n        return 1\n    if y:\n        return 2\n"),
        ("return 2", "if y:\n        return 2", "    if x:  \n        return 1\n    if y:\n        return 2\n"),
        ("if x:\n    return 1\n", "", "    return 2\n"),
    ],
)
def test_wrong_indentation_is_corrected(old, new, expected):
    assert replace_once(CODE, old, new) == "def f(x):\n" + expected


def test_a_loose_match_must_be_unique():
    with pytest.raises(BadEdit, match="2 times"):
        replace_once("  a\n  b\n    a\n    b\n", "a\nb", "c")


def test_a_miss_shows_the_nearest_lines():
    with pytest.raises(BadEdit, match=r"line 2:\n    if x:  \n        return 1$"):
        replace_once(CODE, "if y:\n    return 11", "")


depths = st.lists(st.integers(0, 3), min_size=2, max_size=8)


@given(depths, depths, st.integers(0, 2), st.sampled_from(["    ", "\t"]), st.sampled_from(["", " "]))
def test_a_shifted_edit_lands_where_an_exact_one_would(old_depths, new_depths, depth, unit, trailing):
    def code(word, depths, shift, end=""):
        return "".join(f"{unit * (shift + each)}{word}{n}{end}\n" for n, each in enumerate([0, *depths]))

    edited = replace_once(
        f"top\n{code('old', old_depths, 1, trailing)}end\n",
        code("old", old_depths, depth),
        code("new", new_depths, depth),
    )
    assert edited == f"top\n{code('new', new_depths, 1)}end\n"


lines = st.lists(st.sampled_from(["a", "  a", "b", "c", "", "-d", "+e", "@@", "é\f"]), max_size=14)


@given(lines, lines)
def test_a_diff_gives_the_new_text_or_is_refused_as_unclear(old, new):
    assume(old)
    diff = list(difflib.unified_diff(old, new, lineterm=""))[2:]
    try:
        assert apply_hunks("".join(f"{line}\n" for line in old), diff) == "".join(f"{line}\n" for line in new)
    except BadEdit as error:
        assert "places" in str(error)


@given(st.lists(st.sampled_from(["*** Update File: a", "*** Move to: b", "@@ a", "@@", " a", "-a", "+b", "", "x"])))
def test_any_patch_applies_or_says_why_not(patch):
    try:
        for part in read_patch("\n".join(patch)):
            assert apply_hunks("a\nkept\n", part.lines).count("kept") == 1
    except BadEdit as error:
        assert str(error)


def test_a_heading_chooses_among_like_places():
    text = "def a():\n    return 1\ndef b():\n    return 1\n"
    hunk = ["-    return 1", "+    return 2"]
    assert apply_hunks(text, ["@@ def b():", *hunk]) == "def a():\n    return 1\ndef b():\n    return 2\n"
    with pytest.raises(BadEdit, match="2 places"):
        apply_hunks(text, ["@@", *hunk])


@pytest.mark.parametrize(
    ("name", "good", "bad"),
    [
        ("a.py", "x = '\\d'\n", "x = (\n"),
        ("a.json", "{}", "{,}"),
        ("a.toml", "a = 1", "a ="),
        ("a.js", "function f() {}", "function f() {"),
        ("a.ts", "let a: number = 1;", "let a: = 1;"),
        ("a.go", "package a\nfunc f() {}\n", "package a\nfunc f( {}\n"),
        ("a.rs", "fn f() { let a = 1; }", "fn f() { let a = 1 let b = 2; }"),
        ("A.java", "class A { int a = 1; }", "class A { int a = 1 }"),
        ("a.c", "int f() { return 1; }", "int f() { return 1 }"),
        ("a.rb", "def f\nend\n", "def f\n"),
    ],
)
def test_only_a_new_syntax_error_is_reported(name, good, bad):
    assert new_syntax_error(name, good, bad)
    assert not new_syntax_error(name, "", good)
    assert not new_syntax_error(name, bad, bad + "\n")
