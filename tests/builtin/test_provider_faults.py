import json
import socket
import time
from email.utils import formatdate

import pytest
from hypothesis import given
from hypothesis import strategies as st

from support.agents import events_of, only
from support.builtin import opened, scripted
from support.providers import chunk, error, events_until_failure, failed, in_order, stream
from support.scripts import Answer, Fault, ScriptedServer, play, shell, turn, write
from unstall.agents.base import AgentError, Notice, Outage, Refused, Reply, Spent, UsageLimit
from unstall.agents.builtin import model
from unstall.agents.builtin.faults import explain
from unstall.errors import UnstallError


@pytest.fixture(autouse=True)
def waits(monkeypatch):
    """The seconds that the agent would have waited before each retry."""
    asked = []

    async def sleep(seconds):
        asked.append(seconds)

    monkeypatch.setattr(model, "sleep", sleep)
    return asked


async def failure(agent, prompt="Do the task."):
    return (await events_until_failure(agent, prompt))[1]


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        (Fault(401, "invalid_api_key"), "OPENAI_API_KEY"),
        (Fault(400, body='[{"error": {"code": 400, "message": "API key not valid."}}]'), "OPENAI_API_KEY"),
        (Fault(429, "insufficient_quota"), "out of credit"),
        (Fault(429, "project_spend_limit_exceeded"), "out of credit"),
        (Fault(400, message="Your credit balance is too low."), "out of credit"),
        (Fault(402), "out of credit"),
        (Fault(200, body='{"error": {"code": 402, "message": "No funds."}}'), "out of credit"),
        (Answer(end="error", code="insufficient_quota"), "out of credit"),
        (Fault(403), "refused access"),
        (Fault(404, "model_not_found"), "--model"),
        (error(400, "The 'gpt-5.4' model is not supported when using Codex with a ChatGPT account."), "--model"),
    ],
)
async def test_what_waiting_cannot_fix_is_one_sentence_and_one_request(root, api, fault, words):
    async with scripted(root, lambda _: fault, api=api) as (agent, server):
        raised = await failure(agent)
    assert raised.fatal and words in str(raised) and len(server.requests) == 1


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        (Fault(429, "rate_limit_exceeded"), "limiting the rate"),
        (error(429, "Too many tokens, please wait."), "limiting the rate"),
        (error(429, "Rate limit reached: Limit 30000, Used 29500, Requested 1000."), "limiting the rate"),
        (stream({"error": {"code": "429", "message": "Over the token limit of your tier."}}), "limiting the rate"),
        (Fault(500), "HTTP 500"),
        (Fault(502, body="<html>\n\x1b[2JBad gateway</html>"), "Bad gateway"),
        (Fault(200, headers={"content-type": "text/html"}, body="<html>A web page</html>"), "ended before"),
        (stream({"error": {"code": 502, "message": "Provider returned error"}}), "Provider returned error"),
    ],
)
async def test_an_outage_is_retried_with_back_off_and_costs_nothing(root, api, waits, fault, words):
    async with scripted(root, lambda _: fault, api=api) as (agent, server):
        events, raised = await events_until_failure(agent)
    assert isinstance(raised, Outage) and words in str(raised) and str(raised).isprintable()
    assert waits == [0.5, 1, 2, 4] and len(server.requests) == 5 and not only(Spent, events)


async def test_a_brief_outage_inside_a_stream_is_waited_out_for_as_long_as_it_says(root, waits):
    limit = failed("rate_limit_exceeded", "Rate limit reached. Please try again in 11.5s. See the docs.")
    async with scripted(root, in_order(failed("server_error"), limit, Answer("Hi.")), api="responses") as (agent, _):
        events = await events_of(agent)
    assert only(Reply, events) == [Reply("Hi.")] and len(only(Spent, events)) == 1 and waits == [0.5, 11.5]


@pytest.mark.parametrize(
    ("words", "seconds"),
    [("try again in 799ms.", 0.799), ("try again in 6m0.5s", 360.5), ("retry after 20 seconds", 20), ("later", None)],
)
def test_a_wait_is_read_from_words(words, seconds):
    assert explain("server", "model", {"message": f"Please {words}"}, 429).retry_after == pytest.approx(seconds)


