"""The commands that OpenClaw put in the background, which even an abort leaves running."""

import asyncio
import logging

import psutil

from unstall.processes import end_tree

log = logging.getLogger(__name__)

_SAME_START = 5  # seconds between OpenClaw's clock and the kernel's


async def end_jobs(jobs: dict[int, float]) -> None:
    """Ends each job and takes it out of `jobs`, which holds the time at which each pid started."""
    while jobs:
        pid, started = jobs.popitem()
        try:
            process = psutil.Process(pid)
            # The pid may be one from inside a container, or have passed to another process.
            if abs(process.create_time() - started) < _SAME_START and "OPENCLAW_SHELL" in process.environ():
                await asyncio.to_thread(end_tree, pid)
        except (psutil.Error, ValueError, OverflowError) as error:
            log.debug("OpenClaw's job %s is gone: %s", pid, error)
