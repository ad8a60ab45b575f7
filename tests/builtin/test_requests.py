from support.agents import events_of, only
from support.builtin import scripted
from support.scripts import Answer, Call, play, read, shell, turn, write
from unstall.agents.base import Reply
from unstall.agents.builtin.schemas import offered
from unstall.records import Action


async def test_an_aside_leaves_the_conversation_as_it_was(root):
    async with scripted(root, play("one", "two", "three")) as (agent, server):
        await events_of(agent, "1")
        await events_of(agent, "2", aside=True)
        await events_of(agent, "3")
    assert server.requests[1].earlier == ()
    assert [message.text for message in server.requests[2].earlier] == ["1", "one"]


async def test_a_reading_turn_changes_nothing_whatever_the_model_calls(root):
    (root / "a.py").write_text("x = 1\n")
    script = play(turn("Seen.", write("a.py", ""), shell("rm a.py"), read("a.py")))
    async with scripted(root, script) as (agent, server):
        actions = only(Action, await events_of(agent, tools="read"))
    assert [action.ok for action in actions] == [False, False, True]
    assert server.requests[0].tools == ("read_file", "list_files", "search")
    assert (root / "a.py").read_text() == "x = 1\n"


async def test_a_turn_without_tools_is_one_request_that_runs_nothing(root):
    answer = Answer("b.py\n```python\nx = 1\n```", calls=(write("a.py", ""),))
    async with scripted(root, lambda _: answer) as (agent, server):
        assert only(Action, await events_of(agent, tools="none", aside=True)) == []
    assert [request.tools for request in server.requests] == [()]
    assert list(root.iterdir()) == []


async def test_news_after_an_edit_goes_with_the_last_result_of_its_response(root):
    async def after_edit():
        return "The check passes."

    script = play(turn("DONE", shell("true"), Answer(calls=(write("a.py", "x = 1\n"), shell("true")))))
    async with scripted(root, script) as (agent, server):
        await events_of(agent, after_edit=after_edit)
    assert server.requests[-1].results == ("[exit 0]", "Wrote a.py.", "[exit 0]\nThe check passes.")


async def test_a_required_call_can_be_a_question(root, api):
    async with scripted(root, play(turn("", Call("stop", {"reply": "Which one?"}))), api=api) as (agent, server):
        events = await events_of(agent, force=True)
    assert (only(Reply, events), only(Action, events), len(server.requests)) == ([Reply("Which one?")], [], 1)


def test_openais_models_get_patches_and_one_list_of_tools():
    usual = offered("gpt-5.4", "all", is_forced=False)
    assert "apply_patch" in usual and "edit_file" not in usual
    assert offered("gpt-5.4", "all", is_forced=True) == usual
    assert "apply_patch" not in offered("qwen3", "all", is_forced=False)
