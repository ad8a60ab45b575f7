"""Looks for what is wrong with a set-up. It changes nothing in the workspace, and runs no check."""

import tempfile
from collections.abc import AsyncIterator, Mapping
from pathlib import Path

from unstall.doctor import agent, checks, journal, notify, sandbox, tasks
from unstall.doctor.finding import Finding
from unstall.errors import UnstallError
from unstall.journal.folder import StateFolder
from unstall.settings import config_file, load_settings
from unstall.tasks import find_task_file
from unstall.workspace.layout import Layout


async def examine(root: Path, flags: Mapping[str, object], *, call: bool) -> AsyncIterator[Finding]:
    """A failure in one topic does not hide the others. `call` allows paid calls to the model."""
    try:
        settings = load_settings(root, flags)
        layout = Layout(root, find_task_file(root, settings.tasks), settings)
        layout.require_folders()
    except UnstallError as error:
        yield Finding.of("config", error)
        return
    yield Finding(
        "config", "ok", f"Read {config_file()}." if config_file().exists() else "No file; using the defaults."
    )

    # A state folder of its own leaves a running worker's processes and temporary files alone.
    with tempfile.TemporaryDirectory() as scratch:
        folder = StateFolder(Path(scratch, "state"))
        topics = {
            "tasks": tasks.examine_tasks(settings, layout),
            "checks": checks.examine_checks(settings, layout),
            "sandbox": sandbox.examine_sandbox(settings, layout, folder),
            "agent": agent.examine_agent(settings, layout, folder, call=call),
            "journal": journal.examine_journal(root),
            "snapshots": journal.examine_snapshots(root),
            "notify": notify.examine_notify(settings),
        }
        for topic, findings in topics.items():
            try:
                async for finding in findings:
                    yield finding
            except (UnstallError, OSError) as error:
                yield Finding.of(topic, error)
