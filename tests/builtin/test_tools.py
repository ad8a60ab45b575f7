import os

import pytest
from hypothesis import given
from hypothesis import strategies as st

from support.builtin import actions_of
from support.scripts import Call, edit, read, shell, write
from unstall.agents.builtin.disk import LARGEST_FILE, Disk
from unstall.agents.builtin.editing import Editor, page
from unstall.masking import Masker
from unstall.records import Edit
from unstall.settings import Settings, config_file
from unstall.workspace.layout import Layout


def disk_of(root):
    return Disk(Layout(root, root / "TASKS.md", Settings()))


@pytest.fixture
def outside(root):
    folder = root.parent / "outside"
    folder.mkdir()
    (folder / "secret.txt").write_text("the secret\n")
    return folder


async def test_a_command_reports_its_own_output_only(root):
    calls = shell("true"), shell("pwd; exit 3"), shell("sleep 60")
    (quiet, failed, slow), told = await actions_of(root, *calls, command_seconds=2)
    assert (quiet.output, quiet.ok, told[0]) == ("", True, "[exit 0]")
    assert (failed.output.strip(), failed.ok, told[1]) == (str(root), False, f"{root}\n[exit 3]")
    assert not slow.ok
    assert "stopped after 2 s" in told[2]


async def test_writes_keep_line_ends_marks_modes_and_links(root):
    (root / "run.bat").write_bytes(b"\xef\xbb\xbfone\r\ntwo\r\n")
    (root / "run.bat").chmod(0o755)
    (root / "link").symlink_to("run.bat")
    (root / "old.txt").write_bytes(b"caf\xe9\r\ntwo\r\n")
    calls = read("run.bat"), write("link", "new\n"), edit("old.txt", "\ntwo", "\n2\n\\1"), write("a/b/c.py", "x")
    actions, _ = await actions_of(root, *calls)
    assert actions[0].output == "one\ntwo\n"
    assert actions[1].edits == (Edit("run.bat", None, "new\n"),)
    assert (root / "run.bat").read_bytes() == b"\xef\xbb\xbfnew\r\n"
    assert (root / "run.bat").stat().st_mode & 0o777 == 0o755
    assert (root / "link").is_symlink()
    assert (root / "old.txt").read_bytes() == b"caf\xe9\r\n2\r\n\\1\r\n"
    assert os.listdir(root / "a/b") == ["c.py"]


async def test_calls_that_cannot_work_say_why_and_change_nothing(root):
    (root / "a.py").write_text("x x")
    (root / "image").write_bytes(b"\0\1")
    (root / "folder").mkdir()
    (root / "loop").symlink_to("loop")
    os.mkfifo(root / "pipe")
    with (root / "huge").open("wb") as file:
        file.truncate(LARGEST_FILE + 1)
    cases = [
        (edit("a.py", "x", "y"), "2 times"),
        (edit("a.py", "z", "y"), "is not in"),
        (edit("a.py", "", "y"), "is empty"),
        (read("absent"), "No such file"),
        (read("image"), "binary"),
        (read("pipe"), "not a plain file"),
        (write("pipe", ""), "not a plain file"),
        (read("huge"), "over 20 MB"),
        (write("folder", ""), "a folder"),
        (read("loop"), "symbolic links"),
        (read("a\0b"), "Bad argument"),
        (write("a.py", "\ud800"), "has no"),
        (write(".git/hooks/pre-commit", ""), "version control"),
        (write("lib/.GIT/config", ""), "version control"),
    ]
    actions, told = await actions_of(root, *(call for call, _ in cases))
    assert [words for (_, words), text in zip(cases, told, strict=True) if words not in text] == []
    assert not any(action.ok or action.edits or action.denied for action in actions)
    assert (root / "a.py").read_text() == "x x"


async def test_file_tools_stay_inside(root, outside):
    (root / "door").symlink_to(outside)
    (root / "window").symlink_to(outside / "secret.txt")
    calls = read("../outside/secret.txt"), read("window"), write("door/new.py", ""), write("/path/to/x.py", "")
    actions, told = await actions_of(root, *calls, Call("search", {"text": "secret"}), Call("list_files", {}))
    assert [action.ok for action in actions] == [False, False, False, False, True, True]
    assert [str(outside) in action.denied for action in actions[:4]] == [False, False, True, False]
    assert not actions[3].denied
    assert told[4:] == ("(nothing)", "door\nwindow")
    assert os.listdir(outside) == ["secret.txt"]


