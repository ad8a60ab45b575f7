"""`unstall watch` as a process, while the test plays the agent: it writes the transcript and the files."""

import json
import os
import socket

import pytest

from support.openclaw import (
    HEARTBEAT,
    HERE,
    Jsonl,
    Sqlite,
    call,
    commands_run,
    configure,
    header,
    message,
    plan,
    reply,
    result,
    stamped,
    user,
)
from support.outside import python, recorded
from support.terminal import Terminal, no_worker_left
from support.watch import watching
from support.worker import FIXED, TASK, TASK_FILE, UNSTALL, shop, unstall
from support.worker import configure as configure_unstall
from unstall.journal.inbox import Command, send

REPLAY = ("--command", python(HERE / "replay_openclaw.py", "old"))
WORK = {"files": {"cart.py": FIXED}, "records": [reply("DONE")]}
TALK = {"records": [reply("I will.")]}


@pytest.fixture
def root(home):
    with socket.socket() as no_gateway:
        no_gateway.bind(("127.0.0.1", 0))
        root = configure(home, agents={}, gateway={"port": no_gateway.getsockname()[1]})
        shop(root, TASK_FILE.replace("sh check_cart.sh", "touch checked"))
        yield root


@pytest.fixture
def transcript(home, root):
    transcript = Jsonl(home)
    transcript.add(header(root), user(HEARTBEAT), reply("HEARTBEAT_OK"), ago=60)
    return transcript


def write(transcript, root, name, text):
    transcript.add(call("write", path=name, content=text))
    (root / name).write_text(text)
    transcript.add(result())


def take_turn(transcript, root, said="HEARTBEAT_OK", files=(), prompt=HEARTBEAT):
    transcript.add(user(prompt))
    for name, text in dict(files).items():
        write(transcript, root, name, text)
    transcript.add(reply(said))


def reworded(number):
    return {"TASKS.md": TASK_FILE.replace(TASK, f"Confirmed {number} times, and next: total() in cart.py")}


@pytest.mark.parametrize("kind", [Jsonl, Sqlite])
def test_the_loop_is_caught_and_nothing_is_touched(home, root, kind):
    configure_unstall(f"notify_command = 'cat >> {home}/told'")
    with watching(root, *REPLAY) as watch:
        transcript = kind(home)
        transcript.add(header(root))
        for number in range(1, 5):
            take_turn(transcript, root, files=reworded(number))
            assert watch.verdicts(number)[-1] == ("bookkeeping", number)
        assert watch.status("watching", "keeps stalling").today.input == 4000
        take_turn(transcript, root, files={"cart.py": FIXED})
        assert watch.verdicts(5)[-1] == ("progress", 3)

    assert (root / "TASKS.md").read_text() == reworded(4)["TASKS.md"]
    assert sorted(os.listdir(root)) == ["TASKS.md", "cart.py", "check_cart.sh"]
    assert not commands_run(home)
    assert (home / "told").read_text().count("Only TASKS.md changed") == 1


def test_chat_and_idle_heartbeats_are_no_stalls_and_a_persons_edit_is_no_work(root, transcript):
    with watching(root) as watch:
        take_turn(transcript, root, "Fine.", prompt="How are you?")
        (root / "mine.py").write_text("x = 1\n")
        take_turn(transcript, root)
        assert watch.verdicts(1) == [("talk", 1)]

        (root / "TASKS.md").write_text(f"- [x] {TASK}\n")
        assert watch.status("watching", "No task is ready").meter == 0
        take_turn(transcript, root)
        take_turn(transcript, root, "There.", {"cart.py": FIXED}, prompt="Please mend the cart.")
        assert watch.verdicts(2) == [("talk", 1), ("progress", 0)]


def test_ticking_the_task_after_work_finishes_it(root, transcript):
    (root / "TASKS.md").write_text("- [ ] Mend cart.py\n- [ ] Add tax\n")
    with watching(root) as watch:
        take_turn(transcript, root)
        watch.verdicts(1)
        take_turn(transcript, root, files={"cart.py": FIXED, "TASKS.md": "- [x] Mend cart.py\n- [ ] Add tax\n"})
        assert watch.verdicts(2) == [("talk", 1), ("done", 0)]
        watch.until(lambda: watch.status("watching").task == "Add tax")


def test_erased_half_written_and_rotated_transcripts(home, root, transcript):
    with watching(root) as watch:
        before = transcript.path.read_bytes()
        transcript.add(user(HEARTBEAT))
        write(transcript, root, "MEMORY.md", "Confirmed the task.\n")
        watch.until(lambda: any(action.ended for action in watch.status("running").actions))
        transcript.path.write_bytes(before)
        assert watch.verdicts(1) == [("bookkeeping", 1)]

        transcript.add(user(HEARTBEAT))
        line = json.dumps(stamped(reply("Later.")))
        with transcript.path.open("a", buffering=1) as file:
            print("not JSON\n" + line[:50], end="", file=file, flush=True)
            watch.until(lambda: watch.status("running").turn == 2)
            print(line[50:], file=file)
        assert watch.verdicts(2)[-1] == ("talk", 2)

        transcript.add(user(HEARTBEAT))
        watch.until(lambda: watch.status("running").turn == 3)
        copied = transcript.path.read_text().splitlines(keepends=True)[:-1]
        transcript.path.rename(f"{transcript.path}.reset.1")
        assert watch.verdicts(3)[-1] == ("error", 2)
        Jsonl(home, "next").path.write_text("".join(copied))
        take_turn(Jsonl(home, "next"), root, files={"cart.py": FIXED})
        assert watch.verdicts(4)[3:] == [("progress", 1)]


