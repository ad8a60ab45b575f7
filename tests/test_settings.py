import re
from pathlib import Path

import pytest

from support.worker import configure
from unstall.errors import UnstallError
from unstall.prices import priced
from unstall.records import Usage
from unstall.settings import Settings, load_settings


def test_precedence(root, monkeypatch):
    configure(
        f'\ufeffmodel = "global"\ninterval = 1\neffort = "low"\nbase_url = "global"\n'
        f'[workspace."{root}"]\nmodel = "own"\ninterval = 2\nbase_url = "own"\n'
        '[workspace."/elsewhere"]\neffort = "high"\n'
    )
    monkeypatch.setenv("OPENAI_BASE_URL", "environment")
    settings = load_settings(root, {"interval": 3.0})
    assert (settings.interval, settings.base_url, settings.model, settings.effort) == (3, "environment", "own", "low")


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("intervall = 5", "intervall"),
        ('day_usd = "ten"', "day_usd"),
        ('active_hours = "9 to 5"', "active_hours"),
        ('[workspace."/elsewhere"]\nsandbox = false', "sandbox"),
        ('[prompts]\nforced = "x"', "forced"),
        ("model = ", "line 1|end of document"),
    ],
)
def test_a_mistake_names_its_file_and_key(root, text, named):
    configure(text)
    with pytest.raises(UnstallError, match=rf"config\.toml.*({named})"):
        load_settings(root)


def test_prices():
    usage = Usage(1000, 500, 100)
    assert 0 < priced(usage, "openai/gpt-5.4").cost < priced(Usage(1000, 0, 100), "gpt-5.4").cost
    assert priced(usage, "scripted").cost is None


def test_the_docs_list_every_setting():
    page = (Path(__file__).parents[1] / "docs" / "settings.md").read_text()
    assert set(re.findall(r"^\| `(\w+)`", page, re.M)) == set(Settings.__struct_fields__)
