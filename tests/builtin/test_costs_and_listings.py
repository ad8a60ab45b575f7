"""What a server says of its models, and what a response is taken to cost."""

from contextlib import asynccontextmanager

import pytest

from support.agents import events_of, only
from support.builtin import opened, scripted
from support.providers import ServerWithPages, chunk, error, in_order, stream
from support.scripts import Answer
from unstall.agents.base import Notice, Spending, Spent
from unstall.doctor.tool_calls import try_tool_calls
from unstall.prices import priced
from unstall.records import Usage
from unstall.settings import Settings

MODEL = "deepseek-r1"  # it has a list price
LLAMA_CPP = {"id": "weights.gguf", "owned_by": "llamacpp", "meta": {"n_ctx": 8192, "n_ctx_train": 65536}}


@asynccontextmanager
async def listing(root, entry, pages=None, **options):
    with ServerWithPages(lambda _: Answer("Hi."), {"/v1/models": {"data": [entry]}, **(pages or {})}) as server:
        async with opened(root, base_url=server.url, model=MODEL, **options) as agent:
            yield agent, server


async def cost_of_a_turn(agent):
    return sum(priced(spent.usage, spent.model).cost for spent in only(Spent, await events_of(agent)))


@pytest.mark.parametrize(
    ("entry", "window", "is_free"),
    [
        (LLAMA_CPP, 8192, True),
        ({"id": MODEL, "owned_by": "vllm", "max_model_len": 16384}, 16384, True),
        ({"id": MODEL, "context_length": 1_000_000}, 128_000, False),
        ({"id": MODEL, "owned_by": "openai"}, 32_000, False),  # a gateway on this machine
        ({"id": MODEL, "context_length": "wide", "meta": [], "owned_by": {}}, 32_000, False),
    ],
)
async def test_the_window_and_the_price_follow_the_servers_list(root, entry, window, is_free):
    async with listing(root, entry) as (agent, _):
        assert agent.capabilities.window == window
        assert (await cost_of_a_turn(agent) == 0) == is_free != agent.capabilities.billed


async def test_a_setting_cannot_widen_the_servers_window(root):
    async with listing(root, LLAMA_CPP, context_window=50_000) as (agent, server):
        await events_of(agent)
    assert agent.capabilities.window == 8192 and server.requests[0].body["max_tokens"] == 1024


async def test_a_window_that_other_clients_have_filled_is_waited_for_and_not_lowered(root):
    async with listing(root, LLAMA_CPP) as (agent, server):
        server.script = in_order(error(500, "Context size has been exceeded."), Answer("Hi."))
        await events_of(agent)
    assert agent.capabilities.window == 8192


@pytest.mark.parametrize("is_cloud", [False, True])
async def test_ollama_is_asked_once_it_has_loaded_the_model(root, is_cloud):
    running = []

    def load():
        running.extend([] if is_cloud else [{"name": f"{MODEL}:latest", "context_length": 4096}])
        return {"done_reason": "load"}

    pages = {"/api/ps": {"models": running}, "/api/generate": load}
    async with listing(root, {"id": f"{MODEL}:latest", "owned_by": "library"}, pages) as (agent, _):
        assert not running
        assert (await cost_of_a_turn(agent) > 0) == is_cloud
        assert agent.capabilities.window == (32_000 if is_cloud else 4096)
        notices = only(Notice, await events_of(agent, instructions="rule " * 5000))
        assert any("may be cut" in notice.text for notice in notices) != is_cloud


@pytest.mark.parametrize(
    ("reported", "usage"),
    [
        ({"cost": 3}, Usage(100, 0, 5, 3)),
        ({"cost": 1, "is_byok": True, "cost_details": {"upstream_inference_cost": 19}}, Usage(100, 0, 5, 20)),
        ({"cost": 1, "cost_details": {"upstream_inference_cost": 1}}, Usage(100, 0, 5, 1)),
        ({"total_tokens": 400}, Usage(100, 0, 300)),
        ({"prompt_tokens_details": {"cached_tokens": 60, "cache_write_tokens": 30}}, Usage(100, 60, 5, None, 30)),
        ({"cost": float("nan"), "completion_tokens": -1, "prompt_tokens_details": "none"}, Usage(100, 0, 0)),
    ],
)
async def test_the_servers_own_figures_count(root, reported, usage):
    reported = {"prompt_tokens": 100, "completion_tokens": 5} | reported
    async with scripted(root, lambda _: stream(chunk({"content": "Hi."}, "stop", usage=reported))) as (agent, _):
        assert only(Spent, await events_of(agent)) == [Spent(usage, "scripted")]


async def test_a_cut_stream_is_priced_at_the_gateways_last_rate(root):
    whole = stream(chunk({"content": "Hi."}, "stop", usage={"prompt_tokens": 990, "completion_tokens": 10, "cost": 1}))
    cut = stream(*[chunk({"content": "word " * 1000})] * 3)
    async with scripted(root, in_order(whole, cut, whole)) as (agent, _):
        await events_of(agent)
        events = await events_of(agent)
    estimates = [event.usage.output for event in only(Spending, events) if event.usage.output]
    assert len(estimates) == 3 and estimates == sorted(estimates)
    usage = only(Spent, events)[0].usage
    assert usage.output > 3000 and usage.cost == pytest.approx((usage.input + usage.output) / 1000)


def test_a_cache_write_costs_more_and_a_free_model_nothing():
    plain, written = (priced(Usage(100_000, cache_written=count), "gpt-5.6-terra").cost for count in (0, 100_000))
    assert written == pytest.approx(1.25 * plain)
    assert priced(Usage(1000), f"deepseek/{MODEL}:free").cost == 0


@pytest.mark.parametrize(
    ("parameters", "edits", "has_tools"),
    [(3_075_098_624, "auto", False), (3_075_098_624, "tools", True), (8e9, "auto", True), (70e9, "auto", True)],
)
async def test_a_small_model_is_sent_no_tools(root, parameters, edits, has_tools):
    async with listing(root, LLAMA_CPP | {"meta": {"n_ctx": 8192, "n_params": parameters}}, edits=edits) as (
        agent,
        server,
    ):
        assert agent.capabilities.edits_as_text != has_tools
        await events_of(agent)
    assert ("tools" in server.requests[0].body) == has_tools


@pytest.mark.parametrize(("size", "is_small"), [("3.2B", True), ("494.03M", True), ("4.3B", False), ("8x7B", False)])
async def test_ollama_gives_a_models_size_in_words(root, size, is_small):
    running = [{"name": MODEL, "context_length": 4096, "details": {"parameter_size": size}}]
    async with listing(root, {"id": MODEL, "owned_by": "library"}, {"/api/ps": {"models": running}}) as (agent, _):
        assert agent.capabilities.edits_as_text == is_small


async def test_doctor_spends_nothing_on_the_calls_of_a_small_model(root):
    async with listing(root, LLAMA_CPP | {"meta": {"n_ctx": 8192, "n_params": 1e9}}) as (_, server):
        finding = await try_tool_calls(Settings(base_url=server.url, model=MODEL))
    assert "plain text" in finding.text and not server.requests
