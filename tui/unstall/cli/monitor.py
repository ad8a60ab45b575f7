"""`unstall [DIR]`: the monitor."""

import gc
from pathlib import Path
from typing import Any

import click

from unstall.cli.options import given, resolve_root, worker_flags, workspace


@click.command()
@workspace
@worker_flags
@click.option("--start", is_flag=True, help="Start at once, without the first-run page.")
@click.option("--read-only", is_flag=True, help="Look on, without the means to steer. Starts no worker.")
def monitor(root: Path, start: bool, read_only: bool, **flags: Any) -> None:
    """Open the monitor, and start a worker if none runs."""
    gc.disable()  # until the first frame, which then comes a tenth sooner
    from unstall.app.main import open_monitor
    from unstall.app.session import Mode

    flags = given(flags)
    open_monitor(resolve_root(root, flags), flags, Mode(start=start, read_only=read_only))
