"""What the person and the agent see of the sandbox and of masking. Every host is a server of the test's own."""

import json
import subprocess
import sys

import pytest

from support.core import Core
from support.processes import needs_sandbox
from support.registry import Registry
from support.scripts import read, shell, turn, write
from support.worker import put, run, unstall
from unstall.host_question import asked_hosts, question, says_yes
from unstall.journal import client
from unstall.masking import Masker
from unstall.tasks import park, parse
from unstall.text import clip

KEY = "made-up-9f8e7d6c5b4a"
FETCH, OTHER = "Fetch the greeting into greeting.py", "Write other.py"
TASKS = f"- [ ] {FETCH}\n- [ ] {OTHER}\n"
WRITE_OTHER = turn("DONE", write("other.py", "A = 1\n"))


@pytest.fixture
def server(monkeypatch):
    for name in ("http_proxy", "HTTP_PROXY"):
        monkeypatch.delenv(name, raising=False)
    with Registry("127.0.0.2") as registry:
        registry.host = f"127.0.0.2:{registry.port}"
        program = f"import urllib.request as u; print(u.urlopen('http://{registry.host}/').read())"
        registry.fetch = f'{sys.executable} -c "{program}"'
        yield registry


@needs_sandbox
async def test_a_refused_host_parks_only_its_task_and_a_yes_opens_it_at_once(root, server):
    put(root, {"TASKS.md": TASKS})
    fetch = shell(f'text=$({server.fetch}) && echo "TEXT = $text" > greeting.py')
    async with Core(root, sandbox="on") as core:
        await core.play(turn("It failed.", fetch), WRITE_OTHER)
        assert "The network is closed" in core.agent.requests[0].instructions
        assert asked_hosts(core.task(FETCH).note) == [server.host] and core.task(OTHER).state == "done"
        assert not server.requests
        assert await core.tell("answer", task=FETCH, text="Yes, please") == f"Allowed: {server.host}"
        await core.play(turn("DONE", fetch))
        assert f"open only to {server.host}" in core.agent.requests[-1].instructions
        assert core.task(FETCH).state == "done" and "hello" in core.text("greeting.py")


@needs_sandbox
async def test_a_no_keeps_it_closed_and_is_not_asked_again_at_once(root, server):
    put(root, {"TASKS.md": f"- [ ] {FETCH}\n"})
    async with Core(root, sandbox="on") as core:
        await core.play(turn("It failed.", shell(server.fetch)))
        assert "Not allowed" in await core.tell("answer", task=FETCH, text="No, write it by hand")
        assert not (await core.play(turn("It failed again.", shell(server.fetch)))).parked
        assert "write it by hand" in core.prompt and not server.requests


@needs_sandbox
async def test_an_agent_that_finds_another_way_is_not_stopped(root, server):
    put(root, {"TASKS.md": f"- [ ] {FETCH}\n"})
    async with Core(root, sandbox="on") as core:
        await core.play(
            turn("More to do.", shell(server.fetch), write("greeting.py", "TEXT = ''\n")),
            turn("DONE", write("greeting.py", "TEXT = 'hello'\n")),
        )
        assert core.verdicts == ["progress", "done"] and server.host in core.warnings


@needs_sandbox
async def test_one_answer_with_no_worker_frees_every_task_whose_check_needs_the_host(root, server):
    put(root, {"TASKS.md": TASKS})
    async with Core(root, sandbox="on", check=server.fetch) as core:
        await core.play("unused")
        assert not core.turns and all(asked_hosts(core.task(text).note) for text in (FETCH, OTHER))
    assert f"Allowed: {server.host}" in unstall("answer", "yes", root, "--task", "Fetch").stdout
    async with Core(root, sandbox="on", check=server.fetch) as core:
        await core.play(turn("DONE", write("greeting.py", "A = 1\n")), WRITE_OTHER)
        assert core.verdicts == ["done", "done"]


@needs_sandbox
async def test_what_was_put_back_in_git_is_a_warning_of_the_turn(root):
    put(root, {"TASKS.md": f"- [ ] {OTHER}\n"})
    subprocess.run("git init -q && git add -A && git commit -qm start", shell=True, cwd=root, check=True)
    async with Core(root, sandbox="on") as core:
        await core.play(turn("DONE", shell("rm -rf .git"), write("other.py", "A = 1\n")))
        assert "deleted or broke .git" in core.warnings


