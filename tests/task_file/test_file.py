import json
import os

import pytest
from click.testing import CliRunner

from unstall.cli import main
from unstall.errors import UnstallError
from unstall.settings import config_file
from unstall.tasks import NOTHING_FOUND, TaskFile, add_task, find_task_file, parse, tick
from unstall.tasks.file import LARGEST

FRENCH = "## À faire\r\n- [ ] Réparer le système de créneaux réservés\r\n\r\n## Terminé\r\n"


@pytest.mark.parametrize(
    ("mark", "codec"),
    [("", "utf-8"), ("\ufeff", "utf-8"), ("\ufeff", "utf-16-le"), ("\ufeff", "utf-16-be"), ("", "cp1252")],
)
def test_an_update_keeps_the_encoding(root, mark, codec):
    path = root / "TASKS.md"
    path.write_bytes((mark + FRENCH).encode(codec))
    file = TaskFile(path)
    assert file.text() == FRENCH
    assert file.update(lambda text: tick(text, file.read().next_auto.text)).next_auto is None
    assert path.read_bytes() == (mark + FRENCH.replace("[ ]", "[x]")).encode(codec)


def test_an_update_keeps_the_mode_and_the_links(root):
    real = root / "real.md"
    real.write_text("- [ ] One\n- [ ] Two\n")
    real.chmod(0o640)
    (root / "TASKS.md").symlink_to(real)
    TaskFile(root / "TASKS.md").update(lambda text: tick(text, "One"))
    os.link(real, root / "hard.md")
    TaskFile(root / "TASKS.md").update(lambda text: tick(text, "Two"))
    assert (root / "hard.md").read_text() == "- [x] One\n- [x] Two\n"
    assert (root / "TASKS.md").is_symlink()
    assert real.stat().st_mode & 0o777 == 0o640
    assert len(list(root.iterdir())) == 3


def test_an_edit_that_lands_meanwhile_is_kept(root):
    path = root / "TASKS.md"
    path.write_text("- [ ] One\n")

    def edit(text):
        if "Theirs" not in text:
            path.write_text(text + "- [ ] Theirs\n")
        return tick(text, "One")

    TaskFile(path).update(edit)
    assert path.read_text() == "- [x] One\n- [ ] Theirs\n"


def test_a_read_follows_the_content(root):
    path = root / "TASKS.md"
    path.write_text("- [ ] One\n")
    file = TaskFile(path)
    assert file.read() is file.read()
    path.write_text("- [ ] Two\n")
    assert file.read().next_auto.text == "Two"


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda path: None, "unstall init"),
        (lambda path: path.write_bytes(b"a" * (LARGEST + 1)), "over 2 MB"),
        (lambda path: path.write_bytes(b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + bytes(range(256))), "not a text file"),
        (os.mkfifo, "not a regular file"),
        (os.mkdir, "not a regular file"),
    ],
)
def test_a_file_that_cannot_be_read_says_why(root, make, message):
    make(root / "TASKS.md")
    with pytest.raises(UnstallError, match=message):
        TaskFile(root / "TASKS.md").read()


def test_the_task_file_is_found_by_its_usual_names(root):
    assert find_task_file(root) == root / "TASKS.md"
    (root / "tasks").mkdir()
    (root / "tasks/QUEUE.md").touch()
    assert find_task_file(root) == root / "tasks/QUEUE.md"
    (root / "TODO.md").touch()
    with pytest.raises(UnstallError, match="--tasks"):
        find_task_file(root)
    assert find_task_file(root, "TODO.md") == root / "TODO.md"
    (root / "Tasks.md").touch()
    assert find_task_file(root) == root / "Tasks.md"


def unstall(*args):
    result = CliRunner().invoke(main, [str(arg) for arg in args])
    assert result.exit_code == 0, result.output
    return result.output


def test_init_writes_what_is_missing_and_nothing_to_run(root):
    (root / "SOUL.md").write_text("mine")
    (root / "USER.md").symlink_to(root.parent / "elsewhere")
    assert "kept   SOUL.md" in unstall("init", root)
    assert (root / "SOUL.md").read_text() == "mine"
    assert not (root.parent / "elsewhere").exists()
    assert "wrote" not in unstall("init", root)
    assert NOTHING_FOUND in unstall("tasks", root)
    starter = (root / "TASKS.md").read_text()
    assert add_task(starter, "Go") == starter.replace("## Backlog\n", "## Backlog\n- [ ] Go\n")


def test_init_does_not_hide_an_existing_todo_file(root):
    (root / "TODO.md").write_text("- [ ] Go\n")
    unstall("init", root)
    assert not (root / "TASKS.md").exists()


def test_the_example_in_the_help_is_a_task():
    assert parse(NOTHING_FOUND.partition("\n\n")[2]).next_auto.check


def test_tasks_shows_line_numbers_and_no_control_characters(root):
    (root / "TASKS.md").write_text("- [x] Old\n- [ ] Go \x1b[2J\n  - CHECK: make\n- [ ] Pay (blocked: no card)\n")
    output = unstall("tasks", root)
    assert "NEXT_AUTO       Go ␛[2J  (line 2)" in output
    assert "why  blocked: no card" in output
    assert "Old" not in output
    assert "Old" in unstall("tasks", root, "--all")


def test_tasks_honours_the_setting_and_the_flag(root):
    for name in ("set", "flag"):
        (root / f"{name}.md").write_text(f"ACTIVE_PROJECT: shop\n\n- [ ] From {name}\n")
    config_file().parent.mkdir(parents=True)
    config_file().write_text('tasks = "set.md"\n')
    found = json.loads(unstall("tasks", root, "--json"))
    assert (found["project"], found["next_auto"], found["next_human"]) == ("shop", "From set", None)
    assert found["tasks"][0]["line"] == 3
    assert json.loads(unstall("tasks", root, "--tasks", "flag.md", "--json"))["next_auto"] == "From flag"


def test_init_leaves_a_code_repository_with_only_a_task_file(root):
    (root / ".git").mkdir()
    (root / "AGENTS.md").write_text("Use tabs.\n")
    unstall("init", root)
    assert sorted(path.name for path in root.iterdir()) == [".git", "AGENTS.md", "TASKS.md"]
    assert "Left out" not in unstall("tasks", root)
    assert "wrote  SOUL.md" in unstall("init", root, "--persona")
    (root / "MEMORY.md").unlink()
    assert "wrote  MEMORY.md" in unstall("init", root)


def test_tasks_shows_what_was_left_out(root):
    (root / "TASKS.md").write_text("## Example\n- [ ] Like so\n")
    assert "“Example”, which holds no tasks:\n    2  - [ ] Like so" in unstall("tasks", root)


def test_answer_says_whether_it_gave_an_order(root):
    (root / "TASKS.md").write_text("NEXT_HUMAN: Publish\nNEXT_HUMAN: Rename\n")
    assert "Nothing was ordered" in unstall("answer", "No", root, "--task", "Publish")
    assert "Reopened: Rename" in unstall("answer", "to ferry", root, "--do")
    assert "NEXT_AUTO       Rename" in unstall("tasks", root)
