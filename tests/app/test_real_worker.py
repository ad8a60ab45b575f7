"""Keys, all the way through to a real worker. The model is scripted, and the ACP agent replays its messages."""

import json

from support.night import HOSTILE, REFUNDS, TAX, VAT, night
from support.outside import HERE, python, recorded
from support.scripts import turn, write
from support.stage import seated
from support.worker import TASK, Worker, shop
from unstall.journal import client
from unstall.journal.folder import StateFolder
from unstall.journal.inbox import attached
from unstall.journal.status import read_status
from unstall.tasks import TaskFile
from unstall.text import printable


def state(root, task):
    return TaskFile(root / "TASKS.md").read().find(task).state


async def test_a_task_is_read_undone_sent_back_and_accepted(root):
    later = (
        turn("DONE", write("tax.py", "RATE = 21\n")),
        turn("DONE", write("cart.py", "total = lambda prices: sum(prices)\n")),
    )
    with night(root, *later) as worker:
        async with seated(root, (80, 24)) as seat:
            await seat.press("enter")
            await seat.see("in which currency?", "refunds.py (new)", "1 + def refund(order):")
            await seat.press("right")
            await seat.see("Task 2 of 4", f"NAME = '{printable(HOSTILE)}'")

            await seat.press("u", "enter")
            await seat.see("Nothing was undone", "Raise the rate")
            assert (root / "tax.py").read_text().startswith("RATE = 19")

            await seat.press("right", "u", *"It is 21", "enter")
            await seat.until(lambda: (root / "tax.py").read_text() == "RATE = 21\n" and state(root, VAT) == "done")
            await seat.see("+ RATE = 21", "- RATE = 7", "? claimed")

            await seat.press("right", "b", "enter")
            await seat.see("It was not sent back")
            await seat.press("b", *"Use a lambda", "enter")
            await seat.see("─ Tasks ─")  # It was the last one, so the list is back.
            await seat.press("enter")
            await seat.see("+ total = lambda")
            await seat.until(lambda: state(root, TASK) == "done" and seat.monitor.view.labels.get(TASK))
            await seat.press("y")
            await seat.until(lambda: client.task_records(root)[0].accepted)
        prompts = [request.prompt for request in worker.server.requests if request.starts_turn]
    assert ("It is 21" in prompts[4], "Use a lambda" in prompts[5]) == (True, True)


async def test_the_review_needs_no_worker(root):
    with night(root):
        pass
    async with seated(root, (80, 24), attach_only=True) as seat:
        await seat.press("u", "y")
        await seat.until(lambda: not client.task_records(root)[-1].shelved)
        await seat.press("a", *"Euros", "enter")
        await seat.until(lambda: state(root, REFUNDS) != "blocked")
        await seat.press("down", "down", "u", "enter", "up", "u", "enter")  # The later task is out first.
        await seat.until(lambda: not (root / "tax.py").exists())
        await seat.until(lambda: seat.text.count("○ undone  ") >= 2)
    assert "done" not in (state(root, TAX), state(root, VAT))
    assert read_status(StateFolder.of(root)).state == "stopped"


async def test_allow_and_deny_reach_the_agent(root, tmp_path):
    opening = recorded("opencode")[:2]

    def asks(number, command):
        call = {"toolCallId": f"call-{number}", "title": command, "kind": "execute", "rawInput": {"command": command}}
        options = [{"optionId": kind, "kind": kind, "name": kind} for kind in ("allow_once", "reject_once")]
        request = {"sessionId": opening[1]["result"]["sessionId"], "toolCall": call, "options": options}
        return {"id": number, "method": "session/request_permission", "params": request}

    def answers():
        received = map(json.loads, (root / "received").read_text().splitlines())
        return [message["result"]["outcome"]["optionId"] for message in received if "result" in message]

    shop(root)
    (tmp_path / "messages").write_text(
        "\n".join(map(json.dumps, [*opening, asks(1, "make"), asks(2, "git push"), "hang"]))
    )
    agent = (
        "--agent",
        "acp",
        "--model",
        "local/scripted",
        "--command",
        python(HERE / "replay_acp.py", tmp_path / "messages"),
    )
    with attached(StateFolder.of(root)), Worker(root, "http://127.0.0.1:9", *agent) as worker:
        worker.next(state="running")
        async with seated(root) as seat:
            await seat.until(lambda: "make" in seat.monitor.view.status.permission)
            await seat.press("y", "y")
            await seat.until(lambda: "git push" in seat.monitor.view.status.permission)
            await seat.press("n")
            await seat.until(lambda: answers() == ["allow_once", "reject_once"])
