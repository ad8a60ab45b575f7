"""Claude Code's own session files. The records are made up, after public descriptions of the format."""

import pytest

from support.agents import only
from support.outside import claude_session, read_all, session_line
from unstall.agents.base import Notice, Reply, Spent, UsageLimit
from unstall.agents.transcripts.base import Began, Ended
from unstall.agents.transcripts.claude_session import ClaudeSessionReader
from unstall.records import Action, Usage

WORK = claude_session("Add it.", ("Write", {"file_path": "a.py", "content": "x"}), "Added.")


def read(*records):
    return read_all(ClaudeSessionReader(), records)


def test_only_an_answered_prompt_begins_a_turn():
    reader = ClaudeSessionReader()
    notes = [{"type": "file-history-snapshot"}, {"type": "system", "subtype": "turn_duration", "sessionId": "s"}]
    commands = [
        session_line("user", "<command-name>/clear</command-name>"),
        session_line("user", "Caveat", isMeta=True),
    ]
    items = read_all(reader, [*notes, *commands, *WORK, *notes, *WORK, *commands])

    assert [each.prompt for each in only(Began, items)] == ["Add it."] * 2
    assert [each.error for each in only(Ended, items)] == [None] * 2
    assert [each.usage for each in only(Spent, items)] == [Usage(25, cache_written=20)] * 2
    assert (reader.skipped, reader.workspace, only(Notice, items)) == (0, "/srv/workspace", [])


@pytest.mark.parametrize("fields", [{}, {"isMeta": True}, {"isCompactSummary": True}, {"isSidechain": True}])
def test_a_message_in_the_middle_begins_nothing(fields):
    items = read(*WORK[:-1], session_line("user", "Use tabs.", **fields), WORK[-1])
    assert [each.error for each in only(Ended, items)] == [None]


@pytest.mark.parametrize(
    ("ending", "words"),
    [
        ([], "breaks off"),
        ([session_line("user", "[Request interrupted by user]")], "interrupted"),
        ([session_line("user", "Again.", time="2026-01-02T00:00:00Z"), WORK[-1]], "breaks off"),
    ],
)
def test_a_turn_with_no_last_reply_is_an_error(ending, words):
    assert words in str(only(Ended, read(*WORK[:-1], *ending))[0].error)


def test_a_limit_is_no_reply():
    items = read(WORK[0], session_line("assistant", "You've hit your limit · resets 3pm", isApiErrorMessage=True))
    assert isinstance(items[-1].error, UsageLimit)
    assert not only(Reply, items)


def test_a_persons_prompt_is_chat_and_a_hooks_is_not():
    first = claude_session("Loop on it.", None, "Yes.", entrypoint="cli")
    hook = session_line("user", "Stop hook feedback:\nGo on.", isMeta=True, entrypoint="cli")
    assert [each.source for each in only(Began, read(*first, hook, first[-1]))] == ["chat", "heartbeat"]


def test_a_sub_agents_work_is_not_in_the_file():
    items = read(*claude_session("Add it.", ("Agent", {"prompt": "Add it."}), "Added."))
    assert [each.tool for each in only(Action, items)] == ["Agent"]
    assert only(Notice, items)[0].calls_hidden
