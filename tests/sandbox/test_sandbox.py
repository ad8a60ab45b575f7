"""Every file, process and listener that these tests aim at is one that they made."""

import os
import shutil
import socket
import subprocess
import sys

import pytest

from support.processes import is_alive, needs_sandbox
from unstall.errors import UnstallError
from unstall.journal.folder import StateFolder
from unstall.sandbox import Result
from unstall.sandbox.landlock import Landlock
from unstall.settings import config_file

SERVER_TEST = """
import http.server, multiprocessing, os, threading, urllib.request

def test_server(tmp_path):
    server = http.server.HTTPServer(("127.0.0.1", 0), http.server.SimpleHTTPRequestHandler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    assert urllib.request.urlopen(f"http://localhost:{server.server_port}/").status == 200
    (tmp_path / "file").write_text("scratch")
    multiprocessing.Lock()
    os.openpty()
"""
UNSTARTED_SERVER = """
import socket
server = socket.socket()
server.bind(("127.0.0.1", 0))
print(server.getsockname())
socket.create_connection(server.getsockname())
"""


def put(path, text="private"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def skip_if_gap(run, words):
    if gap := next((gap for gap in run.shell.backend.gaps(run.shell.isolation) if words in gap), None):
        pytest.skip(gap)


@pytest.fixture
def listener():
    with socket.create_server(("127.0.0.1", 0)) as server:
        yield server.getsockname()[1]


async def test_pytest_runs_with_a_server_of_its_own(open_shell, root):
    put(root / "test_server.py", SERVER_TEST)
    run = await open_shell()
    skip_if_gap(run, "loopback")
    result = await run("PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 python -m pytest -q")
    assert result.exit_code == 0, result.output


async def test_git_make_and_a_virtual_environment_work(open_shell, root, home):
    with (home / ".gitconfig").open("a") as config:
        config.write("[commit]\ngpgsign = true\n")
    put(root / "Makefile", "all:\n\tpython -m venv --without-pip .venv\n\t.venv/bin/python -c 'import ssl' > out\n")
    run = await open_shell()
    assert await run("make -s && git init -q && git add out && git commit -qm one && git log --format=%an") == Result(
        "Test\n", 0
    )


@pytest.mark.skipif(not shutil.which("npm"), reason="npm is not installed")
async def test_npm_test_works_beside_a_closed_npmrc(open_shell, root, home):
    put(home / ".npmrc", "//localhost/:_authToken=private\n")
    put(root / "package.json", '{"scripts": {"test": "node -p 6*7"}}')
    assert await (await open_shell())("npm test --silent") == Result("42\n", 0)


async def test_a_toolchain_on_path_works_and_its_neighbours_stay_closed(open_shell, home, monkeypatch):
    put(home / "tools/lang/lib/data", "library\n")
    put(home / "tools/lang/bin/lang", f"#!/bin/sh\ncat {home}/tools/lang/lib/data\n").chmod(0o755)
    put(home / ".cloud/config.yml")
    put(home / ".local/share/notes")
    for folder in (".cloud/bin", ".local/bin", ".local/lib"):
        (home / folder).mkdir()
    (home / ".local/bin/lang").symlink_to(home / "tools/lang/bin/lang")
    monkeypatch.setenv("PATH", f"{home}:{home}/.local/bin:{home}/.cloud/bin:{os.environ['PATH']}")
    run = await open_shell()
    assert await run("lang") == Result("library\n", 0)
    for path in ("~/.cloud/config.yml", "~/.local/share/notes"):
        assert (await run(f"cat {path}")).denied


async def test_a_link_in_the_workspace_opens_nothing(open_shell, root, tmp_path, monkeypatch):
    secret = put(tmp_path / "elsewhere/bin/secret")
    (root / "bin").symlink_to(secret.parent)
    monkeypatch.setenv("PATH", f"{os.environ['PATH']}:{root}/bin")
    run = await open_shell()
    assert str(secret) in (await run("cat bin/secret")).denied
    assert (await run(f"ln {secret} copy")).exit_code


async def test_a_link_in_place_of_a_granted_folder_opens_nothing(open_shell, root, tmp_path):
    secret = put(tmp_path / "elsewhere/secret")
    (root / "app").mkdir()
    run = await open_shell(project=("app",))
    await run(f"rmdir app; ln -s {secret.parent} app; sleep 600 &")
    await run.shell.end_jobs()
    assert (await run("cat app/secret")).denied
    with pytest.raises(UnstallError, match="could point elsewhere"):
        await open_shell(writable=("app",))


async def test_a_replaced_settings_file_is_opened_again_once_no_job_runs(open_shell, home):
    run = await open_shell()
    job = (await run("sleep 600 & echo $!")).output.strip()
    put(home / "new", "[user]\nname = Renamed\n").replace(home / ".gitconfig")
    assert (await run(f"kill {job} && while kill -0 {job}; do sleep 0.01; done")).exit_code == 0
    assert await run("git config user.name") == Result("Renamed\n", 0)


async def test_commands_write_only_where_they_should(open_shell, home, tmp_path, backend):
    for folder in (tmp_path / "app", tmp_path / "opened", home / ".cache/pip"):
        folder.mkdir(parents=True)
    run = await open_shell(project=("../app",), writable=(str(tmp_path / "opened"),))
    allowed = "here ../app/a ../opened/a $TMPDIR/a $XDG_CACHE_HOME/other"
    assert await run(f"touch {allowed}") == Result("", 0)
    for path in (tmp_path / "outside", home / ".bashrc", home / ".cache/prompt.zsh", home / ".cache/pip/a"):
        result = await run(f"echo x > {path}")
        assert not path.exists()
        # In place of a closed folder, srt on Linux gives an empty one that is thrown away.
        assert "`writable`" in result.denied or backend == "srt"


async def test_commands_keep_caches_of_their_own_from_one_worker_to_the_next(open_shell, home):
    first = await open_shell()
    assert await first("for c in $PIP_CACHE_DIR $npm_config_cache; do mkdir $c; echo kept > $c/a; done") == Result(
        "", 0
    )
    await first.shell.close()
    assert await (await open_shell())("cat $XDG_CACHE_HOME/{pip,npm}/a") == Result("kept\nkept\n", 0)
    assert not (home / ".cache/pip").exists() and not (home / ".npm").exists()


async def test_the_persons_downloads_are_lent_and_cannot_be_changed(open_shell, root, home, monkeypatch):
    monkeypatch.delenv("CARGO_HOME", raising=False)
    put(root / "Cargo.toml", "")
    crate = put(home / ".cargo/registry/cache/index/a-1.0.crate", "crate")
    run = await open_shell()
    lent = "$CARGO_HOME/registry/cache/index/a-1.0.crate"
    assert await run(f"cat {lent}") == Result("crate", 0)
    assert (await run(f"echo changed > {lent}")).exit_code and crate.read_text() == "crate"


@pytest.mark.parametrize("name", [".ssh/id_ed25519", ".aws/credentials", ".codex/auth.json", ".cargo/credentials.toml"])
async def test_keys_stay_closed_even_in_a_readable_folder(open_shell, home, name):
    put(home / name)
    put(home / "notes.txt", "notes")
    run = await open_shell(readable=("~",))
    assert await run("cat ~/notes.txt") == Result("notes", 0)
    result = await run(f"cat ~/{name}")
    assert "keys" in result.denied and "private" not in result.output


async def test_a_person_can_open_a_key_by_its_name(open_shell, home):
    put(home / ".npmrc")
    assert await (await open_shell(readable=("~/.npmrc",)))("cat ~/.npmrc") == Result("private", 0)


async def test_no_setting_opens_the_config_the_journal_or_steering(open_shell, root):
    folder = StateFolder.of(root)
    folder.create()
    put(config_file())
    put(folder.journal)
    run = await open_shell(readable=("~", str(folder.path), str(config_file())))
    for command in (f"cat {config_file()}", f"cat {folder.journal}"):
        assert "unstall's own" in (await run(command)).denied
    assert (await run(f"echo stop > {folder.inbox}/1.json")).exit_code
    assert not list(folder.inbox.iterdir())


async def test_a_folder_that_holds_keys_or_state_is_refused(open_shell, root, home, monkeypatch):
    with pytest.raises(UnstallError, match="keep them out of"):
        await open_shell(project=(str(home),))
    put(root / "ssh/id_rsa")
    (home / ".ssh").symlink_to(root / "ssh")
    with pytest.raises(UnstallError, match="keep them out of"):
        await open_shell()


async def test_a_workspace_inside_an_agents_own_folder_works(open_shell, home):
    put(home / ".openclaw/openclaw.json")
    put(home / ".openclaw/workspace/file", "work")
    run = await open_shell(project=("~/.openclaw/workspace",))
    assert await run("cat ~/.openclaw/workspace/file") == Result("work", 0)
    assert (await run("cat ~/.openclaw/openclaw.json")).denied


async def test_a_process_outside_keeps_its_environment_and_its_life(open_shell):
    run = await open_shell()
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE, env={"PATH": os.defpath, "MARK": "private"}) as outside:
        result = await run(f"cat /proc/{outside.pid}/environ")
        assert result.exit_code and "private" not in result.output
        skip_if_gap(run, "signal")
        assert (await run(f"kill -9 {outside.pid}")).exit_code and is_alive(outside.pid)


