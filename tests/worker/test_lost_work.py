"""Nothing is lost: not the person's work, an earlier task's, or a killed turn's."""

import time

import pytest

from support.core import Core, Crash
from support.processes import is_alive, pid_in
from support.scripts import shell, turn, write
from support.worker import commit_all, configure, put, sh, wait_for

TASKS = "- [ ] Add area.py\n- [ ] Add volume.py\n"
AREA, VOLUME = write("area.py", "SQUARE = 2\n"), write("volume.py", "CUBE = 3\n")
STUCK = "NEEDS_HUMAN: which unit?"


@pytest.fixture(autouse=True)
def repository(root):
    put(root, {"TASKS.md": TASKS, "lib/a.py": "a = 1\n", "lib/b.py": "b = 1\n", ".gitignore": ".env\ndata/\nbuild/\n"})
    commit_all(root)


@pytest.mark.parametrize(
    "command",
    [
        "git reset -q --hard; git clean -fdxq",
        "git stash -qa",
        "git checkout -q -- .; rm -rf data .en* dra*",
        "cat lib/a.py; sh -c 'git stash -qa'",
    ],
)
async def test_what_a_command_destroys_in_passing_is_put_back(root, command):
    mine = {"lib/a.py": "a = 'mine'\n", "draft.py": "mine = 1\n", ".env": "PORT=1\n", "data/dev.db": "rows\n"}
    put(root, mine)
    async with Core(root) as core:
        await core.play(turn("A start.", shell(command), AREA), "DONE")
        assert {name: core.text(name) for name in mine} == mine
        assert all(name in core.warnings and name in core.prompt for name in mine)
        assert (core.turns[0].changed, core.record("area").file_count) == (("area.py",), 1)


async def test_so_is_an_edit_saved_while_the_model_was_thinking(root):
    async with Core(root) as core:
        await core.play(
            turn("DONE", lambda: put(root, {"lib/a.py": "a = 'mine'\n"}), shell("git reset -q --hard"), AREA)
        )
        assert core.text("lib/a.py") == "a = 'mine'\n"


async def test_done_again_once_told_it_stands_and_can_be_restored(root):
    put(root, {"lib/a.py": "a = 'mine'\n"})
    async with Core(root) as core:
        await core.play(*[turn("Tidied.", shell("git reset -q --hard"))] * 2)
        assert core.text("lib/a.py") == "a = 1\n"
        number = int(core.turns[-1].warnings[0].partition("restore ")[2].partition("`")[0])
        await core.tell("restore", version=number)
        assert core.text("lib/a.py") == "a = 'mine'\n"


@pytest.mark.parametrize(
    ("command", "gone"),
    [("rm draft.py", "draft.py"), ("mv drafts sketches", "drafts/one.py"), ("rm -r lib", "lib/b.py")],
)
async def test_what_is_named_moved_or_safe_in_git_stays_gone(root, command, gone):
    put(root, {"draft.py": "x = 1\n", "drafts/one.py": "y = 1\n"})
    async with Core(root) as core:
        await core.play(turn("DONE", shell(command), AREA))
        assert (core.text(gone), core.warnings) == (None, "")


async def test_a_stash_that_is_popped_and_a_build_that_is_cleaned_are_no_loss(root):
    put(root, {"lib/a.py": "a = 'mine'\n", "make.sh": "mkdir build; echo 1 > build/out\n"})
    async with Core(root) as core:
        await core.play(
            turn("DONE", shell("sh make.sh"), AREA),
            turn("DONE", shell("git stash -q"), shell("git stash pop -q"), shell("rm -r build"), VOLUME),
        )
        assert (core.text("lib/a.py"), core.text("build/out"), core.warnings) == ("a = 'mine'\n", None, "")


