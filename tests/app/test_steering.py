from typing import get_args

import pytest
from textual.events import Key, Paste

from support.stage import TASK, seated
from support.worker import configure
from unstall import host_question
from unstall.app.keys import ACTIONS, GROUPS
from unstall.app.styled_text import safe
from unstall.journal.inbox import Command, Verb
from unstall.journal.status import Refusal
from unstall.tasks import TaskFile, park

REQUEST = "Run: git push origin main"
WAYS_IN = [
    ({}, "p", Command("pause")),
    ({"state": "paused"}, "p", Command("resume")),
    ({"state": "paused"}, "r", Command("resume")),
    ({}, "f", Command("force")),
    (None, "b", Command("beat")),
    ({}, "iy", Command("interrupt")),
    ({}, "sy", Command("skip", task=TASK)),
    ({}, ["m", *"use re", "enter"], Command("say", text="use re")),
    ({}, "kwy", Command("wrong", turn=6)),
    ({"half_done": ("text.py",)}, "c", Command("keep")),
    ({"half_done": ("text.py",)}, "Ry", Command("rollback")),
    ({"can_undo": True}, "u", Command("undo")),
    ({"permission": REQUEST}, "yy", Command("allow", text=REQUEST)),
    ({"permission": REQUEST}, "n", Command("deny", text=REQUEST)),
    ({}, "xy", Command("stop")),
]


async def sent(seat, stage):
    await seat.until(lambda: any(stage.folder.inbox.glob("[0-9]*")))
    return stage.commands()


async def test_a_command_that_the_worker_refuses_shows(stage):
    async with seated(stage.root) as seat:
        await seat.see(TASK)
        stage.set(refusal=Refusal("1", "Could not answer: it is gone."))
        await seat.until(lambda: any("it is gone" in each.message for each in seat.monitor._notifications))


async def test_each_key_sends_its_command(stage):
    stage.story()
    running = stage.status
    async with seated(stage.root, (80, 24)) as seat:
        for changes, keys, command in sorted(WAYS_IN, key=lambda way: way[0] is None):
            stage.status = running
            stage.end_turn("resting") if changes is None else stage.set(**changes)
            await seat.until(lambda: seat.monitor.view.status == stage.status)
            await seat.press(*keys)
            assert await sent(seat, stage) == [command]


def test_every_verb_has_a_way_in():
    in_other_tests = {"answer", "accept", "send_back", "undo_task"}
    assert {command.verb for *_, command in WAYS_IN} | in_other_tests == set(get_args(Verb)) - {"restore", "snapshot"}


async def test_answering_picks_among_the_waiting_tasks(stage):
    file = TaskFile(stage.task_file)
    file.update(lambda source: park(source, TASK, "Which alphabet?"))
    file.update(lambda source: park(source, "Describe the helpers in README.md", "In which language?"))
    async with seated(stage.root) as seat:
        await seat.see("2 for you")
        await seat.press("a", *"readme", "enter")
        await seat.see("answer, and resume")
        await seat.press(*"French", "enter")
        assert await sent(seat, stage) == [Command("answer", text="French", task="Describe the helpers in README.md")]


async def test_the_answer_to_a_question_of_one_s_own_is_said_to_be_a_decision(stage):
    stage.task_file.write_text("NEXT_HUMAN: Decide whether to publish\n\n- [ ] Add volume.py\n")
    async with seated(stage.root) as seat:
        await seat.press("a")
        await seat.see("Your answer is kept as a decision.")


async def test_what_is_hard_to_undo_asks_first_and_escape_backs_out(stage):
    stage.story()
    stage.set(half_done=("text.py",), permission=REQUEST)
    async with seated(stage.root, (80, 24)) as seat:
        for key, question in {
            "s": "Skip this",
            "i": "Interrupt",
            "x": "Stop the",
            "R": "Roll back?",
            "y": "Allow",
        }.items():
            await seat.press(key)
            await seat.see(question)
            await seat.press("escape")
            await seat.miss(question)
        assert stage.commands() == []