@needs_sandbox
def test_the_file_tools_cannot_write_a_hook_in_the_work_tree(root):
    put(root, {"TASKS.md": f"- [ ] {OTHER}\n"})
    subprocess.run("git init -q && git config core.hooksPath .husky", shell=True, cwd=root, check=True)
    worker = run(root, turn("Added.", write(".husky/pre-commit", "true")), flags=("--sandbox", "on"))
    assert not (root / ".husky/pre-commit").exists() and "`writable`" in json.dumps(worker.server.requests[-1].body)


@pytest.mark.parametrize("answer", ["y", "Yes.", "yes, no problem", "Allow no-ip.test", "OK, go ahead", "Do it: yes"])
def test_a_plain_yes(answer):
    assert says_yes(answer)


@pytest.mark.parametrize(
    "answer",
    [
        "",
        "no",
        "Don’t allow it",
        "yes, but not that one",
        "OK, use the copy in vendor",
        "yesterday",
        "allow?",
        "Do it: skip",
    ],
)
def test_anything_else_is_no_yes(answer):
    assert not says_yes(answer)


def test_the_question_reads_back_from_the_task_file():
    hosts = ["a_b_c.test", "[fd00::1]:443", "localhost:5432"]
    (task,) = parse(park(f"- [ ] {FETCH}\n", FETCH, f"{question(hosts)} More.")).waiting
    assert asked_hosts(task.note) == hosts and not asked_hosts(question(["*"]))


def test_a_secret_that_shortening_cut_in_two_is_hidden():
    shown = Masker(KEY).mask(clip(f"start {KEY} middle {KEY} end", 36))
    assert shown.startswith("start [secret]\n") and shown.endswith("\n[secret] end")


async def test_prompts_checks_the_review_and_the_diff_are_masked(root):
    tasks = f"- [ ] Mend pay.py\n  - CHECK: cat .env; test -e ok\n- [ ] Move the key {KEY} out of old.py\n"
    put(root, {"TASKS.md": tasks, ".env": f"API_KEY={KEY}\n", "pay.py": f"K = '{KEY}'\n", "old.py": f"K = '{KEY}'\n"})
    async with Core(root) as core:
        await core.play(
            turn("DONE", write("pay.py", "K = 1\n"), shell("touch ok")), turn("DONE", write("old.py", "K = 2\n"))
        )
        sent = [request.prompt for request in (*core.agent.requests, *core.agent.reviews)]
        shown = [*sent, core.diff("Move the key"), *(path.read_text() for path in root.glob("*/**/*.md"))]
        assert core.agent.reviews and all("[secret" in text for text in sent)
        assert not [text for text in shown if KEY in text]


async def test_an_old_version_of_a_secret_file_is_shown_masked(root):
    put(root, {"TASKS.md": "- [ ] Rotate the key in .env\n", ".env": f"API_KEY={KEY}\n"})
    async with Core(root) as core:
        await core.play(turn("DONE", write(".env", "API_KEY=rotated-1234\n")))
    (version,) = (each for each in client.kept_versions(root) if each.path == ".env")
    assert unstall("restore", version.id, root, "--show").stdout == "API_KEY=[secret]\n"


def test_the_built_in_agent_edits_a_secret_file_that_it_never_sees(root):
    put(root, {"TASKS.md": "- [ ] Add DEBUG=1 to .env\n", ".env": f"API_KEY={KEY}\n"})
    make = "echo TOKEN=new-$((6*7))-made-up > .env.local; . ./.env.local; . ./.env; echo $TOKEN $API_KEY"
    worker = run(root, turn("DONE", read(".env"), shell(make), write(".env", "API_KEY=[secret:API_KEY]\nDEBUG=1\n")))
    assert (root / ".env").read_text() == f"API_KEY={KEY}\nDEBUG=1\n"
    seen = json.dumps([request.body for request in worker.server.requests]) + worker.folder.journal.read_text("latin-1")
    assert "[secret:TOKEN] [secret:API_KEY]" in seen and KEY not in seen and "new-42" not in seen
