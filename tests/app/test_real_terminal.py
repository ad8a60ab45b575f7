"""The installed command in a real terminal. The model is scripted; the worker, where there is one, is real."""

import re
import signal
import subprocess
import sys
import termios
import time

import psutil
import pytest

from support.scripts import Answer, ScriptedServer, play, turn, write
from support.stage import TASK
from support.terminal import Terminal, no_worker_left
from support.worker import UNSTALL, configure, wait_for
from unstall.journal.folder import StateFolder
from unstall.journal.inbox import anyone_attached
from unstall.journal.status import read_status

SILENT = Answer("Thinking", end="silence")


@pytest.fixture
def workspace(root):
    (root / "TASKS.md").write_text("- [ ] Write a.txt\n  - CHECK: test -f a.txt\n- [ ] Write b.txt\n")
    with no_worker_left(root):
        yield root


def flags(server):
    return "--base-url", server.url, "--sandbox", "off", "--interval", "0"


def assert_restored(terminal):
    for on, off in [(b"?1049h", b"?1049l"), (b"?25l", b"?25h"), (b"?2004h", b"?2004l"), (b"22;2t", b"23;2t")]:
        assert terminal.output.rindex(off) > terminal.output.rindex(on)
    assert termios.tcgetattr(terminal.child.child_fd)[3] & termios.ECHO


def test_a_first_run_detaches_attaches_and_quits(workspace):
    folder = StateFolder.of(workspace)
    script = play("I will write it next.", turn("DONE", write("a.txt", "a\n")), then=SILENT)
    with ScriptedServer(script) as server:
        with Terminal(UNSTALL, workspace, *flags(server)) as terminal:
            terminal.see("Nothing runs until", "Write a.txt", "test -f a.txt", "$10.00")
            assert not folder.has_worker()
            terminal.type("\r")
            terminal.see("talk", "↑ ✓ verified", "done", "Turn 3, live", "Thinking")
            assert terminal.screen.title == "running - textutil - unstall"
            terminal.type("q")
            terminal.see("Turn 3 is running")
            terminal.type("d")
            assert terminal.exit_code() == 0
            assert_restored(terminal)
            assert b"The worker goes on" in terminal.output

        with Terminal(UNSTALL, workspace) as terminal:
            terminal.see("Turn 3, live")
            terminal.type("p")
            terminal.see("PAUSED")
            terminal.type("q")
            assert terminal.exit_code() == 0
            assert folder.has_worker(), "only the monitor that started a worker stops it"

        with Terminal(UNSTALL, workspace, *flags(server)) as terminal:
            terminal.see("PAUSED", "Not applied")
            terminal.type("xy")
            terminal.see("STOPPED")
            wait_for(lambda: not folder.has_worker())
            terminal.type("r")
            terminal.see("Nothing runs until", server.url)
            terminal.type("\r")
            terminal.see("Turn 4, live")
            terminal.type("qy")
            assert terminal.exit_code() == 0
            assert not folder.has_worker()


def test_a_frozen_terminal_that_hangs_up_ends_the_monitor_and_not_the_worker(workspace):
    folder = StateFolder.of(workspace)
    with (
        ScriptedServer(play(then=SILENT)) as server,
        Terminal(UNSTALL, workspace, "--start", *flags(server)) as terminal,
    ):
        terminal.see("Turn 1, live")
        assert anyone_attached(folder)
        for _ in range(60):  # Nobody reads these frames, so they fill every buffer.
            terminal.type("?")
            time.sleep(0.04)
        terminal.child.ptyproc.fileobj.close()
        assert terminal.child.wait() == 0
        assert not anyone_attached(folder)
        assert read_status(folder).state == "running"


def test_a_temporary_monitor_cannot_detach_and_takes_its_worker_with_it(workspace):
    with ScriptedServer(play(then=SILENT)) as server:
        program = (
            "import pathlib, sys; from unstall.app.main import open_monitor; root = pathlib.Path(sys.argv[1]);"
            "from unstall.app.session import Mode; mode = Mode(start=True, temporary=True, banner='Hi');"
            "open_monitor(root, {'base_url': sys.argv[2], 'sandbox': 'off'}, mode);"
            "(root / 'tidied').touch()"
        )
        with Terminal(sys.executable, "-c", program, workspace, server.url) as terminal:
            terminal.see("Hi", "Turn 1, live")
            terminal.type("d")
            terminal.see("is temporary")
            terminal.child.ptyproc.fileobj.close()
            wait_for((workspace / "tidied").exists)
            assert not StateFolder.of(workspace).has_worker()


def test_a_worker_that_cannot_start_says_why(workspace):
    with Terminal(UNSTALL, workspace, "--start", "--sandbox", "off", OPENAI_API_KEY="", OPENAI_BASE_URL="") as terminal:
        terminal.see("FAILED", "OPENAI_API_KEY", "start the worker")


