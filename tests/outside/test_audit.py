import json
import os
import sqlite3
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

import pytest
import zstandard
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

from support import openclaw
from support.outside import RECORDED, claude_session, claude_turn, recorded
from support.worker import put
from unstall.audit import formats, pricing
from unstall.audit.shell_edits import shell_edits
from unstall.cli import main
from unstall.prices import priced
from unstall.records import Edit, Usage


def bash(command, output=""):
    return "Bash", {"command": command}, output


def write(name, content):
    return "Write", {"file_path": f"/srv/workspace/{name}", "content": content}, "ok"


def edit(name, old, new):
    return "Edit", {"file_path": f"/srv/workspace/{name}", "old_string": old, "new_string": new}, "ok"


def audit(*arguments):
    return CliRunner().invoke(main, ["audit", *map(str, arguments)], catch_exceptions=False)


def turns_of(*paths):
    return [json.loads(line) for line in audit("--json", *paths).stdout.splitlines()]


@pytest.fixture
def saved(tmp_path):
    def save(*turns):
        path = tmp_path / "transcript.jsonl"
        path.write_text("".join(json.dumps(record) + "\n" for turn in turns for record in turn))
        return path

    return save


@pytest.mark.parametrize(
    ("calls", "verdicts"),
    [
        ([write("TASKS.md", "a"), edit("memory/today.md", "a", "b"), write("PLAN.md", "c")], ["bookkeeping"] * 3),
        ([write("a.py", "x = 1"), write("a.py", "x = 1"), edit("a.py", "1", "2")], ["progress", "repeat", "progress"]),
        ([edit("a.py", "1", "2"), edit("a.py", "2", "1"), edit("a.py", "1", "2")], ["progress", "progress", "churn"]),
        ([edit("a.py", "x = 1", "x = 1\n# TODO: do it")], ["churn"]),
        ([bash("pytest", "1 failed in 0.3s"), bash("pytest", "1 failed in 0.4s")], ["exploring", "repeat"]),
        ([bash("cd src && cat > a.py <<'E'\nx = 1\nE"), bash("echo again >> TASKS.md")], ["progress", "bookkeeping"]),
        ([bash("sed -i s/a/b/ a.py"), bash("sed -i s/a/b/ a.py"), bash("rm b.py")], ["progress", "talk", "progress"]),
        ([edit("node_modules/left/index.js", "a", "b")], ["progress"]),
        ([bash("mkdir -p src; echo x > /tmp/out; rm -r __pycache__")], ["talk"]),
        ([("Write", {"file_path": "a.py", "content": "x"}, {"content": "No.", "is_error": True})], ["talk"]),
        ([write("a.py", "x = 1"), edit("TASKS.md", "- [ ] A", "- [x] A")], ["progress", "done"]),
    ],
)
def test_changes_come_from_the_calls(saved, calls, verdicts):
    assert [each["verdict"] for each in turns_of(saved(*map(claude_turn, calls)))] == verdicts


@pytest.mark.parametrize(
    ("command", "edits"),
    [
        ("cat <<E | tee -a a.md\nx > y\nE", [Edit("a.md", "", "x > y\n")]),
        ("echo a > f; echo b >> g", [Edit("f", None, "a\n"), Edit("g", "", "b\n")]),
        ("python - <<E\nopen('a.py', 'w').write(open('b.py').read())\nE", [Edit("a.py")]),
        ("python -c \"from pathlib import Path; Path('a.py').write_text('')\"", [Edit("a.py")]),
        ("git apply <<E\n--- a/a.py\n+++ b/a.py\nE", [Edit("a.py")]),
        ("perl -pi -e s/a/b/ a.py", [Edit("a.py")]),
        ("grep -r '>' . 2>/dev/null", []),
    ],
)
def test_what_a_command_writes(command, edits):
    assert shell_edits(command) == edits


@given(st.lists(st.sampled_from(["cat", "echo", "cd", "rm", ">", ">>", "<<E", "E", "\n", "'", "''", "a", "/", "&&"])))
def test_any_command_gives_edits_with_paths(words):
    assert all(each.path for each in shell_edits(" ".join(words)))


def test_the_summary_counts_what_stalled_stretches_wasted(saved):
    stall, error, work = claude_turn(), claude_turn(is_error=True), claude_turn(write("a.py", "x = 1"))
    path = saved(stall, error, stall, work, stall)
    text = audit(path).stdout

    assert [each["meter"] for each in turns_of(path)] == [1, 1, 2, 1, 2]
    assert "turns 1 to 3: 2 talk; 2,020 tokens (1,800 cached), $0.50" in text
    assert "turn 5: 1 talk" in text
    assert "Wasted: 3 stalled turns, 3,030 tokens (2,700 cached), $0.75." in text