async def test_a_unix_socket_outside_is_closed(open_shell, tmp_path_factory):
    path = tmp_path_factory.mktemp("s") / "s"
    run = await open_shell()
    skip_if_gap(run, "Unix sockets outside")
    with socket.create_server(str(path), family=socket.AF_UNIX):
        assert (await run(f"python -c \"import socket; socket.socket(1).connect('{path}')\"")).exit_code


async def test_on_an_older_kernel_a_unix_socket_outside_is_hidden(open_shell, tmp_path_factory, monkeypatch):
    monkeypatch.setattr("unstall.sandbox.landlock._version", lambda: 6)
    path = tmp_path_factory.mktemp("s") / "s"
    with socket.create_server(str(path), family=socket.AF_UNIX):
        run = await open_shell()
        skip_if_gap(run, "namespaces are refused")
        assert (await run(f"test -S {path}")).exit_code and path.is_socket()


async def test_the_network_is_closed_until_it_is_opened(open_shell, listener):
    command = f"python -c \"import socket; socket.create_connection(('127.0.0.1', {listener}))\""
    closed = await open_shell()
    assert "The sandbox" in (await closed(command)).denied
    await closed.shell.close()
    assert await (await open_shell(network=True))(command) == Result("", 0)


async def test_words_about_the_network_count_only_if_packets_were_lost(open_shell, root, listener):
    run = await open_shell()
    skip_if_gap(run, "loopback")
    put(root / "words", "Temporary failure in name resolution")
    assert not (await run("cat words; exit 1")).denied
    # A look-up through a name server on loopback, such as systemd's, ends like this inside the sandbox.
    query = f"python -c \"import socket; socket.socket(2, 2).sendto(b'?', ('127.0.0.1', {listener}))\""
    assert "network = true" in (await run(f"{query}; cat words; exit 1")).denied


