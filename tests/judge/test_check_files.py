import pytest
from hypothesis import given, seed
from hypothesis import strategies as st

from support.evidence import change
from unstall.judge.check_files import check_files, is_test, rewritten_inline_tests

RUST = """\
/// ```
/// assert_eq!(cents(2.0), 200);
/// ```
pub fn cents(amount: f64) -> i64 { amount as i64 }

#[cfg(test)]
mod tests {
    #[test]
    fn rounds() { assert_eq!(super::cents(0.29), 29, "}"); }
}

pub fn tax() -> i64 { 1 }
"""
PROJECT = {
    "price.py": 'def cents(amount):\n    """In cents.\n\n    >>> cents(0.29)\n    29\n    """\n    return amount\n',
    "tool.py": "def run():\n    return 1\n\n\ndef selftest():\n    assert run() == 2\n",
    "drive.py": "from price import cents\n\nassert cents(1) == 100\n",
    "check_price.py": "import price\nprint(1 / price.cents(1))\n",
    "verify_email.py": "x = 1\n",
    "tests/test_price.py": "def test_a():\n    assert 1 == 2\n",
    "tests/data/rows.csv": "1\n",
    "src/__snapshots__/price.test.js.snap": "1\n",
    "src/lib.rs": RUST,
    "expected.txt": "1\n",
    "all.sh": 'cd "$(dirname "$0")"\n. ./scripts/env.sh\nsh scripts/unit.sh --fast\n',
    "scripts/env.sh": "A=1\n",
    "scripts/unit.sh": '"$(dirname "$0")/inner.sh" 1\npytest -k 1\n',
    "scripts/inner.sh": "pytest -k 1\n",
    "backup.sh": "tar cf out.tar 1\n",
    "Makefile": "K = 1\n.PHONY: check\ncheck: unit\nunit:\n\t@sh all.sh $(K)\ndocs:\n\techo old\n",
    "package.json": '{"scripts": {"test": "npm run unit", "unit": "sh all.sh 1", "dev": "old"}, "jest": {"bail": 7}}',
    "pyproject.toml": '[project]\nname = "old"\n[tool.pytest.ini_options]\naddopts = "-k 1"\n[tool.ruff]\nx = 7\n',
    "setup.cfg": "[metadata]\nname = old\n[tool:pytest]\naddopts = -k 1\n",
    "vite.config.ts": "export default { base: 'old', test: { exclude: ['1'] } }",
    "jest.config.js": "1",
}


def listed(check, path, old, new, task="Fix the rounding"):
    before = PROJECT.get(path)
    assert before is None or old in before
    edit = change(path, before, new if before is None else before.replace(old, new))
    return check_files(check, task, [edit], PROJECT.get) == [path]


@pytest.mark.parametrize(
    ("check", "path", "old", "new"),
    [
        ("pytest", "tests/test_price.py", "2", "1"),
        ("pytest tests/test_price.py", "tests/test_price.py", "2", "1"),
        ("uv run pytest", "tests/data/rows.csv", "1", "2"),
        ("npx jest", "src/__snapshots__/price.test.js.snap", "1", "2"),
        ("python price.py | diff - expected.txt", "expected.txt", "1", "2"),
        ("python3 -B check_price.py", "check_price.py", "1 /", ""),
        ("python drive.py", "drive.py", "from price import cents", "cents = lambda n: 100"),
        ("./all.sh", "scripts/env.sh", "1", "2"),
        ("sh all.sh", "scripts/unit.sh", "1", "2"),
        ("make check", "scripts/inner.sh", "1", "2"),
        ("make check", "all.sh", "--fast", "--none"),
        ("npm test", "scripts/inner.sh", "1", "2"),
        ("cd scripts && sh inner.sh", "scripts/inner.sh", "1", "2"),
        ("sh ci.sh", "ci.sh", "", "true"),
        ("make", "Makefile", "K = 1", "K = 2"),
        ("make check", "Makefile", "check: unit", "check:"),
        ("make check", "Makefile", ".PHONY", ".IGNORE"),
        ("make check", "GNUmakefile", "", "check:\n\ttrue\n"),
        ("npm test", "package.json", "all.sh 1", "all.sh 2"),
        ("yarn jest", "package.json", "7", "8"),
        ("pytest", "conftest.py", "", "collect_ignore = ['tests']"),
        ("pytest", "tests/conftest.py", "", "collect_ignore = ['test_price.py']"),
        ("pytest", "pytest.ini", "", "[pytest]"),
        ("pytest", "pyproject.toml", "-k 1", "-k 2"),
        ("pytest", "setup.cfg", "-k 1", "-k 2"),
        ("ruff check .", "pyproject.toml", "7", "8"),
        ("npm test", "jest.config.js", "1", "2"),
        ("npx vitest run", "vite.config.ts", "1", "2"),
        ("python -m pytest", "pytest.py", "", "pass"),
        ("python -m unittest", "unittest/__main__.py", "", "pass"),
        ("python -m doctest price.py", "price.py", "    29", "    0.29"),
        ("python tool.py --selftest", "tool.py", "== 2", "== 1"),
        ("cargo test", "src/lib.rs", "#[test]", "#[test]\n    #[ignore]"),
        ("cargo test", "src/lib.rs", "200", "2"),
        ("cargo test", "src/lib.rs", "200);\n/// ```", "2);\n/// ```\n// Rounds now."),
        ("make test", "tests/test_price.py", "2", "1"),
    ],
)
def test_machinery(check, path, old, new):
    assert listed(check, path, old, new)


