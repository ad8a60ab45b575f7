"""The review screen and the overview on a terminal."""

import time
from contextlib import ExitStack, closing
from statistics import median

from benchmarks.speed.monitor import QUIET_SECONDS, settle
from benchmarks.speed.product import Model, silent
from benchmarks.speed.programs import Screen, cpu_seconds, family
from benchmarks.speed.table import Row, ms, time_row
from benchmarks.speed.workspaces import SMALL, WORD
from unstall.app.remembered import remember
from unstall.journal.folder import StateFolder
from unstall.journal.status import Status, write_status
from unstall.journal.store import Journal
from unstall.records import Change, ChangedFile, TaskRecord, Turn, Usage, Version
from unstall.workspace.store import Store

_TASKS = 1_000
_TURNS_EACH = 5
_DIFF_FILES, _LINES_EACH = 10, 2_000
_LARGE_TASK = "Generate the clients"
_OPENINGS = 7
_KEYS = {
    "a line": ["j"] * 100,
    "a page": [" "] * 100,
    "to the end, the top or the next file": ["G", "g", *"\t" * 8] * 3,
}
_RUNNING, _STOPPED = 3, 17
_FUNCTION = '''\
def fetch_{n}(session, key: str, retries: int = {n}) -> dict:
    """Asks the server for one record, and tries again if it is busy."""
    for attempt in range(retries):
        reply = session.get(f"/api/v2/records/{{key}}", timeout=2.5)  # seconds
        if reply.status != 503 and not reply.headers.get("retry-after"):
            return {{"key": key, "attempt": attempt, **reply.json()}}
    raise TimeoutError(key)

'''


def _write_night(root):
    """Every task has landed, and the first to review has a diff of new Python files."""
    folder = StateFolder.of(root)
    source = "".join(_FUNCTION.format(n=n) for n in range(_LINES_EACH // _FUNCTION.count("\n")))
    files = tuple(ChangedFile(f"clients/client_{n}.py", _LINES_EACH) for n in range(_DIFF_FILES))
    with closing(Journal(folder)) as journal, journal.transaction():
        for task_id in range(1, _TASKS + 1):
            _write_task(journal, task_id, files if task_id == 1 else (ChangedFile("text.py", 6, 1),))
        remember(folder, seen=journal.last_number())
    with closing(Store(folder.snapshots)) as store:
        version = Version(store.put(source.encode()))
        store.save_patch(1, [Change(file.path, "work", None, version) for file in files])


def _write_task(journal, task_id, files):
    text, proof = _LARGE_TASK if task_id == 1 else f"Tidy module {task_id}", ("verified", "claimed")[task_id % 2]
    ended = time.time() - 60 * (_TASKS - task_id)
    for _ in range(_TURNS_EACH):
        number, usage = journal.last_number() + 1, Usage(9000, 8000, 300, 0.01)
        journal.record(Turn(number, ended - 20, text, "heartbeat", "progress", ended, usage=usage, task_id=task_id))
    record = TaskRecord(
        task_id,
        text,
        "landed",
        ended=ended,
        last_turn=number,
        proof=proof,
        evidence=("The project's check `pytest -q` passes.",),
        summary="I moved the helpers, and updated their callers. " * 10,
        files=files,
        file_count=len(files),
        added=sum(file.added for file in files),
    )
    journal.save_task(record)


def review(product, workspaces):
    """The review"""
    root = workspaces.get(SMALL)
    _write_night(root)
    openings = []
    for _ in range(_OPENINGS):
        with Screen(product.program, root, "--read-only") as screen:
            screen.wait_for(WORD)
            settle(screen)
            pressed = time.perf_counter() - screen.began
            screen.type("v")
            openings.append(screen.wait_for("Only claimed") - pressed)
    yield time_row(f"It opens on {_TASKS:,} tasks", median(openings), 0.1)
    with Screen(product.program, root, "--read-only") as screen:
        screen.wait_for(WORD)
        settle(screen)
        pressed = time.perf_counter() - screen.began
        screen.type("v\r")
        yield time_row(
            f"Its first diff shows: {_DIFF_FILES * _LINES_EACH:,} lines", screen.wait_for("fetch_0") - pressed
        )
        settle(screen)
        for name, keys in _KEYS.items():
            times = [screen.time_key(key) for key in keys]
            measured = f"{ms(median(times))}, worst of {len(times)} {ms(max(times))}"
            yield Row(f"A key scrolls that diff: {name}", measured, "", "30 ms", max(times) <= 0.03)
    for name, *flags in (("report", "--all"), ("diff", "--task", _LARGE_TASK)):
        yield time_row(f"`{name}`", median(product.time(name, root, *flags) for _ in range(_OPENINGS)))


def overview(product, workspaces):
    """The overview, while nothing happens"""
    with ExitStack() as stack:
        for number in range(_RUNNING + _STOPPED):
            root = workspaces.get(SMALL, f"overview{number}")
            if number < _RUNNING:
                model = stack.enter_context(Model(silent))
                stack.enter_context(product.worker(root, model))
                model.wait_for_turn(1)
            else:
                write_status(StateFolder.of(root), Status(str(root), task_file="TASKS.md"))
        screen = stack.enter_context(Screen(product.program, "overview"))
        yield time_row(f"First frame: {_RUNNING} workspaces running, {_STOPPED} stopped", screen.wait_for(WORD))
        settle(screen)
        processes = family(screen.pid)
        cpu_before, bytes_before = cpu_seconds(processes), screen.bytes
        time.sleep(QUIET_SECONDS)
        cpu = (cpu_seconds(processes) - cpu_before) / QUIET_SECONDS
        sent = (screen.bytes - bytes_before) / QUIET_SECONDS
    yield Row("CPU", f"{cpu:.2%}", "", "0.3% of a core", round(cpu, 5) <= 0.003)
    yield Row("Bytes", f"{sent:,.0f}/s", "", "50/s", sent <= 50)
