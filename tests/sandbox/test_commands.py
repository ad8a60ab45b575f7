"""What holds with the sandbox on and off."""

import asyncio
import os
import shutil
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from support.processes import pid_in
from support.scripts import shell, turn
from support.worker import shop, wait_for, working
from unstall import processes
from unstall.errors import UnstallError
from unstall.journal.folder import StateFolder
from unstall.sandbox import Result, landlock, session, srt
from unstall.sandbox.backend import Sandbox
from unstall.sandbox.link import PYTHON, RUNNER, RUNNER_COMMAND, Link

# Leaves the session, drops every tag and ignores a polite signal.
HIDDEN_JOB = """env -i {python} -c '
import os, signal, time
os.setsid(); signal.signal(15, signal.SIG_IGN); print(os.getpid(), flush=True); time.sleep(600)' > hidden &"""
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs a subreaper")


@pytest.fixture(params=["off", "on"])
def sandbox(request, backend):
    return backend if request.param == "on" else "off"


def running_in(folder):
    """The commands at work there. A sandbox may number its processes in its own way."""
    found = psutil.process_iter(["cwd", "cmdline"])
    return sorted(" ".join(each.info["cmdline"]) for each in found if each.info["cwd"] == str(folder))


@pytest.fixture
async def run(open_shell, sandbox):
    return await open_shell(sandbox=sandbox)


async def test_a_result_has_both_streams_and_the_exit_code(run, root):
    assert await run("pwd; echo oops >&2; exit 3") == Result(f"{root}\noops\n", 3)
    assert await run("cat") == Result("", 0)
    assert await run("kill -9 $$") == Result("", 137)
    assert await run("yes | head -1") == Result("y\n", 0)
    assert (await run(r"printf 'caf\303\251 \377'")).output == "café \ufffd"


async def test_a_long_output_keeps_its_start_and_end(run):
    output = (await run("seq 1000000")).output
    assert output.startswith("1\n2\n") and output.endswith("999999\n1000000\n")
    assert "bytes left out" in output and len(output) < 70_000


@pytest.mark.parametrize(
    ("command", "why"), [("a\0b", "null"), ("\ud800", "encode"), ("#" * 200_000, "in a file")], ids=range(3)
)
async def test_an_impossible_command_is_refused_with_the_cause(run, command, why):
    result = await run(command)
    assert result.exit_code == 126 and why in result.output
    assert await run("echo next") == Result("next\n", 0)


async def test_a_timeout_keeps_the_output_and_spares_earlier_jobs(run, root):
    await run("sleep 601 &")
    result = await run("sleep 600 & echo begun; (env -i sleep 600 &); exec env -i sleep 600", timeout=1)
    assert result == Result("begun\n", None, timed_out=True)
    wait_for(lambda: running_in(root) == ["sleep 601"])


async def test_cancelling_ends_all_that_the_command_started(run, root, monkeypatch):
    monkeypatch.setattr(processes, "_GRACE_SECONDS", 0.1)
    task = asyncio.create_task(run("(setsid sleep 600 &); trap '' TERM; echo $$ > shell; sleep 600"))
    await asyncio.to_thread(pid_in, root / "shell")
    task.cancel()
    await asyncio.sleep(0)
    task.cancel()
    with pytest.raises(asyncio.CancelledError):
        await task
    assert not running_in(root)
    assert await run("echo next") == Result("next\n", 0)


async def test_cancelling_before_the_command_starts_loses_no_answer(run):
    task = asyncio.create_task(run("sleep 600"))
    await asyncio.sleep(0)
    task.cancel()
    await asyncio.gather(task, return_exceptions=True)
    assert await run("echo next") == Result("next\n", 0)


async def test_a_background_job_lives_on_and_can_be_signalled(run, root):
    job = (
        await run("(until [ -e go ]; do sleep 0.01; done; seq 200000; touch built; exec sleep 600) & echo $!")
    ).output
    assert await run("touch go; until [ -e built ]; do sleep 0.01; done") == Result("", 0)
    assert (await run(f"kill {job}")).exit_code == 0
    wait_for(lambda: not running_in(root))


@linux_only
async def test_closing_ends_even_a_hidden_job_and_removes_the_temporary_folder(run, root):
    temporary = Path((await run(HIDDEN_JOB.format(python=sys.executable) + " echo $TMPDIR")).output.strip())
    pid_in(root / "hidden")
    assert temporary.stat().st_mode & 0o077 == 0
    await run.shell.close()
    assert not running_in(root) and not temporary.exists()


@linux_only
def test_jobs_end_when_the_worker_is_killed(root, sandbox):
    program = f"""
import asyncio, pathlib
from unstall.journal.folder import StateFolder
from unstall.settings import Settings
from unstall.sandbox import Shell
from unstall.workspace.layout import Layout
async def main(root, settings):
    shell = await Shell.open(settings, Layout(root, root / "TASKS.md", settings), StateFolder.of(root))
    await shell.run({HIDDEN_JOB.format(python=sys.executable)!r}, root, 600)
    await shell.run("echo $$ > shell; sleep 600", root, 600)
asyncio.run(main(pathlib.Path.cwd(), Settings(sandbox={sandbox!r})))
"""
    with subprocess.Popen([sys.executable, "-c", program], cwd=root) as worker:
        assert pid_in(root / "hidden") and pid_in(root / "shell")
        worker.kill()
    wait_for(lambda: not running_in(root))
    shutil.rmtree((StateFolder.of(root).path / "tmp").readlink())