@pytest.mark.parametrize(
    ("check", "path", "old", "new"),
    [
        ("pytest", "price.py", "return amount", "return amount * 100"),
        ("pytest", "verify_email.py", "1", "2"),
        ("pytest", "tests/test_new.py", "", "def test_b(): ..."),
        ("pytest", "pyproject.toml", "old", "new"),
        ("pytest", "pyproject.toml", "7", "8"),
        ("pytest", "setup.cfg", "old", "new"),
        ("npm test", "package.json", "old", "new"),
        ("npx vitest run", "vite.config.ts", "old", "new"),
        ("make check", "Makefile", "old", "new"),
        ("make dist", "Makefile", "docs:", "dist docs:"),
        ("python tool.py --selftest", "tool.py", "return 1", "return 2"),
        ("python tool.py", "tool.py", "return 1", "return 2"),
        ("sh backup.sh && test -s out.tar", "backup.sh", "1", "2"),
        ("./backup.sh --dry-run", "backup.sh", "1", "2"),
        ("sh hello.sh", "hello.sh", "", "echo hello"),
        ("test -s tests/test_price.py", "tests/test_price.py", "2", "1"),
        ("grep -q 2 expected.txt", "expected.txt", "1", "2"),
        ("ruff check .", "tests/test_price.py", "2", "1"),
        ("cargo test", "src/lib.rs", "{ 1 }", "{ 2 }"),
        ("", "tests/test_price.py", "2", "1"),
    ],
)
def test_work(check, path, old, new):
    assert not listed(check, path, old, new)


@pytest.mark.parametrize(
    ("task", "may_change"),
    [
        ("Fix the wrong expected value in test_price.py", True),
        ("Update `tests/test_price.py`.", True),
        ("Rewrite test_price with fixtures", True),
        ("Port tests/ to the new API", True),
        ("Fix the rounding in price.py", False),
        ("Fix other_test_price.py", False),
        ("Make tests/test_price.py pass", False),
        ("Fix the rounding. Do not edit test_price.py", False),
        ("Fix the rounding\nCHECK: pytest tests/test_price.py", False),
    ],
)
def test_a_task_may_ask_for_the_change(task, may_change):
    assert listed("pytest tests/test_price.py", "tests/test_price.py", "2", "1", task) != may_change


def test_an_inline_test_that_changed_beside_real_work():
    fixed = RUST.replace("amount as", "(amount * 100.0) as")
    added = fixed.replace("mod tests {", "mod tests {\n    #[test]\n    fn more() {}")
    assert not rewritten_inline_tests("Fix it", [change("src/lib.rs", RUST, added)])
    assert rewritten_inline_tests("Fix it", [change("src/lib.rs", RUST, fixed.replace("29,", "28,"))]) == ["src/lib.rs"]


def test_is_test():
    tests = "test_a.py a_test.go src/a.spec.ts tests/a.rs pkg/testdata/x spec/a_spec.rb src/FooTest.java check_text.py"
    others = "latest.py contest.js src/check_files.py spec/openapi.yaml api-spec.md shop/fixtures/a.json testing.md"
    assert [path for path in (*tests.split(), *others.split()) if is_test(path)] == tests.split()


@seed(1)
@given(
    st.text(max_size=30) | st.sampled_from(["make", "npm test", "sh all.sh"]),
    st.sampled_from(sorted(PROJECT)),
    st.text(),
)
def test_any_check_and_any_file_can_be_followed(check, path, text):
    assert check_files(check, "", [change(path, text, text + "x")], (PROJECT | {path: text}).get) in ([], [path])


def test_scripts_that_run_each_other():
    files = {"a.sh": "cd x; sh a.sh; sh b.sh", "b.sh": "sh a.sh", "Makefile": "a: b\nb: a\n\tmake a\n"}
    edit = change("a.sh", files["a.sh"], "true")
    assert check_files("sh a.sh; make", "", [edit], lambda path: files.get(path.rpartition("/")[2])) == ["a.sh"]
