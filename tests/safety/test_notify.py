import http.server
import json
import os
import sys
import threading

import pytest

from support.processes import is_alive, pid_in
from support.worker import wait_for
from unstall.masking import Masker
from unstall.notify import Notifier
from unstall.settings import Settings

HOSTILE = "$(touch planted) `touch planted` '; touch planted; ' <b>é</b>"


def notifier(root, **settings):
    return Notifier(Settings(**settings), root, Masker("sk-0123456789"))


@pytest.fixture
def service():
    class Handler(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            server.received.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(500 if "broken" in self.path else 200)
            self.end_headers()

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.received, server.url = [], f"json://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def test_the_command_gets_the_text_as_text_outside_the_workspace(root, tmp_path):
    calls = notifier(root, notify_command=f'(pwd; echo "$UNSTALL_KIND"; printenv UNSTALL_TEXT; cat) >> {tmp_path}/got')
    calls.send("parked", HOSTILE)
    calls.send("error", "bad key sk-0123456789\0")
    calls.close()
    masked = "bad key [secret]␀"
    assert (tmp_path / "got").read_text().splitlines() == [
        "/",
        "parked",
        HOSTILE,
        HOSTILE,
        "/",
        "error",
        masked,
        masked,
    ]
    assert not calls.problem


def test_a_program_in_the_workspace_is_never_run(root, tmp_path, monkeypatch):
    (root / "cat").write_text("#!/bin/sh\necho planted")
    (root / "cat").chmod(0o755)
    monkeypatch.setenv("PATH", f"{root}:{os.environ['PATH']}")
    calls = notifier(root, notify_command=f"cat > {tmp_path}/got")
    calls.send("finished", "All done.")
    calls.close()
    assert (tmp_path / "got").read_text() == "All done.\n"


def test_apprise_sends_to_each_url_whatever_the_others_do(root, service):
    calls = notifier(root, notify=("nonsense", f"{service.url}/broken", f"{service.url}/good"))
    calls.send("question", HOSTILE)
    wait_for(lambda: calls.problem)
    calls.close()
    assert [(item["title"], item["message"]) for item in service.received] == [
        ("unstall, workspace: the agent has a question", HOSTILE)
    ] * 2
    assert "understand URL 1" in calls.problem and "URL 2 could not" in calls.problem and "URL 3" not in calls.problem
    assert "apprise" not in sys.modules


def test_a_failure_is_kept_masked_until_a_send_works(root):
    calls = notifier(root, notify_command='[ "$UNSTALL_KIND" = finished ] || { echo sk-0123456789 >&2; exit 1; }')
    calls.send("limit", "Out of money.")
    assert wait_for(lambda: calls.problem) == "A call for help through `notify_command` failed: [secret]."
    calls.send("finished", "All done.")
    calls.close()
    assert not calls.problem


def test_a_command_that_hangs_holds_up_nothing(root, tmp_path, monkeypatch):
    monkeypatch.setattr("unstall.notify._CLOSE_SECONDS", 0.1)
    calls = notifier(root, notify_command=f"echo $$ > {tmp_path}/pid; sleep 600")
    calls.send("parked", "One.")
    calls.send("parked", "Two.")
    pid = pid_in(tmp_path / "pid")
    calls.close()
    assert not is_alive(pid)
