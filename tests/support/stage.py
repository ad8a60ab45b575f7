"""Plays the worker's part for the monitor's tests, through a real state folder: its lock, status, journal and inbox."""

import asyncio
import os
import time
from contextlib import ExitStack, asynccontextmanager
from dataclasses import replace

from unstall.app.main import prepare
from unstall.app.session import Mode
from unstall.journal.folder import StateFolder
from unstall.journal.inbox import receive
from unstall.journal.status import Status, write_status
from unstall.journal.store import Journal
from unstall.records import Action, CheckResult, Detail, TaskRecord, Turn, Usage

TASK = "Add slugify() to text.py"
CHECK = "python -m pytest tests/test_text.py"
TASKS = f"""\
ACTIVE_PROJECT: text utilities
NEXT_AUTO: {TASK}
CHECK: {CHECK}
NEXT_HUMAN: none

## Backlog
- [x] Add truncate() to text.py
- [ ] {TASK}
- [ ] Use slugs in page addresses
  - CHECK: python -m pytest -k address
- [ ] Describe the helpers in README.md
"""
DIFF = (
    "--- a/text.py\n+++ b/text.py\n@@ -1,2 +1,3 @@\n def truncate(text, width):\n-    pass\n+    return text[:width]\n"
)


class Stage:
    def __init__(self, root, now=None):
        self.root = root
        self.now = now or time.time()
        self.folder = StateFolder.of(root)
        self.journal = Journal(self.folder)
        self.task_file = root / "TASKS.md"
        self.task_file.write_text(TASKS)
        self.status = Status(str(root), "resting", pid=os.getpid(), agent="gpt-5.4", task=TASK, day_usd=10)
        self._lock = ExitStack()
        self._lock.enter_context(self.folder.held())
        self.set(task_file=str(self.task_file))

    def set(self, **changes):
        self.status = replace(self.status, **changes)
        write_status(self.folder, self.status)

    def turn(self, verdict, detail=None, **fields):
        number = fields.pop("number", None) or self.journal.last_number() + 1
        started = self.now - 500 + min(number, 8) * 60
        usage = Usage(5200, 4100, 310, 0.07) if verdict else Usage()
        turn = Turn(number, started, TASK, "heartbeat", verdict, started + 20 if verdict else 0, usage=usage)
        self.journal.record(replace(turn, **fields), detail)
        self.set(turn=number, revision=self.status.revision + 1)

    def task(self, text, outcome, attempt=1, **fields):
        """A task that has ended, with its last turn."""
        number, turn = self.journal.next_task_id(), self.journal.last_number() + 1
        ended = self.now - 500 + turn
        self.journal.save_task(TaskRecord(number, text, outcome, ended=ended, last_turn=turn, **fields))
        ending = {"proof": fields.get("proof"), "parked": outcome != "landed", "handed_over": outcome == "handed_over"}
        self.turn("done" if outcome == "landed" else "blocked", task=text, task_id=number, attempt=attempt, **ending)

    def story(self):
        """One task done, then two stalls on the next, and a forced turn under way."""
        first = "Add truncate() to text.py"
        read = Action("read", "read_file", "text.py", "def truncate(text, width):\n    pass")
        edit = Action("write", "edit_file", "text.py", "Edited text.py.")
        test = Action("shell", "shell", CHECK, "1 failed, 2 passed in 0.02s", ok=False)
        work = {"task": first, "changed": ("text.py",)}
        self.turn("exploring", Detail(actions=(read,)), task=first, reason="It read text.py for the first time.")
        self.turn("progress", Detail(actions=(edit, test)), **work, added=12, reason="text.py changed.")
        self.turn("error", task=first, reason="The provider answered 503.")
        checks = (CheckResult(CHECK, True, "3 passed in 0.02s"),)
        detail = Detail(f"Do this task now: {first}", (read, edit), "It keeps to the width.\nDONE", DIFF, checks)
        self.turn("done", detail, **work, added=1, removed=1, verified=True, reason="The check failed and now passes.")
        self.turn("bookkeeping", changed=("TASKS.md",), meter=1, reason="Only TASKS.md changed.")
        reason = "Only TASKS.md changed; the reply is 91% like turn 5."
        self.turn("bookkeeping", rung="redirect", changed=("TASKS.md",), meter=2, reason=reason)
        self.turn(None, rung="force")
        self.set(state="running", meter=2, rung="force", reason=reason, task_turns=2, check="failing")
        self.set(today=Usage(31200, 24600, 1860, 0.42), today_turns=6, said="Now the tests, to see it pass.")
        self.set(actions=(replace(read, ended=1), replace(edit, ended=1), replace(test, ok=True)))

    def end_turn(self, state, **changes):
        self.turn("talk", Detail(reply="I will add it next."), number=self.status.turn, reason="It called no tool.")
        self.set(state=state, reason="It called no tool.", **changes)

    def commands(self):
        return list(receive(self.folder))

    def die(self):
        self._lock.close()

    def close(self):
        self.die()
        self.journal.close()


def screen(monitor):
    """What the terminal would show, as text."""
    strips = monitor.screen._compositor.render_strips()
    if len(monitor.screen_stack) > 1:
        options = monitor.console.options.update_dimensions(*monitor.size)
        update = monitor.screen._compositor.render_update(full=True, screen_stack=monitor._background_screens)
        lines = monitor.console.render_lines(update, options)
        return "\n".join("".join(part.text for part in line if not part.control).rstrip() for line in lines)
    return "\n".join(strip.text.rstrip() for strip in strips)


class Seat:
    """A person at the monitor."""

    def __init__(self, pilot):
        self.monitor = pilot.app
        self.pilot = pilot
        self.press = pilot.press

    @property
    def text(self):
        return screen(self.monitor)

    async def until(self, condition):
        for _ in range(1500):
            if condition():
                return
            await asyncio.sleep(0.02)
        raise AssertionError(f"It never happened. The screen:\n{self.text}")

    async def see(self, *texts):
        await self.until(lambda: all(text in self.text for text in texts))

    async def miss(self, text):
        await self.until(lambda: text not in self.text)


@asynccontextmanager
async def seated(root, size=(120, 40), flags=None, **mode):
    monitor = prepare(root, flags or {}, Mode(**mode))
    try:
        async with monitor.run_test(size=size, notifications=True) as pilot:
            await pilot.pause()
            yield Seat(pilot)
    finally:
        monitor.session.stop_worker()
        monitor.session.wait_for_worker(30)
