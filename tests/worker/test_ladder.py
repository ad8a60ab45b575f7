"""The ladder and its safety rules, through a real worker and a scripted model."""

import json
import sys

import pytest

from support.scripts import Fault, edit, read, shell, turn, write
from support.worker import BROKEN, FIXED, TASK, TASK_FILE, configure, put, run, shop, unstall, working

FIX = turn("Fixed.\nDONE", write("cart.py", FIXED))
STEP = turn("A start.", write("helper.py", "RATE = 2\n"))
SECOND = TASK_FILE + "- [ ] Create VERSION\n"
TAX = "def rate():\n    return %d\n"
VERSION = turn("DONE", write("VERSION", "1\n"))


def loop(n):
    return turn(
        f"Confirmed the next step, take {n}.", read("TASKS.md"), shell(f"echo 'Checked {n} times.' >> TASKS.md")
    )


def openings(worker):
    return [request for request in worker.server.requests if request.starts_turn]


def sent(request):
    return json.dumps(request.body)


def tasks(root):
    return json.loads(unstall("tasks", root, "--json").stdout)


@pytest.mark.parametrize("api", ["responses", "chat"])
def test_the_whole_ladder_then_the_next_task(root, api):
    shop(root, SECOND)
    worker = run(root, *map(loop, range(4)), VERSION, flags=("--api", api))
    assert [(each["rung"], each["verdict"], each["meter"]) for each in worker.turns] == [
        ("heartbeat", "bookkeeping", 1),
        ("redirect", "bookkeeping", 2),
        ("force", "bookkeeping", 3),
        ("shrink", "bookkeeping", 4),
        ("heartbeat", "done", 0),
    ]
    first, redirect, force, shrink, _ = requests = openings(worker)
    assert [request.forced for request in requests] == [False, False, True, True, False]
    assert TASK in first.prompt.splitlines()[0]
    assert "VERSION" not in sent(first)
    assert "TASKS.md" in redirect.prompt
    assert BROKEN.strip() in force.prompt
    for request in (redirect, force, shrink):
        assert "automated" in request.prompt
        assert "Confirmed the next step" not in sent(request)
    assert worker.code == 3
    assert TASK in tasks(root)["next_human"]
    assert list((root / "notes" / "incidents").iterdir())


def test_done_ticks_the_task_and_is_verified(root):
    shop(root)
    worker = run(root, turn("Wrote it.", write("cart.py", FIXED)))
    assert (worker.code, worker.verdicts, worker.turns[0]["verified"]) == (0, ["done"], True)
    assert f"[x] {TASK}" in (root / "TASKS.md").read_text()


def test_a_redirect_keeps_the_turns_that_did_not_stall(root):
    shop(root)
    worker = run(root, STEP, loop(1), FIX)
    assert "A start." in sent(openings(worker)[2])
    assert "Confirmed" not in sent(openings(worker)[2])


def test_after_a_repeat_the_turn_that_was_copied_goes_too(root):
    shop(root)
    worker = run(root, STEP, STEP, FIX)
    assert worker.verdicts == ["progress", "repeat", "done"]
    assert not openings(worker)[2].earlier


def test_a_fresh_context_keeps_what_was_learned(root):
    shop(root)
    probe = turn("It ignores its input.\nFOUND: prices are in cents", shell("expr 6 \\* 7000"))
    worker = run(root, probe, loop(1), loop(2), FIX)
    for lesson in ("It ignores its input.", "42000", "- prices are in cents", "total([1, 2]) is not 3"):
        assert lesson in openings(worker)[3].prompt


def test_control_files_are_closed_to_a_forced_turn(root):
    shop(root)
    run(root, "Soon.", "Soon.", turn("Noted.", write("MEMORY.md", "Soon.")))
    assert not (root / "MEMORY.md").exists()


def test_a_question_gets_one_more_turn_and_is_parked(root):
    shop(root)
    worker = run(root, "May I delete the orders?", "BLOCKED: deleting the orders needs a yes", FIX)
    assert (worker.code, worker.verdicts) == (3, ["blocked", "repeat"])
    assert "approves nothing" in openings(worker)[1].prompt
    assert "needs a yes" in tasks(root)["next_human"]


