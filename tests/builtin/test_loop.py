import asyncio
from contextlib import aclosing

import pytest

from support.agents import events_of, only
from support.builtin import opened, scripted
from support.scripts import Answer, Call, Fault, play, read, shell, turn, write
from unstall.agents.base import Capabilities, Reply, Said, Spent, Started, TurnRequest
from unstall.records import Action, Edit, Usage


async def test_a_turn_streams_its_calls_reply_and_usage(root, api):
    reply = Answer("All written.\nDONE", usage=Usage(900, 800, 7))
    async with scripted(root, play(turn(reply, write("a.py", "x = 1\n"), read("a.py"))), api=api) as (agent, server):
        assert agent.capabilities == Capabilities("scripted", calls="lockstep", takes_instructions=True, window=32_000)
        assert not agent.has_context
        events = await events_of(agent, "Write a.py", instructions="The rules.")
        assert agent.has_context
    wrote, was_read = only(Action, events)
    assert (wrote.kind, wrote.target, wrote.edits) == ("write", "a.py", (Edit("a.py", None, "x = 1\n"),))
    assert (was_read.kind, was_read.output) == ("read", "x = 1\n")
    assert 0 < wrote.started <= wrote.ended
    assert "".join(said.text for said in only(Said, events)) == events[-1].text == "All written.\nDONE"
    assert only(Spent, events)[-1] == Spent(Usage(900, 800, 7), "scripted")
    last = server.requests[-1]
    assert (last.prompt, last.instructions, last.results) == ("Write a.py", "The rules.", ("Wrote a.py.", "x = 1\n"))


async def test_a_cut_turn_runs_nothing_more_and_leaves_every_call_answered(root, api):
    both = Answer(calls=(shell("echo once >> log"), write("late.py", "")))
    async with scripted(root, play(turn("", both), "Next."), api=api) as (agent, server):
        async with aclosing(agent.run(TurnRequest("Go."))) as events:
            async for event in events:
                if isinstance(event, Started) and event.action.kind == "write":
                    break
        await events_of(agent, "Again.")
    assert (root / "log").read_text() == "once\n"
    assert not (root / "late.py").exists()
    results = [message.text for message in server.requests[-1].earlier if message.role == "tool"]
    assert results == ["[exit 0]", "Not run: the turn ended first."]


async def test_a_cancelled_command_is_remembered_as_interrupted(root, api):
    async with scripted(root, play(turn("", shell("touch began; sleep 60")), "Next."), api=api) as (agent, server):
        running = asyncio.create_task(events_of(agent))
        while not (root / "began").exists():
            await asyncio.sleep(0.01)
        running.cancel()
        with pytest.raises(asyncio.CancelledError):
            await running
        await events_of(agent)
    assert "ended while this ran" in server.requests[-1].earlier[-1].text


async def test_forgetting(root, api):
    async with scripted(root, play("one", "two", "three", "four"), api=api) as (agent, server):
        await events_of(agent, "1")
        await events_of(agent, "2")
        agent.forget_turn()
        await events_of(agent, "3")
        agent.forget_all()
        assert not agent.has_context
        await events_of(agent, "4")
    assert [message.text for message in server.requests[2].earlier] == ["1", "one"]
    assert server.requests[3].earlier == ()


async def test_force_requires_a_work_tool_of_the_first_response_only(root, api):
    async with scripted(root, play(turn("DONE", write("a.py", ""))), api=api) as (agent, server):
        await events_of(agent, force=True)
    first, second = server.requests
    assert (first.forced, first.tools) == (True, ("write_file", "edit_file", "shell", "stop"))
    assert not second.forced
    assert "read_file" in second.tools


async def test_a_required_call_that_never_comes_ends_the_turn(root, api):
    async with scripted(root, play(Answer("I will.", commentary=True)), api=api) as (agent, server):
        assert only(Reply, await events_of(agent, force=True)) == [Reply("I will.")]
    assert len(server.requests) == 1


async def test_a_server_that_rejects_a_required_call_is_asked_without(root, api):
    async with scripted(root, lambda request: Fault(400) if request.forced else Answer("Hi."), api=api) as (agent, _):
        assert only(Reply, await events_of(agent, force=True)) == [Reply("Hi.")]


async def test_commentary_goes_on_but_not_for_ever(root):
    async with scripted(root, lambda _: Answer("About to.", commentary=True), api="responses") as (agent, server):
        await events_of(agent)
    assert len(server.requests) == 3
    assert [item.get("phase") for item in server.requests[-1].body["input"]] == [None, "commentary", "commentary"]


async def test_reasoning_is_replayed_only_to_the_model_that_made_it(root):
    script = play(turn(Answer(reasoning="dangling"), Answer(calls=(read("a"),), reasoning="sealed")), "Ok.", "Ok.")
    async with scripted(root, script, api="responses", fallback_model="larger", temperature=0.2) as (agent, server):
        await events_of(agent)
        await events_of(agent)
        events = await events_of(agent, escalated=True)
    same, other = (request.body for request in server.requests[-2:])
    assert [item["encrypted_content"] for item in same["input"] if item.get("type") == "reasoning"] == ["sealed"]
    assert (same["reasoning"], same["store"], "temperature" in same) == ({"effort": "medium"}, False, False)
    assert (other["model"], other["reasoning"]) == ("larger", {"effort": "high"})
    assert not any("id" in item for item in other["input"])
    assert only(Spent, events)[0].model == "larger"


async def test_a_compatible_server_gets_chat_and_a_cap_and_needs_no_key(root, monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY")
    async with scripted(root, play("Hi."), subscription=True) as (agent, server):
        await events_of(agent)
    assert server.requests[0].body["max_tokens"] == 16_000
    assert not agent.capabilities.billed


async def test_the_default_model(root):
    async with opened(root, base_url="http://127.0.0.1:9/v1") as agent:
        assert agent.capabilities.label == "gpt-5.4"


async def test_tokens_are_estimated_when_the_server_counts_none(root, api):
    async with scripted(root, play(Answer("Hi.", usage=Usage())), api=api) as (agent, _):
        (spent,) = only(Spent, await events_of(agent, "word " * 3000))
    assert 3000 < spent.usage.input < 8000


@pytest.mark.parametrize("arguments", ['{"path": "a.py", "content": "x', "[1]", '{"path": "a.py", "content": [1]}', ""])
async def test_malformed_arguments_are_explained_and_never_replayed(root, api, arguments):
    script = play(turn("Sorry.", Call("write_file", arguments), Call("teleport", {})))
    async with scripted(root, script, api=api) as (agent, server):
        actions = only(Action, await events_of(agent))
    assert [(action.ok, action.edits) for action in actions] == [(False, ()), (False, ())]
    assert list(root.iterdir()) == []
    last = server.requests[-1]
    assert all(result.startswith("Error: ") for result in last.results)
    assert last.since[0].text.endswith("}")


async def test_a_lone_surrogate_does_not_break_the_conversation(root, api):
    async with scripted(root, play("Odd \ud800.", "Fine."), api=api) as (agent, _):
        await events_of(agent, "Name \udce9")
        assert only(Reply, await events_of(agent)) == [Reply("Fine.")]
