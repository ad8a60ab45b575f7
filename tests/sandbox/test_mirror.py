import pytest

from unstall import file_search
from unstall.sandbox.git.mirror import Mirror


@pytest.fixture
def mirror(tmp_path, monkeypatch):
    """A mirror that has listed its folders of loose objects, and trusts those listings at once."""
    monkeypatch.setattr(file_search, "SETTLED_NANOSECONDS", 0)
    source = tmp_path / "source"
    for name in ("objects/ab/one", "objects/cd/inner/two"):
        (source / name).parent.mkdir(parents=True)
        (source / name).write_text("whole")
    mirror = Mirror(source, tmp_path / "copy", lambda name: False)
    mirror.accept(mirror.differences())
    # The clock that stamps files is coarse, and must move on before a change can show.
    clock = tmp_path / "clock"
    clock.touch()
    listed_at = clock.stat().st_ctime_ns
    while clock.stat().st_ctime_ns == listed_at:
        clock.touch()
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


def test_the_objects_of_a_crowded_folder_are_linked_and_come_back(mirror):
    for number in range(100):
        (mirror.source / f"objects/ab/{number}").write_text(str(number))
    mirror.accept(mirror.differences())
    assert (mirror.copy / "objects/ab/7").samefile(mirror.source / "objects/ab/7") and not mirror.differences()
    (mirror.source / "objects/ab/7").unlink()
    assert mirror.differences() == {"objects/ab/7": "removed"}
    mirror.put_back("objects/ab/7")
    assert (mirror.source / "objects/ab/7").read_text() == "7"
