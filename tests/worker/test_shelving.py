"""Attempts, and a parked task's work going to the shelf and coming back."""

import pytest

from support.core import Core, Crash
from support.scripts import read, shell, turn, write
from support.worker import commit_all, configure, put, sh
from unstall.agents.base import Refused, UsageLimit
from unstall.journal import client
from unstall.journal.folder import StateFolder
from unstall.worker.backlog import Backlog

CART = "def total(prices):\n    return sum(prices)\n"
REFUND = "\n\ndef refund(order):\n    amount = 0\n"
TASKS = "- [ ] Add refunds to cart.py\n- [ ] Create VERSION\n"
STUCK = "NEEDS_HUMAN: which currency?"
HALF = write("cart.py", CART + REFUND)
VERSION = turn("DONE", write("VERSION", "1\n"))
TESTS = """. ./n.conf
echo 1..3
for k in 1 2 3; do [ $N -ge $k ] && echo "ok $k - reaches $k" || echo "not ok $k - reaches $k"; done
[ $N -ge 3 ]
"""


@pytest.fixture(autouse=True)
def shop(root):
    put(root, {"TASKS.md": TASKS, "cart.py": CART})


async def test_shelved_work_comes_back_merged_with_what_landed_since(root):
    async with Core(root) as core:
        await core.play(turn(STUCK, HALF, write("tax/rates.py", "RATE = 2\n")))
        assert (core.text("cart.py"), (root / "tax").exists()) == (CART, False)
        await core.play(turn("DONE", write("cart.py", "VERSION = 1\n" + CART)))
        assert "Add refunds" in core.prompt.partition("shelved")[2]
        await core.tell("answer", task="Add refunds to cart.py", text="Euros")
        await core.play("DONE")
        assert (core.text("cart.py"), core.text("tax/rates.py")) == ("VERSION = 1\n" + CART + REFUND, "RATE = 2\n")
        assert core.record("refunds").outcome == "landed" and "+VERSION" not in core.diff("refunds")


async def test_shelved_work_that_no_longer_fits_is_shown_to_the_agent(root):
    async with Core(root) as core:
        await core.play(turn(STUCK, write("cart.py", CART.replace("sum", "max"))))
        await core.play(turn("DONE", write("cart.py", CART.replace("sum", "min"))))
        await core.tell("answer", task="Add refunds to cart.py", text="Euros")
        await core.play(STUCK)
        assert "min" in core.text("cart.py") and "+    return max(prices)" in core.prompt


async def test_a_task_that_needs_a_shelved_one_waits_for_it_with_no_retry(root):
    async with Core(root) as core:
        await core.play(turn(STUCK, HALF), "BLOCKED: refund() is not there")
        assert core.turns[-1].parked
        await core.tell("answer", task="Add refunds to cart.py", text="Euros")
        await core.play("DONE", VERSION)
        assert core.task("Create VERSION").state == "done"


async def test_commits_are_reverted_by_a_new_one(root):
    commit_all(root)
    put(root, {"mine.py": "x = 1\n"})
    async with Core(root) as core:
        await core.play(turn(STUCK, HALF, shell("git add cart.py mine.py && git commit -qm half")))
        assert sh(root, "git log --format=%s").splitlines() == ["Shelve: Add refunds to cart.py", "half", "start"]
        assert sh(root, "git status --porcelain cart.py mine.py") == "?? mine.py\n"


async def test_staged_work_leaves_the_index_too(root):
    commit_all(root)
    async with Core(root) as core:
        await core.play(turn(STUCK, HALF, shell("git add cart.py")))
        assert sh(root, "git status --porcelain cart.py") == ""


@pytest.mark.parametrize(
    ("call", "why"),
    [
        (write("uv.lock", "x = 1\n"), "uv.lock"),
        (write("migrations/1.sql", "DROP TABLE a;\n"), "migrations"),
        (shell("git init -q --bare ../origin; git push -q ../origin main"), "pushed"),
        (shell("git switch -qc side"), "branch"),
    ],
)
async def test_where_shelving_is_not_safe_the_run_holds(root, call, why):
    commit_all(root)
    async with Core(root) as core:
        await core.play(turn(STUCK, HALF, call), VERSION)
        assert core.text("cart.py") == CART + REFUND and "held" in core.idle.note
        assert why in core.record("refunds").flags[0]
        await core.tell("resume")
        assert (await core.play(VERSION)).verdict == "done"


async def test_a_task_keeps_its_work_when_it_is_reworded_moved_and_gone_for_a_save(root):
    put(root, {"TASKS.md": TASKS.replace("refunds", "refnds")})
    async with Core(root) as core:
        await core.play(turn("A start.", HALF))
        await core.tell("pause")
        for text in ("- [ ] Create VERSION\n", "- [ ] Add refnds to cart.py\n", "# Shop\n\n" + TASKS):
            put(root, {"TASKS.md": text})
            await core.why_idle()
        await core.tell("resume")
        assert (await core.play("DONE")).verdict == "done"
        assert "refund" in core.diff("refunds")


def number_task(root):
    tasks = "- [ ] Raise N in n.conf\n  - CHECK: sh test_n.sh\n"
    put(root, {"TASKS.md": tasks, "n.conf": "N=0\n", "test_n.sh": TESTS})


def offer(value):
    return turn(f"I chose {value}.\nDONE", write("n.conf", f"N={value}\n"))