def test_no_call_is_required_while_a_question_stands(root):
    shop(root)
    worker = run(root, "May I delete the orders?", "Hm.", "Hm.", "Hm.", "Hm.")
    assert [each["rung"] for each in worker.turns][-2:] == ["force", "shrink"]
    assert not any(request.forced for request in worker.server.requests)


def test_long_debugging_is_asked_for_a_hypothesis_and_not_parked(root):
    shop(root)
    worker = run(root, *(turn("Narrowing.", shell(f"expr {n} + 100")) for n in range(11)), FIX)
    assert worker.verdicts == ["exploring"] * 11 + ["done"]
    assert ["hypothesis" in request.prompt for request in openings(worker)[2:5]] == [False, True, True]


def test_a_loop_inside_a_turn_is_cut_short(root):
    shop(root)
    flips = [write("cart.py", BROKEN.replace("0", str(n % 2))) for n in range(60)]
    worker = run(root, turn("Ready.", *flips))
    assert len(worker.server.requests) == 10
    assert "Cut short" in worker.turns[0]["warnings"][0]


def test_many_edits_in_one_turn_are_not(root):
    shop(root)
    worker = run(root, turn("Split.", *(shell(f"echo 'N = {n}' > m{n}.py") for n in range(20))))
    assert (len(worker.turns[0]["changed"]), worker.turns[0]["warnings"]) == (20, [])


def test_limits_on_a_turn_and_a_task(root):
    shop(root)
    configure("turn_calls = 2\ntask_turns = 2")
    writes = [write(f"m{n}.py", f"N = {n}\n") for n in range(6)]
    worker = run(root, turn("", *writes[:3]), turn("", *writes[3:]), FIX)
    assert [(each["changed"], each["parked"]) for each in worker.turns] == [
        (["m0.py", "m1.py"], False),
        (["m3.py", "m4.py"], True),
    ]


def test_an_error_moves_nothing(root):
    shop(root)
    worker = run(root, "Soon.", Fault(200, body="nonsense"), FIX)
    assert [(each["rung"], each["meter"]) for each in worker.turns] == [
        ("heartbeat", 1),
        ("redirect", 1),
        ("redirect", 0),
    ]


def test_a_prerequisite_runs_first_and_inherits_the_meter(root):
    shop(root)
    worker = run(root, "FIRST: Create VERSION\nTASK: Tidy up\nTASK: Tidy up", VERSION, FIX)
    assert [(each["task"], each["rung"]) for each in worker.turns] == [
        (TASK, "heartbeat"),
        ("Create VERSION", "redirect"),
        (TASK, "redirect"),
    ]
    assert (root / "TASKS.md").read_text().count("[ ] Tidy up") == 1


def test_tasks_past_the_days_limit_wait_for_a_person(root):
    shop(root)
    configure("day_added_tasks = 1")
    run(root, turn("TASK: Paint it\nDONE", shell("echo '- [ ] Polish it' >> TASKS.md"), write("cart.py", FIXED)))
    assert tasks(root)["next_auto"] == "Polish it"
    assert "Paint it" in tasks(root)["next_human"]


def test_tasks_added_in_a_turn_that_failed_count_too(root):
    shop(root)
    configure("day_added_tasks = 0")
    run(root, turn(Fault(400), shell("echo '- [ ] Polish it' >> TASKS.md")))
    assert "Polish it" in tasks(root)["next_human"]


def test_the_projects_check_must_not_break(root):
    shop(root, **{"lib.py": "ok = 1\n"})
    breaks = turn("DONE", write("cart.py", FIXED), edit("lib.py", "ok", "no"))
    worker = run(root, breaks, turn("DONE", edit("lib.py", "no", "ok")), flags=("--check", "grep ok lib.py"))
    assert worker.verdicts == ["progress", "done"]


def test_a_commit_can_be_the_task(root):
    put(root, {"TASKS.md": "- [ ] Commit the parser\n- [ ] Commit the printer\n", "parser.py": "x = 1\n"})
    first = turn("DONE", shell("git init -q && git add parser.py && git commit -qm parser"))
    worker = run(root, first, turn("DONE", shell("git add TASKS.md && git commit -qm printer")))
    assert (worker.verdicts, worker.code) == (["done", "blocked"], 3)


