import json
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from support.agents import events_of, only
from support.builtin import scripted
from support.scripts import Answer, Fault, play, read, turn
from unstall.agents.base import AgentError, Reply
from unstall.agents.builtin.conversation import Call, Conversation, Step
from unstall.records import Usage

LLAMA = {"code": 400, "message": "too large", "type": "exceed_context_size_error", "n_ctx": 4096}
OVERFLOWS = [
    Fault(400, "context_length_exceeded"),
    Fault(400, body=json.dumps({"error": LLAMA})),
    Fault(400, message="This model's maximum context length is 4096 tokens."),
    Fault(400, message="prompt is too long: 4700 tokens > 4096 maximum"),
    Fault(429, "rate_limit_exceeded", "Request too large on tokens per min (TPM): Limit 4096, Requested 4700."),
    Fault(500, message="Context size has been exceeded."),
    Answer(end="error", code="context_length_exceeded", usage=Usage()),
]


def tokens(request):
    return len(json.dumps(request.body)) // 3


async def test_a_long_run_stays_in_the_window_and_is_seldom_trimmed(root, api):
    def script(request):
        return Answer("So it goes. " * 20, usage=Usage(tokens(request), 0, 60))

    async with scripted(root, script, api=api, context_window=8192) as (agent, server):
        for number in range(100):
            await events_of(agent, f"Turn {number}. " * 20)
    assert 5000 < max(map(tokens, server.requests)) < 8192 - 1024
    trims = sum(len(later.earlier) <= len(earlier.earlier) for earlier, later in pairwise(server.requests))
    assert 1 <= trims <= 8


@pytest.mark.parametrize("overflow", OVERFLOWS)
async def test_an_overflow_inside_a_turn_is_survived(root, api, overflow):
    (root / "big.txt").write_text("a line of text\n" * 400)
    steps = play(turn("Read it all.", *[read("big.txt")] * 6))
    async with scripted(root, lambda r: overflow if tokens(r) > 4096 else steps(r), api=api) as (agent, server):
        assert only(Reply, await events_of(agent, "The task.")) == [Reply("Read it all.")]
    assert server.requests[-1].prompt == "The task."
    assert 1 <= sum(tokens(request) > 4096 for request in server.requests) <= 3


async def test_an_overflow_in_unknown_words_is_met_by_sending_less(root, api):
    (root / "big.txt").write_text("a line of text\n" * 400)
    steps = play(turn("Read it all.", *[read("big.txt")] * 6))
    overflow = Fault(400, message="Die Eingabe passt nicht.")
    async with scripted(root, lambda r: overflow if tokens(r) > 4096 else steps(r), api=api) as (agent, server):
        assert only(Reply, await events_of(agent, "The task.")) == [Reply("Read it all.")]
    assert server.requests[-1].prompt == "The task." and max(map(tokens, server.requests)) > 4096


async def test_instructions_that_can_never_fit_stop_the_calls(root):
    async with scripted(root, lambda _: OVERFLOWS[1]) as (agent, server):
        with pytest.raises(AgentError, match="does not fit") as caught:
            await events_of(agent, instructions="rule " * 9000)
    assert caught.value.fatal
    assert len(server.requests) < 5


sizes = st.integers(0, 20_000)


@given(st.lists(st.tuples(sizes, st.lists(sizes, min_size=1, max_size=6)), min_size=1, max_size=5), sizes)
def test_fitting_reaches_the_room_and_keeps_the_newest_step(turns, extra):
    conversation, room = Conversation(), 3400 + extra
    for prompt, results in turns:
        steps = conversation.begin("Task." + "p" * prompt).steps
        steps += [Step("m", [{}], [Call("id", "shell", "{}", "r" * size)]) for size in results]
    newest = steps[-1]
    conversation.fit(room)
    assert conversation.size <= room
    assert conversation.turns[-1].steps[-1] is newest
    assert conversation.turns[-1].prompt.startswith("Task.")