async def test_a_short_attempt_that_beat_nothing_starts_again_from_the_base(root):
    number_task(root)
    async with Core(root) as core:
        await core.play(offer(-777))
        assert (core.text("n.conf"), core.agent.remembered, core.kept("n.conf")[-1]) == ("N=0\n", [], "N=-777\n")
        done = await core.play(offer(3))
        assert "777" not in core.prompt and (done.attempt, done.proof) == (2, "verified")


async def test_an_attempt_that_passes_more_tests_goes_on_in_its_context(root):
    number_task(root)
    async with Core(root) as core:
        await core.play(offer(1), offer(2))
        assert (core.text("n.conf"), len(core.agent.remembered), core.turns[-1].attempt) == ("N=2\n", 2, 1)


async def test_a_long_attempt_gets_to_repair_and_keeps_its_files(root):
    number_task(root)
    looks = [turn("Looking.", read(name)) for name in ("n.conf", "test_n.sh")]
    async with Core(root) as core:
        await core.play(*looks, offer(-1), offer(-2), offer(-3), offer(3))
        assert [each.attempt for each in core.turns] == [1, 1, 1, 1, 1, 2]
        assert "N=-3" in core.prompt


async def test_after_the_last_attempt_the_task_is_parked(root):
    number_task(root)
    configure("attempts = 2")
    async with Core(root) as core:
        await core.play(offer(-1), offer(-1), offer(3))
        assert (core.text("n.conf"), core.record("Raise").shelved) == ("N=0\n", True)
        assert "2 attempts" in core.record("Raise").why


async def test_the_same_empty_reply_on_two_tasks_is_a_broken_agent(root):
    async with Core(root) as core:
        await core.play(*["I cannot help with that."] * 5)
        assert core.verdicts == ["talk"] * 4 + ["error"]
        assert [core.task(text).state for text in ("Add refunds to cart.py", "Create VERSION")] == ["ready"] * 2
        assert (await core.why_idle()).state == "waiting"


async def test_a_usage_limit_is_waited_out_and_costs_nothing(root):
    async with Core(root) as core:
        for _ in range(4):
            await core.tell("beat")
            await core.play([UsageLimit("Out of quota.", resets_at=4e9)])
        waiting = await core.why_idle()
        assert (waiting.state, round(waiting.until, -2), core.record("refunds").outcome) == ("waiting", 4e9, "open")


async def test_a_refused_task_is_parked_at_once_and_the_next_runs(root):
    async with Core(root) as core:
        await core.play([Refused("It might delete data.")], VERSION)
        assert "might delete data" in core.task("Add refunds to cart.py").note
        assert core.task("Create VERSION").state == "done"


async def test_a_task_that_vanished_during_a_command_is_put_back_and_waits(root):
    put(root, {"tidy.sh": "sed -i /VERSION/d TASKS.md\n"})
    async with Core(root) as core:
        await core.play(turn("DONE", shell("sh tidy.sh"), HALF))
        assert core.task("Create VERSION").state == "blocked"


async def test_a_setting_takes_effect_on_the_next_turn(root):
    async with Core(root) as core:
        await core.play(turn("A start.", HALF))
        configure('on_park = "hold"\nmodel = "another"')
        await core.play(STUCK, VERSION)
        assert "held" in core.idle.note and "`model` will change" in core.warnings


async def test_an_answered_task_waits_for_the_one_that_is_half_done(root):
    async with Core(root) as core:
        await core.play(turn(STUCK, HALF), turn("A start.", write("VERSION", "0\n")))
        await core.tell("answer", task="Add refunds to cart.py", text="Euros")
        await core.play(VERSION, "DONE")
        assert [each.task.split()[0] for each in core.turns] == ["Add", "Create", "Create", "Add"]
        assert core.verdicts[2:] == ["done", "done"]


@pytest.mark.parametrize(
    ("command", "name"),
    [
        ("mv lib core; ln -s core lib", "lib/a.py"),
        ("rm tool; mkdir -p tool/empty; echo 1 > tool/main", "tool"),
        ("mv data fixtures", "data/dev.db"),
    ],
)
async def test_a_file_that_was_moved_or_replaced_goes_back(root, command, name):
    put(root, {name: "mine\n", ".gitignore": "data/\n"})
    async with Core(root) as core:
        await core.play(turn(STUCK, shell(command)))
        assert core.text(name) == "mine\n"


@pytest.mark.parametrize("is_undone", [False, True])
async def test_after_a_crash_just_before_the_tick_only_an_undo_runs_the_task_again(root, is_undone):
    def crash(*_):
        monkeypatch.undo()
        raise Crash

    async with Core(root) as core:
        with pytest.MonkeyPatch.context() as monkeypatch:
            monkeypatch.setattr(Backlog, "tick", crash)
            await core.play(turn("DONE", HALF))
        if is_undone:
            await core.tell("undo_task", task_id=core.record("refunds").id)
        assert (await core.play("Looking.")).task == ("Add refunds to cart.py" if is_undone else "Create VERSION")


async def test_work_still_counts_after_the_snapshots_were_deleted_and_listed(root):
    async with Core(root) as core:
        await core.play(turn("DONE", HALF, write("a.py", "a = 1\n"), write("b.py", "b = 1\n")), "Soon.")
    StateFolder.of(root).snapshots.unlink()
    client.catch_up(root)
    async with Core(root) as core:
        assert (await core.play(VERSION)).verdict == "done"


async def test_what_is_shelved_is_the_best_work_and_not_the_last(root):
    number_task(root)
    configure("attempts = 1")
    async with Core(root) as core:
        await core.play(offer(2), offer(-1), offer(-2), offer(-3))
        assert core.text("n.conf") == "N=0\n" and "+N=2" in core.diff("Raise")
        assert "N=-3\n" in core.kept("n.conf")
