import signal
import subprocess
import sys

from support.processes import is_alive
from unstall.journal.folder import StateFolder
from unstall.processes import child_environment, end_leftovers, end_tree, out_of_reach


def start(command, **options):
    return subprocess.Popen(["sh", "-c", command], stdin=subprocess.PIPE, stdout=subprocess.PIPE, **options)


def test_a_tree_ends_with_its_orphans_and_those_that_ignore_the_signal():
    command = "(sleep 600 & echo $!); (trap '' TERM; exec sleep 600) & echo $!; wait"
    with start(command, start_new_session=True) as parent, start("cat") as bystander:
        children = [int(parent.stdout.readline()) for _ in range(2)]
        end_tree(parent.pid)
        assert not any(map(is_alive, children)) and is_alive(bystander.pid)
        assert parent.wait() == -signal.SIGTERM
    end_tree(parent.pid)


def test_only_this_workspaces_leftovers_end(root, tmp_path):
    ours, theirs = StateFolder.of(root), StateFolder.of(tmp_path)
    with (
        start("env -i /bin/sleep 600 & echo $!; wait", env=child_environment(ours)) as leftover,
        start("cat", env=child_environment(theirs)) as other,
    ):
        untagged_child = int(leftover.stdout.readline())
        end_leftovers(ours)
        assert not is_alive(leftover.pid) and not is_alive(untagged_child) and is_alive(other.pid)


def test_a_worker_that_inherited_the_tag_spares_itself_and_its_parent(root):
    program = (
        "from pathlib import Path; from unstall.processes import *; end_leftovers(StateFolder.of(Path.cwd())); print(1)"
    )
    with start(f"{sys.executable} -c '{program}'; echo 2", cwd=root, env=child_environment(StateFolder.of(root))) as sh:
        assert sh.stdout.read() == b"1\n2\n"


def test_no_search_path_leads_to_the_agents_folders(root, tmp_path):
    (tmp_path / "link").symlink_to(root)
    environment = {"PATH": f"{root}/bin:.::{tmp_path}/link:/usr/bin", "LD_LIBRARY_PATH": f"{root}/lib", "EMPTY": ""}
    assert out_of_reach(environment, [root]) == {"PATH": "/usr/bin", "EMPTY": ""}