def test_work_is_seen_in_turns_that_come_at_once_or_write_elsewhere(home, root, transcript):
    with watching(root) as watch:
        (root / "cart.py").write_text(FIXED)
        work = (call("write", path="cart.py", content=FIXED), result())
        transcript.add(user(HEARTBEAT), reply("Soon."), user(HEARTBEAT), *work, reply("Begun."))
        assert watch.verdicts(2) == [("talk", 1), ("progress", 0)]
        take_turn(transcript, root, files={str(home / "tax.py"): "RATE = 0.2\n"})
        assert watch.verdicts(3)[-1] == ("progress", 0)
        assert "--project" in watch.turns[-1]["warnings"][0]


def test_force_waits_for_a_running_turn_even_one_from_before_the_watch(home, root, transcript):
    plan(home, WORK)
    transcript.add(user(HEARTBEAT), ago=5)
    with watching(root, *REPLAY) as watch:
        send(watch.folder, Command("force"))
        watch.status("watching", "once OpenClaw is idle")
        assert not commands_run(home)
        transcript.add(reply("HEARTBEAT_OK"))
        assert watch.verdicts(1) == [("done", 0)]

    [sent] = commands_run(home)
    assert (watch.turns[0]["rung"], sent["thinking"]) == ("force", "high")
    assert all(words in sent["message"] for words in (TASK, "approves nothing", "tick the task"))


def test_force_waits_for_a_conversation_that_has_only_its_lock_so_far(home, root, transcript):
    plan(home, WORK)
    lock = transcript.path.with_name("fresh.jsonl.lock")
    lock.write_text(json.dumps({"pid": os.getpid()}))
    with watching(root, *REPLAY) as watch:
        send(watch.folder, Command("force"))
        watch.status("watching", "once OpenClaw is idle")
        assert not commands_run(home)
        lock.unlink()
        assert watch.verdicts(1) == [("done", 0)]


def test_intervene_climbs_the_ladder_and_then_stops(home, root, transcript):
    plan(home, TALK, TALK, TALK)
    with watching(root, "--intervene", *REPLAY) as watch:
        take_turn(transcript, root)
        watch.verdicts(4)
        watch.status("watching", "keeps stalling")
    assert [each["rung"] for each in watch.turns] == ["heartbeat", "redirect", "force", "shrink"]
    assert len({each["session-id"] for each in commands_run(home)}) == 3


def test_intervene_never_pushes_past_a_question_or_a_pause(home, root, transcript):
    with watching(root, "--intervene", *REPLAY) as watch:
        for number in (1, 2):
            take_turn(transcript, root, "May I drop the orders table?")
            watch.verdicts(number)
        assert watch.verdicts(2) == [("blocked", 0), ("repeat", 1)]
        watch.status("watching", "Following")

        assert unstall("pause", root).returncode == 0
        (root / "TASKS.md").write_text("- [ ] Add tax\n")
        watch.until(lambda: watch.status("paused").task == "Add tax")
        take_turn(transcript, root)
        assert watch.verdicts(3)[-1] == ("talk", 1)
        send(watch.folder, Command("resume"))
        watch.status("watching", "Following")
    assert not commands_run(home)


def test_pause_ends_a_turn_that_was_sent(home, root):
    plan(home, {"records": [call("exec", command="sleep 600")], "hang": True})
    with watching(root, *REPLAY) as watch:
        send(watch.folder, Command("force"))
        watch.status("running")
        send(watch.folder, Command("pause"))
        assert watch.verdicts(1) == [("error", 0)]


def test_a_wrong_verdict_a_stop_and_a_restart(root, transcript):
    with watching(root, "--command", "no-such-openclaw") as watch:
        for number in (1, 2):
            take_turn(transcript, root)
            watch.verdicts(number)
        send(watch.folder, Command("wrong", turn=2))
        send(watch.folder, Command("force"))
        assert watch.status("watching", "Cannot find the program").meter == 1
        assert "already running" in unstall("watch", root, "--headless").stderr
        assert unstall("stop", root).returncode == 0
        watch.process.wait()
    with watching(root) as watch:
        take_turn(transcript, root)
        assert (watch.verdicts(1), watch.turns[0]["turn"]) == ([("talk", 2)], 3)


def test_a_turn_that_died_does_not_hold_back_a_forced_one(home, root):
    plan(home, WORK)
    Jsonl(home).add(header(root), user(HEARTBEAT), ago=3600)
    with watching(root, *REPLAY) as watch:
        send(watch.folder, Command("force"))
        assert watch.verdicts(1) == [("done", 0)]


