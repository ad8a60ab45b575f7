"""What a provider can do wrong."""

import socket

import pytest

from support.scripts import Answer, Call, Fault, ScriptedServer, play, shell, turn, write
from support.worker import FIXED, Worker, configure, run, shop, working

SOLVE = turn("DONE", write("cart.py", FIXED))
AT_ONCE = {"retry-after": "0"}
both_apis = pytest.mark.parametrize("api", ["chat", "responses"])


@pytest.fixture(autouse=True)
def workspace(root):
    shop(root)


def test_limits_and_outages_never_move_the_meter(root):
    faults = [Fault(429, headers=AT_ONCE), Fault(503, headers=AT_ONCE), Fault(502, headers=AT_ONCE, body="<html>")]
    worker = run(root, "I will start on it.", *faults, SOLVE)
    assert worker.verdicts == ["talk", "done"] and worker.code == 0
    assert len(worker.server.requests) == 6


def test_retry_after_is_honoured_and_shown(root):
    with working(root, Fault(429, headers={"retry-after": "900"}), SOLVE) as worker:
        failed, waiting = worker.next_turn(), worker.next(state="waiting")
    assert waiting["next_beat"] >= failed["ended"] + 900 and "limiting the rate" in waiting["note"]
    assert len(worker.server.requests) == 1


def test_a_server_that_is_not_up_yet_is_tried_less_and_less_often_until_it_is(root):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with Worker(root, f"http://127.0.0.1:{port}/v1", "--until-done") as worker:
        first = worker.next_turn()
        second, waiting = worker.next_turn(), worker.next(state="waiting")
        with ScriptedServer(play(SOLVE), port):
            assert worker.wait() == 0
    assert second["started"] >= first["ended"] + 1 and waiting["next_beat"] >= second["ended"] + 2
    assert "Nothing is listening" in waiting["note"] and worker.verdicts[-1] == "done"


@pytest.mark.parametrize(
    ("fault", "words"), [(Fault(401), "refused the key"), (Fault(429, "insufficient_quota"), "out of credit")]
)
def test_a_bad_key_or_an_empty_account_stops_the_calls(root, fault, words):
    with working(root, then=fault) as worker:
        assert worker.wait() == 1
    assert words in worker.errors and len(worker.server.requests) == 1 and worker.status.state == "failed"


@both_apis
def test_a_silent_stream_runs_no_tool_twice(root, api):
    configure("silence_seconds = 2")
    broken = Answer(calls=(shell("echo broken >> ran"),), end="silence")
    worker = run(root, turn(broken, shell("echo whole >> ran")), SOLVE, flags=("--api", api))
    assert worker.verdicts == ["error", "done"] and worker.turns[0]["meter"] == 0
    assert (root / "ran").read_text() == "whole\n"


@both_apis
def test_an_overflow_and_malformed_arguments_are_survived_in_the_turn(root, api):
    overflow = Fault(400, "context_length_exceeded")
    steps = shell("echo once >> ran; seq 9000"), overflow, Call("write_file", '{"path": "cart'), write("cart.py", FIXED)
    worker = run(root, turn("DONE", *steps), flags=("--api", api))
    assert worker.verdicts == ["done"] and (root / "ran").read_text() == "once\n"
