"""`unstall run`."""

import logging
import sys
from pathlib import Path
from typing import Any

import click

from unstall.cli import lines, options
from unstall.journal.status import Status
from unstall.loading import load
from unstall.records import Turn

log = logging.getLogger(__name__)


class Printer:
    """Prints a worker's turns and states. The work goes on if nobody reads them any more."""

    def __init__(self, *, as_json: bool) -> None:
        self._as_json = as_json
        self._task = ""

    def __call__(self, news: Status | Turn) -> None:
        try:
            if isinstance(news, Turn):
                self._turn(news)
            elif self._as_json:
                options.print_json(
                    {"event": "state", "state": news.state, "note": news.note, "next_beat": news.next_beat}
                )
            elif news.state not in ("running", "checking", "resting", "failed", "stopped"):
                click.echo(lines.state_line(news))
        except OSError as error:
            log.debug("The worker's news cannot be printed: %s", error)

    def _turn(self, turn: Turn) -> None:
        if self._as_json:
            options.print_json(turn.event())
        else:
            click.echo(lines.turn_lines(turn, self._task))
        self._task = turn.task


@click.command()
@options.workspace
@options.worker_flags
@options.as_json
def run(root: Path, as_json: bool, **flags: Any) -> None:
    """Run the worker in the foreground, with no screen.

    Exit codes: 0 nothing left to do, 1 an error that waiting cannot fix, 2 wrong usage, 3 only tasks for a person are
    left, 4 a limit was reached.
    """
    import asyncio

    load("unstall.worker.main")  # faster than the import below, which is then only for the name
    from unstall.worker.main import run_worker

    given = options.given(flags)
    root = options.resolve_root(root, given)
    sys.exit(asyncio.run(run_worker(root, given, Printer(as_json=as_json))))
