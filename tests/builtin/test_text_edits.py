import json

import pytest

from support.agents import events_of, only
from support.builtin import opened, scripted
from support.scripts import Answer, Call, Fault, play, read, turn, write
from unstall.agents.base import Notice, Reply, Said, Started
from unstall.agents.registry import open_agent
from unstall.demo.server import ScriptedServer
from unstall.doctor.tool_calls import try_tool_calls
from unstall.records import Action, Turn
from unstall.settings import Settings
from unstall.worker.main import open_worker

BEFORE = "def shout(text):\n    return text\n\n\ndef other():\n    return 1\n"
AFTER = BEFORE.replace("return text", "return text.upper()")
FIX = "The case is not changed. Here is the fix:\n```python\ndef shout(text):\n    return text.upper()\n```"
TASK = "Fix shout in words.py"


@pytest.fixture
def words(root):
    (root / "words.py").write_text(BEFORE)
    return root / "words.py"


def in_order(*answers):
    left = [Answer(each) if isinstance(each, str) else each for each in answers]
    return lambda _: left.pop(0)


async def test_the_reply_that_reveals_it_is_used_and_the_model_is_remembered(root, words, api):
    async with scripted(root, lambda _: Answer(FIX), api=api) as (agent, server):
        events = await events_of(agent, TASK)
        assert (words.read_text(), len(server.requests)) == (AFTER, 1)
        assert [type(event) for event in events[-3:]] == [Started, Action, Notice]
        assert (events[-2].kind, events[-2].target, events[-2].edits[0].path) == ("write", "words.py", "words.py")
        async with opened(root, base_url=server.url, model="another") as another:
            assert not another.capabilities.edits_as_text
        async with opened(root, base_url=server.url, model="scripted", api=api) as later:
            assert later.capabilities.edits_as_text
            words.write_text(BEFORE)
            await events_of(later, TASK, force=True)
    assert (words.read_text(), len(server.requests)) == (AFTER, 2)
    assert not {"tools", "tool_choice"} & set(server.requests[-1].body)


@pytest.mark.parametrize(
    "reply",
    [f"{FIX}\nShall I apply it?", f"NEEDS_HUMAN: is this right\n{FIX}", f"It holds:\n```python\n{BEFORE}```", "Soon."],
)
async def test_a_question_a_quotation_or_a_stall_reveals_nothing(root, words, reply):
    async with scripted(root, play(reply)) as (agent, _):
        await events_of(agent, TASK)
        assert (words.read_text(), agent.capabilities.edits_as_text) == (BEFORE, False)


async def test_a_model_that_calls_well_keeps_its_tools_through_stalls(root, words):
    script = play(*[turn(FIX, read("words.py"))] * 2, turn("Did it.", write("a.py", "")), "Soon.", "Soon.")
    async with scripted(root, script) as (agent, _):
        for number in range(5):
            await events_of(agent, TASK, force=number > 2)
        assert (words.read_text(), agent.capabilities.edits_as_text) == (BEFORE, False)


@pytest.mark.parametrize(
    ("answer", "force"),
    [
        (Answer("I will."), True),
        (Answer('<tool_call>{"name": "shell", "argu'), False),
        (Answer(calls=(Call("write_file", "{"),)), False),
    ],
)
async def test_missing_and_malformed_calls_reveal_it(root, answer, force):
    async with scripted(root, lambda _: answer) as (agent, server):
        while not agent.capabilities.edits_as_text:
            await events_of(agent, force=force)
        assert (len(server.requests), agent.has_context) == (2, False)


async def test_a_server_that_takes_no_tools_gets_none(root, words):
    refusal = Fault(400, message="registry/small does not support tools")
    async with scripted(root, lambda request: refusal if request.tools else Answer(FIX)) as (agent, _):
        await events_of(agent, TASK)
    assert words.read_text() == AFTER


async def test_the_setting_keeps_the_tools(root, words):
    async with scripted(root, lambda _: Answer(FIX), edits="tools") as (agent, _):
        await events_of(agent, TASK)
        assert (words.read_text(), agent.capabilities.edits_as_text) == (BEFORE, False)


async def test_doctor_settles_it_either_way(root):
    async with scripted(root, lambda _: Answer(FIX)) as (agent, server):
        settings = Settings(base_url=server.url, model="scripted")
        await try_tool_calls(settings)
        assert agent.capabilities.edits_as_text
        server.script = lambda _: Answer(calls=(write("sums.py", ""),))
        await try_tool_calls(settings)
        assert agent.capabilities.edits_as_text  # until its next conversation
        agent.forget_all()
        assert not agent.capabilities.edits_as_text


async def test_without_tools_a_model_can_read_run_edit_and_create(root, words, api):
    last = f"{FIX}\n\nlib/new.js\n```js\nlet a = 1;\n```\nRUN: echo ran"
    script = in_order("READ: words.py\nRUN: echo hello", last, "DONE")
    async with scripted(root, script, edits="text", api=api) as (agent, server):
        actions = only(Action, await events_of(agent, "Fix shout"))
        await events_of(agent, "Next.")
    assert [action.kind for action in actions] == ["read", "shell", "write", "write", "shell"]
    assert (words.read_text(), (root / "lib/new.js").read_text()) == (AFTER, "let a = 1;\n")
    assert BEFORE in server.requests[1].prompt and "hello\n[exit 0]" in server.requests[1].prompt
    assert server.requests[2].prompt.startswith("[echo ran]\nran\n[exit 0]\n\nNext.")
    assert [message.role for message in server.requests[2].earlier] == ["user", "assistant"] * 2


