"""Finds a project's usual check from its files. Nothing is run."""

import fnmatch
import json
import logging
import os
import re
import shlex
import shutil
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from unstall.workspace.files import entries_of
from unstall.workspace.layout import VIRTUAL_ENVIRONMENTS

log = logging.getLogger(__name__)

_MOST_FILES = 200  # Enough to find a test, and few enough to stay instant in any tree.
_SOURCE_DEPTH = 4
_NOT_SOURCE = frozenset({"node_modules", "target", "vendor", "venv", "env", "build", "dist", "site-packages"})
_LOCK_FILES = {"pnpm-lock.yaml": "pnpm", "yarn.lock": "yarn"}
_PYTHON_TEST = re.compile(r"^\s*(?:async )?def test", re.M)
_TEST_CASE = re.compile(r"^class \w+\(.*TestCase\)", re.M)
_RUST_TEST = re.compile(r"#\[(?:\w+::)?test\b")
_MAKE_TARGET = re.compile(r"^(test|check)[ \t]*:(?!=)", re.M)
# A script that only prints or exits is a stub, and one that watches never ends.
_NO_TEST_SCRIPT = re.compile(r"""(?:\s*(?:echo\b[^&;|]*|exit \d+|true|:)\s*(?:&&|;|$))*|.*--watch(?:All)?(?:\s.*)?""")


def find_check(folder: Path) -> str:
    """The command that runs the project's tests from `folder`, or "" if there is no real sign of any."""
    # The language's own runner comes first: a make target often installs or lints too, and needs the network.
    for finder in _node_check, _cargo_check, _go_check, _python_check, _make_check:
        if check := finder(folder):
            return check
    return ""


def _node_check(folder: Path) -> str:
    try:
        package = json.loads(_text(folder / "package.json") or "{}")
        script = package["scripts"]["test"]
    except (ValueError, KeyError, TypeError) as error:
        log.debug("No test script in %s: %r", folder, error)
        return ""
    if not isinstance(script, str) or _NO_TEST_SCRIPT.fullmatch(script):
        return ""
    managers = (manager for lock_file, manager in _LOCK_FILES.items() if (folder / lock_file).is_file())
    manager = next(filter(shutil.which, (*managers, "npm")), "")
    return f"{manager} test" if manager else ""


def _cargo_check(folder: Path) -> str:
    if not ((folder / "Cargo.toml").is_file() and shutil.which("cargo")):
        return ""
    has_tests = any(_RUST_TEST.search(_text(file)) for file in _files(folder, "*.rs"))
    return "cargo test --no-fail-fast" if has_tests else ""


def _go_check(folder: Path) -> str:
    if not ((folder / "go.mod").is_file() and shutil.which("go")):
        return ""
    # Without -v, go does not say which tests passed or were skipped.
    return "go test -v ./..." if any(_files(folder, "*_test.go")) else ""


def _python_check(folder: Path) -> str:
    tests = [file for file in _files(folder, "test*.py", "*_test.py") if _PYTHON_TEST.search(_text(file))]
    if not tests:
        return ""
    pytest = _in_virtual_environment(folder, "pytest") or (shutil.which("pytest") and "pytest")
    if pytest and any(file.match("test_*.py") or file.match("*_test.py") for file in tests):
        return f"{pytest} -q"
    python = _in_virtual_environment(folder, "python") or "python3"
    cases = [file for file in tests if file.match("test*.py") and _TEST_CASE.search(_text(file))]
    if not cases:
        return ""
    start = cases[0].parent.relative_to(folder)
    # Discovery only descends into packages.
    packages = [part for part in (start, *start.parents) if part.name]
    if all((folder / package / "__init__.py").is_file() for package in packages):
        return f"{python} -m unittest"
    return f"{python} -m unittest discover -s {shlex.quote(str(start))}"


def _make_check(folder: Path) -> str:
    targets = _MAKE_TARGET.findall(_text(folder / "Makefile"))
    if not (targets and shutil.which("make")):
        return ""
    return "make test" if "test" in targets else "make check"


def _in_virtual_environment(folder: Path, program: str) -> str:
    paths = (f"{environment}/bin/{program}" for environment in VIRTUAL_ENVIRONMENTS)
    return next((path for path in paths if (folder / path).is_file()), "")


def _files(folder: Path, *patterns: str) -> Iterator[Path]:
    """The project's own files that match a pattern, the shallowest first."""
    is_match = re.compile("|".join(map(fnmatch.translate, patterns))).match
    level = [str(folder)]
    for _ in range(_SOURCE_DEPTH):
        entries = [entry for parent in level for entry in _visible_entries(parent)]
        yield from [Path(entry) for entry in entries if is_match(entry.name)][:_MOST_FILES]
        folders = (entry.path for entry in entries if entry.name not in _NOT_SOURCE and _is_folder(entry))
        level = list(islice(folders, _MOST_FILES))


def _visible_entries(folder: str) -> list[os.DirEntry[str]]:
    return sorted((entry for entry in entries_of(folder) if entry.name[0] != "."), key=lambda entry: entry.name)


def _is_folder(entry: os.DirEntry[str]) -> bool:
    return os.path.isdir(entry) if entry.is_symlink() else entry.is_dir()  # A loop of links makes `is_dir` raise.


def _text(file: Path) -> str:
    try:
        return file.read_text("utf-8-sig", errors="replace") if file.is_file() else ""
    except OSError as error:
        log.debug("Cannot read %s: %s", file, error)
        return ""
