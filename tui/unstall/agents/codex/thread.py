"""A Codex conversation, which is told twice: in what `exec --json` prints, and in its rollout."""

import glob
from collections.abc import Iterator
from dataclasses import replace

from unstall.agents.base import AgentError, Event, Reply, Said, Spent, Started
from unstall.agents.transcripts.base import Began, Ended, Item
from unstall.agents.transcripts.codex_exec import CodexExecReader
from unstall.agents.transcripts.codex_rollout import CodexRolloutReader, sessions_folder
from unstall.agents.transcripts.following import LineFile
from unstall.records import Action
from unstall.text import one_line


class Thread:
    """One conversation. Its rollout has what is not printed: denied calls, the model, and usage as it grows."""

    def __init__(self) -> None:
        self.output = CodexExecReader()
        self.rollout = CodexRolloutReader()
        self._file: LineFile | None = None

    @property
    def id(self) -> str:
        return self.output.thread

    def logged(self) -> Iterator[Item]:
        """What the rollout has gained since the last call."""
        if self.id and not self._file:
            paths = sessions_folder().glob(f"*/*/*/rollout-*{glob.escape(self.id)}.jsonl")
            self._file = next(map(LineFile, paths), None)
        for record in self._file.records() if self._file else ():
            for item in self.rollout.feed(record):
                if isinstance(item, Spent) and self.rollout.on_plan:
                    item = Spent(replace(item.usage, cost=0.0), item.model)
                yield item

    def left_over(self) -> list[Spent]:
        """What a cut turn left behind is not the next turn's, but it was paid for."""
        self.output.finish()
        return [item for item in [*self.logged(), *self.rollout.finish()] if isinstance(item, Spent)]


class Merger:
    """Merges one turn's printed events with its rollout, so that nothing is told twice."""

    def __init__(self, model: str) -> None:
        self.ended: Ended | None = None
        self._logged_error: AgentError | None = None
        self._commands: list[Action] = []
        self._model = model
        self._printed: set[tuple[str, bool]] = set()
        self._printed_usage: list[Spent] = []
        self._logs_usage = False

    @property
    def error(self) -> AgentError | None:
        """Only the rollout has the error's code, and the second at which a limit lifts."""
        printed = self.ended.error if self.ended else None
        if printed:
            return self._logged_error or printed
        # Where user namespaces are forbidden, every command fails before it starts, whatever the task.
        if self._commands and all(not each.ok and each.output.startswith("bwrap: ") for each in self._commands):
            said = one_line(self._commands[0].output)
            return AgentError(f"Codex's sandbox cannot start ({said}). Try `codex sandbox true`.", fatal=True)
        return None

    def _note(self, action: Action) -> None:
        if action.kind == "shell":
            self._commands.append(replace(action, output=action.output[:200]))

    def printed(self, items: list[Item]) -> Iterator[Event]:
        for item in items:
            if isinstance(item, Ended):
                self.ended = item
            elif isinstance(item, Spent):
                self._printed_usage.append(Spent(item.usage, self._model))
            elif not isinstance(item, Began):
                if isinstance(item, Started | Action):
                    self._printed.add(_gist(item.action if isinstance(item, Started) else item))
                if isinstance(item, Action):
                    self._note(item)
                if isinstance(item, Reply):
                    yield Said(f"{item.text}\n")
                yield item

    def logged(self, items: Iterator[Item]) -> Iterator[Event]:
        for item in items:
            if isinstance(item, Spent):
                self._logs_usage = True
                yield item
            elif isinstance(item, Ended):
                self._logged_error = item.error
            elif isinstance(item, Action) and not item.ok and _gist(item) not in self._printed:
                self._note(item)
                yield Started(item)
                yield item

    def unlogged_usage(self) -> list[Spent]:
        return [] if self._logs_usage else self._printed_usage


def _gist(action: Action) -> tuple[str, bool]:
    """A refused patch is printed as one that merely failed, so its denial is still news."""
    return action.target, bool(action.denied)
