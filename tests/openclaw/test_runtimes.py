"""The reader on each of OpenClaw's runtimes, and on records that it has never seen."""

import json

import pytest
from click.testing import CliRunner

from support.agents import only
from support.openclaw import HEARTBEAT, Jsonl, call, message, recorded, reply, result, user
from support.outside import read_all
from unstall.agents.base import Notice, Refused, Reply, Spent, Started
from unstall.agents.transcripts.base import Began, Ended
from unstall.agents.transcripts.openclaw import OpenClawReader
from unstall.cli import main
from unstall.records import Action, Edit


def read(*records):
    return read_all(OpenClawReader(), records)


def nested(tool, given, **fields):
    details = {"parentToolCallId": "call", "toolName": tool, "input": given} | fields
    return message("custom", customType="openclaw.nested-tool.v1", details=details)


def test_in_code_mode_the_scripts_calls_are_the_actions():
    items = read(*recorded("code-mode"))
    actions = only(Action, items)

    assert [(each.kind, each.target, each.ok) for each in actions] == [
        ("read", "TASKS.md", True),
        ("write", "a.py", True),
        ("write", "a.py", True),
        ("shell", "echo hi; exit 3", False),
        ("write", "big.py", True),  # too large for OpenClaw to record, and known from the script
        ("other", "return 1+1", True),
        ("other", 'throw new Error("oops")', False),
        ("shell", "cat a.py", True),  # made after the script had yielded
    ]
    assert actions[2].edits == (Edit("a.py", "x = 1", "x = 2"),)
    assert actions[3].ended - actions[3].started > 1
    assert not any(each.output for each in actions if each.kind == "other")
    assert (len(only(Began, items)), only(Notice, items), items[-1].error) == (1, [], None)


@pytest.mark.parametrize(
    "outer", [call("exec", command="await write(a)"), call("tool_call", id="write", args={"path": "a", "content": ""})]
)
def test_no_call_is_told_twice(outer):
    items = read(user(HEARTBEAT), outer, nested("write", {"path": "a", "content": ""}), result(telemetry={}), reply(""))
    assert [each.kind for each in only(Action, items) if each.output or each.edits] == ["write"]
    assert len(only(Started, items)) == len(only(Action, items))


def test_on_the_codex_harness_a_preamble_ends_nothing():
    items = read(*recorded("codex-harness"))
    look, patch, failed, _ = only(Action, items)

    assert (len(only(Began, items)), only(Notice, items), items[-1].error) == (1, [], None)
    assert only(Reply, items) == [Reply("I will look first."), Reply("All done.\nDONE")]
    assert [(each.target, each.output, each.ok) for each in (look, failed)] == [
        *(("cat TASKS.md", "- [ ] Add slugify()", True), ("echo hi; exit 3", "hi", False))
    ]
    assert patch.edits == (
        Edit("/srv/workspace/a.py", None, "a = 1\n"),
        Edit("/srv/workspace/gone.py", None, ""),
        Edit("/srv/workspace/old.py", "x = 1\ny = 2\n", "x = 1\ny = 3\n"),
    )
    assert [each.usage.input for each in only(Spent, items)] == [1000] * 6  # It records only their sum.


@pytest.mark.parametrize(
    "fields", [{"content": [{"type": "thinking"}]}, {"content": "Still here.", "openclawAsyncDelivery": {}}]
)
def test_nor_does_reasoning_or_a_message_on_the_way(fields):
    items = read(user(HEARTBEAT), message("assistant", stopReason="stop", **fields), reply("DONE"))
    assert len(only(Ended, items)) == 1


@pytest.mark.parametrize(
    ("change", "edits"),
    [
        ({"kind": "add", "diff": "half", "diffTruncated": True}, [Edit("a")]),
        ({"kind": {"type": "update", "move_path": "b"}, "diff": ""}, [Edit("a"), Edit("a", None, ""), Edit("b")]),
    ],
)
def test_a_patch_that_is_not_shown_whole(change, edits):
    [action] = only(Action, read(call("apply_patch", changes=[{"path": "a"} | change]), result()))
    assert list(action.edits) == edits


def test_openclaws_own_notes_are_known():
    assert not only(Notice, read(user(HEARTBEAT), message("custom", customType="openclaw.system-note"), reply("")))


def test_counts_that_cannot_be_read_cost_no_reply():
    items = read(user(HEARTBEAT), message("assistant", content="DONE", usage={"input": "n/a"}))
    assert (only(Reply, items), items[-1].error) == ([Reply("DONE")], None)


def test_a_safety_stop_is_a_refusal():
    stop = message("assistant", stopReason="error", errorMessage="No.", diagnostics=[{"type": "provider_refusal"}])
    assert isinstance(read(user(HEARTBEAT), stop)[-1].error, Refused)


@pytest.mark.parametrize(
    "records",
    [
        recorded("cli-runtime")[2:],
        [{"type": "batch"}, reply("")],
        [message("custom", customType="openclaw.nested-tool.v2"), reply("")],
        [message("assistant", content=[{"type": "functionCall"}], stopReason="toolUse"), reply("")],
        [call("rewrite_file", name="a.py"), result(), reply("")],
        [call("apply_patch", hunks=[]), result(), reply("")],
        [call("exec", code="await write(a)"), result(status="completed", telemetry={"callCount": 1}), reply("")],
        [call("exec", code="await exec(a)"), nested("exec", "[omitted]"), result(), reply("")],
        [None, reply("")],
    ],
)
def test_what_is_not_understood_is_left_to_the_disk(records):
    items = read(user(HEARTBEAT), *records)
    assert [each.calls_hidden for each in only(Notice, items)] == [True]
    assert [each.error for each in only(Ended, items)] == [None]


def test_a_message_steers_a_running_turn_but_the_next_heartbeat_begins_another():
    working = (user(HEARTBEAT), call("read", path="a"), result())
    marked = message("user", content="Stop that.", __openclaw={"steerTargetRunId": "1"})
    assert len(only(Began, read(*working, user("Use tabs."), reply("Yes.")))) == 1
    assert len(only(Began, read(*working[:2], marked, reply("Yes.")))) == 1
    assert len(only(Began, read(*working, user(HEARTBEAT), reply("Yes.")))) == 2


def test_words_sent_by_a_tool_or_returned_by_a_script_are_talk(home):
    transcript = Jsonl(home)
    transcript.add(user(HEARTBEAT), call("message", message="On it."), result("sent, id 1"), reply(""))
    transcript.add(user(HEARTBEAT), call("exec", code="return 'Confirmed.'"), result("Confirmed."), reply(""))
    printed = CliRunner().invoke(main, ["audit", "--json", str(transcript.path)]).stdout
    assert [json.loads(line)["verdict"] for line in printed.splitlines()] == ["talk", "talk"]
