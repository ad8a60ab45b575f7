"""The task file during a turn: follows its versions, and puts back what the agent may not change."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import groupby

from unstall.errors import UnstallError
from unstall.records import Change, Version
from unstall.tasks import Mended, TaskFile, TaskList, put_back

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class _Seen:
    text: str = ""
    data: bytes | None = None  # None: missing, or not a task file any more


@dataclass(frozen=True, slots=True)
class _Revision:
    before: _Seen
    after: _Seen
    at: float


@dataclass(slots=True)
class AgentEdits:
    """What the agent did to the task file in one turn."""

    change: Change | None = None
    replaced: bytes | None = None  # the file before its first edit
    rejected: bytes | None = None  # its last version of which lines were put back
    ticked: bool = False
    added: list[str] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)
    uncertain: list[str] = field(default_factory=list)  # tasks that were put back, though the edit may be a person's


class TaskFileGuard:
    def __init__(self, file: TaskFile, name: str) -> None:
        self.file = file
        self._edits = AgentEdits()
        self.name = name
        self.is_stashed = False  # by the agent, so what is on disk is neither its edit nor the person's
        self._task = ""
        self._seen = _Seen()
        self._revisions: list[_Revision] = []

    def read(self) -> TaskList:
        return self.file.read()

    def update(self, edit: Callable[[str], str]) -> TaskList:
        with self._own_edit():
            return self.file.update(edit)

    def data_now(self) -> bytes:
        return self.file.path.read_bytes() if self.file.path.is_file() else b""

    def restore(self, data: bytes) -> None:
        with self._own_edit():
            self.file.restore(data)

    @contextmanager
    def _own_edit(self) -> Iterator[None]:
        """What is written in this block is the worker's, and is never taken for the agent's."""
        self.look()
        yield
        if self._task:
            self._seen = self._see()

    def begin(self, task: str) -> AgentEdits:
        """Returns what is filled in as the turn goes on."""
        self._edits, self._task, self._seen, self._revisions = AgentEdits(), task, self._see(), []
        return self._edits

    def follow(self, task: str) -> None:
        """The person has reworded the running task."""
        self._task = self._task and task

    def end(self) -> None:
        self._task, self.is_stashed = "", False

    def look(self) -> None:
        """Notes the version on disk, if it is new."""
        if self._task and (seen := self._see()) != self._seen:
            self._revisions.append(_Revision(self._seen, seen, time.time()))
            self._seen = seen

    def edit_since(self, moment: float) -> tuple[str, str] | None:
        """The text before and after the versions since that moment which `settle` has not had yet."""
        later = [revision for revision in self._revisions if revision.at >= moment]
        return (later[0].before.text, later[-1].after.text) if later else None

    def _see(self) -> _Seen:
        try:
            data = self.file.data()
            return self._seen if data == self._seen.data else _Seen(self.file.decoded(data), data)
        except (UnstallError, OSError) as error:
            log.debug("The task file cannot be read just now: %s", error)
            return _Seen()

    def settle(self, is_agents: Callable[[float], bool], *, is_certain: bool) -> None:
        """Mends each version so far that the agent made. The others are the person's, and stand."""
        revisions, self._revisions = self._revisions, []
        for agents, run in groupby(revisions, lambda revision: is_agents(revision.at)):
            first, *rest = run
            after = (rest or [first])[-1].after
            if agents and first.before != after:
                self._mend(first.before, after, is_certain=is_certain)

    def _mend(self, before: _Seen, after: _Seen, *, is_certain: bool) -> None:
        edits = self._edits
        start = edits.change.before if edits.change else Version("before", before.text)
        edits.change = Change(self.name, "control", start, Version("after", after.text))
        edits.replaced = edits.replaced or before.data
        if self._seen.data is None:
            if before.data is not None and self.file.path.parent.is_dir():
                self.file.restore(before.data)
                self._seen = before
                edits.faults.append(f"destroyed {self.name}")
            return
        results: list[Mended] = []

        def mend(now: str) -> str:
            results.append(put_back(before.text, after.text, now, self._task))
            return results[-1].source

        self.update(mend)
        mended = results[-1]
        edits.ticked |= mended.ticked
        edits.uncertain += () if is_certain else mended.uncertain
        edits.added += mended.added
        edits.faults += mended.faults
        if mended.faults:
            edits.rejected = after.data
