import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from support.agents import only
from support.openclaw import HEARTBEAT, Jsonl, Sqlite, call, header, message, recorded, reply, result, user
from support.outside import read_all
from support.worker import unstall
from unstall.agents.base import Reply, Spent, Started
from unstall.agents.transcripts.base import Began, Ended
from unstall.agents.transcripts.openclaw import OpenClawReader
from unstall.records import Action, Edit, Usage
from unstall.worker.prompts import TEXTS


def read(*records):
    return read_all(OpenClawReader(), records)


@pytest.mark.parametrize("name", ["old-work", "new-work"])
def test_calls_have_their_arguments_results_and_times(name):
    reader = OpenClawReader()
    items = read_all(reader, recorded(name))
    actions = only(Action, items)

    assert [(each.kind, each.target, each.ok) for each in (*actions[:3], *actions[-2:])] == [
        ("read", "TASKS.md", True),
        ("read", "missing.md", False),
        ("write", "a.py", True),
        ("shell", "echo hi; exit 3", False),
        ("shell", "cat a.py", True),
    ]
    assert [each.edits for each in actions[2:5]] == [
        (Edit("a.py", None, "x = 1\n"),),
        (Edit("a.py", "x = 1", "x = 2"),),
        (Edit("a.py", "x = ", "y = "),),
    ]
    assert all(items[0].time < each.started <= each.ended < items[-1].time for each in actions)
    assert len(only(Started, items)) == len(actions)
    assert only(Reply, items) == [Reply("All done.\nDONE")]
    assert set(only(Spent, items)) == {Spent(Usage(1000, 200, 50), "gpt-5.4")}
    assert (reader.workspace, reader.skipped, items[-1].error) == ("/srv/workspace", 0, None)


def test_a_patch_is_read():
    assert (Edit("b.py", None, "z = 3\n"),) in [each.edits for each in only(Action, read(*recorded("new-work")))]


@pytest.mark.parametrize(
    ("name", "words", "fatal"),
    [
        ("old-bad-key", "401", True),
        ("new-bad-key", "401", True),
        ("new-rate-limit", "429", False),
        ("old-aborted", "interrupted", False),
    ],
)
def test_errors_come_from_the_stop_reason(name, words, fatal):
    [ended] = only(Ended, read(*recorded(name)))
    assert words in str(ended.error)
    assert ended.error.fatal == fatal


def test_words_about_an_error_are_no_error():
    items = read(user(HEARTBEAT), call("exec", command="cat log"), result("401 invalid_api_key"), reply("429"))
    assert items[-1].error is None


def test_a_retry_is_a_turn_of_the_same_kind():
    failed = message("assistant", content=[], stopReason="error", errorMessage="500")
    assert [each.source for each in only(Began, read(user(HEARTBEAT), failed, reply("Hm.")))] == ["heartbeat"] * 2


@pytest.mark.parametrize("name", ["old-heartbeat", "new-heartbeat"])
def test_a_recorded_heartbeat_is_known_as_one(name):
    assert [each.source for each in only(Began, read(*recorded(name)))] == ["heartbeat"]


@pytest.mark.parametrize(
    ("prompt", "source"),
    [
        ("See to things. If there are none, reply HEARTBEAT_OK.", "heartbeat"),
        (TEXTS["parts"]["report"], "heartbeat"),
        (TEXTS["parts"]["report_watched"], "heartbeat"),
        ("[cron:7 worker] Take the next item of TASKS.md\nCurrent time: 9:00", "heartbeat"),
        ("[cron:8 weather] Send the forecast\nCurrent time: 9:00", "chat"),
        ("Pre-compaction memory flush. Save notes.\nCurrent time: 9:00", "chat"),
        ("[Sat 2027-01-02 08:37 UTC] What is in TASKS.md?", "chat"),
        ("Sender (untrusted metadata):\n{}\n\nWhy do you reply HEARTBEAT_OK?", "chat"),
    ],
)
def test_who_sent_the_prompt(prompt, source):
    assert read(user(prompt))[0].source == source


def test_a_long_prompt_that_comes_again_is_a_script():
    order = "Work through the backlog, one item at a time, until it is empty."
    turns = (record for text in ("ok", "ok", order, order) for record in (user(text), reply("Yes.")))
    assert [each.source for each in only(Began, read(*turns))] == ["chat", "chat", "chat", "heartbeat"]


@pytest.mark.parametrize(
    "details", [{"status": "approval-pending"}, {"status": "error", "error": "exec denied: allowlist miss"}]
)
def test_a_refusal_is_marked(details):
    [action] = only(Action, read(user(HEARTBEAT), call("exec", command="make"), result("No.", **details), reply("")))
    assert action.denied and not action.ok


def test_calls_that_are_only_words_show_nothing():
    sent = (call("tool_call", id="message", args={"message": "Still on it."}), result("sent, id 41"))
    said = (call("heartbeat_respond", summary="Nothing new."), result(tool="heartbeat_respond"))
    items = read(user(HEARTBEAT), *sent, *said, reply(""))
    assert [(each.tool, each.output) for each in only(Action, items)] == [("message", "")]
    assert only(Reply, items)[-1].text == "Nothing new."


def test_a_command_keeps_its_folder():
    [action] = only(Action, read(call("exec", command="make", workdir="/srv/my app"), result()))
    assert action.target == "cd '/srv/my app' && make"


anything = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(max_size=5),
    lambda inner: (
        st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(["path", "edits", "args", "id"]), inner)
    ),
    max_leaves=4,
)


@given(st.data())
def test_damage_anywhere_leaves_whole_turns(data):
    records = recorded("new-work")
    for _ in range(5):
        place = data.draw(st.sampled_from(records))
        while isinstance(
            place[key := data.draw(st.sampled_from(list(place) if isinstance(place, dict) else [0]))], dict | list
        ):
            if not place[key] or data.draw(st.integers(0, 5)) == 0:
                break
            place = place[key]
        place[key] = data.draw(anything)
    items = read(*records)
    frames = [type(each) for each in items if isinstance(each, Began | Ended)]
    assert frames == [Began, Ended] * (len(frames) // 2)


@pytest.mark.parametrize("kind", [Jsonl, Sqlite])
def test_audit_reads_both_formats(home, kind):
    transcript = kind(home)
    transcript.add(*recorded("new-heartbeat"), {"type": "from-the-future"}, user("Thanks!"), reply("You are welcome."))
    transcript.add(*recorded("new-work"))
    done = unstall("audit", "--json", transcript.path)
    assert [json.loads(line)["verdict"] for line in done.stdout.splitlines()] == ["bookkeeping", None, "done"]
    assert "skipped 1 unknown" in done.stderr


def test_audit_counts_a_damaged_row_and_refuses_another_database(home):
    database = Sqlite(home)
    database.add(header(), user(HEARTBEAT), reply("HEARTBEAT_OK"))
    database.execute("INSERT INTO transcript_events VALUES ('main', 9, NULL, x'00ff')")
    assert "skipped 1 unknown" in unstall("audit", database.path).stdout

    database.execute("DROP TABLE transcript_events")
    done = unstall("audit", database.path)
    assert done.returncode == 1
    assert "as OpenClaw's transcripts: no such table" in done.stderr