async def test_an_earlier_tasks_commit_survives_a_reset_past_it(root):
    async with Core(root) as core:
        await core.play(
            turn("DONE", AREA, shell("git add area.py && git commit -qm area")),
            turn("DONE", shell("git reset -q --hard HEAD~1"), VOLUME),
        )
        assert core.text("area.py") == "SQUARE = 2\n"


async def test_with_hidden_calls_nothing_is_undone_without_asking(root):
    put(root, {"lib/a.py": "a = 'mine'\n"})
    async with Core(root, "hidden") as core:
        await core.play(turn(STUCK, shell("git checkout -q lib"), AREA))
        assert "lib/a.py (`unstall restore" in core.warnings
        assert core.text("area.py") and "held" in (await core.why_idle()).note
        await core.tell("rollback")
        assert (core.text("area.py"), core.text("lib/a.py")) == (None, "a = 'mine'\n")


async def test_a_persons_edit_is_in_no_diff_and_outlasts_the_shelving(root):
    put(root, {"lib/a.py": "a = 1\n\n\nz = 1\n"})
    theirs = turn(STUCK, shell("sed -i 's/z = 1/z = 2/' lib/a.py"))
    async with Core(root) as core:
        await core.play(turn("A start.", shell("echo 'y = 1' >> lib/a.py"), lambda: put(root, {"lib/b.py": "mine\n"})))
        sh(root, "sed -i 's/a = 1/a = 9/' lib/a.py")
        await core.play(theirs)
        assert (core.text("lib/a.py"), core.text("lib/b.py")) == ("a = 9\n\n\nz = 1\n", "mine\n")
        assert [line for line in core.diff("area").splitlines()[3:] if line[0] in "+-"] == [
            "-z = 1",
            "+z = 2",
            "+y = 1",
        ]


async def test_a_killed_turns_edits_count_and_a_later_edit_is_the_persons(root):
    async with Core(root) as core:
        await core.play(turn("", AREA, shell("echo 'b = 2' > lib/b.py"), Crash()))
        put(root, {"lib/a.py": "mine\n"})
        await core.play(STUCK)
        assert (core.turns[0].verdict, core.turns[0].changed) == ("error", ("area.py", "lib/b.py"))
        assert [core.text(name) for name in ("area.py", "lib/b.py", "lib/a.py")] == [None, "b = 1\n", "mine\n"]


async def test_a_rewrite_that_drops_most_of_a_file_is_flagged(root):
    put(root, {"area.py": "".join(f"def rate{n}():\n    return {n}\n" for n in range(40))})
    async with Core(root) as core:
        await core.play(turn("A start.", write("area.py", "def rate0():\n    return 5\n# as before\n")))
        assert "Most of area.py was wiped" in core.warnings


async def test_no_turn_starts_in_the_middle_of_the_persons_merge(root):
    sh(root, "git switch -qc side && echo 2 > lib/a.py && git commit -qam side && git switch -q main")
    sh(root, "echo 3 > lib/a.py && git commit -qam main && ! git merge side")
    async with Core(root) as core:
        assert "merge is under way" in (await core.why_idle()).note
        sh(root, "git merge --abort")
        await core.play(
            turn("A start.", shell("git merge side")),
            turn("DONE", write("lib/a.py", "4\n"), shell("git commit -qam both")),
        )
        assert core.verdicts == ["progress", "done"]


@pytest.mark.parametrize("calls", ["lockstep", "hidden"])
async def test_a_change_of_branch_by_the_person_is_not_work(root, calls):
    sh(
        root,
        "git switch -qc side && echo 'a = 2' > lib/a.py && GIT_COMMITTER_DATE=2020-01-01T00:00 git commit -qam side",
    )
    sh(root, "git switch -q main")
    async with Core(root, calls) as core:
        await core.play(turn("DONE", shell("true"), lambda: sh(root, "git switch -q side")))
        assert (core.verdicts, core.text("lib/a.py")) == (["false_done"], "a = 2\n")


