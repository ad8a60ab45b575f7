"""Puts back what an outside agent changes while it plans. The built-in agent is given no tool that could."""

import os
import tempfile
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from unstall.agents.base import Agent
from unstall.errors import UnstallError
from unstall.journal.folder import StateFolder
from unstall.journal.status import read_status
from unstall.settings import Settings
from unstall.text import some
from unstall.turns import TurnLog
from unstall.workspace import patches
from unstall.workspace.layout import Layout
from unstall.workspace.snapshots import Snapshots
from unstall.workspace.store import Credit, Store


@contextmanager
def leaving_files_alone(
    layout: Layout, settings: Settings, scratch: StateFolder, agent: Agent, log: TurnLog, tell: Callable[[str], None]
) -> Iterator[None]:
    if agent.capabilities.calls == "lockstep":
        yield
        return
    folder = StateFolder.of(layout.root)
    before = read_status(folder)
    if before and folder.has_worker() and before.state in ("running", "checking", "resting", "watching"):
        raise UnstallError("An agent is at work here, and its edits would be taken for the planner's. Pause it first.")
    with closing(Store(scratch.snapshots)) as store:
        snapshots = Snapshots(layout, store, settings.snapshots_mb)
        base = snapshots.take()
        try:
            yield
        finally:
            snapshots.take()
            made = [revision for revision in store.since(base) if not _is_by_product(snapshots, revision.name)]
            changes = patches.net_changes(store, made)
            now = read_status(folder)
            if changes and folder.has_worker() and now and (not before or now.turn != before.turn):
                tell(f"The worker ran meanwhile, so nothing was put back. Changed: {some([c.path for c in changes])}")
            elif changes and _may_have_written(agent, log):
                _put_back(snapshots, patches.plan(store, patches.reverse(changes)), folder, tell)


def _is_by_product(snapshots: Snapshots, name: str) -> bool:
    """An ignored file, such as a log or a development database, may be written by anything that runs."""
    return name != snapshots.layout.task_name and snapshots.scanner.ignores.leaves_out(name)


def _may_have_written(agent: Agent, log: TurnLog) -> bool:
    """If it only read, any change is the person's."""
    is_hidden = agent.capabilities.calls == "hidden" or log.calls_hidden or log.calls > len(log.actions)
    return is_hidden or any(action.kind not in ("read", "plan") for action in (*log.actions, *log.running))


def _put_back(snapshots: Snapshots, plan: patches.Plan, folder: StateFolder, tell: Callable[[str], None]) -> None:
    """Some of the changes may be the person's, so a copy of each is kept."""
    if plan.versions:
        copies = Path(tempfile.mkdtemp(prefix="changed-while-planning-", dir=folder.path))
        for name in plan.versions:
            version = snapshots.store.current(name)
            if version and (data := snapshots.store.data(version)) is not None:
                path = copies / os.path.normpath(f"/{name}").lstrip("/")  # A project's names start with "..".
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(data)
        snapshots.restore(plan.versions, Credit("unstall"))
        tell(f"Changed during planning, and put back: {some(list(plan.versions))}. The changed files are in {copies}.")
    if plan.left:
        tell(f"Changed during planning, and too large to put back: {some(plan.left)}.")