async def test_a_long_wait_is_left_to_the_worker(root, waits):
    asked = ["70", formatdate(time.time() + 3600, usegmt=True), "1e99"]
    async with scripted(root, play(*(Fault(429, headers={"retry-after": wait}) for wait in asked))) as (agent, server):
        seconds, date, endless = [(await failure(agent)).retry_after for _ in asked]
    assert (seconds, endless, waits) == (70, 86400, [])
    assert 3000 < date <= 3600
    assert server.requests[-1].earlier == ()


async def test_a_subscriptions_limit_gives_its_reset_time(root):
    limit = error(429, "The usage limit has been reached", type="usage_limit_reached", resets_at=1893456000)
    async with scripted(root, lambda _: limit) as (agent, server):
        raised = await failure(agent)
    assert isinstance(raised, UsageLimit) and raised.resets_at == 1893456000 and len(server.requests) == 1


def test_a_spend_limit_that_lifts_by_itself_is_waited_for():
    message = "You have reached your specified API usage limits. You will regain access on the 1st."
    assert isinstance(explain("server", "model", {"message": message}, 400), UsageLimit)


WHY = {"detailed_explanation": "It might delete data."}


@pytest.mark.parametrize(
    ("api", "stop", "words"),
    [
        ("responses", failed("misalignment_policy_violation", misalignment=WHY), "might delete data"),
        ("responses", error(403, "Stopped.", code="misalignment_policy_violation", misalignment=WHY), "delete data"),
        ("responses", stream({"type": "error", "code": "cyber_policy", "message": "Too risky."}), "Too risky"),
        ("responses", failed("bio_policy", "Too risky."), "Too risky"),
        ("chat", error(400, "Against the rules.", code="invalid_prompt"), "Against the rules"),
        ("chat", error(400, "The prompt was filtered.", code="content_filter"), "was filtered"),
        ("chat", error(400, "Content Exists Risk", code="invalid_request_error"), "Exists Risk"),
        ("chat", error(403, "Your input was flagged for violence.", code=403), "for violence"),
        ("chat", stream(chunk({"content": "Well"}, "content_filter")), "content_filter"),
    ],
)
async def test_a_safety_stop_is_never_sent_again(root, api, stop, words):
    async with scripted(root, play(turn(stop, shell("true"))), api=api) as (agent, server):
        raised = await failure(agent)
        assert not agent.has_context
    assert isinstance(raised, Refused) and not raised.fatal and words in str(raised) and len(server.requests) == 2


async def test_an_unexplained_rejection_is_the_tasks_only_if_other_prompts_are_taken(root, api):
    async with scripted(root, lambda r: Fault(400) if "odd" in r.prompt else Answer("Hi."), api=api) as (agent, _):
        assert isinstance(await failure(agent, "An odd task."), Refused)
    async with scripted(root, lambda _: Fault(400), api=api) as (agent, server):
        assert (await failure(agent)).fatal and len(server.requests) == 2


@pytest.mark.parametrize("end", ["close", "drop", "error"])
async def test_a_broken_stream_is_counted_and_asked_for_again_with_no_call_run_twice(root, api, end):
    broken = Answer("Half", (write("half.py", ""),), end=end)
    script = play(turn("Recovered.", shell("echo ran >> log"), broken))
    async with scripted(root, script, api=api) as (agent, server):
        events = await events_of(agent)
    assert only(Reply, events) == [Reply("Recovered.")]
    assert [path.name for path in root.iterdir()] == ["log"]
    assert (root / "log").read_text() == "ran\n"
    assert server.requests[-1].since == server.requests[-2].since
    assert [bool(spent.usage.input) for spent in only(Spent, events)] == [True] * 3


@pytest.mark.parametrize(("end", "requests"), [("drop", 5), ("silence", 1)])
async def test_a_stream_that_always_breaks_after_paid_output_is_no_outage(root, api, end, requests):
    async with scripted(root, lambda _: Answer("Half of it", end=end), api=api, silence_seconds=1) as (agent, _):
        events, raised = await events_until_failure(agent)
    assert not isinstance(raised, Outage) and not raised.fatal and len(only(Spent, events)) == requests


async def test_an_endless_stream_is_cut_and_counted(root):
    async with scripted(root, lambda _: stream(*[chunk({"content": "word " * 20_000})] * 25)) as (agent, server):
        events, raised = await events_until_failure(agent)
    assert "without end" in str(raised) and len(server.requests) == 1
    assert only(Spent, events)[0].usage.output > 500_000