async def test_the_request_allowed_is_the_one_that_was_shown(stage):
    stage.set(permission="Run: ls")
    async with seated(stage.root) as seat:
        await seat.press("y")
        stage.set(permission=REQUEST)
        await seat.until(lambda: seat.monitor.view.status.permission == REQUEST)
        await seat.press("y")
        assert stage.commands() == [Command("allow", text="Run: ls")]


async def test_text_typed_ahead_of_its_dialog_is_not_taken_for_commands(stage):
    async with seated(stage.root) as seat:
        for character in "mfixpq":
            seat.monitor.post_message(Key(character, character))
        seat.monitor.post_message(Paste(" one\ntwo\x1b[2J"))
        seat.monitor.post_message(Key("enter", "\r"))
        assert await sent(seat, stage) == [Command("say", text="fixpq one two␛[2J")]


async def test_a_key_that_cannot_act_says_why(stage):
    async with seated(stage.root) as seat:
        for key, why in {
            "i": "No turn is running",
            "a": "No task waits",
            "y": "not asking",
            "w": "has a verdict",
        }.items():
            await seat.press(key)
            await seat.see(why)
        assert stage.commands() == []


async def test_read_only_steers_nothing(stage):
    stage.story()
    async with seated(stage.root, read_only=True) as seat:
        for action in (*GROUPS["Steer"], *GROUPS["Answer"]):
            await seat.press(action.keys)
        await seat.see("This monitor is read-only.")
        assert "pause" not in seat.text
        assert stage.commands() == []


async def test_a_watched_agent_takes_only_what_can_act_on_it(stage):
    stage.task_file.unlink()
    stage.set(state="watching", watching=True, task="", note="Its last turn was at noon.")
    async with seated(stage.root, watching=True) as seat:
        await seat.press("m")
        await seat.see("WATCHING", "runs by itself", "picks its own work", "at noon")
        assert "no task file" not in seat.text
        await seat.press("f")
        assert stage.commands() == [Command("force")]


async def test_the_palette_runs_an_action_by_name(stage):
    async with seated(stage.root) as seat:
        await seat.press(":", *"force", "enter")
        assert await sent(seat, stage) == [Command("force")]


async def test_the_palette_runs_the_action_named_when_all_keys_arrive_at_once(stage):
    async with seated(stage.root) as seat:
        for character in ":force":
            seat.monitor.post_message(Key(character, character))
        seat.monitor.post_message(Key("enter", "\r"))
        assert await sent(seat, stage) == [Command("force")]


async def test_help_lists_every_action(stage):
    async with seated(stage.root, (160, 50)) as seat:
        await seat.press("?")
        await seat.see(*(action.help for action in ACTIONS.values()))


@pytest.mark.parametrize("key", ["f", "space"])
async def test_a_remapped_key_replaces_the_default_and_its_former_use(stage, key):
    configure(f'[keys]\npause = "{key}"')
    async with seated(stage.root) as seat:
        await seat.see(f"{key} pause")
        await seat.press("p", key)
        assert stage.commands() == [Command("pause")]


async def test_one_key_answers_a_question_about_a_host_and_the_task_file_is_masked(stage):
    (stage.root / ".env").write_text("API_KEY=made-up-9f8e7d6c\n")
    file = TaskFile(stage.task_file)
    file.update(lambda source: park(source, TASK, host_question.question(["packages.test"])))
    file.update(lambda source: park(source, "Describe the helpers in README.md", "Is made-up-9f8e7d6c right?"))
    async with seated(stage.root) as seat:
        await seat.see("May commands reach packages.test?")
        assert safe("made-up-9f8e7d6c") == "[secret]"
        for key, answer in ("y", "yes"), ("n", "no"):
            await seat.press(key)
            assert await sent(seat, stage) == [Command("answer", text=answer, task=TASK)]