def test_a_loop_runs_on_from_file_to_file():
    stalled, escalated = (RECORDED / f"codex-rollout-{name}.jsonl" for name in ("stalled", "escalated"))
    turns = turns_of(stalled, stalled, escalated)

    assert [(each["turn"], each["verdict"], each["meter"]) for each in turns] == [
        *((1, "bookkeeping", 1), (2, "bookkeeping", 2), (3, "done", 0))
    ]
    assert (turns[0]["changed"], turns[0]["file"]) == (["TASKS.md"], str(stalled))
    assert turns[0]["cost"] == pytest.approx(priced(Usage(2000, 0, 100), "gpt-5.4").cost)


def openclaw_turn(prompt, path=None):
    """A turn in OpenClaw's grammar, made up."""
    call = {"type": "toolCall", "id": "1", "name": "write", "arguments": {"path": path, "content": prompt}}
    work = [{"role": "assistant", "content": [call]}, {"role": "toolResult", "toolCallId": "1"}] if path else []
    messages = [{"role": "user", "content": prompt}, *work, {"role": "assistant", "content": "Noted."}]
    return [{"type": "message", "message": message} for message in messages]


def test_openclaw_reads_the_same_from_jsonl_and_sqlite(saved, tmp_path):
    poll = "[OpenClaw heartbeat poll] Keep MEMORY.md up to date."
    records = [{"type": "session", "cwd": "/srv/workspace"}]
    records += [
        *openclaw_turn(poll, "MEMORY.md"),
        *openclaw_turn("Hello!"),
        *openclaw_turn(poll, "/srv/app/a.py"),
    ]
    with closing(sqlite3.connect(tmp_path / "agent.sqlite")) as db, db:
        db.execute("CREATE TABLE transcript_events (session_id, seq, event_json, event_zstd)")
        for seq, text in enumerate(map(json.dumps, records)):
            row = (text, None) if seq % 2 else (None, zstandard.compress(text.encode()))
            db.execute("INSERT INTO transcript_events VALUES ('s', ?, ?, ?)", (seq, *row))

    for path in (saved(records), tmp_path / "agent.sqlite"):
        assert [each["verdict"] for each in turns_of(path)] == ["bookkeeping", None, "progress"]


def test_a_compressed_rollout_reads_the_same(tmp_path):
    plain, packed = RECORDED / "codex-rollout.jsonl", tmp_path / "rollout.jsonl.zst"
    lines = plain.read_bytes().splitlines(keepends=True)
    packed.write_bytes(zstandard.compress(b"".join(lines[:9])) + zstandard.compress(b"".join(lines[9:])))
    assert [each | {"file": ""} for each in turns_of(packed)] == [each | {"file": ""} for each in turns_of(plain)]

    packed.write_bytes(packed.read_bytes()[:4] + bytes(range(255, 0, -1)))
    assert "Cannot unpack" in audit(packed).stderr


def test_with_no_file_it_reads_the_last_days_turns_of_every_agent(home):
    assert "no transcript here in the last day" in audit().stderr
    openclaw.Sqlite(home, "old").add(openclaw.user(openclaw.HEARTBEAT), openclaw.reply("Long ago."), ago=200_000)
    session = openclaw.Sqlite(home)
    session.add(openclaw.user(openclaw.HEARTBEAT), openclaw.reply("Long ago."), ago=200_000)
    session.add(openclaw.user(openclaw.HEARTBEAT), openclaw.reply("Today."))
    now = {"timestamp": datetime.now(UTC).isoformat()}
    for name, records in {
        ".codex/sessions/2026/01/01/rollout-new.jsonl": recorded("codex-rollout-stalled"),
        ".codex/sessions/2026/01/01/rollout-old.jsonl": recorded("codex-rollout-stalled"),
        ".claude/projects/-srv/s.jsonl": claude_session("Go", None, "Soon."),
    }.items():
        put(home, {name: "".join(json.dumps(record | now) + "\n" for record in records)})
    os.utime(home / ".codex/sessions/2026/01/01/rollout-old.jsonl", (1, 1))

    found = sorted(Path(each["file"]).name for each in turns_of())
    assert found == ["openclaw-agent.sqlite", "rollout-new.jsonl", "s.jsonl"]


def test_another_database_is_a_clear_error(tmp_path):
    with closing(sqlite3.connect(tmp_path / "shop.db")) as db:
        db.execute("CREATE TABLE orders (id)")
    result = audit(tmp_path / "shop.db")
    assert result.exit_code == 1
    assert "as OpenClaw's transcripts: no such table" in result.stderr


def test_chat_is_not_a_stall(saved):
    records = recorded("codex-rollout-stalled")
    records[0]["payload"]["source"] = "cli"
    [turn] = turns_of(saved(records))
    assert (turn["verdict"], turn["stalled"], turn["meter"]) == (None, False, 0)


