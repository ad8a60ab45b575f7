"""Tells a broken agent from a stalled task, so that one fault does not park a whole backlog."""

import re
from dataclasses import dataclass

from unstall.agents.base import Agent, Outage
from unstall.journal.store import Journal
from unstall.judge import Evidence
from unstall.text import one_line

_KEY = "workless"
_QUIET_TURNS = 3


class Broken(Outage):
    """The agent answers, but does nothing, whatever the task."""


@dataclass(frozen=True, slots=True)
class _Workless:
    """The last turn, if it did nothing at all."""

    task: int
    words: str
    is_broken: bool = False


class AgentHealth:
    def __init__(self, journal: Journal, agent: Agent) -> None:
        self._agent = agent
        self._journal = journal
        self._last = journal.load(_KEY, _Workless)
        self._has_called = journal.load("has_called", str)  # the agent that has been seen to call a tool
        self._turns_without_calls = 0

    def diagnose(self, task_id: int, words: str | None) -> tuple[str, int]:
        """Takes the words of a turn that did nothing, or None for any other turn.

        Returns why the agent is broken, if it is, and the other task that this was blamed on.
        """
        last, gist = self._last, None if words is None else re.sub(r"\d+", "0", one_line(words, 500))
        is_broken = bool(last and last.words == gist and (last.is_broken or last.task != task_id))
        self._last = None if gist is None else _Workless(task_id, gist, is_broken)
        if self._last != last:
            self._journal.save(_KEY, self._last)
        if not (last and is_broken):
            return "", 0
        said = f"“{one_line(words or '', 200)}”" if gist else "nothing"
        why = f"The agent says {said} whatever the task, and does no work."
        why += " It may be out of quota, or signed out, or have its tools switched off."
        return why, 0 if last.is_broken else last.task

    def tools_warning(self, evidence: Evidence) -> str:
        label = self._agent.capabilities.label
        if evidence.actions or evidence.calls_hidden:
            if self._has_called != label:
                self._has_called = label
                self._journal.save("has_called", label)
        elif not evidence.error and self._has_called != label:
            self._turns_without_calls += 1
            if self._turns_without_calls >= _QUIET_TURNS:
                return "The agent has never called a tool. Its tools may be switched off: run `unstall doctor`."
        return ""
