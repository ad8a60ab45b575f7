import asyncio
import json
import os
import shlex
import subprocess
import sys
import time
from contextlib import aclosing

import pytest

from support.agents import events_of
from support.outside import opened, python
from support.processes import is_alive, pid_in
from support.validation_loop import CODE, assert_caught_and_verified, prepare
from unstall.agents.base import AgentError, Reply, TurnRequest, UsageLimit
from unstall.errors import UnstallError

DAEMON = python("-c", "import subprocess as s; print(s.Popen(['sleep', '600'], start_new_session=True).pid)")


async def script(root, text):
    return await opened(root, agent="command", command=f"sh -c {shlex.quote(text)}")


async def test_the_prompt_goes_in_and_the_reply_comes_out(root):
    agent = await opened(root, agent="command", command="cat")
    prompt = "$(touch ran) é " + "x" * 500_000
    assert (await events_of(agent, prompt))[-1] == Reply(prompt)
    assert agent.capabilities.calls == "hidden"
    assert not list(root.iterdir())


async def test_a_program_need_not_read_its_prompt_or_print_utf8(root):
    agent = await script(root, r"printf 'caf\351'")
    assert (await events_of(agent, "x" * 500_000))[-1] == Reply("caf\ufffd")


async def test_a_flood_keeps_its_end(root):
    agent = await opened(root, agent="command", command=python("-c", "print('x' * 5_000_000); print('DONE')"))
    reply = (await events_of(agent))[-1].text
    assert reply.endswith("x\nDONE")
    assert len(reply) <= 2**20


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("echo DONE; echo no key >&2; exit 3", "code 3: no key"),
        ("echo oh; exit 1", "1: oh"),
        ("kill -9 $$", "signal 9"),
    ],
)
async def test_a_failure_is_an_error_with_its_last_words(root, text, said):
    with pytest.raises(AgentError, match=said):
        await events_of(await script(root, text))


@pytest.mark.parametrize("how", ["", "; exit 1", " >&2", " >&2; exit 1"])
async def test_a_usage_limit_is_known_however_it_is_printed(root, how):
    with pytest.raises(UsageLimit) as caught:
        await events_of(await script(root, f"echo 'Usage limit reached. It resets in 3 hours.'{how}"))
    assert caught.value.resets_at > time.time() + 10_000


async def test_the_reply_is_told_though_the_program_hangs(root):
    agent = await script(root, "echo Made it.; printf DONE; sleep 600")
    async with aclosing(agent.run(TurnRequest(""))) as events:
        while await anext(events) != Reply("Made it.\nDONE"):
            pass


async def test_the_program_is_told_which_tools_it_should_use(root):
    agent = await script(root, "echo $UNSTALL_TOOLS")
    assert (await events_of(agent, aside=True, tools="read"))[-1] == Reply("read")


async def test_a_daemon_neither_holds_the_turn_open_nor_outlives_it(root):
    reply = (await events_of(await script(root, DAEMON)))[-1]
    assert not is_alive(reply.text)


async def test_cancelling_ends_every_process(root):
    agent = await script(root, f"{DAEMON} > daemon; echo $$ > own; sleep 600")
    turn = asyncio.create_task(events_of(agent))
    own = await asyncio.to_thread(pid_in, root / "own")
    turn.cancel()
    await asyncio.wait([turn])
    assert not is_alive(own)
    assert not is_alive(pid_in(root / "daemon"))


async def test_closing_the_events_ends_the_program(root):
    events = (await script(root, "echo $$; sleep 600")).run(TurnRequest(""))
    pid = (await anext(events)).text
    await events.aclose()
    assert not is_alive(pid)


@pytest.mark.parametrize(
    ("command", "said"), [("", "No program"), ("no-such-agent -x", "`no-such-agent`"), ("a '", "quot")]
)
async def test_a_bad_command_is_one_sentence(root, command, said):
    with pytest.raises(UnstallError, match=said):
        await opened(root, agent="command", command=command)


def test_the_worker_catches_the_loop_of_a_plain_program(root, tmp_path):
    prepare(root, project := tmp_path / "project")
    (tmp_path / "code").write_text(CODE)
    agent = "if grep -q automated; then cp ../code ../project/text.py; echo DONE; else echo Confirmed. >> TASKS.md; fi"
    flags = ("--agent=command", f"--command=sh -c {shlex.quote(agent)}", f"--project={project}", "--sandbox=off")
    done = subprocess.run(
        [sys.executable, "-m", "unstall", "run", root, *flags, "--until-done", "--max-turns=4", "--json"],
        env=os.environ | {"PATH": f"{os.path.dirname(sys.executable)}:{os.environ['PATH']}"},
        capture_output=True,
    )
    events = map(json.loads, done.stdout.splitlines())
    assert_caught_and_verified(done.returncode, [event for event in events if event["event"] == "turn"], project)
