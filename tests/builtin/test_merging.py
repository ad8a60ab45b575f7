import textwrap

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from unstall.agents.builtin.edits import BadEdit
from unstall.agents.builtin.edits.merging import merge_block

# For each language: what opens a file, a function, a method, and the class around methods.
LANGUAGES = {
    "a.py": ("import os\n", "def NAME(a):\n    return VALUE\n", "def NAME(self):\n    return VALUE\n", "class A:\n%s"),
    "a.js": (
        "import a from 'a';\n",
        "function NAME(a) {\n  return VALUE;\n}\n",
        "NAME(a) {\n  return VALUE;\n}\n",
        "class A {\n%s}\n",
    ),
    "a.ts": (
        "import a from 'a';\n",
        "export const NAME = (a: A) => {\n  return VALUE;\n};\n",
        "NAME(a: A): B {\n  return VALUE;\n}\n",
        "export class A {\n%s}\n",
    ),
    "a.go": ("package a\n", "func NAME() int {\n\treturn VALUE\n}\n", None, None),
    "a.rs": (
        "use a::b;\n",
        "fn NAME() -> i32 {\n    VALUE\n}\n",
        "fn NAME(&self) -> i32 {\n    VALUE\n}\n",
        "impl A {\n%s}\n",
    ),
    "A.java": ("package a;\n", None, "int NAME(int a) {\n    return VALUE;\n}\n", "class A {\n%s}\n"),
    "A.cs": ("using B;\n", None, "public int NAME(int a)\n{\n    return VALUE;\n}\n", "class A\n{\n%s}\n"),
    "a.c": ("#include <a.h>\n", "static int *NAME(int a) {\n    return VALUE;\n}\n", None, None),
    "a.cpp": ("#include <a>\n", "template <class T>\nT NAME(T a) {\n    return VALUE;\n}\n", None, None),
    "a.rb": ("require 'a'\n", "def NAME(a)\n  VALUE\nend\n", "def NAME(a)\n  VALUE\nend\n", "class A\n%send\n"),
    "a.php": (
        "<?php\n",
        "function NAME($a) {\n    return VALUE;\n}\n",
        "public function NAME($a) {\n    return VALUE;\n}\n",
        "class A {\n%s}\n",
    ),
    "a.kt": (
        "package a\n",
        "fun NAME(): Int {\n    return VALUE\n}\n",
        "fun NAME(): Int {\n    return VALUE\n}\n",
        "class A {\n%s}\n",
    ),
    "a.swift": (
        "import A\n",
        "func NAME() -> Int {\n    return VALUE\n}\n",
        "func NAME() -> Int {\n    return VALUE\n}\n",
        "class A {\n%s}\n",
    ),
    "a.sh": ("set -e\n", "NAME() {\n  echo VALUE\n}\n", None, None),
}
values = st.dictionaries(st.sampled_from(["one", "two", "three", "four"]), st.integers(10, 99), min_size=1)


def code(form, values, indent=""):
    each = (form.replace("NAME", name).replace("VALUE", str(value)) for name, value in values.items())
    return textwrap.indent("\n".join(each), indent)


def paragraphs(text):
    return sorted(part.strip("\n") for part in text.replace("\n\n\n", "\n\n").split("\n\n"))


@pytest.mark.parametrize("name", [name for name, forms in LANGUAGES.items() if forms[1]])
@settings(max_examples=12)
@given(values, values)
def test_functions_are_replaced_or_added_and_the_rest_stays(name, old, new):
    opening, function, _, _ = LANGUAGES[name]
    merged = merge_block(name, f"{opening}\n{code(function, old)}", code(function, new)).text
    assert paragraphs(merged) == paragraphs(f"{opening}\n{code(function, old | new)}")
    assert merged.startswith(opening)


@pytest.mark.parametrize("name", [name for name, forms in LANGUAGES.items() if forms[2]])
@settings(max_examples=12)
@given(values, values, st.sampled_from(["bare", "indented", "in its class"]))
def test_methods_are_replaced_or_added_and_their_class_stays(name, old, new, form):
    opening, _, method, holder = LANGUAGES[name]
    if form == "bare":
        new = {each: new[each] for each in new if each in old} or dict.fromkeys(old, 0)
    block = code(method, new, "" if form == "bare" else "    ")
    before = opening + holder % code(method, old, "    ")
    merged = merge_block(name, before, holder % block if form == "in its class" else block).text
    expected = opening + holder % code(method, old | new, "    ")
    assert sorted(merged.split("\n")) == sorted(expected.split("\n"))
    assert all(code(method, {each: value}, "    ") in merged for each, value in (old | new).items())


def test_an_extension_of_another_type_is_added_and_replaces_nothing():
    form = "fun %s.size(): Int {\n    return 1\n}\n"
    merged = merge_block("a.kt", form % "A", form % "B").text
    assert form % "A" in merged and form % "B" in merged