async def test_a_refused_block_gets_one_more_try(root, words):
    async with scripted(root, lambda _: Answer(FIX.replace("upper()", "upper()\n  x")), edits="text") as (
        agent,
        server,
    ):
        await events_of(agent, TASK)
    assert (words.read_text(), len(server.requests)) == (BEFORE, 2)
    assert "syntax" in server.requests[1].prompt


async def test_a_diff_and_the_whole_blocks_of_a_reply_that_was_cut_off_are_used(root, words):
    diff = "```diff\n--- a/words.py\n+++ b/words.py\n@@ -1 +1 @@\n-    return 1\n+    return 2\n```"
    answer = Answer(f"{FIX}\n{diff}\nnew.py\n```python\nx = ", end="length")
    async with scripted(root, lambda _: answer, edits="text", max_output_tokens=99) as (agent, _):
        await events_of(agent, TASK)
    assert words.read_text() == AFTER.replace("return 1", "return 2")
    assert not (root / "new.py").exists()


@pytest.mark.parametrize("tools", ["none", "read"])
async def test_a_turn_that_may_change_nothing_applies_no_text(root, words, tools):
    async with scripted(root, in_order(f"{FIX}\nRUN: rm words.py", "Well."), edits="text") as (agent, _):
        await events_of(agent, TASK, tools=tools)
    assert words.read_text() == BEFORE


async def test_a_call_that_comes_as_text_is_run_and_replayed_as_a_call(root, api):
    call = json.dumps({"name": "write_file", "arguments": {"path": "a.py", "content": "x = 1\n"}})
    async with scripted(root, in_order(call, "DONE"), api=api) as (agent, server):
        assert only(Reply, await events_of(agent)) == [Reply("DONE")]
    assert server.requests[1].results == ("Wrote a.py.",)


async def test_the_worker_lands_each_task_of_a_model_without_calls_in_one_request(root, words):
    (root / "TASKS.md").write_text(
        f"- [ ] {TASK}\n  - CHECK: grep -q upper words.py\n- [ ] Create one.js\n  - CHECK: test -s one.js\n"
    )
    news = []
    with ScriptedServer(in_order(FIX, "```js\nlet one = 1;\n```")) as server:
        flags = {"sandbox": "off", "interval": 0, "base_url": server.url, "model": "scripted"}
        async with open_worker(root, flags, news.append, open_agent) as (worker, _):
            while not await worker.step():
                pass
    assert [each.proof for each in only(Turn, news)] == ["verified", "verified"]
    assert [bool(request.tools) for request in server.requests] == [True, False]
    assert "tool" not in server.requests[1].instructions + server.requests[1].prompt
    assert "as before" not in server.requests[1].prompt
    assert words.read_text() == AFTER


@pytest.mark.parametrize(
    ("prompt", "asks_for_a_path"),
    [(f"{TASK}\n```\n{BEFORE}```", False), (TASK, True), (f"{TASK}, and add loud.py\n```\n{BEFORE}```", True)],
)
async def test_only_work_on_one_file_in_sight_is_asked_for_without_a_path(root, words, prompt, asks_for_a_path):
    async with scripted(root, lambda _: Answer(FIX), edits="text") as (agent, server):
        await events_of(agent, prompt)
    assert ("the file's path" in server.requests[0].prompt) == asks_for_a_path
    assert words.read_text() == AFTER


def in_a_block(name, **arguments):
    return f"Here is the call:\n```json\n{json.dumps({'name': name, 'arguments': arguments})}\n```\nIt fixes the case."


async def test_an_edit_of_the_tasks_file_in_a_block_among_words_is_run_and_reveals_it(root, words):
    async with scripted(root, in_order(in_a_block("write_file", path="words.py", content=AFTER))) as (agent, _):
        await events_of(agent, TASK)
        assert (words.read_text(), agent.capabilities.edits_as_text) == (AFTER, True)


@pytest.mark.parametrize(
    "reply", [in_a_block("shell", command="touch other.py"), in_a_block("write_file", path="other.py", content="x")]
)
async def test_any_other_call_in_such_a_block_is_only_shown(root, words, reply):
    async with scripted(root, in_order(reply)) as (agent, _):
        await events_of(agent, TASK)
    assert not (root / "other.py").exists()


@pytest.mark.parametrize(
    "twice", [Answer(FIX, calls=(write("words.py", AFTER),)), Answer(calls=(write("words.py", AFTER),) * 2)]
)
async def test_sending_each_edit_twice_reveals_it(root, words, twice):
    async with scripted(root, in_order(twice, "Done.", twice)) as (agent, _):
        for _ in range(2):
            assert not agent.capabilities.edits_as_text
            words.write_text(BEFORE)
            await events_of(agent, TASK)
        assert agent.capabilities.edits_as_text


async def test_a_reply_that_goes_in_circles_is_ended(root, words, api):
    endless = Answer("Retry with the correct code:\n\n" * 50, end="silence")
    async with scripted(root, in_order(endless), api=api) as (agent, server):
        events = await events_of(agent, TASK)
    assert len(server.requests) == 1 and "".join(said.text for said in only(Said, events)).count("Retry") < 10