async def test_files_that_only_git_had_are_kept_when_they_change(root):
    put(root, {f"many/m{n}.py": f"n = {n}\n" for n in range(900)})
    sh(root, "git add -A && git commit -qm many")
    async with Core(root) as core:
        await core.play(
            turn(
                STUCK, shell("echo 'n = 0' > many/m999.py; echo 1 > many/m899.py; touch many/m898.py; rm many/m897.py")
            )
        )
        assert core.turns[0].changed == ("many/m897.py", "many/m899.py", "many/m999.py")
        assert sh(root, "git status --porcelain many") == ""


async def test_old_versions_are_pruned_and_those_of_a_parked_task_go_last(root):
    configure("snapshots_mb = 1")
    async with Core(root) as core:
        await core.play(turn(STUCK, AREA))
        for _ in range(30):
            sh(root, "head -c 40000 /dev/urandom | base64 > noise.txt")
            await core.play(
                turn("Looking.", shell("cksum noise.txt | rev"), write("volume.py", sh(root, "date +x=%N")))
            )
            await core.tell("say", text="Go on.")
        assert core.worker.preparation._snapshots.store.size < 1_000_000
        assert 3 < len(core.kept("noise.txt")) < 25 and "SQUARE" in core.diff("area")


async def test_an_old_builds_output_and_a_folder_that_the_task_names_stay_gone(root):
    put(root, {"TASKS.md": "- [ ] Drop the drafts folder\n", "build/old.js": "1\n", "drafts/a.py": "a = 1\n"})
    async with Core(root) as core:
        await core.play(turn("DONE", shell("rm -r build drafts")))
        assert (core.text("build/old.js"), core.text("drafts/a.py"), core.warnings) == (None, None, "")


async def test_what_a_job_writes_between_turns_is_its_tasks_and_the_job_ends_with_it(root):
    job = "(until [ -e ../go ]; do sleep 0.01; done; echo 'A = 1' > area.py; sleep 600) & echo $! > ../pid"
    async with Core(root) as core:
        await core.play(turn("WAITING: the generator", shell(job)))
        (root.parent / "go").touch()
        wait_for(lambda: core.text("area.py"))
        await core.tell("beat")
        assert (await core.play("DONE")).verdict == "done"
        assert not is_alive(pid_in(root.parent / "pid"))


async def test_a_persons_edit_before_a_check_is_not_the_checks_nor_the_tasks(root):
    put(root, {"TASKS.md": "- [ ] Add area.py\n  - CHECK: false\n"})

    def edit_and_wait():
        put(root, {"area.py": "SQUARE = 'mine'\n"})
        time.sleep(0.05)  # past a tick of the clock that files are stamped by

    async with Core(root) as core:
        await core.play(turn(STUCK, AREA, edit_and_wait))
        assert core.text("area.py") == "SQUARE = 'mine'\n" and "area.py" in core.record("area").flags[0]


async def test_a_file_that_stands_in_the_way_does_not_stop_the_night(root):
    async with Core(root) as core:
        await core.play(turn("A start.", shell("rm lib/a.py lib/b.py; rmdir lib")))
        put(root, {"lib": "mine\n"})
        await core.play(STUCK, turn("DONE", VOLUME))
        assert (core.text("lib"), core.verdicts[-1]) == ("mine\n", "done")
        assert "lib/a.py" in core.record("area").flags[0]


@pytest.mark.parametrize("calls", ["lockstep", "reported"])
@pytest.mark.parametrize(
    "steps",
    [
        (shell("echo 'z = 1' >> lib/a.py; sh draft.sh"), shell("git reset -q --hard; git clean -fdq")),
        (shell("sh draft.sh; wc lib/a.py && git stash -qu"),),
        (shell("git stash -qu"), write("other/draft.sh", "false\n")),
    ],
)
async def test_a_file_that_was_used_or_has_a_namesake_is_still_put_back(root, steps, calls):
    put(root, {"lib/a.py": "a = 'mine'\n", "draft.sh": "true\n"})
    async with Core(root, calls) as core:
        await core.play(turn("A start.", *steps))
        assert (core.text("lib/a.py"), core.text("draft.sh")) == ("a = 'mine'\n", "true\n")


