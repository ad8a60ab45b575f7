import json
import shlex

import pytest
from hypothesis import given
from hypothesis import strategies as st

from support.agents import only
from support.outside import claude_session, claude_turn, read_all, recorded, rollout_line
from unstall.agents.base import AgentError, Notice, Reply, Spent, Started, UsageLimit
from unstall.agents.transcripts.base import Began, Ended
from unstall.agents.transcripts.claude_code import ClaudeCodeReader
from unstall.agents.transcripts.claude_session import ClaudeSessionReader
from unstall.agents.transcripts.codex_exec import CodexExecReader
from unstall.agents.transcripts.codex_rollout import CodexRolloutReader
from unstall.agents.transcripts.codex_terms import unwrap
from unstall.agents.transcripts.patches import patch_edits
from unstall.records import Action, Edit, Usage

SAMPLES = [
    (CodexExecReader, recorded("codex-exec-work") + recorded("codex-exec-dropped")),
    (CodexRolloutReader, recorded("codex-rollout") + recorded("codex-rollout-script")),
    (ClaudeSessionReader, claude_session("Go", ("Bash", {"command": "ls"}), "Listed.") * 2),
    (
        ClaudeCodeReader,
        claude_turn(("Bash", {"command": "ls"}, "a"), ("Write", {"file_path": "a", "content": ""}, "")) * 2,
    ),
]


def call(name, arguments, output, call_id="c"):
    return [
        rollout_line(
            "response_item", type="function_call", name=name, arguments=json.dumps(arguments), call_id=call_id
        ),
        rollout_line("response_item", type="function_call_output", call_id=call_id, output=output),
    ]


@pytest.mark.parametrize(
    ("reader", "name"), [(CodexExecReader, "codex-exec-work"), (CodexRolloutReader, "codex-rollout")]
)
def test_both_codex_formats_give_the_bare_command_and_its_own_output(reader, name):
    actions = only(Action, read_all(reader(), recorded(name)))
    assert [(each.target, each.output, each.ok) for each in actions if each.kind == "shell"][:5] == [
        ("cat TASKS.md", "NEXT_AUTO: Add slugify() to text.py\n", True),
        ('echo "it\'s out"; echo err >&2; exit 3', "it's out\nerr\n", False),
        ("echo hi > /srv/project/a.txt", "", True),
        ("sleep 2; echo late", "late\n", True),
        ("sleep 3", "", True),
    ]
    patch = next(each for each in actions if each.kind == "write")
    assert {edit.path for edit in patch.edits} == {"/srv/workspace/text.py", "/srv/workspace/new.py"}


def test_a_rollout_has_prompts_denials_and_errors():
    reader = CodexRolloutReader()
    items = read_all(reader, recorded("codex-rollout"))

    assert [each.prompt for each in only(Began, items)][:2] == ["Add slugify() to text.py", "Write outside"]
    assert [each.error and each.error.fatal for each in only(Ended, items)] == [None, None, True, True, False]
    denied = [each.target for each in only(Action, items) if each.denied]
    assert denied == ["echo hi > /srv/elsewhere/a.txt", "ls", "/srv/elsewhere/b.py"]
    assert sum((each.usage for each in only(Spent, items)), Usage()) == Usage(15_000, 0, 750)
    assert (reader.workspace, reader.model, reader.skipped) == ("/srv/workspace", "gpt-5.4", 0)


def test_a_command_that_needed_approval_is_denied_and_one_that_could_not_start_is_not():
    actions = only(Action, read_all(CodexExecReader(), recorded("codex-exec-unapproved")))
    assert [(each.ok, bool(each.denied)) for each in actions if each.kind == "shell"] == [(False, True), (False, False)]


def test_usage_is_not_cumulative_over_resumes():
    items = read_all(CodexExecReader(), recorded("codex-exec-work") + recorded("codex-exec-denied"))
    assert [each.usage.input for each in only(Spent, items)] == [9000, 6000]


