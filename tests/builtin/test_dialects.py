"""What each kind of server wants in a request, and wants back."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from support.agents import events_of, only
from support.builtin import scripted
from support.providers import chunk, error, in_order, stream
from support.scripts import Answer, Fault
from unstall.agents.base import Notice, Reply
from unstall.agents.builtin import chat_api
from unstall.agents.builtin.apis import Request
from unstall.agents.builtin.dialect import Dialect
from unstall.agents.builtin.endpoint import Endpoint
from unstall.settings import Settings

SIGNED = {"google": {"thought_signature": "signed"}}
NO_TOOLS_WITH_EFFORT = error(
    400,
    "Function tools with reasoning_effort are not supported for this model in /v1/chat/completions. "
    "To use function tools, use /v1/responses or set reasoning_effort to 'none'.",
    param="reasoning_effort",
)


def message_of(*deltas):
    reader = chat_api.Reader()
    for delta in deltas:
        reader.read(chunk(delta))
    reader.finish()
    return reader.response.items[0]


async def test_a_servers_own_fields_go_back_on_calls_and_on_plain_replies(root):
    call = {"id": "a", "function": {"name": "shell", "arguments": '{"command": "true"}'}, "extra_content": SIGNED}
    script = in_order(
        stream(chunk({"tool_calls": [call]}, "stop")),
        stream(chunk({"reasoning_content": "Hm"}), chunk({"reasoning_content": "Hm", "content": "Ok."}, "stop")),
        Answer("Bye."),
    )
    async with scripted(root, script) as (agent, server):
        await events_of(agent)
        await events_of(agent)
    called, replied = (message for message in server.requests[-1].body["messages"] if message["role"] == "assistant")
    assert called["tool_calls"] == [call | {"type": "function"}]
    assert replied == {"role": "assistant", "content": "Ok.", "reasoning_content": "HmHm"}


def test_streamed_details_are_joined_by_their_index_and_kind():
    text, sealed = {"type": "reasoning.text", "index": 0, "format": "v1"}, {"type": "reasoning.encrypted", "index": 0}
    parts = [text | {"text": "a"}, text | {"text": "a"}, text | {"signature": "s"}]
    parts += [sealed | {"id": "1", "data": "x"}, sealed | {"id": "2", "data": "y"}]
    message = message_of(*({"reasoning_details": [part], "content": "."} for part in parts))
    assert message["reasoning_details"] == [
        text | {"text": "aa", "signature": "s"},
        sealed | {"id": "1", "data": "x"},
        sealed | {"id": "2", "data": "y"},
    ]


@given(st.lists(st.text(max_size=3), min_size=1))
def test_however_a_text_is_split_it_is_put_together_whole(pieces):
    message = message_of({"content": "."}, *({"role": "assistant", "reasoning": piece} for piece in pieces))
    assert message == {"role": "assistant", "content": ".", "reasoning": "".join(pieces)}


def test_calls_without_an_index_or_an_id_stay_apart():
    parts = [
        {"function": {"name": "shell", "arguments": "{"}},
        {"function": {"arguments": "}"}},
        {"id": "b", "function": {"name": "read_file", "arguments": {"path": "a"}}},
        {"function": {"name": "read_file", "arguments": '{"path": "b"}'}},
    ]
    calls = message_of(*({"tool_calls": [part]} for part in parts))["tool_calls"]
    assert [call["function"]["arguments"] for call in calls] == ["{}", '{"path": "a"}', '{"path": "b"}']
    assert len({call["id"] for call in calls}) == 3


@pytest.mark.parametrize(
    ("field", "words"),
    [
        ("max_tokens", "Unsupported parameter: 'max_tokens' is not supported. Use 'max_completion_tokens' instead."),
        ("max_tokens", "max_tokens is too large: 16000. This model supports at most 4096 completion tokens."),
        ("temperature", "Unsupported value: 'temperature' does not support 0.2 with this model."),
        ("stream_options", "Unrecognized request argument supplied: stream_options"),
        ("channel", "'messages.1' : property 'channel' is unsupported"),
    ],
)
async def test_what_a_server_refuses_is_left_out_from_then_on(root, field, words):
    refused = []

    def script(request):
        if any(field in part for part in (request.body, *request.body["messages"])):
            refused.append(request)
            return error(400, words)
        return stream(chunk({"content": "Hi.", "channel": "final"}, "stop"))

    async with scripted(root, script, temperature=0.2) as (agent, server):
        for _ in range(3):
            await events_of(agent)
    assert len(refused) == 1 and len(server.requests[-1].earlier) == 4


async def test_an_openai_model_behind_a_gateway_gets_responses_or_else_its_effort_over_chat(root):
    async with scripted(root, lambda _: Answer("Hi."), model="openai/gpt-5.4") as (agent, server):
        await events_of(agent)
    assert server.requests[0].body["reasoning"] == {"effort": "medium"}

    async with scripted(root, in_order(Fault(404, body="Not found"), Answer("Hi.")), model="gpt-5.4") as (
        agent,
        server,
    ):
        assert only(Reply, await events_of(agent)) == [Reply("Hi.")]
    assert server.requests[1].body["reasoning_effort"] == "medium"


async def test_a_model_that_cannot_reason_with_tools_over_chat(root):
    def script(request):
        is_taken = "input" in request.body or request.body.get("reasoning_effort") == "none"
        return Answer("Hi.") if is_taken else NO_TOOLS_WITH_EFFORT

    async with scripted(root, script, model="my-deployment") as (agent, server):
        assert not only(Notice, await events_of(agent))
    assert server.requests[-1].body["reasoning"] == {"effort": "medium"}

    async with scripted(root, script, model="gpt-5.6", api="chat") as (agent, server):
        assert "without the setting `effort`" in only(Notice, await events_of(agent))[0].text


@pytest.mark.parametrize("url", ["", "https://shop.openai.azure.com/openai/v1/"])
def test_openai_and_azure_keep_their_prompt_cache_when_a_call_is_required(url):
    """Only the body is made: nothing is sent."""
    dialect = Dialect(Endpoint(Settings(base_url=url)), None)
    dialect.choose_api("my-deployment", is_local=False)
    tools = [{"name": "read_file"}, {"name": "shell"}]
    usual, forced = (dialect.body(Request("m", "", tools, names, "low", None)) for names in ([], ["shell"]))
    allowed = {"type": "allowed_tools", "mode": "required", "tools": [{"type": "function", "name": "shell"}]}
    assert dialect.path == "/responses" and usual["prompt_cache_key"]
    assert forced == usual | {"tool_choice": allowed}
