import pytest

from unstall.workspace.project_check import find_check

PLAIN_TEST = "def test_a():\n    pass\n"
TEST_CASE = "class A(unittest.TestCase):\n    def test_a(self):\n        pass\n"
JEST = '{"scripts": {"test": "jest"}}'
NPM_STUB = r'{"scripts": {"test": "echo \"Error: no test specified\" && exit 1"}}'


@pytest.mark.parametrize(
    ("files", "programs", "expected"),
    [
        ({}, "pytest npm make", ""),
        ({"tests/test_a.py": PLAIN_TEST}, "pytest", "pytest -q"),
        ({"tests/test_a.py": PLAIN_TEST, ".venv/bin/pytest": ""}, "pytest", ".venv/bin/pytest -q"),
        ({"tests/test_a.py": PLAIN_TEST}, "", ""),
        ({"test_data.py": "ROWS = []\n", "pytest.ini": ""}, "pytest", ""),
        ({"venv/lib/test_a.py": PLAIN_TEST, "node_modules/a/test_a.py": PLAIN_TEST}, "pytest", ""),
        ({"test_a.py": TEST_CASE}, "", "python3 -m unittest"),
        ({"tests/test_a.py": TEST_CASE, "tests/__init__.py": ""}, "", "python3 -m unittest"),
        ({"tests/test_a.py": TEST_CASE}, "", "python3 -m unittest discover -s tests"),
        ({"package.json": JEST}, "npm", "npm test"),
        ({"package.json": f"\ufeff{JEST}\r\n", "pnpm-lock.yaml": ""}, "npm pnpm", "pnpm test"),
        ({"package.json": JEST, "yarn.lock": ""}, "npm yarn", "yarn test"),
        ({"package.json": JEST}, "", ""),
        ({"package.json": NPM_STUB}, "npm", ""),
        ({"package.json": '{"scripts": {"test": "jest --watch"}}'}, "npm", ""),
        ({"package.json": "[1"}, "npm", ""),
        ({"package.json": '{"scripts": []}'}, "npm", ""),
        ({"Cargo.toml": "", "src/lib.rs": "#[test]\nfn a() {}"}, "cargo", "cargo test --no-fail-fast"),
        ({"Cargo.toml": "", "src/lib.rs": ""}, "cargo", ""),
        ({"go.mod": "", "pkg/a/a_test.go": ""}, "go", "go test -v ./..."),
        ({"Makefile": "all:\ncheck: all\n\t./t\n"}, "make", "make check"),
        ({"Makefile": "test := 1\n"}, "make", ""),
    ],
)
def test_find_check(tmp_path, monkeypatch, files, programs, expected):
    paths = {f"project/{name}": text for name, text in files.items()} | {f"bin/{name}": "" for name in programs.split()}
    for name, text in paths.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
        (tmp_path / name).chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    assert find_check(tmp_path / "project") == expected
