import subprocess
from datetime import date, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from unstall.errors import UnstallError
from unstall.records import Action, CheckResult, Detail, Turn
from unstall.workspace.context import heartbeat_rules, load_context
from unstall.workspace.notes import note_done, note_parked

TODAY = date(2027, 3, 1)
NOW = datetime(2027, 3, 1, 14, 5)
DAILY = "memory/2027-03-01.md"
WORKERS = "memory/2027-03-01-unstall.md"


def write(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)


def test_context_puts_the_stable_files_first(root):
    assert load_context(root, 1000, TODAY) == ""
    write(root, {DAILY: "c", "memory/2027-02-28.md": "b", "memory/2027-02-27.md": "old", "SOUL.md": "a", "USER.md": ""})
    assert load_context(root, 1000, TODAY) == f"[SOUL.md]\na\n\n[memory/2027-02-28.md]\nb\n\n[{DAILY}]\nc"


def test_long_files_share_the_budget_and_short_ones_stay_whole(root):
    write(root, {"AGENTS.md": "α" * 9000, "HEARTBEAT.md": "Act now.", "MEMORY.md": "μ" * 90000})
    text = load_context(root, 4000, TODAY)
    assert "Act now." in text
    assert text.count("α") == text.count("μ") > 1500

    @given(st.integers(0, 20000))
    def stays_within(budget):
        assert len(load_context(root, budget, TODAY)) <= budget
        assert len(heartbeat_rules(root, budget)) <= budget

    stays_within()


def test_context_follows_no_link_out_of_the_workspace(root):
    write(root.parent, {"key": "secret", "days/2027-03-01.md": "secret"})
    write(root, {"rules.md": "Act now."})
    (root / "MEMORY.md").symlink_to(root.parent / "key")
    (root / "memory").symlink_to(root.parent / "days")
    (root / "HEARTBEAT.md").symlink_to("rules.md")
    assert load_context(root, 1000, TODAY) == "[HEARTBEAT.md]\nAct now."
    assert heartbeat_rules(root, 1000) == "Act now."


def turns(reply="I will start soon."):
    failed = Action("shell", "shell", "make sum", "ImportError: no module named money", ok=False)
    refused = Action("shell", "shell", "pip install money", ok=False, denied="no network")
    return [
        (Turn(7, 0, "Fix ../the sum", "heartbeat", "talk", reason=f"It only said “{reply}”"), None),
        (
            Turn(8, 0, "Fix ../the sum", "force", "progress", verified=True, changed=("sum.py",), added=3),
            Detail(actions=(failed, refused), reply=reply, checks=(CheckResult("make sum", False, "1 failed"),)),
        ),
    ]


def test_an_incident_note_is_a_debugging_report(root):
    name = note_parked(root, turns(), "Install money. It said: I will start soon.", NOW)
    assert name == "notes/incidents/2027-03-01-1405-fix-the-sum.md"
    note = (root / name).read_text()
    for fact in (
        "Install money",
        "Turn 7, rung heartbeat: talk",
        "rung force",
        "ImportError",
        "no network",
        "1 failed",
    ):
        assert fact in note
    assert note_parked(root, turns(), "again", NOW) != name
    assert "Parked" in (root / WORKERS).read_text() and "start soon" not in (root / WORKERS).read_text()
    assert load_context(root, 10000, TODAY) == ""


def test_git_takes_the_persons_notes_and_none_of_the_workers(root):
    write(root, {DAILY: "Mine.", "notes/incidents/outage.md": "Mine.", "notes/incidents/.gitignore": "*.tmp"})
    for _ in range(2):
        note_parked(root, turns(), "Why.", NOW)
        note_done(root, turns(), NOW)
    listed = subprocess.check_output("git init -q && git add -A && git ls-files", shell=True, cwd=root, text=True)
    assert listed.split() == [DAILY, "notes/incidents/.gitignore", "notes/incidents/outage.md"]
    assert (root / DAILY).read_text() == "Mine."
    assert (root / "notes/incidents/.gitignore").read_text().count("\n") == 2


def test_a_finished_task_leaves_a_checkpoint_and_a_line(root):
    (root / "memory").mkdir()
    (root / WORKERS).write_bytes(b"# Mine\r\nNo last newline")
    note_done(root, turns(), NOW)
    (checkpoint,) = (root / "notes/checkpoints").glob("*.md")
    assert "`sum.py`" in checkpoint.read_text()
    assert (root / WORKERS).read_bytes().startswith(b"# Mine\r\nNo last newline\r\n- 14:05 Done, verified")


def test_an_agents_text_stays_inert_in_a_note(root):
    trick = "` ```\n```\n# Heading\n<script> ![x](http://example.invalid) \x1b[2J"
    note = (root / note_parked(root, turns(trick), trick, NOW)).read_text()
    page = MarkdownIt().render(note)
    assert not any(markup in page for markup in ("<script>", "<img", "<h1>Heading", "\x1b"))


@pytest.mark.parametrize("link", ["notes", "memory", WORKERS])
def test_no_note_is_written_through_a_link_out_of_the_workspace(root, link):
    outside = root.parent / "outside"
    outside.mkdir()
    (root / link).parent.mkdir(exist_ok=True)
    (root / link).symlink_to(outside / "file" if link == WORKERS else outside)
    with pytest.raises(UnstallError, match="out of the workspace"):
        note_done(root, turns(), NOW)
    assert not list(outside.iterdir())