MODULE = '''\
"""Words."""

import os

LIMIT = 3


# Kept for old callers.
@cache
def shout(text):
    """Upper case.

    >>> shout("a")
    """
    return text


class Cart(Base):
    size = 0

    @property
    def total(self):
        return 0

    def shout(self):
        return 1


if __name__ == "__main__":
    print(shout("a"))
'''


def changed(block, text=MODULE, name="words.py"):
    """The lines that a merge takes away, and those that it adds."""
    before, after = text.split("\n"), merge_block(name, text, block).text.split("\n")
    return [line for line in before if line not in after], [line for line in after if line not in before]


def test_a_docstring_a_decorator_and_a_comment_need_no_repeating():
    block = "# Fixed\ndef shout(text):\n    return text.upper()\n"
    assert merge_block("words.py", MODULE, block).text == MODULE.replace("return text", "return text.upper()")


def test_imports_and_constants_come_along_and_examples_do_not():
    block = "import os\nimport re\nfrom words import shout\nWORD = 1\ndef shout(text):\n    return text\n"
    examples = "text = shout('x')\nprint(text)\nassert shout('b')\n"
    assert changed(block + examples) == ([], ["import re", "WORD = 1"])
    assert len(merge_block("words.py", MODULE, block + examples).left_out) == 3


def test_a_new_function_goes_before_the_code_that_runs_the_file():
    merged = merge_block("words.py", MODULE, "def total():\n    return 5\n").text
    assert merged == MODULE.replace("if __name__", "def total():\n    return 5\n\n\nif __name__")


def test_a_class_with_parts_left_out_keeps_them():
    block = "class Cart:\n    ...\n    @total.setter\n    def total(self, value):\n        self.size = value\n"
    assert changed(block) == ([], ["    @total.setter", "    def total(self, value):", "        self.size = value"])


def test_a_whole_file_can_change_its_loose_statements():
    wanted = MODULE.replace('print(shout("a"))', 'print(shout("b"))').replace("LIMIT = 3", "LIMIT = 4") + "exit(0)\n"
    assert merge_block("words.py", MODULE, wanted).text == wanted


def test_a_moved_method_keeps_the_text_of_its_strings():
    assert changed('def shout(self):\n    return """\nloud"""\n')[1] == ['        return """', 'loud"""']


def test_overloads_and_receivers_are_told_apart():
    java = "class A {\n    int f(int a) {\n        return 1;\n    }\n    int f() {\n        return 2;\n    }\n}\n"
    assert changed("int f() {\n    return 3;\n}\n", java, "A.java") == (["        return 2;"], ["        return 3;"])
    go = "package a\n\nfunc (a *A) F() {\n\tone()\n}\n\nfunc (b *B) F() {\n\ttwo()\n}\n"
    assert changed("func (x *B) F() {\n\tthree()\n}\n", go, "a.go")[0] == ["func (b *B) F() {", "\ttwo()"]


@pytest.mark.parametrize(
    ("name", "text", "block", "why"),
    [
        ("a.py", MODULE, "def shout(text):\n    # ... rest of the code\n    return 1\n", "leaves out"),
        ("a.py", MODULE, "def shout(text):\n    return (\n", "syntax|not clear"),
        ("a.py", MODULE, "def Cart():\n    return 1\n", "would drop"),
        ("a.js", "function a() {} function b() {}\n", "function a() { return 1; }\n", "more than one thing"),
        ("a.py", "class A:\n def f(self): 1\nclass B:\n def f(self): 2\n", "def f(self):\n 3\n", "more than one f"),
        ("a.md", "one\ntwo\nthree\nfour\nfive\n", "one\nfive\n", "would drop"),
        ("a.md", "one\ntwo\nthree\n", "one\n...\nthree\n", "leaves lines out"),
        ("a.md", "one\ntwo\n", "other\n", "not clear"),
        ("a.ini", "[a]\nport = 1\n[b]\nport = 2\n", "port = 3\n", "not clear"),
    ],
)
def test_a_block_that_would_lose_something_is_refused(name, text, block, why):
    with pytest.raises(BadEdit, match=why):
        merge_block(name, text, block)


def test_some_lines_of_a_file_change_only_those_lines():
    assert changed("port = 2\n", "[a]\nport = 1\nhost = b\n", "a.ini") == (["port = 1"], ["port = 2"])
    assert changed("Use\nmore\n", "# Title\nUse\nEnd\n", "a.md") == ([], ["more"])
    assert changed("LIMIT = 4\n") == (["LIMIT = 3"], ["LIMIT = 4"])


@given(st.lists(st.sampled_from([*MODULE.split("\n"), "def other():", "    pass", "...", "x = 1"]), min_size=1))
def test_no_block_takes_a_definition_away_or_breaks_the_file(lines):
    try:
        merged = merge_block("words.py", MODULE, "\n".join(lines) + "\n").text
    except BadEdit:
        return
    assert all(heading in merged for heading in ("def shout(", "class Cart(Base)", "def total(self)", "import os"))
    compile(merged.replace("return", "print,"), "words.py", "exec")
