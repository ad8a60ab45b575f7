"""`report`, `diff`, `undo` and `tasks` after a real worker's night, with no worker running."""

import json
import subprocess

from hypothesis import given
from hypothesis import strategies as st

from support.night import REFUNDS, TAX, VAT, night
from support.scripts import turn, write
from support.worker import FIXED, TASK, run, unstall
from unstall.records import Change, Version
from unstall.workspace.diffs import unified_diff


def reported(root, *flags):
    return [json.loads(line) for line in unstall("report", root, "--json", *flags).stdout.splitlines()]


def test_the_morning_after(root):
    assert "No task has run here yet" in unstall("report", root).stderr
    with night(root):
        pass

    report = unstall("report", root).stdout
    headings = [line.lstrip("# ") for line in report.splitlines() if line.startswith("##")]
    assert headings == ["Needs you", REFUNDS, "Only claimed", TAX, VAT, "Proven", TASK]
    for words in ("1 shelved, 2 claimed, 1 verified", "in which currency?", "+1 -1 in cart.py", "> It adds them up.\n"):
        assert words in report
    assert "!\\[this](http://127.0.0.1:9/x.png) \\<b>" in report, "a viewer must not fetch what the agent names"
    assert [(task["outcome"], task["proof"], task["turns"]) for task in reported(root)] == [
        ("parked", None, [4]),
        ("landed", "claimed", [2]),
        ("landed", "claimed", [3]),
        ("landed", "verified", [1]),
    ]
    listed = json.loads(unstall("tasks", root, "--json").stdout)["tasks"]
    assert [task["proof"] or task["shelved"] for task in listed] == ["verified", "claimed", "claimed", True]
    assert "proof  claimed" in unstall("tasks", root, "--all").stdout

    shelved = unstall("diff", root, "--task", "refunds").stdout
    subprocess.run(["git", "apply"], input=shelved, text=True, cwd=root, check=True)
    assert (root / "refunds.py").read_text().endswith("NotImplementedError")
    (root / "refunds.py").unlink()
    assert "Say which task" in unstall("diff", root, "--task", "tax.py").stderr

    assert "has not landed" in unstall("undo", root, "--task", "refunds", "--yes").stderr
    assert unstall("undo", root, "--task", "raise", input="n\n").returncode == 1
    conflict = unstall("undo", root, "--task", TAX, "--yes")
    assert (conflict.returncode, VAT in conflict.stderr) == (1, True)
    assert (root / "tax.py").read_text().startswith("RATE = 19")
    assert unstall("undo", root, "--task", "raise", "--why", "It is 21 here", "--yes").returncode == 0
    assert ((root / "tax.py").read_text()[:9], (root / "cart.py").read_text()) == ("RATE = 7\n", FIXED)

    worker = run(root, turn("DONE", write("tax.py", "RATE = 21\n")))
    assert "It is 21 here" in worker.server.requests[0].prompt
    for _ in range(2):  # A second look shows the same.
        assert [(task["task"], task["attempts"]) for task in reported(root)] == [(REFUNDS, 1), (VAT, 2)]
    assert len(reported(root, "--all")) == 4


TEXT = st.none() | st.text(st.sampled_from("ab-+\\ \n\n\r\f\u2028é"), min_size=1, max_size=30)


@given(before=TEXT, after=TEXT, name=st.sampled_from(["a.txt", "my notes.txt", "é.txt"]))
def test_git_can_apply_any_diff(tmp_path_factory, before, after, name):
    if before == after:
        return
    file = tmp_path_factory.mktemp("apply") / name
    if before:
        file.write_bytes(before.encode())
    sides = [text and Version("digest", text) for text in (before, after)]
    diff = unified_diff([Change(name, "work", *sides)], 10**6)
    subprocess.run(["git", "apply"], input=diff.encode(), cwd=file.parent, check=True, capture_output=True)
    assert (file.read_bytes().decode() if file.exists() else None) == after