@pytest.mark.skipif(sys.platform == "darwin", reason="Its file systems refuse such a name.")
def test_a_repository_whose_name_is_not_text(root):
    shop(root, **{"caf\udce9/.git/HEAD": ""})
    assert run(root, FIX).verdicts == ["done"]


def test_work_in_a_project_folder(root):
    app = root.parent / "app"
    shop(app)
    put(root, {"TASKS.md": TASK_FILE})
    worker = run(root, turn("", write("../app/cart.py", FIXED)), flags=("--project", app))
    assert (worker.turns[0]["changed"], worker.turns[0]["verified"]) == (["../app/cart.py"], True)


def test_a_write_to_an_unwatched_folder_pauses_and_names_it(root):
    shop(root)
    (root.parent / "app").mkdir()
    worker = run(root, turn("Added.", shell("cd ../app && echo 'x = 1' > main.py")), FIX)
    assert (worker.verdicts, worker.code) == (["blocked"], 3)
    assert str(root.parent / "app") in worker.turns[0]["reason"]


def test_started_again_with_that_folder_it_goes_on(root):
    put(root, {"TASKS.md": "- [ ] Add main.py\n"})
    (app := root.parent / "app").mkdir()
    run(root, turn("Added.", shell("echo 'x = 1' > ../app/main.py")), FIX)
    with working(root, turn("DONE", write("../app/main.py", "x = 2\n")), flags=("--project", app)) as worker:
        assert worker.next(event="state")["state"] == "running"
        assert worker.next_turn()["verdict"] == "done"


def test_a_note_that_the_check_names_is_work(root):
    put(root, {"TASKS.md": "- [ ] Say what broke\n  - CHECK: test -s notes/outage.md\n"})
    worker = run(root, "Soon.", "Soon.", turn("Said.", write("notes/outage.md", "The disk.\n")))
    assert worker.verdicts == ["talk", "talk", "done"]


def test_a_file_of_keys_that_the_task_names_is_not_sent(root):
    put(root, {"TASKS.md": "- [ ] Make app.py load .env\n", "app.py": "PORT = 80\n", ".env": "DB=made-up-7731\n"})
    prompt = openings(run(root, "Soon."))[0].prompt
    assert "PORT = 80" in prompt
    assert "made-up-7731" not in prompt


def test_listing_its_own_notes_shows_nothing(root):
    shop(root)
    worker = run(root, turn("Noted.", write("memory/today.md", "Soon.\n"), shell("ls -l memory")))
    assert worker.verdicts == ["bookkeeping"]


def test_an_agent_that_never_calls_a_tool_is_pointed_out(root):
    shop(root)
    assert "switched off" in run(root, "Soon.", "Soon.", "Soon.").turns[-1]["warnings"][0]


def test_a_rungs_prompt_can_be_replaced(root):
    shop(root, "- [ ] Print {check} and {0}\n")
    configure('[prompts]\nredirect = "Au travail : {task}"')
    assert openings(run(root, "Soon.", "Soon."))[1].prompt == "Au travail : Print {check} and {0}"


def test_a_model_that_edits_as_text_is_not_told_to_edit_when_it_is_asked_whether_it_is_finished(root):
    shop(root, f"- [ ] {TASK}\n")
    configure('edits = "text"\ncheck = "true"')
    worker = run(root, f"```python\n{FIXED}```", "DONE")
    assert worker.verdicts == ["progress", "done"]
    assert openings(worker)[1].prompt.endswith("go on with it now.")
    assert "`true`" not in sent(openings(worker)[0]) + worker.turns[1]["reason"]


def test_a_later_attempt_in_text_is_told_to_write_anew_and_nothing_of_the_failed_one(root):
    put(root, {"TASKS.md": "- [ ] Fix rate() in tax.py\n  - CHECK: echo 'Wrong rate'; false\n", "tax.py": TAX % 0})
    configure('edits = "text"')
    worker = run(root, *(f"The cause lies in the rounding.\n```python\n{TAX % n}```" for n in (71, 72, 73, 74)))
    first, *later = (request.prompt for request in openings(worker))
    assert len(later) == 2 and worker.turns[-1]["parked"]
    assert "from scratch" not in first
    assert all("from scratch" in prompt and "rounding" not in prompt and "return 7" not in prompt for prompt in later)