async def test_an_ordinary_failure_is_no_denial(open_shell, root):
    run = await open_shell()
    skip_if_gap(run, "loopback")
    put(root / "script.sh", "true")
    put(root / "own_server.py", UNSTARTED_SERVER)
    put(root / "mock.py", "raise PermissionError(13, 'Permission denied', '/no/such/folder/app.conf')")
    for command in ("echo Permission denied; exit 1", "./script.sh", "python own_server.py", "python mock.py"):
        result = await run(command)
        assert result.exit_code and not result.denied and "The sandbox" not in result.output


async def test_a_denial_that_did_not_fail_the_command_is_told_in_its_output(open_shell, tmp_path):
    (tmp_path / "shown").mkdir()
    result = await (await open_shell(readable=("../shown",)))("touch ../shown/new | cat")
    assert not result.denied and "`writable`" in result.output


@needs_sandbox
def test_without_namespaces_the_ports_are_closed_instead(root, listener):
    """The limits are those of a user namespace that the test makes."""
    if not shutil.which("unshare") or subprocess.run(["unshare", "-Ur", "true"], capture_output=True).returncode:
        pytest.skip("needs user namespaces")
    if any("empty a file" in gap for gap in Landlock().gaps("ports")):
        pytest.skip("the kernel has no port rules")
    program = f"""
import asyncio, pathlib, sys
from unstall.journal.folder import StateFolder
from unstall.settings import Settings
from unstall.sandbox import Shell
from unstall.workspace.layout import Layout
async def main(root):
    shell = await Shell.open(Settings(), Layout(root, root / "TASKS.md", Settings()), StateFolder.of(root))
    connect = " -c 'import socket; socket.create_connection((\\"127.0.0.1\\", {listener}))'"
    through_proxy = "import urllib.request as u; u.urlopen('http://127.0.0.1:{listener}')"
    assert (await shell.run(f'{{sys.executable}} -c "{{through_proxy}}"', root, 60)).refused
    print(shell.isolation, (await shell.run(sys.executable + connect, root, 60)).denied)
    await shell.close()
pathlib.Path("/proc/sys/user/max_net_namespaces").write_text("0")
asyncio.run(main(pathlib.Path.cwd()))
"""
    done = subprocess.run(["unshare", "-Ur", sys.executable, "-c", program], cwd=root, capture_output=True, text=True)
    assert done.stdout.startswith("ports The sandbox lets commands reach the network only"), done.stderr