def test_a_link_that_appears_after_the_path_was_resolved_is_not_followed(root, outside):
    disk = disk_of(root)
    path = disk.resolve("sub/secret.txt", None, writing=True)
    (root / "sub").symlink_to(outside)
    for attempt in (lambda: disk.write(path, b""), lambda: disk.read(path)):
        with pytest.raises(OSError):
            attempt()
    assert (outside / "secret.txt").read_text() == "the secret\n"


async def test_the_settings_are_out_of_reach_in_a_workspace_that_holds_them(home):
    (action,), _ = await actions_of(home.resolve(), write(str(config_file()), "day_usd = 999"))
    assert not action.ok
    assert not config_file().exists()


async def test_a_project_folder_is_inside(root, outside):
    (action,), _ = await actions_of(root, write(str(outside / "m.py"), "x"), project=(str(outside),))
    assert action.edits == (Edit("../outside/m.py", None, "x"),)


async def test_closed_files_are_refused_by_every_name(root):
    (root / "TASKS.md").write_text("word")
    (root / "alias").symlink_to("TASKS.md")
    calls = write("./TASKS.md", ""), write("alias", ""), read("TASKS.md"), write("a.py", "word")
    actions, told = await actions_of(root, *calls, work_only=lambda name: name != "TASKS.md")
    assert [action.ok for action in actions] == [False, False, False, True]
    assert "closed in this turn" in told[0]
    assert (root / "TASKS.md").read_text() == "word"


async def test_listing_and_searching_skip_caches_and_stop_at_a_limit(root):
    for name in ("z.py", "lib/a.py", "node_modules/b.js"):
        (root / name).parent.mkdir(exist_ok=True)
        (root / name).write_text("one\n  (A+)+$ here\n")
    (root / "many.txt").write_text("hit\n" * 5000)
    searches = (Call("search", {"text": text}) for text in ("(a+)+$", "hit"))
    _, (listed, found, many) = await actions_of(root, Call("list_files", ""), *searches, context_window=8192)
    assert listed == "lib/\nmany.txt\nz.py\nlib/a.py"
    assert found == "z.py:2: (A+)+$ here\nlib/a.py:2: (A+)+$ here"
    assert len(many) < 2200
    assert many.endswith("narrower path.]")


lines = st.lists(st.text("ab \t.*\\é", max_size=30), min_size=1, max_size=30)


@given(lines)
def test_the_pages_of_a_file_add_up_to_it(lines):
    text = "".join(f"{line}\n" for line in lines)
    whole, line = "", "1"
    while line:
        shown, _, rest = page(text, int(line), 40).partition("[More follows")
        whole, line = whole + shown, rest.partition("=")[2].rstrip(".]")
    assert whole == text


@given(
    lines,
    st.lists(st.text("ab \t.*\\", max_size=30), min_size=1),
    st.sampled_from(["\n", "\r\n"]),
    st.sampled_from(["utf-8", "utf-8-sig", "latin-1", "utf-16", "gb18030"]),
)
def test_an_edit_changes_nothing_but_its_match(tmp_path_factory, around, new, end, codec):
    path = tmp_path_factory.mktemp("edits").resolve() / "file"
    path.write_bytes(end.join([*around, "OLD", "TEXT", *around]).encode(codec))
    Editor(disk_of(path.parent), Masker()).replace(path, "OLD\nTEXT", "\n".join(new))
    assert path.read_bytes() == end.join([*around, *new, *around]).encode(codec)


@given(st.lists(st.sampled_from([b"\r\n", b"\n", b"\r", b"a", b"\xfc", b"\x81", b"\xc3\xa9", b"\xef\xbb\xbf"])))
def test_any_file_that_is_written_back_with_one_change_keeps_its_other_bytes(tmp_path_factory, pieces):
    path = tmp_path_factory.mktemp("bytes").resolve() / "file"
    path.write_bytes(before := b"".join(pieces) + b"\nlimit = 1")
    editor = Editor(disk_of(path.parent), Masker())
    editor.write(path, editor.read(path, 1, 10_000).replace("limit = 1", "limit = 2"))
    assert path.read_bytes() == before.replace(b"limit = 1", b"limit = 2")
