"""Any program as an agent: the prompt on standard input, and the reply on standard output."""

import codecs
import os
from collections.abc import AsyncGenerator

from unstall.agents.base import Agent, Capabilities, Event, Reply, Said, TurnRequest
from unstall.agents.failures import failure_in_reply
from unstall.agents.program import find_program, running
from unstall.agents.registry import Setup

_REPLY_KEPT = 2**20  # the end, where the report lines are
_QUIET_SECONDS = 0.2


class CommandAgent:
    has_context = False

    def __init__(self, argv: list[str], setup: Setup) -> None:
        self._argv = argv
        self._setup = setup
        self.capabilities = Capabilities(os.path.basename(argv[0]), calls="hidden", billed=False)

    async def run(self, request: TurnRequest) -> AsyncGenerator[Event, None]:
        """Every turn is a conversation of its own. The program is told of `tools`, but cannot be held to it."""
        reply, setup = "", self._setup
        decoder = codecs.getincrementaldecoder("utf-8")(errors="replace")
        environment = {"UNSTALL_TOOLS": request.tools}
        async with running(self._argv, setup.layout.root, setup.folder, request.prompt, environment) as program:
            piece = await program.piece()
            while piece:
                said = decoder.decode(piece)
                reply = (reply + said)[-_REPLY_KEPT:]
                yield Said(said)
                if (piece := await program.piece(_QUIET_SECONDS)) is None:
                    # The reply so far must be known, in case the program hangs after its report.
                    yield Reply(reply.strip())
                    piece = await program.piece()
            reply = (reply + decoder.decode(b"", final=True)).strip()
            if await program.wait():
                raise program.failure(reply)
        if failure := failure_in_reply(program.name, reply or program.stderr):
            raise failure
        yield Reply(reply)

    def forget_turn(self) -> None:
        """Each turn is a new process, so there is nothing to forget."""

    def forget_all(self) -> None:
        """As `forget_turn`."""

    async def close(self) -> None:
        """No process outlives its turn."""


async def open_agent(setup: Setup) -> Agent:
    advice = "give `--command` a program that reads a prompt on standard input"
    return CommandAgent(find_program(setup.settings.command, advice), setup)
