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
    Fault(429, "rate_limit_exceeded", "Rate limit reached: Limit 4096, Used 0, Requested 4700."),
    Fault(500, message="Context size has been exceeded."),
    Answer(end="error", code="context_length_exceeded", usage=Usage()),
]


def big_reads(root):
    for name in "abcdef":
        (root / name).write_text("a line of text\n" * 400)
    return map(read, "abcdef")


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
    steps = play(turn("Read it all.", *big_reads(root)))
    async with scripted(root, lambda r: overflow if tokens(r) > 4096 else steps(r), api=api) as (agent, server):
        assert only(Reply, await events_of(agent, "The task.")) == [Reply("Read it all.")]
    assert server.requests[-1].prompt == "The task."
    assert 1 <= sum(tokens(request) > 4096 for request in server.requests) <= 3


async def test_an_overflow_in_unknown_words_is_met_by_sending_less(root, api):
    steps = play(turn("Read it all.", *big_reads(root)))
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


async def test_old_output_is_masked_in_a_few_large_steps(root):
    for number in range(40):
        (root / str(number)).write_text(f"line of file {number}\n" * 200)
    async with scripted(root, play(*(turn("Read.", read(str(number))) for number in range(40)))) as (agent, server):
        for _ in range(40):
            await events_of(agent)
    sent = [request.body["messages"] for request in server.requests]
    assert 2 <= sum(later[: len(earlier)] != earlier for earlier, later in pairwise(sent)) <= 4
    assert sum(message["role"] == "user" for message in sent[-1]) == 40
    assert "line of file 0" not in str(sent[-1]) and "line of file 38" in str(sent[-1])


def test_a_repeated_output_is_sent_again_only_when_the_first_is_gone():
    conversation = Conversation()
    steps = conversation.begin("Task.").steps
    for _ in range(5):
        steps.append(Step("m", [{}], [Call("id", "shell", "{}", "failed\n" * 100)]))
        conversation.shorten_if_repeated(steps[-1].calls[0])
    assert ["failed" in step.calls[0].result for step in steps] == [True, False, False, False, False]
    conversation.mask_old_output(500)
    assert ["failed" in step.calls[0].result for step in steps] == [False, False, True, True, True]


def test_a_command_that_is_run_again_shows_what_differs():
    conversation, failure = Conversation(), "".join(f"line {number} of the traceback\n" for number in range(30))
    steps = conversation.begin("Task.").steps
    for ending in ("2 failed in 0.1s", "1 failed in 0.2s"):
        steps.append(Step("m", [{}], [call := Call("id", "shell", "{}", failure + ending)]))
        conversation.shorten_if_repeated(call)
    assert call.result.split("\n")[1:] == ["[28 lines as when you last ran this]", "line 29 of the traceback", ending]


def test_masking_keeps_the_last_failure_of_the_check():
    conversation = Conversation()
    steps = conversation.begin("Task.").steps
    for news in ("fails:\n" + "old " * 99, "fails:\n" + "new " * 99, *["fails as before."] * 4):
        steps.append(Step("m", [{}], [Call("id", "write_file", "{}", "Wrote a.py.")]))
        steps[-1].calls[0].add_news(news)
    conversation.mask_old_output(500)
    assert ["fails" in step.calls[0].result for step in steps] == [False, *[True] * 5]
