import shutil
import subprocess
from pathlib import Path

import pytest

from support.file_clock import wait_for_the_file_clock
from unstall.sandbox.git.mirror import Mirror
from unstall.workspace import stamps


@pytest.fixture
def mirror(tmp_path, monkeypatch):
    """A mirror that has listed its folders of loose objects, and trusts those listings at once."""
    monkeypatch.setattr(stamps, "SETTLED_NANOSECONDS", 0)
    source = tmp_path / "source"
    for name in ("objects/ab/one", "objects/cd/inner/two"):
        (source / name).parent.mkdir(parents=True)
        (source / name).write_text("whole")
    mirror = Mirror(source, tmp_path / "copy", lambda name: False)
    mirror.accept(mirror.differences())
    wait_for_the_file_clock(tmp_path)
    assert mirror.differences() == {}
    return mirror


@pytest.mark.parametrize(
    ("name", "change"),
    [("objects/ab/one", "changed"), ("objects/ab/new", "added"), ("objects/cd/inner/new", "added")],
)
def test_a_write_in_a_listed_folder_is_found(mirror, name, change):
    (mirror.source / name).write_text("other")
    assert mirror.differences() == {name: change}


def test_a_removal_from_a_listed_folder_is_found(mirror):
    (mirror.source / "objects/ab/one").unlink()
    assert mirror.differences() == {"objects/ab/one": "removed"}


@pytest.mark.parametrize(
    "command",
    [
        "rm -r objects/ab; echo file > objects/ab",
        "rm objects/ab/one; mkdir objects/ab/one; echo inner > objects/ab/one/inner",
        "mv objects/cd objects/moved; ln -s moved objects/cd",
        "cd ..; rm -r source; echo file > source",
    ],
)
def test_the_copy_follows_a_file_that_becomes_a_folder_and_the_reverse(mirror, tmp_path, command):
    subprocess.run(f"cp -R . ../first; {command}", shell=True, cwd=mirror.source, check=True)
    for step in ("true", "rm -r source; mv first source"):
        subprocess.run(step, shell=True, cwd=tmp_path, check=True)
        mirror.accept(mirror.differences())
        assert not mirror.differences()
        assert not Mirror(mirror.source, mirror.copy, lambda name: False).differences()


def test_a_copy_that_was_cut_short_never_passes_for_the_earlier_state(mirror, monkeypatch):
    def killed_halfway(source, target, **options):
        Path(target).write_text("wh")
        raise SystemExit

    (mirror.source / "objects/ab/new").write_text("whole")
    monkeypatch.setattr(shutil, "copy", killed_halfway)
    with pytest.raises(SystemExit):
        mirror.accept(mirror.differences())
    assert Mirror(mirror.source, mirror.copy, lambda name: False).differences() == {"objects/ab/new": "added"}


def test_the_objects_of_a_crowded_folder_are_linked_and_come_back(mirror):
    for number in range(100):
        (mirror.source / f"objects/ab/{number}").write_text(str(number))
    mirror.accept(mirror.differences())
    assert (mirror.copy / "objects/ab/7").samefile(mirror.source / "objects/ab/7") and not mirror.differences()
    (mirror.source / "objects/ab/7").unlink()
    assert mirror.differences() == {"objects/ab/7": "removed"}
    mirror.put_back("objects/ab/7")
    assert (mirror.source / "objects/ab/7").read_text() == "7"
