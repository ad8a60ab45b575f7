"""Undoing, sending back, accepting and committing a task, with and without a worker."""

import pytest

from support.core import Core, Crash
from support.scripts import edit, shell, turn, write
from support.worker import commit_all, put, sh, unstall
from unstall.errors import UnstallError
from unstall.journal import client
from unstall.journal.inbox import Command
from unstall.worker.git import Git

BASE, AREA, VOLUME = "PI = 3\n", "\ndef area():\n    return 2\n", "\ndef volume():\n    return 3\n"
BOTH = turn("DONE", write("shapes.py", BASE + AREA)), turn("DONE", write("shapes.py", BASE + AREA + VOLUME))
MORE, COMMIT = edit("shapes.py", "return 2", "return 5"), shell("git commit -qam start")


@pytest.fixture(autouse=True)
def shapes(root):
    put(root, {"TASKS.md": "- [ ] Add area()\n- [ ] Add volume()\n", "shapes.py": BASE})


async def test_undo_merges_around_later_work_and_tells_the_agent_why(root):
    async with Core(root) as core:
        await core.play(*BOTH)
        assert "shapes.py" in await core.tell("undo_task", task_id=core.record("area").id, text="Use metres.")
        assert (core.text("shapes.py"), core.task("Add volume()").state) == (BASE + VOLUME, "done")
        assert (await core.play("DONE")).verdict == "false_done"
        assert "Use metres." in core.prompt


async def test_undo_changes_nothing_on_a_conflict_and_names_the_task_in_the_way(root):
    async with Core(root) as core:
        await core.play(BOTH[0], turn("DONE", edit("shapes.py", "return 2", "return 4")))
        with pytest.raises(UnstallError, match=r"Add volume\(\)"):
            await core.tell("undo_task", task_id=core.record("area").id)
        assert "return 4" in core.text("shapes.py") and core.task("Add area()").state == "done"


async def test_a_task_that_is_sent_back_keeps_its_work_and_needs_more(root):
    async with Core(root) as core:
        await core.play(*BOTH)
        await core.tell("send_back", task_id=core.record("area").id, text="It must be 5.")
        await core.play("DONE", turn("DONE", edit("shapes.py", "return 2", "return 5")))
        assert core.verdicts[2:] == ["false_done", "done"] and "It must be 5." in core.prompt
        assert "+def area" in core.diff("area") and "+def volume" not in core.diff("area")


async def test_accepting_a_task_that_was_handed_over_ticks_it(root):
    async with Core(root) as core:
        core.agent.review = lambda _: "MISSING: the units"
        await core.play(BOTH[0], "DONE")
        assert (core.record("area").outcome, core.text("shapes.py")) == ("handed_over", BASE + AREA)
    client.accept(root, core.record("area"))
    assert (core.task("Add area()").state, core.record("area").proof) == ("done", "claimed")


async def test_rollback_and_restore_need_no_worker_and_name_their_files(root):
    async with Core(root, on_park="hold") as core:
        await core.play(turn("NEEDS_HUMAN: units?", write("shapes.py", BASE + AREA), write("units.py", "M = 1\n")))
    asked = unstall("rollback", root, input="n\n")
    assert asked.returncode == 1 and "shapes.py" in asked.stdout and "units.py" in asked.stdout
    assert "units.py" in unstall("rollback", root, "--yes").stdout
    assert (core.text("shapes.py"), core.text("units.py")) == (BASE, None)
    [kept] = (each for each in client.kept_versions(root) if each.path == "units.py")
    assert "units.py" in client.steer(root, Command("restore", version=kept.id))
    assert core.text("units.py") == "M = 1\n"


async def test_a_message_during_a_turn_reaches_that_task_before_its_tick(root):
    async with Core(root) as core:
        await core.play(turn("DONE", write("shapes.py", BASE + AREA), lambda: core.tell("say", text="In metres.")))
        assert core.task("Add area()").state == "ready"
        await core.play("DONE")
        assert "In metres." in core.prompt and core.task("Add area()").state == "done"


async def test_each_task_gets_a_commit_of_its_own_changes_alone(root):
    put(root, {"shapes.py": "E = 2\n\n\n" + BASE, "staged.py": "x = 1\n"})
    commit_all(root)
    sh(root, "sed -i 's/E = 2/E = 2.7/' shapes.py; echo 'x = 2' > staged.py; git add staged.py")
    async with Core(root, commit=True) as core:
        await core.play(turn("DONE", edit("shapes.py", BASE, BASE + AREA)), turn("DONE", write("a b/é.py", VOLUME)))
        assert sh(root, "git log --format=%s").splitlines() == ["Add volume()", "Add area()", "start"]
        assert "Proof: claimed" in sh(root, "git log -1") and "2.7" not in sh(root, "git log -p")
        assert sh(root, "git status --porcelain shapes.py staged.py 'a b'") == " M shapes.py\nM  staged.py\n"
        await core.tell("undo_task", task_id=core.record("area").id)
        assert sh(root, "git show HEAD:shapes.py") == "E = 2\n\n\n" + BASE


async def test_a_change_that_rests_on_the_persons_uncommitted_file_is_not_committed(root):
    commit_all(root)
    put(root, {"draft.py": "mine = 1\n"})
    async with Core(root, commit=True) as core:
        await core.play(turn("DONE", write("draft.py", "mine = 1\n" + AREA)))
        assert sh(root, "git log --format=%s") == "start\n" and "not committed" in core.record("area").flags[0]


