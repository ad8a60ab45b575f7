"""Each private name of Textual's that the monitor relies on, by what it does."""

import re
import sys
from pathlib import Path

import pytest
from textual.app import App
from textual.drivers.linux_driver import LinuxDriver
from textual.filter import ANSIToTruecolor
from textual.screen import Screen
from textual.widgets import Input

import unstall.app
from support.stage import seated
from support.terminal import Terminal
from support.worker import UNSTALL, configure
from unstall.app.textual_internals import UnfailingDriver
from unstall.errors import UnstallError

SECRET = "dummy-key-for-tests"


async def test_a_crash_report_holds_no_secret(stage, monkeypatch, capfd):
    def crash(*_):
        local = "a local" + " value"
        raise RuntimeError(f"{len(local)} {SECRET}")

    with pytest.raises(Exception, match="RuntimeError"):
        async with seated(stage.root) as seat:
            monkeypatch.setattr(seat.monitor.feed, "_next_view", crash)
            seat.monitor.read_again()
            await seat.until(lambda: seat.monitor.return_code)
    report = capfd.readouterr().err
    assert "RuntimeError: 13 [secret]" in report
    assert "a local value" not in report


async def test_an_error_that_is_one_of_our_own_is_shown_as_its_sentence(stage, monkeypatch, capfd):
    def fail(*_):
        raise UnstallError("The journal is damaged.")

    with pytest.raises(Exception, match="damaged"):
        async with seated(stage.root) as seat:
            monkeypatch.setattr(seat.monitor.feed, "_next_view", fail)
            seat.monitor.read_again()
            await seat.until(lambda: seat.monitor.return_code)
    report = capfd.readouterr().err
    assert "Error: The journal is damaged." in report and "Traceback" not in report


@pytest.mark.parametrize(("theme", "converts"), [("terminal", False), ("dark", True)])
async def test_the_first_theme_decides_whether_the_terminal_keeps_its_own_colours(stage, theme, converts):
    configure(f'theme = "{theme}"')
    async with seated(stage.root) as seat:
        filters = seat.monitor.get_line_filters()
        assert any(isinstance(each, ANSIToTruecolor) for each in filters) == converts


def test_the_title_reaches_the_terminal(stage):
    with Terminal(UNSTALL, stage.root) as terminal:
        terminal.until(lambda: terminal.screen.title == "resting - textutil - unstall")


async def test_the_driver_replaces_the_file_that_textual_writes_to(stage):
    async with seated(stage.root) as seat:
        assert LinuxDriver(seat.monitor)._file is sys.__stderr__
        assert UnfailingDriver(seat.monitor)._file is not sys.__stderr__


async def test_no_other_file_uses_a_private_name_of_textuals():
    private = {name for kind in (App, Screen, Input) for name in dir(kind) if re.match("_[a-z]", name)}
    private |= {name for made in (App(), Screen(), Input()) for name in vars(made) if name.startswith("_")}
    for path in Path(unstall.app.__file__).parent.rglob("*.py"):
        source = path.read_text(encoding="utf-8")
        if path.name != "textual_internals.py" and re.search(r"^class \w+\(\w", source, re.MULTILINE):
            assert not private & set(re.findall(r"(?:\.|def )(_\w+)", source)), path