async def test_a_file_that_is_destroyed_and_made_anew_is_named_with_its_way_back(root):
    put(root, {".env": "KEY=mine\n"})
    async with Core(root) as core:
        await core.play(turn("A start.", shell("git clean -fdxq"), shell("echo KEY= > .env")))
        assert ".env (`unstall restore" in core.warnings


async def test_a_deletion_that_is_not_committed_survives_a_reset_too(root):
    async with Core(root) as core:
        await core.play(turn("DONE", AREA, shell("rm lib/b.py")), turn("DONE", shell("git checkout -q lib"), VOLUME))
        assert core.text("lib/b.py") is None and "lib/b.py" in core.warnings
        assert core.record("volume").file_count == 1


async def test_a_reset_to_a_later_commit_keeps_both_that_and_the_persons_edit(root):
    sh(root, "printf 'a = 1\\n\\nz = 1\\n' > lib/a.py; git commit -qam z; git switch -qc side")
    sh(root, "sed -i s/z/y/ lib/a.py; GIT_COMMITTER_DATE=2020-01-01T00:00 git commit -qam y; git switch -q main")
    sh(root, "sed -i s/a/mine/ lib/a.py")
    async with Core(root) as core:
        await core.play(turn("A start.", shell("git reset -q --hard side")))
        assert core.text("lib/a.py") == "mine = 1\n\ny = 1\n"
        await core.play(STUCK)
        assert core.text("lib/a.py") == "mine = 1\n\ny = 1\n" and core.record("area").holding


async def test_a_file_that_the_person_made_while_a_check_ran_is_put_back(root):
    check = "test -e ../ran || { touch ../ran; echo mine > draft.py; }; false"
    put(root, {"TASKS.md": "- [ ] Add area.py\n  - CHECK: sh ../check.sh\n", "../check.sh": check})
    async with Core(root) as core:
        await core.play(turn("A start.", shell("git clean -fdq")))
        assert core.text("draft.py") == "mine\n"


async def test_a_merge_is_the_tasks_own_only_if_it_began_it(root):
    sh(root, "git switch -qc side && echo 2 > lib/a.py && git commit -qam side && git switch -q main")
    sh(root, "echo 3 > lib/a.py && git commit -qam main; git init -q inner; git -C inner commit -qm a --allow-empty")
    async with Core(root) as core:
        await core.play(turn("A start.", AREA, shell("true"), lambda: sh(root, "! git merge side")), "Looking.")
        assert "merge is under way" in core.idle.note
        sh(root, "git merge --abort")
        await core.play(turn("Merging.", shell("git merge side")), "Looking.")
        assert not core.idle


async def test_going_back_to_its_own_commit_is_no_loss(root):
    committed = turn("A start.", write("lib/a.py", "a = 2\n"), shell("git commit -qam two"))
    async with Core(root) as core:
        await core.play(committed, turn("No good.", write("lib/a.py", "a = 3\n"), shell("git reset -q --hard")))
        assert (core.text("lib/a.py"), core.warnings) == ("a = 2\n", "")


async def test_the_persons_rename_survives_a_stash(root):
    sh(root, "mv lib/a.py lib/first.py")
    async with Core(root) as core:
        await core.play(turn("A start.", shell("git stash -qu")))
        assert (core.text("lib/a.py"), core.text("lib/first.py")) == (None, "a = 1\n")


async def test_a_folder_that_only_the_task_names_is_put_back(root):
    put(root, {"TASKS.md": "- [ ] Mend the bug in lib/\n", "lib/draft.py": "mine = 1\n"})
    async with Core(root) as core:
        await core.play(turn("A start.", shell("git clean -fdq")))
        assert core.text("lib/draft.py") == "mine = 1\n"
