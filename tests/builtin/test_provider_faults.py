import socket
import time
from email.utils import formatdate

import pytest

from support.agents import events_of, only
from support.builtin import opened, scripted
from support.scripts import Answer, Fault, ScriptedServer, play, shell, turn, write
from unstall.agents.base import AgentError, Reply
from unstall.errors import UnstallError


async def failure(agent):
    with pytest.raises(AgentError) as caught:
        await events_of(agent)
    return caught.value


@pytest.mark.parametrize(
    ("fault", "fatal", "words"),
    [
        (Fault(401, "invalid_api_key"), True, "OPENAI_API_KEY"),
        (Fault(429, "insufficient_quota"), True, "out of credit"),
        (Fault(429, "project_spend_limit_exceeded"), True, "out of credit"),
        (Fault(402), True, "out of credit"),
        (Fault(403), True, "refused access"),
        (Fault(404, "model_not_found"), True, "--model"),
        (Fault(400, message="Unsupported parameter"), True, "Unsupported parameter"),
        (Fault(429, "rate_limit_exceeded"), False, "limiting the rate"),
        (Fault(500), False, "HTTP 500"),
        (Fault(502, body="<html>\n\x1b[2JBad gateway</html>"), False, "Bad gateway"),
        (Fault(200, body="<html>A web page</html>"), False, "ended before"),
        (Fault(200, body="data: {not json\n\n"), False, "cannot be read"),
        (Answer(end="error"), False, "Scripted fault"),
        (Answer(end="error", code="insufficient_quota"), True, "out of credit"),
        (Answer(end="length"), False, "max_output_tokens"),
    ],
)
async def test_each_fault_is_one_sentence_and_one_request(root, api, fault, fatal, words):
    async with scripted(root, play(fault), api=api) as (agent, server):
        error = await failure(agent)
    assert (error.fatal, len(server.requests)) == (fatal, 1)
    assert words in str(error)
    assert str(error).isprintable()


async def test_retry_after_is_passed_on(root):
    waits = ["7", formatdate(time.time() + 3600, usegmt=True), "soon", "1e99"]
    async with scripted(root, play(*(Fault(429, headers={"retry-after": wait}) for wait in waits))) as (agent, server):
        seconds, date, nonsense, endless = [(await failure(agent)).retry_after for _ in waits]
    assert (seconds, nonsense, endless) == (7, None, 86400)
    assert 3000 < date <= 3600
    assert server.requests[-1].earlier == ()


@pytest.mark.parametrize("end", ["close", "drop", "silence", "error"])
async def test_a_broken_stream_runs_none_of_its_calls_and_repeats_none(root, api, end):
    broken = Answer("Half", (write("half.py", ""),), end=end)
    script = play(turn(broken, shell("echo ran >> log")), "Recovered.")
    async with scripted(root, script, api=api, silence_seconds=1 if end == "silence" else 60) as (agent, server):
        assert not (await failure(agent)).fatal
        assert only(Reply, await events_of(agent)) == [Reply("Recovered.")]
    assert [path.name for path in root.iterdir()] == ["log"]
    assert (root / "log").read_text() == "ran\n"
    assert [message.role for message in server.requests[-1].earlier] == ["user", "assistant", "tool"]


async def test_a_server_that_never_starts_its_answer_times_out(root):
    async with scripted(root, play(Answer(delay=60)), silence_seconds=0.1) as (agent, _):
        assert "sent nothing" in str(await failure(agent))


async def test_a_proxys_error_page_is_waited_out_once_the_server_has_answered(root):
    page = Fault(404, body="<html>The tunnel is offline</html>")
    async with scripted(root, play(page, "Hi.", page)) as (agent, _):
        assert (await failure(agent)).fatal
        await events_of(agent)
        assert not (await failure(agent)).fatal


async def test_a_rejected_conversation_is_dropped(root, api):
    async with scripted(root, lambda request: Fault(400) if request.earlier else Answer("Hi."), api=api) as (agent, _):
        await events_of(agent)
        assert not (await failure(agent)).fatal
        assert only(Reply, await events_of(agent)) == [Reply("Hi.")]


async def test_a_refused_connection_is_fatal_until_the_server_has_answered(root):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    async with opened(root, base_url=f"http://me:hunter2@127.0.0.1:{port}/v1") as agent:
        error = await failure(agent)
        assert (error.fatal, "Nothing is listening" in str(error), "hunter2" in str(error)) == (True, True, False)
        with ScriptedServer(play("Hi."), port):
            await events_of(agent)
        assert not any([(await failure(agent)).fatal for _ in range(2)])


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
