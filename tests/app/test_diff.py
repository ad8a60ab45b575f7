import difflib

from hypothesis import given
from hypothesis import strategies as st

from unstall.app.diff.layout import Diff, DiffRows
from unstall.app.diff.parsing import parse_diff

TRICKY = st.sampled_from(["", "-- a/x.py", "++ b/x.py", "@@ -1 +1 @@", '"""', "[/x][red]", "\\ No newline", "x = 1"])
LINES = st.lists(TRICKY | st.text("ab 中é\u0301'#", max_size=60), max_size=20)


def unified(before, after, path="text.py", context=3):
    return "\n".join(difflib.unified_diff(before, after, f"a/{path}", f"b/{path}", lineterm="", n=context)) + "\n"


def rows(diff, width=60):
    laid_out = DiffRows(Diff(diff), width)
    return [laid_out.row(number) for number in range(len(laid_out))]


def words_in(row, style):
    return [row.plain[span.start : span.end] for span in row.spans if span.style == style]


@given(LINES, LINES)
def test_every_line_has_its_own_text_and_number(before, after):
    before, after = ["old", *before], ["new", *after]
    lines = parse_diff(unified(before, after) + unified(["1"], ["2"], "other.py"))
    assert [line.path for line in lines if line.kind == "file"] == ["text.py", "other.py"]
    assert not [line for line in lines if line.kind == "note"]
    for line in lines[:-3]:
        if line.number:
            assert line.text == (before if line.kind == "-" else after)[line.number - 1]


@given(LINES, st.integers(8, 70))
def test_nothing_is_cut_off_at_any_width(lines, width):
    shown = rows(unified([], ["first", *lines]), width)[2:]
    margin = len(str(len(lines) + 1)) + 3
    assert all(row.cell_length <= width for row in shown)
    assert "".join(row.plain[margin:] for row in shown).replace(" ", "") == "".join(["first", *lines]).replace(" ", "")


def test_code_is_coloured_and_rows_are_marked_with_a_sign():
    _, title, removed, added = rows(unified(["return 1"], ['return "one"  # why']))
    assert (title.plain[:9], removed.plain.rstrip()) == ("text.py ─", "1 - return 1")
    assert (words_in(added, "$accent"), "".join(words_in(added, "$warn"))) == (["return"], '"one"')
    assert words_in(added, "$added") == [added.plain]


def test_the_words_that_differ_are_marked_only_in_lines_that_are_alike():
    *_, old, other, new, unlike = rows(unified(["size = width + 1", "a = 1"], ["size = wider + 1", "return"]))
    assert (words_in(old, "$removed-words"), words_in(new, "$added-words")) == (["width"], ["wider"])
    assert not words_in(other, "$removed-words") + words_in(unlike, "$added-words")


def test_a_hunk_that_starts_inside_a_docstring_still_colours_its_code():
    start = ["def f():", '    """Sums.', "", "    Slow, if it is long.", '    """']
    *_, prose, _, _, code = rows(unified([*start, "    pass"], [*start, "    return 1"], context=2))
    assert (words_in(prose, "$accent"), words_in(code, "$accent")) == ([], ["return"])


def test_new_deleted_and_binary_files_are_named():
    diff = "--- /dev/null\n+++ b/logo.png\n(binary)\n--- a/old.txt\n+++ /dev/null\n@@ -1 +0,0 @@\n-gone\n"
    shown = [row.plain.strip("─ ") for row in rows(diff)]
    assert shown == ["", "logo.png (new)", "(binary)", "", "old.txt (deleted)", "1 - gone"]