async def test_undo_merges_around_a_later_commit_to_the_same_file(root):
    commit_all(root)
    async with Core(root, commit=True) as core:
        await core.play(*BOTH)
        await core.tell("undo_task", task_id=core.record("area").id)
        assert sh(root, "git show HEAD:shapes.py") == core.text("shapes.py") == BASE + VOLUME


@pytest.mark.parametrize("step", ["commit-tree", "reset -q", "update-ref"])
async def test_a_crash_after_any_step_of_a_commit_leaves_one_commit_that_can_be_undone(root, step):
    async def run_and_crash(git, repository, script, stdin=b""):
        printed = await run(git, repository, script, stdin)
        if step in script:
            monkeypatch.undo()
            raise Crash
        return printed

    commit_all(root)
    run = Git.run
    async with Core(root, commit=True) as core:
        with pytest.MonkeyPatch.context() as monkeypatch:
            monkeypatch.setattr(Git, "run", run_and_crash)
            await core.play(BOTH[0], "Looking.")
            assert Git.run is run
        assert sh(root, "git log --format=%s; git status --porcelain shapes.py") == "Add area()\nstart\n"
        await core.tell("undo_task", task_id=core.record("area").id)
        assert sh(root, "git show HEAD:shapes.py") == core.text("shapes.py") == BASE


async def test_a_commit_that_git_refuses_leaves_the_index_alone(root):
    commit_all(root)
    sh(root, "touch .git/$(git symbolic-ref HEAD).lock")
    async with Core(root, commit=True) as core:
        await core.play(BOTH[0])
        assert "not committed" in core.record("area").flags[0] and not core.record("area").commits
        assert sh(root, "git status --porcelain shapes.py") == " M shapes.py\n"


async def test_what_the_agent_committed_itself_is_not_committed_twice(root):
    commit_all(root)
    async with Core(root, commit=True) as core:
        await core.play(turn("DONE", write("shapes.py", BASE + AREA), COMMIT, MORE))
        assert sh(root, "git show HEAD:shapes.py") == core.text("shapes.py")


@pytest.mark.parametrize("reply", ["DONE", "NEEDS_HUMAN: which unit?"])
async def test_the_commit_of_a_task_that_is_sent_back_stands(root, reply):
    put(root, {"shapes.py": "E = 2\n\n\n" + BASE})
    commit_all(root)
    sh(root, "sed -i 's/E = 2/E = 2.7/' shapes.py")
    async with Core(root, commit=True) as core:
        await core.play(turn("DONE", edit("shapes.py", BASE, BASE + AREA)))
        await core.tell("send_back", task_id=core.record("area").id, text="It must be 5.")
        await core.play(turn(reply, MORE))
        assert sh(root, "git show HEAD:shapes.py") == core.text("shapes.py").replace("2.7", "2")
        if reply != "DONE":
            await core.tell("rollback")
            await core.tell("answer", task="Add area()", text="Metres")
            await core.play(turn("DONE", MORE))
        await core.tell("undo_task", task_id=core.record("area").id)
        assert sh(root, "git show HEAD:shapes.py") == core.text("shapes.py").replace("2.7", "2") == "E = 2\n\n\n" + BASE


async def test_a_task_that_was_handed_over_is_committed_once_it_is_accepted(root):
    commit_all(root)
    async with Core(root, commit=True) as core:
        core.agent.review = lambda _: "MISSING: the units"
        await core.play(BOTH[0], "DONE")
    client.accept(root, core.record("area"))
    assert sh(root, "git log --format=%s").splitlines() == ["Add area()", "start"]


@pytest.mark.parametrize(("reply", "verb"), [("DONE", "undo_task"), ("NEEDS_HUMAN: which unit?", "rollback")])
async def test_work_that_is_taken_out_leaves_the_index_too(root, reply, verb):
    commit_all(root)
    async with Core(root, on_park="hold") as core:
        await core.play(turn(reply, write("shapes.py", BASE + AREA), shell("git add shapes.py")))
        await core.tell(verb, task_id=core.record("area").id)
        assert sh(root, "git status --porcelain shapes.py") == ""


async def test_undo_leaves_the_task_file_that_the_agent_committed_along(root):
    commit_all(root)
    first = turn("DONE", lambda: sh(root, "echo 'Note: 1' >> TASKS.md"), write("shapes.py", BASE + AREA), COMMIT)
    second = turn("DONE", lambda: sh(root, "sed -i s/1/2/ TASKS.md"), write("volume.py", VOLUME), COMMIT)
    async with Core(root) as core:
        await core.play(first, second)
        await core.tell("undo_task", task_id=core.record("area").id)
        assert sh(root, "git show HEAD:shapes.py") == BASE and "Note: 2" in sh(root, "git show HEAD:TASKS.md")


async def test_modes_links_and_binaries_in_a_project_that_is_a_worktree_are_committed_and_undone(root):
    put(root.parent / "origin", {"run.sh": "true\n", "old": "1\n"})
    commit_all(root.parent / "origin")
    sh(root.parent / "origin", "git worktree add -q ../app")
    app = root.parent / "app"
    work = "cd ../app; chmod +x run.sh; ln -s run.sh go; rm old; mkdir old; printf 'a\\0b' > old/logo.png"
    async with Core(root, commit=True, project=[str(app)]) as core:
        await core.play(turn("DONE", shell(work)))
        assert (sh(app, "git status --porcelain"), sh(app, "git log -1 --format=%s")) == ("", "Add area()\n")
        await core.tell("undo_task", task_id=core.record("area").id)
        assert sh(app, "git status --porcelain; git diff main") == ""
