"""Over a real sshd, started here on loopback with throwaway keys: `make test-ssh`."""

import getpass
import itertools
import os
import re
import shlex
import shutil
import signal
import socket
import subprocess
from contextlib import closing
from pathlib import Path

import psutil
import pytest

from support.processes import is_alive
from support.scripts import Answer, ScriptedServer, play, turn, write
from support.terminal import Terminal, no_worker_left
from support.worker import UNSTALL, wait_for
from unstall.journal.folder import StateFolder
from unstall.journal.inbox import anyone_attached
from unstall.journal.status import read_status
from unstall.journal.store import Journal

pytestmark = pytest.mark.ssh

INTERVAL = 0.2


@pytest.fixture
def ssh(tmp_path, home):
    """Opens a Terminal on a command that runs at the far end of a new connection."""
    sshd = shutil.which("sshd", path=f"{os.environ['PATH']}:/usr/sbin")
    assert sshd, "Install openssh-server."
    for name in ("host", "user"):
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", tmp_path / name], check=True)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    (tmp_path / "known_hosts").write_text(f"[127.0.0.1]:{port} {(tmp_path / 'host.pub').read_text()}")
    (tmp_path / "sshd_config").write_text(
        f"ListenAddress 127.0.0.1:{port}\nHostKey {tmp_path}/host\nAuthorizedKeysFile {tmp_path}/user.pub\n"
        "AuthenticationMethods publickey\nStrictModes no\nUsePAM no\nPidFile none\nDisableForwarding yes\n"
        "PermitUserRC no\n"
    )
    client = ["-F", "none", "-t", "-p", port, "-i", tmp_path / "user", "-o", "IdentitiesOnly=yes"]
    client += ["-o", "IdentityAgent=none", "-o", f"UserKnownHostsFile={tmp_path}/known_hosts"]
    environment = ["env", f"HOME={home}", "LANG=C.UTF-8", "OPENAI_API_KEY=dummy-key-for-tests"]

    def connect(*command, size=(120, 40)):
        remote = shlex.join(map(str, [*environment, *command]))
        return Terminal("ssh", *client, f"{getpass.getuser()}@127.0.0.1", remote, size=size)

    if os.geteuid() == 0:  # As root, sshd needs the empty folder that its service would have made.
        Path("/run/sshd").mkdir(exist_ok=True)
    with subprocess.Popen([sshd, "-D", "-e", "-f", tmp_path / "sshd_config"], stderr=subprocess.PIPE) as server:
        try:
            assert b"listening" in (line := server.stderr.readline()), line
            yield connect
        finally:
            server.terminate()


def test_a_frozen_then_killed_client_costs_the_worker_no_beat(root, ssh):
    (root / "TASKS.md").write_text("".join(f"- [ ] Write part{number}.txt\n" for number in range(1, 1000)))
    numbers = itertools.count(1)

    def work(request):
        number = next(numbers)
        # Long, streamed and never the same, so that the screen soon fills every buffer of the frozen link.
        words = " ".join(os.urandom(60).hex() for _ in range(40))
        return turn(Answer(f"{words}\nDONE", pace=0.01), write(f"part{number}.txt", f"{number}\n"))

    folder = StateFolder.of(root)
    with ScriptedServer(play(then=work)) as server, no_worker_left(root), closing(Journal(folder)) as journal:

        def more_turns(count):
            target = journal.last_number() + count
            wait_for(lambda: journal.last_number() >= target, 120)

        flags = ["--start", "--base-url", server.url, "--sandbox", "off", "--interval", INTERVAL]
        with ssh(UNSTALL, root, *flags, size=(200, 60)) as first:
            first.see("─ Turn 2")
            worker = read_status(folder).pid
            monitor = psutil.Process(worker).parent()
            first.child.kill(signal.SIGSTOP)
            written = None
            while written != (written := monitor.io_counters().write_chars):  # until the monitor itself is stuck
                more_turns(3)
            frozen_at = journal.last_number()
            more_turns(10)
            first.child.kill(signal.SIGKILL)
            wait_for(lambda: not is_alive(monitor.pid))
            assert not anyone_attached(folder)
            more_turns(3)

        with ssh(UNSTALL, root, size=(100, 2 * journal.last_number() + 40)) as second:
            second.see("While you were away")
            second.type("p")
            second.see("PAUSED")
            turns = list(journal.turns())
            rows = (rf"{turn.number} \d\d:\d\d {turn.verdict}" for turn in turns)
            for row in rows:
                second.until(lambda row=row: re.search(row, second.text))

    assert read_status(folder).pid == worker
    assert {turn.verdict for turn in turns[:-1]} == {"done"}
    gaps = [after.started - before.ended for before, after in itertools.pairwise(turns)]
    print(f"The monitor froze by turn {frozen_at} of {len(turns)}.")
    print(f"The longest wait between two turns was {max(gaps):.2f} s, at an interval of {INTERVAL} s")
