"""Markup, escape codes and secrets, in every place that shows text from outside."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from rich.cells import cell_len

from support.stage import seated
from support.worker import configure
from unstall.app.ascii import to_ascii
from unstall.app.styled_text import block, labelled, styled, wrap
from unstall.app.widgets import tell
from unstall.records import Action, ChangedFile, CheckResult, Detail
from unstall.tasks import TaskFile, park

SECRET = "dummy-key-for-tests"
CODES = "[/x][red]\x1b]52;c;aGk=\x07\x9b2J\u202e"
CONTROLS = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202e]")


def hostile(place):
    return f"{place}[/x][red]{CODES} {SECRET}"


async def shows_as_text(seat, *places):
    await seat.see(*(f"{place}[/x][red]" for place in places))
    assert not CONTROLS.search(seat.text)
    assert SECRET not in seat.text


@pytest.fixture
def hostile_stage(stage):
    stage.task_file.write_text(
        f"ACTIVE_PROJECT: {hostile('project')}\nNEXT_AUTO: {hostile('task')}\nCHECK: {hostile('check')}\n\n"
        f"- [ ] {hostile('task')}\n- [ ] {hostile('parked')}\n- [ ] {hostile('later')}\n- [ ] Ask\n"
    )
    file = TaskFile(stage.task_file)
    for task in file.read().tasks[1::2]:
        file.update(lambda source, task=task: park(source, task.text, hostile("note")))
    call = Action("shell", "tool[/x][red]\x1bc", hostile("target"), hostile("output"), denied=hostile("denied"))
    check = CheckResult(hostile("command"), False, hostile("result"))
    detail = Detail(hostile("prompt"), (call,), hostile("reply"), "+" + hostile("diff"), (check,))
    fields = {"reason": hostile("reason"), "changed": (hostile("changed"),), "warnings": (hostile("warning"),)}
    stage.turn("talk", detail, task=hostile("old"), **fields)
    stage.turn(None, task=hostile("old"))
    stage.set(state="running", agent=hostile("agent"), reason=hostile("meter"), actions=(call,), said=hostile("said"))
    return stage


async def test_in_every_panel(hostile_stage):
    stage = hostile_stage
    async with seated(stage.root, (200, 60), banner=hostile("banner")) as seat:
        await shows_as_text(seat, "agent", "banner", "project", "task", "check", "parked", "later", "meter")
        await shows_as_text(seat, "changed", "old", "tool", "target", "said")
        await seat.press("up")
        await shows_as_text(seat, "reason", "warning", "reply")
        stage.set(state="failed", note=hostile("why"))
        await shows_as_text(seat, "why")
        name = f"file[red]\x1b]0;title\x07\udcff {SECRET}"
        await seat.until(lambda: (stage.root / name).write_text("x") and "file[red]␛]0;title" in seat.text)
        await shows_as_text(seat)


async def test_in_every_page_dialog_and_toast(hostile_stage):
    hostile_stage.set(permission=hostile("request"), half_done=(hostile("half"),))
    async with seated(hostile_stage.root, (200, 60)) as seat:
        await seat.press("up", "enter")
        await shows_as_text(
            seat, "reason", "target", "output", "denied", "reply", "diff", "command", "result", "prompt"
        )
        await seat.press("escape", "t")
        await shows_as_text(seat, "task", "parked", "old", "check")
        await seat.press("home", "enter")  # The task becomes the filter.
        await shows_as_text(seat, "/task")
        await seat.press("/")
        await shows_as_text(seat, "/task")
        await seat.press("escape", "escape", "home", "?")  # a page with no outside text, under the dialogs
        for keys, place in [("s", "task"), ("w", "reason"), ("y", "request"), ("R", "half"), ("a", "parked")]:
            await seat.press(keys)
            await shows_as_text(seat, place)
            await seat.press("enter" if keys == "a" else "escape")
        await shows_as_text(seat, "note")
        tell(seat.monitor, hostile("toast"), "error")
        await shows_as_text(seat, "toast")


async def test_in_the_review(stage):
    files = (ChangedFile(hostile("path"), 1),)
    said = {name: hostile(name) for name in ("why", "summary", "review_note")}
    stage.turn("progress", task_id=1, refused=True, reason=hostile("reason"))
    stage.task(hostile("text"), "landed", evidence=(hostile("proof"),), flags=(hostile("flag"),), files=files, **said)
    async with seated(stage.root, (200, 60)) as seat:
        await shows_as_text(seat, "text", "proof", "flag", "path", "reason", *said)
        await seat.press("u")
        await shows_as_text(seat, "text", "path")


async def test_on_the_first_run_page(hostile_stage):
    hostile_stage.die()
    async with seated(hostile_stage.root, flags={"model": hostile("model")}) as seat:
        await shows_as_text(seat, "task", "check", "model")


async def test_ascii_mode_sends_nothing_else(hostile_stage):
    configure("ascii = true")
    hostile_stage.set(said="Déjà vu, 中文 🙂")
    async with seated(hostile_stage.root) as seat:
        await seat.see("Deja vu, ???? ??")
        for key in ("enter", "?", "t", "m", "i", ":"):
            await seat.press("escape", key)
            assert seat.text.isascii()


@given(st.text(st.characters() | st.sampled_from("\x1b\n\t\r []中é")), st.integers(2, 40))
def test_any_text_is_drawn_within_its_width_and_without_controls(text, width):
    for line in (
        *block(text, width),
        *wrap(styled(text), width, 3),
        *labelled(styled(""), styled(text + " " * width), width),
    ):
        assert not CONTROLS.search(line.plain)
        assert "\n" not in line.plain
        assert cell_len(line.plain.rstrip()) <= width
        assert to_ascii(line.plain).isascii()
