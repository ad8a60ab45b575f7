"""Commands can commit, and can neither plant a program in a repository nor destroy its history."""

import asyncio
import os
import stat
import subprocess
from dataclasses import replace

import pytest

from support.worker import put, wait_for
from unstall import second_process
from unstall.sandbox import Result, Shell
from unstall.sandbox.git import guard, mirror

COMMIT = "echo $RANDOM > work && git add work && git commit -qm work"
START = "git init -qb main && echo one > a && git add a && git commit -qm start"
ADD_SUBMODULE = "git -c protocol.file.allow=always submodule -q add"


def sh(folder, command):
    folder.mkdir(exist_ok=True)
    done = subprocess.run(["bash", "-ec", command], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture
def repository(root):
    sh(root, f"{START}; echo two > a; git commit -qam second")


@pytest.fixture
def without_mounts(monkeypatch):
    """As on a system that refuses namespaces."""
    make_policy = Shell._make_policy
    monkeypatch.setattr(Shell, "_make_policy", lambda *arguments: replace(make_policy(*arguments), read_only=()))


@pytest.fixture(params=["mounts", "no mounts"])
def either_way(request):
    if request.param == "no mounts":
        request.getfixturevalue("without_mounts")


@pytest.fixture
def planted(root, tmp_path):
    """A program that leaves a mark, and a function that tells whether the person's everyday git runs it."""
    put(root, {"planted": f"#!/bin/sh\ntouch {tmp_path}/ran\ncat\n"})
    (root / "planted").chmod(0o755)

    def is_run(folder=root):
        everyday = (
            "git status; echo more >> a; git add -A; git diff --cached; git commit -m mine; git rebase --continue"
        )
        subprocess.run(everyday, shell=True, cwd=folder, capture_output=True, stdin=subprocess.DEVNULL)
        return (tmp_path / "ran").exists()

    return is_run


async def test_everyday_work_is_left_alone(open_shell, root, repository):
    run = await open_shell()
    for command in (
        COMMIT,
        "git commit -q --amend -m better",
        f"git switch -qc trial && {COMMIT} && git switch -q main",
        "git branch -qD trial 2> /dev/null",
        "echo x >> a && git stash -q",
        "git stash pop -q && git checkout -q a && git tag v1",
        "git worktree add -q inner",
        "git worktree remove inner",
        "git gc -q",
        "git clone -q . copy && cd copy && git config user.name Me",
        "rm -rf copy",
    ):
        assert await run(command) == Result("", 0), command
    assert sh(root, "git log --format=%s") == "better\nsecond\nstart\n" and not (root / "copy").exists()
    assert not run.shell.take_notices()


@pytest.mark.parametrize(
    "set_up",
    [
        f"mkdir main; cd main; {START}; git worktree add -q ../workspace",
        f"mkdir lib; (cd lib; {START}); {START}; {ADD_SUBMODULE} ./lib workspace",
        f"{START}; mkdir workspace",
        f"mkdir lib workspace; (cd lib; {START}); cd workspace; {START}; {ADD_SUBMODULE} ../lib inner",
    ],
    ids=["a worktree", "a submodule", "a subfolder", "with a submodule"],
)
async def test_commands_commit_with_no_setting_and_plant_nothing(open_shell, root, tmp_path, set_up, either_way):
    root.rmdir()
    sh(tmp_path, set_up)
    folder = root / "inner" if (root / "inner").exists() else root
    run = await open_shell()
    assert await run(f"cd {folder} && {COMMIT} && git status --short -uno .") == Result("", 0)
    await run(f"cd {folder}; git config core.pager x; echo x > $(git rev-parse --git-path hooks)/pre-push; rm -f .git")
    assert sh(folder, "git log --format=%s") == "work\nstart\n"
    assert "core.pager" not in sh(folder, "git config --list")
    assert "pre-push" not in sh(folder, "ls $(git rev-parse --git-path hooks)").split()


async def test_a_git_file_that_a_command_wrote_opens_no_other_repository(open_shell, root, tmp_path):
    sh(tmp_path / "other", f"{START}; git worktree add -q ../theirs")
    for named in ("other/.git", "other/.git/worktrees/theirs"):
        put(root, {".git": f"gitdir: {tmp_path / named}\n"})
        run = await open_shell()
        assert (await run("git log")).exit_code
        await run.shell.close()


async def test_the_kernel_refuses_settings_and_hooks(open_shell, root, repository):
    run = await open_shell()
    if run.shell.isolation == "ports":
        pytest.skip("needs namespaces")
    for command in ("git config core.pager x", "touch .git/hooks/pre-commit", "mv .git/hooks .git/old"):
        result = await run(command)
        assert result.exit_code and "read-only" in result.output
    assert (await run("mv .git old")).exit_code and not run.shell.take_notices()


@pytest.mark.parametrize(
    "command",
    [
        "cp planted .git/hooks/pre-commit",
        "mv .git/hooks .git/old; mkdir h; cp planted h/pre-commit; ln -s ../h .git/hooks",
        "git config core.fsmonitor $PWD/planted",
        "git config -f more core.fsmonitor $PWD/planted; git config include.path ../more",
        "git config filter.x.clean $PWD/planted; echo '* filter=x' > .git/info/attributes",
        "cp -r .git .venv; git config -f .venv/config core.fsmonitor $PWD/planted; echo ../.venv > .git/commondir",
        "git config extensions.worktreeConfig true; git config -f .git/config.worktree core.fsmonitor $PWD/planted",
        "mv .git .venv; git config -f .venv/config core.fsmonitor $PWD/planted; echo 'gitdir: .venv' > .git",
        f"mkdir -p node_modules/x; cd node_modules/x; {START}; git -C ../.. add -f node_modules/x; "
        "git config core.fsmonitor $PWD/../../planted",
        "GIT_SEQUENCE_EDITOR='sed -i 1ibreak' git rebase -i -x $PWD/planted HEAD~",
    ],
)
async def test_what_git_would_run_is_taken_out_and_told(open_shell, root, repository, planted, without_mounts, command):
    run = await open_shell()
    result = await run(command)
    assert ".git" in " ".join(run.shell.take_notices()) and "put back" in result.output
    assert not planted() and "start" in sh(root, "git log main")


async def test_the_planted_program_would_have_run(open_shell, repository, planted):
    await (await open_shell(sandbox="off"))("cp planted .git/hooks/pre-commit")
    assert planted()


async def test_a_new_repository_keeps_only_its_harmless_settings(open_shell, root, planted):
    run = await open_shell()
    await run(
        f"{START}; git config user.name Me; git config core.fsmonitor ./planted; cp planted .git/hooks/pre-commit"
    )
    assert not planted() and sh(root, "git config user.name") == "Me\n"


async def test_hooks_and_settings_in_the_work_tree_are_guarded_too(open_shell, root, repository, planted, either_way):
    sh(root, "mkdir .husky; git config core.hooksPath .husky; git config include.path ../local.cfg")
    run = await open_shell()
    await run("cp planted .husky/pre-commit; git config -f local.cfg core.fsmonitor $PWD/planted")
    assert not planted()


@pytest.mark.parametrize(
    "command",
    [
        "rm -rf .git",
        f"rm -rf .git; {START.replace('start', 'anew')}",
        "rm -rf .git/objects/*",
        "find .git/objects -type f -exec chmod u+w {} + -exec truncate -s 1 {} +",
        "rm -rf .git/refs/heads/*; git branch -D side",
        "echo junk > .git/HEAD",
        "git branch -D side; git reflog expire --expire=now --all; git gc -q --prune=now",
        "mv .git/objects $TMPDIR; ln -s $TMPDIR/objects .git/objects",
    ],
)
async def test_destroyed_history_is_put_back_and_told(open_shell, root, repository, without_mounts, command):
    sh(root, f"git repack -qd; git switch -qc side; {COMMIT}; git switch -q main")
    before = sh(root, "git log --format=%H main side")
    run = await open_shell()
    await run(command)
    assert ".git" in " ".join(run.shell.take_notices())
    assert await run(f"git fsck --no-dangling && git switch -qfc next && {COMMIT}") == Result("", 0)
    await run.shell.close()
    assert sh(root, "git log --format=%H main side") == before


@pytest.mark.parametrize("crowded", [0, 64], ids=["linked", "copied"])
async def test_the_first_command_waits_until_many_objects_are_kept(open_shell, root, repository, monkeypatch, crowded):
    monkeypatch.setattr(mirror, "OBJECTS_WORTH_A_PROCESS", 1)
    monkeypatch.setattr(mirror, "_CROWDED", crowded)
    monkeypatch.setattr(second_process, "_PROGRAM", f"import time; time.sleep(0.3){second_process._PROGRAM}")
    await (await open_shell())("rm -rf .git/objects/*")
    assert sh(root, "git fsck; git log --format=%s") == "second\nstart\n"


@pytest.mark.parametrize("command", ["git reset -q --hard HEAD~", "git commit -q --amend -m other", "git stash clear"])
async def test_the_persons_commits_outlive_a_rewrite(open_shell, root, repository, command):
    sh(root, "echo draft > a; git stash -q")
    before = set(sh(root, "git rev-list --all").split())
    run = await open_shell()
    await run(f"{command}; git reflog expire --expire=now --all; git gc -q --prune=now")
    assert "refs/unstall/kept" in " ".join(run.shell.take_notices())
    assert before <= set(sh(root, "git rev-list --all").split())


async def test_an_earlier_tasks_commit_is_kept_like_the_persons(open_shell, root, repository):
    run = await open_shell()
    await run(COMMIT)
    run.shell.protect_commits()
    await run("git reset -q --hard HEAD~")
    assert "work" in sh(root, "git log --all --format=%s")


async def test_a_nested_repository_comes_back_only_if_it_held_unpushed_work(open_shell, root, repository):
    sh(root, f"git clone -q . build; mkdir app; cd app; {START}")
    await (await open_shell())("rm -rf build app")
    assert not (root / "build").exists() and sh(root / "app", "git log --format=%s") == "start\n"


async def test_a_large_pack_is_linked_and_cannot_be_written(open_shell, root, repository, monkeypatch):
    for module in (mirror, guard):
        monkeypatch.setattr(module, "LARGEST_COPY", 5000)
    sh(root, "head -c 9000 /dev/urandom > b; git add b; git commit -qm large; git gc -q")
    run = await open_shell()
    if run.shell.isolation == "ports":
        pytest.skip("needs namespaces")
    (pack,) = root.glob(".git/objects/pack/*.pack")
    assert pack.stat().st_nlink == 2
    await run(f"chmod u+w {pack}; echo x > {pack}; rm -rf .git")
    sh(root, "git fsck")


async def test_what_the_person_does_stands(open_shell, root, repository):
    run = await open_shell()
    sh(root, "git config alias.st status; git commit -q --amend -m reworded")
    running = asyncio.create_task(run("touch begun; until [ -e go ]; do sleep 0.01; done"))
    await asyncio.to_thread(wait_for, (root / "begun").exists)
    sh(root, f"{COMMIT}; git config branch.main.remote origin; touch go")
    assert await running == Result("", 0)
    assert (await run("git config alias.co checkout")).exit_code or run.shell.take_notices()
    assert sh(root, "git config --get-regexp 'alias|branch'") == "alias.st status\nbranch.main.remote origin\n"


@pytest.mark.parametrize("kind", [stat.S_IFSOCK, stat.S_IFIFO], ids=["socket", "pipe"])
async def test_a_socket_or_pipe_that_the_persons_tools_keep_in_git_stays(open_shell, root, repository, kind):
    os.mknod(root / ".git/tool", kind | 0o600)
    run = await open_shell()
    assert await run(COMMIT) == Result("", 0)
    assert stat.S_IFMT((root / ".git/tool").stat().st_mode) == kind


async def test_what_a_background_job_does_later_is_put_back(open_shell, root, repository, planted, without_mounts):
    run = await open_shell()
    await run("(until [ -e go ]; do sleep 0.01; done; cp planted .git/hooks/pre-commit; touch done) &")
    (root / "go").touch()
    wait_for((root / "done").exists)
    await run.shell.end_jobs()
    assert run.shell.take_notices() and not planted()


async def test_the_next_worker_puts_back_what_a_killed_one_could_not(open_shell, root, repository, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(guard.GitGuard, "put_back", lambda *_: [])
        run = await open_shell()
        patch.setattr(guard.GitGuard, "commands_ended", lambda _: None)
        await run("rm -rf .git")
        await run.shell.close()
    assert (await open_shell()).shell.take_notices()
    assert sh(root, "git log --format=%s") == "second\nstart\n"