def test_polling_a_slow_command_is_one_action():
    running = "Wall time: 1 seconds\nProcess running with session ID 7\nOutput:\n"
    records = [
        *call("exec_command", {"cmd": "make"}, running + "one\n"),
        *call("write_stdin", {"session_id": 7, "chars": ""}, running, "d"),
        *call("write_stdin", {"session_id": 7}, "Process exited with code 2\nOutput:\nExit code: 9\n", "e"),
    ]
    [action] = only(Action, read_all(CodexRolloutReader(), records))
    assert (action.target, action.output, action.ok) == ("make", "one\nExit code: 9\n", False)


def test_an_old_rollout_ends_a_turn_at_the_next_prompt():
    output = json.dumps({"output": "a.py\n", "metadata": {"exit_code": 0, "duration_seconds": 0.1}})
    turn = [
        rollout_line("event_msg", type="user_message", message="Look"),
        *call("shell", {"command": ["bash", "-lc", "ls"]}, output),
    ]
    items = read_all(CodexRolloutReader(), [rollout_line("session_meta", source="cli"), *turn, *turn])

    assert [(each.target, each.output) for each in only(Action, items)] == [("ls", "a.py\n")] * 2
    assert [each.error for each in only(Ended, items)] == [None, None]
    assert {each.source for each in only(Began, items)} == {"chat"}


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ({"subagent": "review"}, "chat"),
        ({"subagent": {"thread_spawn": {"parent_thread_id": "t", "depth": 1}}}, "chat"),
        ("exec", "unknown"),
    ],
)
def test_a_sub_agent_is_not_held_to_the_task(source, expected):
    records = [
        rollout_line("session_meta", source=source),
        rollout_line("turn_context", model="m"),
        rollout_line("event_msg", type="user_message", message="Find the callers"),
    ]
    assert [each.source for each in only(Began, read_all(CodexRolloutReader(), records))] == [expected]


def test_without_a_sandbox_nothing_is_a_denial():
    records = call("exec_command", {"cmd": "touch /a"}, "Process exited with code 1\nOutput:\nRead-only file system")
    context = rollout_line("turn_context", sandbox_policy={"type": "danger-full-access"})
    assert only(Action, read_all(CodexRolloutReader(), records))[0].denied
    assert not only(Action, read_all(CodexRolloutReader(), [context, *records]))[0].denied


def test_the_calls_of_a_script_stand_for_it():
    items = read_all(CodexRolloutReader(), recorded("codex-rollout-script"))
    read, patch, sum_only, stopped = only(Action, items)

    assert (read.target, read.output) == ("cat TASKS.md", "- [ ] A\n")
    assert patch.edits == (Edit("/srv/workspace/TASKS.md", "- [ ] A\n", "- [ ] A\nnote\n"),)
    assert (sum_only.tool, sum_only.output) == ("script", "")
    assert stopped.denied.endswith("it: /bin/bash: line 1: /usr/nope: Read-only file system")
    assert not only(Notice, items)


def test_a_limit_has_the_reset_time_of_its_record():
    [ended] = only(Ended, read_all(CodexRolloutReader(), records := recorded("codex-rollout-limit")))
    assert isinstance(ended.error, UsageLimit)
    assert ended.error.resets_at == records[-2]["payload"]["rate_limits"]["primary"]["resets_at"]


@pytest.mark.parametrize(("used", "kind"), [(100, UsageLimit), (40, AgentError)])
def test_an_old_rollout_shows_a_failure_only_as_silence(used, kind):
    limits = {"primary": {"used_percent": used, "resets_in_seconds": 600}}
    records = [
        rollout_line("event_msg", type="user_message", message="Go"),
        rollout_line("event_msg", type="token_count", info=None, rate_limits=limits),
    ]
    assert [type(each.error) for each in only(Ended, read_all(CodexRolloutReader(), records * 2))] == [kind] * 2


