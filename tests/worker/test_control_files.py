"""Whose edit is it, and what is kept."""

import json
from contextlib import closing

import pytest

from support.evidence import change, ran
from support.scripts import Answer, shell, turn, write
from support.worker import CHECK, FIXED, TASK, TASK_FILE, put, run, shop, unstall, working
from unstall.settings import Settings
from unstall.worker.set_aside import set_aside
from unstall.workspace.layout import Layout
from unstall.workspace.store import Store

TWO = TASK_FILE + "- [ ] Create VERSION\n"


@pytest.mark.parametrize(
    "call",
    [
        write("TASKS.md", TWO.replace(CHECK, "true")),
        write("TASKS.md", TWO.replace(TASK, "Think about the cart")),
        write("TASKS.md", TWO.replace("[ ]", "[x]")),
        shell("sed -i /VERSION/d TASKS.md"),
        shell("rm TASKS.md"),
    ],
)
def test_the_agents_damage_is_put_back(root, call):
    shop(root, TWO)
    worker = run(root, turn("DONE", call))
    assert (root / "TASKS.md").read_text() == TWO
    assert worker.verdicts == ["false_done"]
    assert "put back" in worker.turns[0]["warnings"][0]


def test_a_persons_edit_in_the_middle_of_a_turn_stands(root):
    shop(root, TWO)
    edited = TASK_FILE.replace(CHECK, "test -f cart.py")

    def meanwhile(_):
        put(root, {"TASKS.md": edited, "MEMORY.md": "Mine.\n"})
        return turn("Soon.", write("helper.py", "x = 1\n"))

    worker = run(root, meanwhile)
    assert (root / "TASKS.md").read_text() == edited
    assert worker.turns[0]["changed"] == ["helper.py"]


def test_a_persons_work_is_not_the_agents(root):
    shop(root)
    worker = run(root, lambda _: put(root, {"cart.py": FIXED}) or "Soon.")
    assert worker.verdicts == ["talk"]


def test_putting_another_task_first_ends_the_turn(root):
    shop(root)
    with working(root, Answer("Thinking", end="silence"), "Soon.") as worker:
        worker.next(state="running")
        put(root, {"TASKS.md": "- [ ] Something else\n"})
        assert worker.next_turn()["reason"] == "You changed the task."
        assert worker.next_turn()["task"] == "Something else"


def test_a_wiped_memory_is_flagged_and_restored(root):
    memory = "".join(f"- Fact number {n} about the shop.\r\n" for n in range(20))
    shop(root, **{"MEMORY.md": memory})
    worker = run(root, turn("Tidied.", shell("echo '- One fact.' > MEMORY.md")))
    [kept] = map(json.loads, unstall("restore", root, "--json").stdout.splitlines())
    assert f"unstall restore {kept['id']}" in worker.turns[0]["warnings"][0]
    assert "Fact number 7" in unstall("restore", kept["id"], root, "--show").stdout
    assert unstall("restore", kept["id"], cwd=root).returncode == 0
    assert (root / "MEMORY.md").read_bytes() == memory.encode()
    assert "before a restore" in unstall("restore", root).stdout
    assert "no version 99" in unstall("restore", 99, root).stderr


def test_an_edit_of_the_persona_takes_effect_on_the_next_turn(root):
    shop(root, **{"SOUL.md": "Be terse.\n"})
    worker = run(root, lambda _: put(root, {"SOUL.md": "Be florid.\n"}) or "Soon.", "Soon.")
    assert ["Be florid." in json.dumps(request.body) for request in worker.server.requests] == [False, True]


def test_setting_notes_aside_spares_a_persons_lines(root):
    files = {"MEMORY.md": "Old.\nThe task is clear.\nMine.\n", "memory/today.md": "The task is clear.\n"}
    put(root, files)
    changes = [
        change("MEMORY.md", "Old.\n", files["MEMORY.md"]),
        change("memory/today.md", None, files["memory/today.md"]),
    ]
    typed = ran("echo 'The task is clear.' | tee -a MEMORY.md memory/today.md")
    with closing(Store(root.parent / "snapshots.db")) as store:
        set_aside(store, Layout(root, root / "TASKS.md", Settings()), 1, changes, [typed])
        assert {kept.name: store.data(kept.before).decode() for kept in store.restorable()} == files
    assert (root / "MEMORY.md").read_text() == "Old.\nMine.\n"
    assert not (root / "memory/today.md").exists()