async def test_a_reply_that_the_cap_cuts_off_is_asked_for_again_with_a_larger_one(root, api):
    def thinker(request):
        cap = request.body.get("max_tokens") or request.body["max_output_tokens"]
        return Answer("Hi.") if cap > 20_000 else Answer(end="length")

    async with scripted(root, thinker, api=api) as (agent, server):
        assert only(Reply, await events_of(agent)) == only(Reply, await events_of(agent)) == [Reply("Hi.")]
    assert len(server.requests) == 3


async def test_the_persons_own_cap_holds_and_a_cut_reply_is_an_error(root, api):
    cut_call = Answer(calls=(shell("true"),), end="length")
    script = play(Answer("I will now", end="length"), turn("Hi.", cut_call))
    async with scripted(root, script, api=api, max_output_tokens=50) as (agent, _):
        assert "max_output_tokens" in str(await failure(agent))
        assert "cut off" in only(Notice, await events_of(agent))[0].text


@pytest.mark.parametrize(
    "nonsense",
    [
        Fault(200, headers={"content-type": "text/event-stream"}, body="data: {not json\n\n"),
        Fault(200, body="<html>"),
        stream({"choices": "many"}),
        stream(chunk({"content": 7}, "stop")),
        stream(chunk({"tool_calls": [{"function": {"name": ["shell"]}}]}, "stop")),
    ],
)
async def test_nonsense_is_an_error(root, nonsense):
    async with scripted(root, lambda _: nonsense) as (agent, _):
        raised = await failure(agent)
    assert "cannot be read" in str(raised) and not raised.fatal


names = st.sampled_from(["error", "message", "code", "type", "param", "metadata", "raw", "misalignment", "n_ctx"])
leaves = st.none() | st.floats() | st.integers() | st.text() | st.sampled_from(["try again in 9h", "context size"])


@given(st.recursive(leaves, lambda inner: st.lists(inner) | st.dictionaries(names, inner)), st.integers(0, 599))
def test_any_error_body_becomes_one_printable_line(body, status):
    explained = explain("server", "model", json.loads(json.dumps(body)), status)
    assert isinstance(explained, AgentError) and "\n" not in str(explained)


async def test_a_server_that_never_starts_its_answer_times_out(root):
    async with scripted(root, play(Answer(delay=60)), silence_seconds=0.1) as (agent, _):
        raised = await failure(agent)
    assert isinstance(raised, Outage) and "sent nothing" in str(raised)


async def test_a_proxys_error_page_is_waited_out_once_the_server_has_answered(root):
    page = Fault(404, body="<html>The tunnel is offline</html>")
    async with scripted(root, play(page, "Hi.", page, "Back.")) as (agent, _):
        assert (await failure(agent)).fatal
        await events_of(agent)
        assert only(Reply, await events_of(agent)) == [Reply("Back.")]


async def test_a_rejected_conversation_is_dropped(root, api):
    async with scripted(root, lambda request: Fault(400) if request.earlier else Answer("Hi."), api=api) as (agent, _):
        await events_of(agent)
        assert only(Reply, await events_of(agent)) == [Reply("Hi.")]


async def test_a_server_that_is_not_up_yet_is_waited_for(root):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    async with opened(root, base_url=f"http://me:hunter2@127.0.0.1:{port}/v1", model="scripted") as agent:
        raised = await failure(agent)
        assert isinstance(raised, Outage) and "Nothing is listening" in str(raised) and "hunter2" not in str(raised)
        with ScriptedServer(play("Hi."), port):
            assert only(Reply, await events_of(agent)) == [Reply("Hi.")]


@pytest.mark.parametrize(
    ("key", "url", "words"),
    [
        (" ", "", "Set OPENAI_API_KEY"),
        ("sk-…", "http://127.0.0.1:9/v1", "Copy it again"),
        ("k", "localhost:9", "not an address"),
        ("k", "http://localhost:port", "not an address"),
    ],
)
async def test_a_bad_set_up_is_refused_before_any_request(root, monkeypatch, key, url, words):
    monkeypatch.setenv("OPENAI_API_KEY", key)
    with pytest.raises(UnstallError, match=words):
        async with opened(root, base_url=url):
            pass