def test_claude_code_calls_get_their_kind_and_edits():
    records = claude_turn(
        ("Read", {"file_path": "a.py"}, [{"type": "text", "text": "x"}]),
        ("TodoWrite", {"todos": []}, "ok"),
        ("MultiEdit", {"file_path": "a.py", "edits": [{"old_string": "x", "new_string": "y"}]}, "ok"),
        ("Bash", {"command": "make"}, {"content": "Exit code 2\nno rule", "is_error": True}),
        ("Bash", {"command": "curl x"}, {"content": "This command requires approval", "is_error": True}),
    )
    items = read_all(ClaudeCodeReader(), records)
    read, plan, edit, failed, refused = only(Action, items)

    assert (read.kind, read.target, read.output, plan.kind) == ("read", "a.py", "x", "plan")
    assert (edit.kind, edit.edits) == ("write", (Edit("a.py", "x", "y"),))
    assert (failed.output, failed.ok, failed.denied) == ("no rule", False, "")
    assert refused.denied
    assert only(Reply, items) == [Reply("Finished.")]
    assert [each.usage for each in only(Spent, items)] == [Usage(1000, 900, 10, 0.25)]


def test_claude_code_errors_running_costs_and_a_missing_end():
    records = [
        *claude_turn(modelUsage={"m": {"outputTokens": 10}}),
        *claude_turn(modelUsage={"m": {"outputTokens": 20}}, total_cost_usd=0.75, is_error=True, result="Overloaded"),
        *claude_turn(("Bash", {"command": "ls"}, ""), session="t")[:-1],
    ]
    items = read_all(ClaudeCodeReader(), records)
    assert [(each.usage.input, each.usage.cost) for each in only(Spent, items)] == [
        (1000, 0.25),
        (1000, 0.5),
        (7, None),
    ]
    assert [bool(each.error) for each in only(Ended, items)] == [False, True, True]


def test_a_patch_gives_an_edit_for_each_hunk():
    patch = (
        "*** Begin Patch\n*** Update File: a.py\n@@ def f():\n keep\n-old\n+new\n@@\n+more\n"
        "*** Add File: b c.py\n+x\n*** Delete File: d.py\n*** Update File: e.py\n*** Move to: f.py\n*** End Patch"
    )
    assert patch_edits(patch) == (
        *(Edit("a.py", "keep\nold\n", "keep\nnew\n"), Edit("a.py", "", "more\n")),
        *(Edit("b c.py", None, "x\n"), Edit("d.py", None, ""), Edit("e.py", None, ""), Edit("f.py")),
    )


@given(st.text("ab '\"\\$\n;"))
def test_unwrapping_undoes_quoting(command):
    assert unwrap(f"/bin/zsh -lc {shlex.quote(command)}") == command


def damaged(value, data):
    if isinstance(value, dict) and value and data.draw(st.integers(0, 3)):
        key = data.draw(st.sampled_from(sorted(value)))
        return value | {key: damaged(value[key], data)}
    return data.draw(st.sampled_from([None, 0, -1.5, "", "x", [], [1], [{}], {}, {"type": []}]))


@pytest.mark.parametrize(("kind", "records"), SAMPLES, ids=lambda value: getattr(value, "format", ""))
@given(st.data())
def test_any_slice_with_any_damage_gives_whole_turns(kind, records, data):
    start = data.draw(st.integers(0, len(records) - 1))
    lines = [json.dumps(damaged(r, data) if data.draw(st.booleans()) else r) for r in records[start : start + 20]]
    reader, in_turn, running = kind(), False, 0
    for item in [item for line in lines for item in reader.feed_line(line)] + reader.finish():
        assert in_turn != isinstance(item, Began)
        in_turn = not isinstance(item, Ended)
        running += isinstance(item, Started) - isinstance(item, Action)
    assert not in_turn
    assert running <= 0
