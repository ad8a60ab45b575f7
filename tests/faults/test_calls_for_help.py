"""Each call for help is sent once, also across restarts."""

import pytest

from support.scripts import Fault, ScriptedServer, play, turn, write
from support.worker import FIXED, Worker, configure, shop, wait_for, working

SOLVE = turn("DONE", write("cart.py", FIXED))
STEP = turn("Going on.", write("part.py", "n = 1\n"))


@pytest.mark.parametrize(
    ("kind", "turns", "setting"),
    [
        ("finished", [SOLVE], ""),
        ("parked\nsummary", ["I will do it."] * 4, ""),
        ("question\nsummary", ["NEEDS_HUMAN: which currency?"], ""),
        ("limit", [STEP], "day_turns = 1"),
        ("error", [Fault(401)], ""),
    ],
)
def test_each_is_sent_once(root, tmp_path, kind, turns, setting):
    shop(root)
    configure(f'notify_command = "printenv UNSTALL_KIND >> {tmp_path}/told"\n{setting}')
    with ScriptedServer(play(*turns, *turns)) as server:
        for _ in range(2):
            with Worker(root, server.url, "--until-done") as worker:
                worker.wait()
    assert (tmp_path / "told").read_text() == f"{kind}\n"


def test_a_long_outage_is_told(root, tmp_path):
    shop(root)
    configure(f'notify_command = "cat >> {tmp_path}/told"')
    with working(root, Fault(429, headers={"retry-after": "7200"})):
        assert "keeps trying" in wait_for(lambda: (tmp_path / "told").exists() and (tmp_path / "told").read_text())


def test_a_failure_to_send_is_shown_and_stops_nothing(root, tmp_path):
    shop(root, "- [ ] Choose a currency\n- [ ] Write the parts\n")
    configure('notify_command = "echo no route >&2; exit 1"\ntask_turns = 1000')

    def steps(request):
        return turn("Going on.", write("part.py", f"n = {len(worker.server.requests)}\n"))

    with working(root, "NEEDS_HUMAN: which currency?", then=steps) as worker:
        while not any("no route" in warning for warning in worker.next_turn()["warnings"]):
            pass
        assert worker.next_turn()["verdict"] == "progress"