async def test_a_command_that_kills_the_runner_costs_only_itself(run, root):
    assert await run("kill $PPID; echo still here") == Result("still here\n", 0)
    with pytest.raises(UnstallError, match="cut off"):
        await run("echo $$ > shell; kill -9 $PPID; sleep 600")
    assert not running_in(root)
    assert await run("echo next") == Result("next\n", 0)


def test_a_lost_runner_is_an_error_turn_and_the_model_is_not_told_that_its_command_failed(root):
    shop(root)
    with working(root, turn("DONE", shell("kill -9 $PPID; sleep 600")), flags=("--max-turns", 1)) as worker:
        lost = worker.next_turn()
        assert lost["verdict"] == "error" and "cut off" in lost["reason"]
        assert len(worker.server.requests) == 1


async def test_a_command_leads_its_own_session_on_a_python_that_cannot_spawn_one(open_shell, monkeypatch):
    """conda's and uv's builds refuse `posix_spawn(setsid=True)`. `make test-python` runs on the real ones."""
    without = "import os, runpy, sys; del os.posix_spawn; runpy.run_path(sys.argv.pop(1), run_name='__main__')"
    monkeypatch.setattr(session, "RUNNER_COMMAND", (*PYTHON, "-c", without, str(RUNNER)))
    run = await open_shell(sandbox="off")
    assert await run("exec python -c 'import os; print(os.getsid(0) == os.getpid())'") == Result("True\n", 0)


async def test_jobs_can_be_ended_and_the_temporary_folder_stays(run, root):
    script = run.shell.temporary / "greet"
    await run(f"echo 'echo $GREETING' > {script}; chmod +x {script}")
    assert not run.shell.has_jobs
    await run("(until [ -e go ]; do sleep 0.01; done; touch late) &")
    assert run.shell.has_jobs
    await run.shell.end_jobs()
    assert not run.shell.has_jobs
    assert await run.shell.run("./greet", run.shell.temporary, 60, env={"GREETING": "hi"}) == Result("hi\n", 0)
    assert await run("touch go; sleep 0.1; ls") == Result("go\n", 0)


async def test_a_workspace_that_is_removed_and_made_again_works(run, root):
    root.rmdir()
    assert "could not start" in (await run("true")).output
    root.mkdir()
    assert await run("touch file") == Result("", 0)


async def test_secrets_stay_out_of_the_environment_unless_passed(open_shell, sandbox, monkeypatch):
    for name in ("GITHUB_TOKEN", "NPM_TOKEN", "SSH_AUTH_SOCK", "PLAIN"):
        monkeypatch.setenv(name, "value")
    monkeypatch.setenv("DATABASE_URL", "postgres://me:pw@localhost/db")
    run = await open_shell(sandbox=sandbox, pass_env=("NPM_TOKEN",))
    names = {line.partition("=")[0] for line in (await run("env")).output.splitlines()}
    assert names >= {"NPM_TOKEN", "PLAIN"}
    assert not names & {"OPENAI_API_KEY", "GITHUB_TOKEN", "SSH_AUTH_SOCK", "DATABASE_URL"}


async def test_an_edit_of_the_same_size_in_the_same_second_is_seen(open_shell, sandbox, root, monkeypatch):
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
    run = await open_shell(sandbox=sandbox)
    for number in (1, 2):
        (root / "module.py").write_text(f"print({number})")
        os.utime(root / "module.py", (1e9, 1e9))
        assert (await run("python -c 'import module'")).output == f"{number}\n"


async def test_where_there_is_no_sandbox_it_must_be_switched_off(open_shell, monkeypatch):
    monkeypatch.setattr(landlock, "_version", lambda: 0)
    monkeypatch.setattr(srt.shutil, "which", lambda *_, **__: None)
    with pytest.raises(UnstallError, match=r"npm install.*--sandbox off"):
        await open_shell(sandbox="on")
    assert (await (await open_shell(sandbox="off"))("true")).exit_code == 0


async def test_srt_is_the_default_only_where_landlock_is_missing(open_shell, backend, monkeypatch):
    if backend == "srt":
        monkeypatch.setattr(landlock, "_version", lambda: 0)
    assert (await open_shell(sandbox="on")).shell.backend.name == backend


async def test_a_back_end_that_confines_nothing_is_found_out_at_the_start(open_shell, monkeypatch):
    async def start_unconfined(self, policy, environment, private):
        return Sandbox(await Link.start(RUNNER_COMMAND, environment))

    for kind in (landlock.Landlock, srt.SandboxRuntime):
        monkeypatch.setattr(kind, "start", start_unconfined)
    with pytest.raises(UnstallError, match="let a command write"):
        await open_shell()


async def test_the_projects_virtual_environment_is_on_the_path_as_soon_as_it_exists(open_shell, root, sandbox):
    (root / "app").mkdir()
    run = await open_shell(sandbox=sandbox, project=("app",))
    await run("python -m venv --without-pip app/.venv")
    result = await run("python -c 'import sys; print(sys.prefix)'")
    assert result.output == f"{root}/app/.venv\n"
