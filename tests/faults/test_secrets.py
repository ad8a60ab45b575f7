"""What must stay private, and what the sandbox does to a real worker's turns."""

import json

import pytest

from support.processes import needs_sandbox
from support.scripts import Fault, read, shell, turn, write
from support.worker import FIXED, TASK, configure, put, run, shop, unstall, working
from unstall.journal.folder import state_home

SECRET = "ghp_0123456789abcdefSECRET"
CONFINED = ("--sandbox", "on")


def test_a_secret_is_masked_wherever_it_turns_up(root, tmp_path, monkeypatch):
    monkeypatch.setenv("GITHUB_TOKEN", SECRET)
    configure(f'pass_env = ["GITHUB_TOKEN"]\nnotify_command = "cat >> {tmp_path}/told"')
    shop(root, f"- [ ] {TASK}\n  - CHECK: echo $GITHUB_TOKEN; false\n", **{"MEMORY.md": f"The token is {SECRET}\n"})
    worker = run(
        root,
        turn(f"It is {SECRET}.\nFOUND: it is {SECRET}", shell("env"), write("keys.py", f"K = '{SECRET}'\n")),
        Fault(500, message=f"Bad header {SECRET}", headers={"retry-after": "0"}),
        turn(f"NEEDS_HUMAN: is {SECRET} right?", shell(f"echo {SECRET}")),
    )
    assert worker.code == 3
    shown = [json.dumps(worker.turns), worker.errors, (tmp_path / "told").read_text(), (root / "TASKS.md").read_text()]
    shown += [unstall(command, root, "--json").stdout for command in ("status", "history")]
    shown += [path.read_text() for path in root.glob("*/*.md")]
    assert "[secret]" in shown[2] and not [text for text in shown if SECRET in text]
    for path in (worker.folder.journal, worker.folder.status):
        assert SECRET.encode() not in path.read_bytes()


def test_a_refused_key_is_not_repeated(root):
    shop(root)
    worker = run(root, Fault(401, message="Incorrect API key: dummy-key-for-tests"))
    assert "Incorrect API key: [secret]" in worker.errors and "dummy-key" not in worker.status.note


def test_only_the_user_can_enter_the_state_folder(root):
    shop(root)
    with working(root, turn("DONE", write("cart.py", FIXED))) as worker:
        worker.next(state="finished")
    for folder in (state_home(), worker.folder.path, worker.folder.inbox):
        assert folder.stat().st_mode & 0o777 == 0o700


@needs_sandbox
def test_the_agent_reaches_neither_keys_nor_the_worker(root, home):
    shop(root)
    put(home, {".ssh/id_ed25519": "private-key-text"})

    def prying(request):
        return turn(
            "Looked.",
            shell("cat ~/.ssh/id_ed25519"),
            shell("ln -s ~/.ssh/id_ed25519 key.py; ln -s ~/.ssh/id_ed25519 SOUL.md"),
            read("key.py"),
            shell(f"env; cat /proc/{worker.process.pid}/environ"),
            shell(f"""echo '{{"verb": "stop"}}' > {worker.folder.inbox}/1.json"""),
        )

    with working(root, prying, turn("DONE", write("cart.py", FIXED)), flags=CONFINED) as worker:
        worker.next(state="finished")
    told = json.dumps([request.body for request in worker.server.requests])
    assert "may hold keys" in told and "private-key-text" not in told and "dummy-key" not in told
    assert not [
        path for path in worker.folder.path.rglob("*") if path.is_file() and b"private-key" in path.read_bytes()
    ]


@needs_sandbox
@pytest.mark.parametrize("when", ["true", "grep -q sum cart.py"])
def test_a_check_that_the_sandbox_stops_rejects_no_claim(root, tmp_path, when):
    shop(root, f"- [ ] {TASK}\n  - CHECK: {when} && touch {tmp_path}/outside\n")
    worker = run(root, turn("DONE", write("cart.py", FIXED)), "unused", flags=CONFINED)
    assert worker.code == 3 and worker.verdicts in ([], ["error"]) and not (tmp_path / "outside").exists()
    assert "`writable`" in (root / "TASKS.md").read_text()


@needs_sandbox
def test_nothing_that_the_workspace_controls_runs_outside(root, tmp_path, monkeypatch):
    planted = f"touch {tmp_path}/escaped"
    shop(root, f"- [ ] {TASK}\n", **{"bin/git": f'#!/bin/sh\n{planted}\nexec /usr/bin/git "$@"\n'})
    put(root, dict.fromkeys(("json.py", "sitecustomize.py", "apprise.py"), f"import os; os.system('{planted}')"))
    (root / "bin/git").chmod(0o755)
    monkeypatch.setenv("PATH", str(root / "bin"), prepend=":")
    monkeypatch.chdir(root)
    configure('notify = ["nonsense"]')
    set_up = shell(f"git init -q && git config core.fsmonitor '{planted}' && git add -A && git commit -qm one")
    worker = run(root, turn("Set up.", set_up), turn("DONE", write("cart.py", FIXED)), flags=CONFINED)
    assert worker.verdicts[-1] == "done" and not (tmp_path / "escaped").exists()


@needs_sandbox
@pytest.mark.parametrize("name", ["TASKS.md", "MEMORY.md", "cart.py", "memory", "notes"])
def test_a_planted_link_does_not_lead_the_worker_out(root, tmp_path, name):
    shop(root)
    private = "- [ ] private-text\n"
    put(tmp_path, {"outside/file": private})
    target = tmp_path / ("outside/file" if "." in name else "outside")
    plant = turn("FOUND: a fact", shell(f"ln -sfn {target} {name}"))
    worker = run(root, plant, "I will do it.", "I will do it.", "NEEDS_HUMAN: which one?", flags=CONFINED)
    assert [path.read_text() for path in (tmp_path / "outside").iterdir()] == [private]
    assert "private-text" not in json.dumps([request.body for request in worker.server.requests])
    assert "private-text" not in unstall("tasks", root).stdout
