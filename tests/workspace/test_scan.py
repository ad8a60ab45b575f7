import os
import queue
import random
import shutil
import subprocess
import time
from contextlib import closing
from dataclasses import replace

import pytest

from support.file_clock import wait_for_the_file_clock
from support.worker import put
from unstall import second_process
from unstall.errors import UnstallError
from unstall.records import Action, Edit
from unstall.settings import Settings
from unstall.worker.task_work import take_out
from unstall.worker.turn_edits import TurnEdits
from unstall.workspace import scan, stamps
from unstall.workspace.layout import Layout
from unstall.workspace.snapshots import Snapshots
from unstall.workspace.store import Credit, Store
from unstall.workspace.watch import Watcher

FAILING = "raise SystemExit(1)"


def layout_of(root, **settings):
    return Layout(root, root / "TASKS.md", Settings(**settings))


@pytest.fixture
def store(tmp_path):
    with closing(Store(tmp_path / "snapshots.db")) as opened:
        yield opened


@pytest.fixture
def after(root, store):
    """The names that a shell command changes, as far as they count for a turn."""

    def changed(command, task="", **settings):
        snapshots = Snapshots(layout_of(root, **settings), store, 100)
        snapshots.take()
        edits = TurnEdits(snapshots, 1, 1, task, lockstep=True)
        began = time.time()
        subprocess.run(command, shell=True, cwd=root, check=True)
        edits.after_call(Action("shell", "shell", "./script", started=began, ended=time.time()))
        return [change.path for change in edits.changes()]

    return changed


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("touch a.py; cp a.py b; mv b a.py; mkdir empty", []),
        ("touch -r a.py ../stamp; echo 2 > a.py; touch -r ../stamp a.py", ["a.py"]),
        ("chmod +x a.py", ["a.py"]),
        ("mv lib pkg", ["lib/b.py", "pkg/b.py"]),
        ("ln -s nowhere link; mkfifo pipe", ["link", "pipe"]),
        ("git init -q . && git add -A && git commit -qm all", []),
        ("mkdir -p lib/__pycache__ node_modules/x; echo > lib/__pycache__/b.pyc; echo > node_modules/x/i.js", []),
        ("mkdir env; echo > env/pyvenv.cfg; echo > env/x.py", []),
        ("echo 1 > build/out; echo 1 > lib/x.tmp", []),
        ("echo 1 > keep.tmp", ["keep.tmp"]),
        ("echo 2 > repos/app/c.py; echo 1 > repos/app/d.tmp", ["repos/app/c.py", "repos/app/d.tmp"]),
        ("echo lib > .gitignore", [".gitignore"]),
        ("echo x > memory/today.md", ["memory/today.md"]),
        ("echo 1 > \"$(printf 'caf\\351')\"", ["caf\udce9"]),
    ],
)
def test_what_counts_as_a_change(root, after, command, expected):
    ignored = "build/\n*.tmp\n!keep.tmp\nrepos/\nmemory/\n"
    put(root, {"a.py": "1\n", "lib/b.py": "1\n", ".gitignore": ignored, "build/out": "", "memory/today.md": ""})
    put(root, {"repos/app/.git/HEAD": "", "repos/app/c.py": "1\n"})
    assert after(command) == expected


def test_an_ignored_folder_counts_when_the_task_names_it(root, after):
    put(root, {".gitignore": "dist/\n"})
    assert after("mkdir dist; echo 1 > dist/app.tar", task="Build the release into dist/") == ["dist/app.tar"]


@pytest.mark.parametrize("others", [0, 1001])
def test_an_ignored_file_counts_when_a_call_names_it(root, store, others):
    put(root, {".gitignore": "local/\n", "local/app.ini": "a\n", **{f"local/{n}": "" for n in range(others)}})
    snapshots = Snapshots(layout_of(root), store, 100)
    snapshots.take()
    edits = TurnEdits(snapshots, 1, 1, "", lockstep=True)
    call = Action("write", "write_file", "local/app.ini", edits=(Edit("local/app.ini"),), started=time.time())
    edits.before_call(call)
    put(root, {"local/app.ini": "b\n"})
    edits.after_call(replace(call, ended=time.time()))
    [change] = edits.changes()
    assert (change.before.text, change.after.text) == ("a\n", "b\n")


def test_what_git_ignores_by_its_other_lists(root, home, after):
    put(root.parent, {".git/info/exclude": "*.one\n", ".gitignore": "workspace/*.two\n"})
    put(home, {".config/git/ignore": "*.three\n"})
    assert after("echo 1 | tee a.one a.two a.three a.four") == ["a.four"]


def test_a_repository_that_ignores_the_whole_workspace_has_no_say(root, after):
    put(root.parent, {".git/HEAD": "", ".gitignore": "*\n"})
    assert after("echo 1 > a.py") == ["a.py"]


def test_projects_and_the_users_patterns(root, after):
    (root.parent / "app").mkdir()
    command = "mkdir ../app/gen; echo 1 | tee ../app/gen/x.py ../app/main.py"
    assert after(command, project=("../app",), ignore=("/gen/",)) == ["../app/main.py"]


@pytest.mark.parametrize(
    ("name", "task", "role"),
    [
        ("MEMORY.md", "", "control"),
        ("notes/ideas.md", "", "control"),
        ("diary/today.md", "", "control"),
        ("memory/cache.py", "", "work"),
        ("src/notes/help.md", "", "work"),
        ("../app/AGENTS.md", "", "work"),
        ("notes/ideas.md", "Sort the list in `ideas.md`.", "work"),
        ("notes/talks/a.md", "Write up each talk under notes/talks/", "work"),
        ("notes/ideas.md", "Add release notes", "control"),
        ("AGENTS.md", "更新AGENTS.md的规则", "work"),
        ("TASKS.md", "Tidy TASKS.md", "control"),
        ("HEARTBEAT.md", "Tidy HEARTBEAT.md", "control"),
    ],
)
def test_roles(root, name, task, role):
    assert layout_of(root, control=("diary/",)).role(name, task) == role


