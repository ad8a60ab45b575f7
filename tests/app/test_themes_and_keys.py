import itertools
import re
import tomllib
from pathlib import Path

import pytest
from textual.color import Color
from textual.events import Key

from support.stage import seated
from support.worker import configure
from unstall.app.keys import GROUPS, Keymap
from unstall.app.main import prepare
from unstall.app.session import Mode
from unstall.app.themes import load_theme, theme_files
from unstall.errors import UnstallError
from unstall.settings import config_folder


def own_theme(name, edit=lambda text: text):
    path = config_folder() / "themes" / f"{name}.toml"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(edit(theme_files()["light"].read_text()))
    return path


def contrast(one, other):
    """As WCAG 2 defines it."""

    def luminance(colour):
        parts = [c / 12.92 if c <= 0.04045 else ((c + 0.055) / 1.055) ** 2.4 for c in Color.parse(colour).normalized]
        return 0.2126 * parts[0] + 0.7152 * parts[1] + 0.0722 * parts[2]

    low, high = sorted((luminance(one), luminance(other)))
    return (high + 0.05) / (low + 0.05)


@pytest.mark.parametrize(
    ("name", "least"), [("dark", 4.5), ("light", 4.5), ("colour-blind", 4.5), ("high-contrast", 7)]
)
def test_text_is_legible_in_each_theme(name, least):
    colours = tomllib.loads(theme_files()[name].read_text())
    colours |= {row: load_theme(name).variables[row].removeprefix("on ") for row in ("added", "removed")}
    for front, back in itertools.product(
        ("text", "muted", "accent", "good", "warn", "bad"), ("background", "selection", "added", "removed")
    ):
        assert contrast(colours[front], colours[back]) >= least, (front, back)


async def test_a_key_goes_through_every_theme_and_the_choice_is_kept(stage):
    stage.story()
    own_theme("mine")
    async with seated(stage.root, (80, 24)) as seat:
        seen = []
        for _ in range(4):
            await seat.press("T")
            await seat.see(f"Theme: {seat.monitor.theme}")
            seen.append(seat.monitor.theme)
    assert seen == ["high-contrast", "light", "terminal", "mine"]
    assert prepare(stage.root, {}, Mode()).theme == "mine"
    configure('theme = "colour-blind"')
    assert prepare(stage.root, {}, Mode()).theme == "colour-blind"


async def test_the_key_passes_over_a_broken_theme_and_names_it(stage):
    configure('theme = "terminal"')
    own_theme("mine", lambda text: text.replace("#1c5fbf", "bluish"))
    async with seated(stage.root, (200, 40)) as seat:
        await seat.press("T")
        await seat.see("mine.toml", "`accent`", "Theme: colour-blind")


def test_a_terminal_with_few_colours_gets_its_own(stage, monkeypatch):
    assert prepare(stage.root, {}, Mode()).theme == "dark"
    monkeypatch.delenv("COLORTERM")
    monkeypatch.setenv("TERM", "xterm")
    assert prepare(stage.root, {}, Mode()).theme == "terminal"
    configure('theme = "light"')
    assert prepare(stage.root, {}, Mode()).theme == "light"
    monkeypatch.setenv("NO_COLOR", "1")
    assert prepare(stage.root, {}, Mode()).theme == "terminal"


@pytest.mark.parametrize(
    ("edit", "problem"),
    [
        (lambda text: text.replace('"#bd262a"', "7"), "`bad` is not a colour"),
        (lambda text: text.replace("#bd262a", "#bd263"), "`bad` is not a colour"),
        (lambda text: text.replace("muted", "# muted"), "`muted` is missing"),
        (lambda text: text + 'shiny = "#ffffff"', "`shiny` is not a theme's key"),
        (lambda text: text + "=", "line 10"),
    ],
)
def test_a_broken_theme_names_its_file_and_key(edit, problem):
    path = own_theme("mine", edit)
    with pytest.raises(UnstallError, match=f"{re.escape(str(path))}.*{problem}"):
        load_theme("mine")


def test_an_unknown_theme_lists_the_known():
    with pytest.raises(UnstallError, match=r"no theme `pink`.*dark, high-contrast"):
        load_theme("pink")


@pytest.mark.parametrize(
    ("keys", "problem"),
    [
        ({"paws": "p"}, "there is no action `paws`"),
        ({"pause": "control-p"}, "`control-p` is not a key"),
        ({"pause": "z", "force": "z"}, "`z` is given to both `pause` and `force`"),
    ],
)
def test_a_bad_remapping_is_named(keys, problem):
    with pytest.raises(UnstallError, match=rf"config.toml, \[keys\]: {problem}"):
        Keymap(keys)


def test_no_two_actions_share_a_default_key():
    general = [action for name, group in GROUPS.items() if name != "Review" for action in group]
    for actions in (general, GROUPS["Review"]):
        keys = [key for action in actions for key in action.keys.split()]
        assert len(keys) == len(set(keys))


def test_a_review_key_acts_only_in_the_review_and_gives_way_to_a_key_that_the_user_took():
    def actions(keymap, key):
        return [keymap.action(Key(key, key), in_review=in_review) for in_review in (False, True)]

    assert actions(Keymap({}), "y") == ["allow", "accept"]
    assert actions(Keymap({"page_up": "b"}), "b") == ["page_up", "page_up"]
    assert actions(Keymap({"accept": "p"}), "p") == ["pause", "accept"]


def test_the_manual_has_the_registry_s_table():
    rows = [
        f"| {' '.join(f'`{key}`' for key in action.keys.split())} | {action.help} | `{action.name}` |"
        for group in GROUPS.values()
        for action in group
    ]
    table = "\n".join(["| Key | What it does | Name |", "|---|---|---|", *rows]) + "\n\n"
    manual = (Path(__file__).parents[2] / "docs" / "monitor.md").read_text(encoding="utf-8")
    assert table in manual, f"Put this table in docs/monitor.md:\n{table}"
