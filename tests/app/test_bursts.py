import sys

import pytest

from support.worker import wait_for
from unstall.app.file_watch import watching_workspace
from unstall.app.recent_files import RecentFiles
from unstall.settings import Settings
from unstall.workspace.layout import Layout

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="Only inotify's events are thinned out.")
MANY = 300


class Watched(RecentFiles):
    """Keeps the name of each file that the watcher reports."""

    def __init__(self):
        super().__init__()
        self.names = set()

    def note(self, path, *, is_new=False):
        super().note(path, is_new=is_new)
        self.names.add(path.name)


@pytest.fixture
def layout(root):
    return Layout(root, root / "TASKS.md", Settings())


@pytest.fixture
def after_a_burst(root, layout, monkeypatch):
    """The files that are reported, in a moment that began with a burst in `out` and does not end."""
    monkeypatch.setattr("unstall.app.bursts._MOMENT_SECONDS", 3600)
    (root / "out").mkdir()
    files = Watched()
    with watching_workspace(layout, files, lambda: None):
        for number in range(MANY):
            (root / "out" / f"{number}.o").write_text("x")
        yield files


def test_a_burst_is_one_line_and_most_of_its_events_go_no_further(root, layout, after_a_burst):
    (root / "text.py").write_text("x")
    wait_for(lambda: "text.py" in after_a_burst.names)
    assert len(after_a_burst.names) < MANY / 10
    shown = [(event.name, event.remark) for event in after_a_burst.read(layout, "")]
    assert shown == [("text.py", ""), ("out/", "many files")]


def test_a_new_folder_and_a_move_in_a_burst_are_still_seen(root, after_a_burst):
    (root / "out" / "299.o").rename(root / "out" / "moved.o")
    (root / "out" / "inner").mkdir()
    (root / "out" / "inner" / "text.py").write_text("x")
    wait_for(lambda: {"moved.o", "text.py"} <= after_a_burst.names)


def test_a_folder_is_heard_again_after_its_burst(root, layout):
    files = Watched()
    with watching_workspace(layout, files, lambda: None):
        for number in range(MANY):
            (root / f"{number}.o").write_text("x")
        wait_for(lambda: (root / "text.py").write_text("x") and "text.py" in files.names)


def test_a_file_that_is_written_all_the_time_is_no_burst(root, layout):
    files = Watched()
    with watching_workspace(layout, files, lambda: None):
        for _ in range(MANY):
            (root / "server.txt").write_text("x")
            (root / "client.txt").write_text("x")
        (root / "text.py").write_text("x")
        wait_for(lambda: "text.py" in files.names)
