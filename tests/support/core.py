"""The worker's core in this process, around a scripted agent that really writes files and runs commands.

async with Core(root) as core:
    await core.play(turn("DONE", write("a.py", "x = 1\n")))
"""

from contextlib import AsyncExitStack, suppress
from dataclasses import replace

from support.scripts import Answer, turn
from unstall.agents.base import Capabilities, Reply, Spent, Started
from unstall.errors import UnstallError
from unstall.journal import client
from unstall.journal.inbox import Command
from unstall.records import Action, Edit, Turn, Usage
from unstall.tasks import TaskFile
from unstall.worker.main import open_worker


class Crash(BaseException):
    """Among a turn's steps, the worker's death: nothing after it is recorded."""


class ScriptedAgent:
    """A turn's steps are those of `support.scripts.turn`, exceptions to raise, and functions to call."""

    def __init__(self, calls):
        self.capabilities = Capabilities("scripted", calls=calls, takes_instructions=calls == "lockstep")
        self.script = []
        self.review = lambda request: "COMPLETE"
        self.requests = []
        self.reviews = []
        self.remembered = []  # its replies that are still in its context

    @property
    def has_context(self):
        return bool(self.remembered)

    async def open(self, setup):
        self._setup = setup
        return self

    async def run(self, request):
        yield Spent(Usage(input=100, output=10))
        if request.aside:
            self.reviews.append(request)
            yield Reply(self.review(request))
            return
        self.requests.append(request)
        steps = self.script.pop(0)
        for step in steps if isinstance(steps, list) else turn(steps):
            if isinstance(step, BaseException):
                raise step
            if not isinstance(step, Answer):
                await _awaited(step())
            elif step.calls:
                async for event in self._call(*step.calls):
                    if self.capabilities.calls != "hidden":
                        yield event
            else:
                self.remembered.append(step.text)
                yield Reply(step.text)

    async def _call(self, call):
        given, root = call.arguments, self._setup.layout.root
        if call.name == "shell":
            yield Started(action := Action("shell", "shell", given["command"]))
            result = await self._setup.shell.run(given["command"], root, 60)
            yield replace(action, output=result.output, ok=result.exit_code == 0)
        elif call.name == "read_file":
            yield Started(action := Action("read", call.name, given["path"]))
            yield replace(action, output=(root / given["path"]).read_text())
        else:
            path = root / given["path"]
            yield Started(action := Action("write", call.name, given["path"], edits=(Edit(given["path"]),)))
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(
                given["content"] if "content" in given else path.read_text().replace(given["old"], given["new"])
            )
            yield action

    def forget_turn(self):
        del self.remembered[-1:]

    def forget_all(self):
        self.remembered.clear()

    async def close(self):
        self.remembered.clear()


async def _awaited(value):
    return await value if hasattr(value, "__await__") else value


class Core:
    def __init__(self, root, calls="lockstep", **flags):
        self.root = root
        self.agent = ScriptedAgent(calls)
        self.turns = []
        self.idle = None  # why the last step took no turn
        self._flags = {"sandbox": "off", "interval": 0} | flags

    async def __aenter__(self):
        self._stack = AsyncExitStack()
        opened = open_worker(self.root, self._flags, self._hear, self.agent.open)
        self.worker, self.steering = await self._stack.enter_async_context(opened)
        return self

    async def __aexit__(self, *_):
        await self._stack.aclose()

    def _hear(self, news):
        if isinstance(news, Turn):
            self.turns.append(news)

    async def restart(self):
        await self.__aexit__()
        await self.__aenter__()

    async def play(self, *turns):
        """Takes steps until these turns are played or no task is ready. Returns the last turn."""
        self.agent.script, self.idle = list(turns), None
        while self.agent.script and not self.idle:
            try:
                self.idle = await self.worker.step()
            except Crash:
                await self.restart()
        return self.turns[-1] if self.turns else None

    async def why_idle(self):
        return await self.worker.step()

    async def tell(self, verb, **fields):
        """Steers as a person would. Returns what they are told, or raises the refusal."""
        self._commands = getattr(self, "_commands", 0) + 1
        command = Command(verb, id=str(self._commands), **fields)
        await self.steering.obey(command)
        status = self.steering.status.status
        if status.refusal and status.refusal.command == command.id:
            raise UnstallError(status.refusal.why)
        return status.result.text if status.result and status.result.command == command.id else ""

    @property
    def verdicts(self):
        return [each.verdict for each in self.turns]

    @property
    def warnings(self):
        return " ".join(warning for each in self.turns for warning in each.warnings)

    @property
    def prompt(self):
        return self.agent.requests[-1].prompt

    def record(self, words):
        return client.find_record(client.task_records(self.root), words)

    def diff(self, words):
        return client.task_diff(self.root, self.record(words))

    def task(self, text):
        return TaskFile(self.root / "TASKS.md").read().find(text)

    def text(self, name):
        with suppress(FileNotFoundError):
            return (self.root / name).read_text()

    def kept(self, name):
        """Every version of the file that `unstall restore` offers."""
        versions = (each for each in client.kept_versions(self.root) if each.path == name)
        return [client.kept_content(self.root, each.id)[1].decode() for each in versions]