def test_control_files_are_known_where_the_workspace_is_not(saved):
    def turn(path):
        item = {"id": "1", "type": "file_change", "changes": [{"path": path}]}
        return [{"type": "turn.started"}, {"type": "item.completed", "item": item}, {"type": "turn.completed"}]

    turns = turns_of(saved(*map(turn, ("/a/b/MEMORY.md", "/a/b/memory/x.md", "/a/b/x.py", "/a/b/x.py"))))
    assert [each["verdict"] for each in turns] == ["bookkeeping", "bookkeeping", "progress", "progress"]


def test_secrets_and_control_characters_never_reach_the_screen(saved, monkeypatch):
    monkeypatch.setenv("SHOP_TOKEN", secret := "tok-" + "4f9a" * 10)
    path = saved(claude_turn(reply=f"\x1b[2J {'x' * 115} {secret}"), claude_turn(write(f"\x1b[2J{secret}.py", "x")))
    for text in (audit(path).output, str(turns_of(path))):
        assert "[secret]" in text
        assert "tok-4f9a" not in text
        assert "\x1b" not in text


def test_bad_records_are_counted(saved, monkeypatch):
    monkeypatch.setattr(formats, "MAX_LINE", 1000)
    path = saved(
        ["a banner"], claude_turn(), [{"type": "new"}, [], {"type": "user", "message": 5}, "x" * 5000], claude_turn()
    )
    path.write_bytes(path.read_bytes() + b'\xff\n{"type": "assist')
    result = audit("--json", path)
    assert (result.exit_code, len(result.stdout.splitlines())) == (0, 2)
    assert "skipped 7 unknown or damaged records" in result.stderr


@pytest.mark.parametrize("content", [b"", b"# Notes\n", b'{"a": 1}\n', bytes(range(256))])
def test_an_unknown_format_is_an_error_and_other_files_are_still_read(tmp_path, content):
    (tmp_path / "odd").write_bytes(content)
    result = audit("--json", tmp_path / "odd", tmp_path / "missing", RECORDED / "codex-exec-work.jsonl")
    assert (result.exit_code, len(result.stdout.splitlines())) == (1, 1)
    assert "odd is not a transcript in a known format" in result.stderr
    assert "missing: No such file" in result.stderr


def test_a_late_turn_is_judged_as_an_early_one(saved):
    lines = "".join(f"line {number}\n" for number in range(1500))
    filler = [claude_turn(bash("cat big.txt", lines), write("a.py", f"x = {number}")) for number in range(160)]
    runs = [claude_turn(bash("make", f"started in 0.{took}s\n{'same line ' * 30}\n1 failed")) for took in (1, 2)]
    assert [each["verdict"] for each in turns_of(saved(*filler, *runs))[-2:]] == ["exploring", "repeat"]


def test_hidden_calls_are_neither_a_stall_nor_a_clean_bill(saved):
    delegated = claude_turn(("Agent", {"prompt": "Do it."}, ""), write("TASKS.md", "Begun."))
    path = saved(delegated, claude_turn(reply="DONE"), claude_turn())
    assert [each["verdict"] for each in turns_of(path)] == [None, None, "talk"]
    assert "the tool `Agent`" in audit(path).stdout
    assert "Not judged, as calls are hidden: 2 turns" in audit(path).stdout


def test_a_new_kind_of_note_hides_no_stall(saved):
    *start, end = claude_turn(write("TASKS.md", "Begun."))
    [turn] = turns_of(saved([*start, {"type": "mood", "session_id": "s"}, end]))
    assert turn["verdict"] == "bookkeeping"
    assert "newer than unstall knows" in turn["warnings"][0]


@pytest.mark.parametrize("model", ["gpt-5.4", "claude-opus-4-6"])
@given(st.sampled_from([0, 1, 999, 271_999, 272_000, 272_001]), *[st.integers(0, 300_000)] * 2, st.integers(0, 9000))
def test_quick_prices_are_the_real_ones(model, size, cached, written, output):
    usage = Usage(size, min(cached, size), output, cache_written=written)
    assert pricing.quickly_priced(usage, model).cost == pytest.approx(priced(usage, model).cost)


@pytest.mark.parametrize("call", [write, lambda name, text: bash(f"cat > {name} <<'END'\n{text}END")])
def test_a_long_file_is_judged_as_a_short_one(saved, call):
    code = "".join(f"value_{number} = {number}\n" for number in range(5000))
    path = saved(*(claude_turn(call("a.py", code + more)) for more in ("", "# TODO: go on\n", "x = 1\n")))
    assert [each["verdict"] for each in turns_of(path)] == ["progress", "churn", "progress"]
