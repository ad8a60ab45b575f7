"""The task file with an id for each task that has begun, kept through every edit of the file."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace

import msgspec

from unstall.errors import UnstallError
from unstall.journal.store import Journal
from unstall.records import TaskOutcome, TaskRecord
from unstall.tasks import Task, TaskList, add_task, park, parse, reopen, tick
from unstall.tasks.identity import find_again
from unstall.worker.progress import OpenTask, Progress
from unstall.worker.task_file_guard import TaskFileGuard
from unstall.workspace.store import Store

UNFINISHED: tuple[TaskOutcome, ...] = ("open", "parked", "handed_over", "undone")
_REVIVED_WITHIN = 600  # seconds


@dataclass(frozen=True, slots=True)
class _Known:
    source: str
    texts: dict[int, str]  # by id


@dataclass(frozen=True, slots=True)
class _Closed:
    record: TaskRecord  # as it was before
    text: str
    at: float


class Backlog:
    def __init__(self, file: TaskFileGuard, journal: Journal, store: Store, clean: Callable[[str], str]) -> None:
        self._file = file
        self._journal = journal
        self._store = store
        self._clean = clean
        self._tasks: TaskList | None = None
        self._known: dict[int, Task] = {}  # the unfinished tasks that have a record
        self._closed: list[_Closed] = []
        self._current: OpenTask | None = None

    def read(self) -> TaskList:
        """The file as it is now. Records follow what the person has reworded, moved, ticked or removed."""
        tasks = self._file.read()
        # An editor can leave the file empty for a moment as it saves.
        if tasks is not self._tasks and tasks.tasks:
            self._follow(self._tasks or self._last_read(tasks), tasks)
        return tasks

    def _last_read(self, now: TaskList) -> TaskList:
        """The file as an earlier worker last saw it."""
        if data := self._store.task_file():
            known = msgspec.json.decode(data, type=_Known)
        else:  # The records came with an upgrade, or the snapshots were lost.
            known = _Known(now.source, {record.id: record.text for record in self._journal.task_records(*UNFINISHED)})
        tasks = now if known.source == now.source else parse(known.source)
        # One of them may have landed, if that worker was killed just before the tick.
        found = {number: tasks.find(text) for number, text in known.texts.items() if self._journal.task_record(number)}
        self._known = {number: task for number, task in found.items() if task}
        return tasks

    def _follow(self, old: TaskList, new: TaskList) -> None:
        before, self._known, self._tasks = self._known, {}, new
        for number, task in before.items():
            now = task if old is new else find_again(task, old, new)
            if now and now.is_open and now not in self._known.values():
                self._known[number] = now
                self._rename(number, task, now)
            else:
                self._close(number, task, ticked=bool(now and now.state == "done"))
        self._revive(new)
        if before or self._known:
            self._remember()

    def _revive(self, tasks: TaskList) -> None:
        """A task that is cut and pasted is gone for a save or two, and a tick can be a slip."""
        self._closed = [each for each in self._closed if time.monotonic() - each.at < _REVIVED_WITHIN]
        for closed in list(self._closed):
            free = (task for task in tasks.tasks if task.is_open and task not in self._known.values())
            if task := next((task for task in free if task.text == closed.text), None):
                self._closed.remove(closed)
                self._known[closed.record.id] = task
                self.update(closed.record.id, outcome=closed.record.outcome, holding=closed.record.holding)

    def _rename(self, number: int, old: Task, new: Task) -> None:
        if self._current and self._current.id == number:
            self._current.task = new
            self._file.follow(new.text)
        if new.text != old.text:
            self.update(number, text=self._clean(new.text))

    def _close(self, number: int, task: Task, *, ticked: bool) -> None:
        record = self.record(number)
        if record.outcome == "handed_over" and ticked:
            self.update(number, outcome="landed", proof="claimed", accepted=True)
        elif record.outcome in UNFINISHED:
            self._closed.append(_Closed(record, task.text, time.monotonic()))
            self.update(number, outcome="closed", holding=False)

    def _remember(self) -> None:
        assert self._tasks
        known = _Known(self._tasks.source if self._known else "", {n: task.text for n, task in self._known.items()})
        self._store.set_task_file(msgspec.json.encode(known))

    def next_task(self, tasks: TaskList) -> Task | None:
        """The file's next task, unless that was only let go on again while another is half done."""
        first = self.id_of(tasks.next_auto)
        if not first or not self.record(first).ended:
            return tasks.next_auto
        last_turn = self._journal.turn(self._journal.last_number())
        running = self._known.get(last_turn.task_id) if last_turn else None
        if last_turn and running and is_runnable(running) and self.record(last_turn.task_id).outcome == "open":
            waits = any((before := tasks.find(text)) and before.is_open for text in running.after)
            return tasks.next_auto if waits else running
        return tasks.next_auto

    # Records

    def record(self, number: int) -> TaskRecord:
        if not (record := self._journal.task_record(number)):
            raise UnstallError("There is no such task in this workspace's journal.")
        return record

    def update(self, number: int, **fields: object) -> TaskRecord:
        record = replace(self.record(number), **fields)  # type: ignore[arg-type]
        self._journal.save_task(record)
        if self._current and self._current.id == number:
            self._current.record = record
        return record

    def task(self, number: int) -> Task | None:
        """The unfinished task with this id."""
        self.read()
        return self._known.get(number)

    def id_of(self, task: Task | None) -> int | None:
        return next((number for number, known in self._known.items() if known == task), None)

    def get(self, number: int) -> OpenTask:
        """The one object for this task, so that a command and the running turn see the same progress."""
        if self._current and self._current.id == number:
            return self._current
        record, latest = self.record(number), self._store.latest
        progress = self._journal.progress(number, Progress) or Progress(latest, latest)
        return OpenTask(self._known.get(number) or Task(record.text), record, progress)

    def enrol(self, task: Task) -> OpenTask:
        """The task with its record, which is made if it has none."""
        number = self.id_of(task)
        if number is None:
            number, text = self._journal.next_task_id(), self._clean(task.text)
            self._journal.save_task(TaskRecord(number, text, base=self._store.latest, started=time.time()))
            self._known[number] = task
            self._remember()
        return self.get(number)

    def begin(self, task: Task) -> OpenTask:
        self._current = self.enrol(task)
        return self._current

    def save(self, task: OpenTask) -> None:
        self._journal.save_progress(task.id, task.progress)

    def forget_progress(self, number: int) -> None:
        self._journal.save_progress(number, None)
        if self._current and self._current.id == number:
            self._current = None

    # Edits. After a crash each may be made again, so none does anything to a task that is already as it should be.

    def edit(self, edit: Callable[[str], str]) -> TaskList:
        self.read()
        self._file.update(edit)
        return self.read()

    def tick(self, number: int) -> None:
        if task := self.task(number):
            self.edit(lambda source: tick(source, task.text))

    def park(self, number: int, why: str) -> None:
        if (task := self.task(number)) and is_runnable(task):
            self.edit(lambda source: park(source, task.text, why))

    def reopen(self, number: int, answer: str = "") -> None:
        """Lets a task run again, whether it waits or has landed. One that was removed from the file is added anew."""
        text = (self.task(number) or self.record(number)).text
        tasks = self.edit(
            lambda source: reopen(source, text, answer) if parse(source).find(text) else add_task(source, text)
        )
        if number not in self._known and (task := tasks.find(text)):
            self._known[number] = task
            self._remember()


def is_runnable(task: Task | None) -> bool:
    return bool(task and task.state in ("ready", "active"))