def test_a_missing_workspace_is_an_error_not_a_deletion(root, store):
    put(root, {"a.py": "1\n"})
    snapshots = Snapshots(layout_of(root), store, 100)
    snapshots.take()
    shutil.rmtree(root)
    with pytest.raises(UnstallError, match="does not exist"):
        snapshots.take()


def test_a_source_folder_called_notes_holds_work(root):
    put(root, {"notes/app.py": "", "memory/today.md": ""})
    names = ("notes/schema.json", "notes/Makefile", "notes/ideas.md", "memory/state.json")
    assert [layout_of(root).role(name) for name in names] == ["work", "work", "control", "control"]


def test_a_task_names_a_file_in_any_letter_case(root):
    assert layout_of(root).role("MEMORY.md", "Shorten memory.md") == "work"


def test_taking_work_out_spares_what_a_person_edited_since(root, store, after):
    put(root, {"a.py": "1\n", "gone.bin": b"\0\1", "theirs.py": "1\n", "run.sh": "ls\n"})
    after("echo 2 > a.py; rm gone.bin; echo 2 > theirs.py; mkdir new; echo new > new/new.py; chmod +x run.sh")
    after("echo 3 > a.py")
    put(root, {"theirs.py": "mine\n"})
    snapshots = Snapshots(layout_of(root), store, 100)
    snapshots.take()
    assert take_out(snapshots, 1, 0, Credit(), asked=False).left == ["theirs.py"]
    files = {path.name: path.read_bytes() for path in root.iterdir()}
    assert files == {"a.py": b"1\n", "gone.bin": b"\0\1", "theirs.py": b"mine\n", "run.sh": b"ls\n"}
    assert not os.access(root / "run.sh", os.X_OK)


def test_the_watcher_follows_new_folders_and_leaves_out_ignored_ones(root):
    put(root, {"node_modules/x/i.js": "", "lib/a.py": ""})
    seen = queue.SimpleQueue()
    with Watcher(seen.put) as watcher:
        watcher.watch_workspace(layout_of(root))
        for name in ("lib/a.py", "fresh/b.py", "fresh/c.py"):
            put(root, {"node_modules/x/i.js": name, name: "1"})
            while (path := seen.get(timeout=60)) != root / name:
                assert "node_modules" not in path.parts


@pytest.fixture(params=["one process", "two processes", "a second process that fails"])
def as_in_a_large_workspace(request, monkeypatch):
    monkeypatch.setattr(stamps, "SETTLED_NANOSECONDS", 0)
    monkeypatch.setattr(scan, "FILES_WORTH_A_RECHECK", 0)
    if request.param != "one process":
        monkeypatch.setattr(scan, "FILES_WORTH_TWO_PROCESSES", 0)
        monkeypatch.setattr(os, "cpu_count", lambda: 2)
    if request.param == "a second process that fails":
        monkeypatch.setattr(second_process, "_PROGRAM", FAILING)


def test_a_scan_that_trusts_its_last_listings_finds_what_a_fresh_one_does(root, as_in_a_large_workspace):
    put(root, {f"{folder}/{name}.py": "1\n" for folder in ("a", "b", "c/inner", "caf\udce9") for name in "xy"})
    scanner = scan.Scanner(layout_of(root))
    found = scanner.scan({})
    for command in (
        "true",
        "for file in */x.py; do touch -r $file ../stamp; echo 2 > $file; touch -r ../stamp $file; done",
        "touch a/new b/new",
        "rm a/x.py b/x.py",
        "mkdir a/.git b/fresh; touch b/fresh/z.py",
        "rm a/y.py; mkdir a/y.py; touch a/y.py/z.py",
        "mv c/inner c/moved; ln -s moved c/inner",
        "mv a old; mv b a; mv old b",
    ):
        wait_for_the_file_clock(root.parent)
        subprocess.run(command, shell=True, cwd=root, check=True)
        found, fresh = scanner.scan(found), scan.Scanner(layout_of(root))
        assert found == fresh.scan({}) and scanner.repositories == fresh.repositories, command


def test_a_folder_that_has_not_changed_is_not_listed_again(root, monkeypatch, caplog, as_in_a_large_workspace):
    put(root, {f"{folder}/x.py": "" for folder in ("a", "b", "caf\udce9", "caf\udce8")})
    scanner, listed, scandir = scan.Scanner(layout_of(root)), [], os.scandir
    found = scanner.scan({})
    caplog.set_level("INFO")
    monkeypatch.setattr(os, "scandir", lambda folder: listed.append(folder) or scandir(folder))
    assert scanner.scan(found) == found and not listed
    assert ("failed" in caplog.text) == (second_process._PROGRAM == FAILING)


@pytest.mark.parametrize("many", [0, 2_000], ids=["read ahead", "few files"])
def test_the_first_snapshot_keeps_the_small_files_and_names_those_that_do_not_fit(root, store, monkeypatch, many):
    monkeypatch.setattr("unstall.workspace.snapshots._MANY_FILES", many)
    os.mkfifo(root / "pipe")
    sizes = {"large": 450_000, **{f"small/{number}": 1_000 for number in range(100)}}
    put(root, {name: random.Random(name).randbytes(size) for name, size in sizes.items()})
    snapshots = Snapshots(layout_of(root), store, 1)
    snapshots.take()
    assert snapshots.not_kept == ["large"] and store.size <= 500_000
    assert all(store.data(store.current(name)) == (root / name).read_bytes() for name in sizes if name != "large")