def test_the_editor_gets_the_terminal_and_gives_it_back(stage, tmp_path):
    editor = tmp_path / "my editor"
    editor.write_text('#!/bin/sh\necho "Name a task:"; read task; echo "- [ ] $task" > "$1"\n')
    editor.chmod(0o755)
    with Terminal(UNSTALL, stage.root, EDITOR=f"'{editor}'") as terminal:
        terminal.see(TASK)
        terminal.type("e")
        terminal.until(lambda: b"Name a task:" in terminal.output)
        terminal.type("Feed the cat\r")
        terminal.see("│ Feed the cat")
        editor.unlink()
        terminal.type("e")
        terminal.see("EDITOR")  # Where the sentence wraps depends on the path in it.


def test_it_draws_itself_again_after_a_suspension(stage):
    with Terminal(UNSTALL, stage.root) as terminal:
        terminal.see("q quit")
        terminal.type("\x1a")
        terminal.until(lambda: psutil.Process(terminal.child.pid).status() == psutil.STATUS_STOPPED)
        terminal.until(lambda: b"?1049l" in terminal.output)
        terminal.screen.reset()
        terminal.child.kill(signal.SIGCONT)
        terminal.see(TASK, "q quit")


def test_the_bell_and_the_title_call_for_a_person_and_a_signal_restores_the_terminal(stage):
    with Terminal(UNSTALL, stage.root) as terminal:
        terminal.until(lambda: terminal.screen.title.startswith("resting"))
        stage.set(permission="Run: \x1b]52;c;aGk=\x07 make")
        terminal.until(lambda: terminal.screen.title.startswith("NEEDS YOU") and "aGk=" in terminal.text)
        assert re.sub(rb"\x1b\]22?;.*?\x07", b"", terminal.output).count(b"\x07") == 1
        assert b"\x1b]52" not in terminal.output
        terminal.child.kill(signal.SIGTERM)
        assert terminal.exit_code() == 0
        assert_restored(terminal)


def test_a_paused_monitor_sends_nothing(stage):
    stage.story()
    stage.end_turn("paused", last_work=stage.now - 59, next_beat=stage.now + 30)
    with Terminal(UNSTALL, stage.root) as terminal:
        terminal.see("PAUSED", "While you were away")
        for _ in range(3):  # The frame may still be on its way.
            before = terminal.output
            stage.set()
            terminal.read(2.5)
            if terminal.output == before:
                return
            while len(before) < len(terminal.output):
                before = terminal.output
                terminal.read(0.3)
        pytest.fail("It kept writing.")


def test_plain_terminals_get_no_colour_and_only_ascii(stage):
    stage.story()
    configure("ascii = true")
    with Terminal(UNSTALL, stage.root, size=(60, 20), NO_COLOR="1") as terminal:
        terminal.see(TASK, "[FORCE]", "bookkeeping", "q quit")
        assert terminal.output.isascii()
        cells = [cell for line in terminal.screen.buffer.values() for cell in line.values()]
        assert {cell.fg for cell in cells} | {cell.bg for cell in cells} == {"default"}


def test_what_stands_in_the_way_gets_one_sentence(root):
    def refusal(**environment):
        with Terminal(UNSTALL, root, **environment) as terminal:
            assert terminal.exit_code() == 1
            assert b"\x1b" not in terminal.output
            return terminal.output.decode()

    assert re.fullmatch(r"Error: .*TASKS\.md.*unstall init.*\n", refusal())
    (root / "TASKS.md").write_text("- [ ] Write a.txt\n")
    assert re.fullmatch(r"Error: .*TERM=dumb.*\n", refusal(TERM="dumb"))
    piped = subprocess.run([UNSTALL, root], stdin=subprocess.DEVNULL, capture_output=True, text=True)
    assert re.fullmatch(r"Error: The monitor needs a terminal.*\n", piped.stderr)
    assert not StateFolder.of(root).path.exists()


def test_with_no_task_the_monitor_offers_a_plan(workspace):
    (workspace / "TASKS.md").write_text("# Tasks\n")
    with ScriptedServer(play("TASK: Feed the cat")) as server, Terminal(UNSTALL, workspace, *flags(server)) as terminal:
        terminal.see("P plan from a goal")
        terminal.type("P")
        terminal.until(lambda: b"The goal" in terminal.output)
        terminal.screen.reset()
        terminal.type("\x03")  # Ctrl+C goes back.
        terminal.see("P plan from a goal")
        terminal.type("P")
        terminal.until(lambda: terminal.output.count(b"The goal") == 2)
        terminal.type("-keep the cat alive\r")
        terminal.until(lambda: b"(y)es" in terminal.output)
        terminal.type("y\r")
        terminal.see("Nothing runs until", "task     Feed the cat")