def test_an_error_that_cost_nothing_does_not_count_against_the_day(root, transcript):
    with watching(root, *REPLAY) as watch:
        transcript.add(user(HEARTBEAT), message("assistant", stopReason="error", errorMessage="503 Unavailable"))
        take_turn(transcript, root, "I will.")
        assert watch.verdicts(2) == [("error", 0), ("talk", 1)]
        watch.until(lambda: watch.status("watching").meter == 1)
        assert watch.status("watching").today_turns == 1


def test_codex_is_followed_in_this_workspace_only(home, root, tmp_path):
    def run_codex(name, folder):
        day = home / ".codex/sessions/2026/10/01"
        day.mkdir(parents=True, exist_ok=True)
        lines = (
            json.dumps(stamped(each)).replace("/srv/workspace", str(folder))
            for each in recorded("codex-rollout-stalled")
        )
        (day / f"rollout-{name}.jsonl").write_text("\n".join(lines) + "\n")

    shop(tmp_path)
    assert "Found no agent" in unstall("watch", tmp_path).stderr
    assert unstall("watch", tmp_path, "--agent", "codex", "--intervene").returncode == 2
    with watching(tmp_path, "--agent", "codex") as watch:
        run_codex("elsewhere", home)
        run_codex("here", tmp_path)
        watch.verdicts(1)
        send(watch.folder, Command("force"))
        assert watch.status("watching", "can only be watched").meter == 1
    assert [(each["task"], each["stalled"]) for each in watch.turns] == [(TASK, True)]


def test_the_monitor_finds_the_workspace_and_its_key_forces_a_turn(home, root, transcript):
    plan(home, WORK)
    with no_worker_left(root), Terminal(UNSTALL, "watch", "--agent", "openclaw", *REPLAY) as terminal:
        terminal.see("WATCHING")
        take_turn(transcript, root, files=reworded(1))
        terminal.see("bookkeeping", "Only TASKS.md changed")
        terminal.type("f")
        terminal.until(lambda: (root / "cart.py").read_text() == FIXED)
        terminal.see("It claims done")


@pytest.mark.parametrize("runtime", ["code-mode", "codex-harness", "cli", "newer"])
def test_each_runtime_shows_its_loop_and_its_work(home, root, runtime):
    def records(name, text):
        """Those before the file is written, and those after."""
        nested = {"toolName": "write", "parentToolCallId": "call", "input": {"path": name, "content": text}}
        preamble = message("assistant", content="On it.", openclawStreamFallback={"source": "segment"})
        return {
            "code-mode": (
                [call("exec", code="await write(file)")],
                [message("custom", customType="openclaw.nested-tool.v1", details=nested), result(text), reply("Hm.")],
            ),
            "codex-harness": (
                [preamble, call("apply_patch", changes=[{"path": str(root / name), "kind": "add", "diff": text}])],
                [result(), reply("Hm.")],
            ),
            "cli": ([], [message("assistant", content="Hm.", api="cli")]),
            "newer": ([{"type": "steps"}], [reply("Hm.")]),
        }[runtime]

    with watching(root, *REPLAY) as watch:
        transcript = Sqlite(home)
        transcript.add(header(root))
        for count, (name, text) in enumerate((*reworded(1).items(), ("cart.py", FIXED)), 1):
            before, after = records(name, text)
            transcript.add(user(HEARTBEAT), *before)
            watch.status("running")
            (root / name).write_text(text)
            transcript.add(*after)
            watch.verdicts(count)
            watch.status("watching")
    assert [(each["verdict"], bool(each["warnings"])) for each in watch.turns] == [
        (verdict, runtime in ("cli", "newer")) for verdict in ("bookkeeping", "progress")
    ]


def test_a_heartbeat_gets_no_credit_for_a_turn_that_ran_beside_it(home, root, transcript):
    with watching(root, *REPLAY) as watch:
        transcript.add(user(HEARTBEAT))
        watch.status("running")
        other = Jsonl(home, "other")
        other.add(header(root))
        take_turn(other, root, "Mended.", {"cart.py": FIXED}, prompt="Please mend the cart.")
        watch.verdicts(1)
        transcript.add(reply("HEARTBEAT_OK"))
        assert [verdict for verdict, _ in watch.verdicts(2)] == ["progress", "talk"]


def test_a_tick_counts_though_a_snapshot_fell_inside_its_turn(home, root, transcript):
    (root / "TASKS.md").write_text("- [ ] Mend cart.py\n")
    with watching(root) as watch:
        other = Jsonl(home, "other")
        other.add(header(root), user(HEARTBEAT))
        transcript.add(user(HEARTBEAT))
        watch.status("running")
        write(transcript, root, "cart.py", FIXED)
        write(transcript, root, "TASKS.md", "- [x] Mend cart.py\n")
        other.add(reply("HEARTBEAT_OK"))
        watch.verdicts(1)
        transcript.add(reply("HEARTBEAT_OK"))
        assert watch.verdicts(2)[1][0] == "done"
