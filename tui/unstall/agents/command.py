"""Any program as an agent: the prompt on standard input, and the reply on standard output."""

import os
from collections.abc import AsyncGenerator

from unstall.agents.base import Agent, Capabilities, Event, Reply, Said, TurnRequest
from unstall.agents.program import find_program, running
from unstall.agents.registry import Setup

_REPLY_KEPT = 2**20  # the end, where the report lines are


class CommandAgent:
    has_context = False

    def __init__(self, argv: list[str], setup: Setup) -> None:
        self._argv = argv
        self._setup = setup
        self.capabilities = Capabilities(os.path.basename(argv[0]), calls="hidden", billed=False)

    async def run(self, request: TurnRequest) -> AsyncGenerator[Event, None]:
        reply = bytearray()
        async with running(self._argv, self._setup.layout.root, self._setup.folder, request.prompt) as program:
            while line := (await program.line())[-_REPLY_KEPT:]:
                reply += line
                del reply[:-_REPLY_KEPT]
                yield Said(line.decode(errors="replace"))
            if await program.wait():
                raise program.failure(reply[-1000:].decode(errors="replace"))
        yield Reply(reply.decode(errors="replace").strip())

    def forget_turn(self) -> None:
        """Each turn is a new process, so there is nothing to forget."""

    def forget_all(self) -> None:
        """As `forget_turn`."""

    async def close(self) -> None:
        """No process outlives its turn."""


async def open_agent(setup: Setup) -> Agent:
    advice = "give `--command` a program that reads a prompt on standard input"
    return CommandAgent(find_program(setup.settings.command, advice), setup)
